"""The one table reader: CSV or TSV as people save it, gzip, xlsx, Parquet and data frames."""

import csv
import gzip
import itertools
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from assortopt.io.tables import Table, column_key
from oracles.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100


def read_table(
    source: Source, required: Sequence[str], numeric: Callable[[str], bool] | None = None, may_be_empty: bool = False
) -> Table:
    """Read a table whose header, which may follow a title, has the `required` columns.

    Cells of a file stay text until they are asked for as numbers. On a large file it is quicker to parse at once
    the columns whose `column_key` is `numeric`; they may still turn out to be text.
    """
    if isinstance(source, pd.DataFrame):
        keyed = set(map(column_key, source.index.names)) & set(map(column_key, required)) - set(map(column_key, source))
        table = Table(source.reset_index(drop=not keyed), "the data frame")
    elif isinstance(source, str | os.PathLike):
        try:
            table = _read_file(Path(source), required, numeric)
        except UnicodeDecodeError:
            raise InputError(f'{source} is not UTF-8 text: save it as "CSV UTF-8"') from None
        except InputError:
            raise
        except (OSError, ValueError, KeyError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}".strip()) from None
    else:
        raise InputError(f"expected a path or a pandas data frame, not {type(source).__name__}")
    for column in required:
        table[column]
    if not len(table) and not may_be_empty:
        raise InputError(f"{table.name} has a header but no rows")
    return table


def _read_file(path: Path, required: Sequence[str], numeric: Callable[[str], bool] | None) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        frame = pd.read_parquet(path)
        frame = frame.reset_index(drop=frame.index.names == [None])
        return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), str(path))
    if suffix == ".xlsx":
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl")
        rows = ((name, at, row) for name, sheet in sheets.items() for at, row in enumerate(_head(sheet.values)))
        name, at, header = _find_header(rows, required, path)
        return _tidy(sheets[name].iloc[at + 1 :], header, at, str(path), ",")

    with (gzip.open if suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        lines = _head(file)
        rows = (
            (separator, at, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for at, line in enumerate(lines)
            for separator in _SEPARATORS
        )
        separator, at, header = _find_header(rows, required, path)
        file.seek(0)
        for _ in range(at + 1):
            file.readline()
        may_parse = numeric if numeric is not None and separator == "," else None  # elsewhere 1.234 may be thousands
        types = {at: str for at, name in enumerate(header) if may_parse is None or not may_parse(column_key(name))}
        widest = max(len(header), *(line.count(separator) + 1 for line in lines))
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # `text` takes mixed cells
                body = pd.read_csv(
                    file, sep=separator, names=range(widest), dtype=types, na_filter=False, skip_blank_lines=False,
                    skipinitialspace=True,
                )  # fmt: skip
        except pd.errors.ParserError as error:  # pandas counts from below the header: lines from 1, rows from 0
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise _too_many_cells(str(path), at + 1 + int(line[1]), separator) from None
            if row := re.search(r"inside string starting at row (\d+)", str(error)):
                raise InputError(f"{path}, row {at + 2 + int(row[1])}: a quote is never closed") from None
            raise
    return _tidy(body, header, at, str(path), separator)


def _head(rows: Iterable[Any]) -> list[Any]:
    return list(itertools.islice(rows, _MOST_TITLE_ROWS))


def _find_header(rows: Iterable[tuple[Any, int, Any]], required: Sequence[str], path: Path) -> tuple[Any, int, Any]:
    """The first of the (origin, position, cells) that names most of the required columns."""
    wanted = set(map(column_key, required))

    def merit(row: tuple[Any, int, Any]) -> tuple[int, bool]:
        return len(wanted.intersection(map(column_key, row[2]))), sum(map(bool, row[2])) > 1

    best = max(rows, key=merit, default=None)
    if best is None or not any(best[2]):
        raise InputError(f"{path} is empty")
    return best


def _tidy(body: pd.DataFrame, header: Sequence[str], header_at: int, name: str, separator: str) -> Table:
    """The table under a header, without its empty rows and unnamed columns."""
    body = body.set_axis(pd.RangeIndex(header_at + 2, header_at + 2 + len(body)))
    named = [at for at, column in enumerate(header) if column.strip()]

    def filled(at: int) -> Any:
        cells = body.iloc[:, at]
        return cells.notna() if cells.dtype.kind in "biuf" else cells.astype("str").fillna("").str.strip() != ""

    for at in range(named[-1] + 1, body.shape[1]):
        if (extra := filled(at)).any():
            raise _too_many_cells(name, extra.idxmax(), separator)
    used = np.logical_or.reduce([filled(at) for at in named])
    return Table(body.iloc[used, named].set_axis([header[at] for at in named], axis=1), name, separator)


def _too_many_cells(name: str, row: int, separator: str) -> InputError:
    return InputError(
        f"{name}, row {row}: more cells than the header has names. "
        f"Name the column, or put quotes around a value that holds {separator!r}"
    )
