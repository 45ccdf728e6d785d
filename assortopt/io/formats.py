"""The one table reader: CSV or TSV as people save it, gzip, Excel workbooks, Parquet and data frames."""

import os
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from assortopt.io.cells import Cells
from assortopt.io.delimited import read_delimited
from assortopt.io.tables import Table, column_key
from oracles.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[str, os.PathLike[str], "pd.DataFrame"]


def read_table(
    source: Source, required: Sequence[str], *, may_be_empty: bool = False, whole_rows: bool = False, advice: str = ""
) -> Table:
    """Read a table whose header, which may follow a title, has the `required` columns.

    `whole_rows` refuses a line that stops short of the last column. `advice` ends the error for a missing column.
    """
    if isinstance(source, str | os.PathLike):
        try:
            table = _read_file(Path(source), required, whole_rows)
        except UnicodeDecodeError:
            raise InputError(f'{source} is not UTF-8 text: save it as "CSV UTF-8"') from None
        except InputError:
            raise
        # XML parsers raise SyntaxError.
        except (OSError, ValueError, KeyError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}".strip()) from None
    elif "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        keyed = set(map(column_key, source.index.names)) & set(map(column_key, required)) - set(map(column_key, source))
        table = _from_frame(source.reset_index(drop=not keyed), "the data frame", first_row=0)
    else:
        raise InputError(f"expected a path or a pandas data frame, not {type(source).__name__}")
    for column in required:
        if column not in table:
            raise InputError(f"{table.name} has no column {column!r}: its columns are {table.columns}{advice}")
    if not len(table) and not may_be_empty:
        raise InputError(f"{table.name} has a header but no rows")
    return table


def _read_file(path: Path, required: Sequence[str], whole_rows: bool) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        import pandas as pd  # the file may keep a column as a pandas index

        frame = pd.read_parquet(path)
        return _from_frame(frame.reset_index(drop=frame.index.names == [None]), str(path), first_row=1)
    if suffix in (".xlsx", ".xlsm"):
        from assortopt.io.workbook import read_workbook

        return read_workbook(path, required)
    return read_delimited(path, required, whole_rows)


def _from_frame(frame: "pd.DataFrame", name: str, first_row: int) -> Table:
    cells = [Cells(column.array, owner=column) for _, column in frame.items()]
    titles = [str(title).strip() for title in frame.columns]
    return Table(name, titles, cells, range(first_row, first_row + len(frame)))
