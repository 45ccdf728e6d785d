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
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from assortopt.io import numbers
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100


@lru_cache(typed=True)
def column_key(name: object) -> str:
    """What a column is matched by: its name, whatever its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "_", str(name).strip().casefold())


def category_key(value: object) -> str:
    return re.sub(
        r"^(-?)0*(\d+)(?:[.,]0*|[.,](\d*?[1-9])0*)?$", r"\1\2.\3", str(value).strip().casefold()
    ).removesuffix(".")


class Table:
    """Named columns whose errors say where the bad cell is. `frame`'s index holds the row numbers."""

    def __init__(self, frame: pd.DataFrame, name: str, separator: str = ",") -> None:
        self.frame, self.name, self._separator = frame, name, separator
        self.columns = [str(column).strip() for column in frame.columns]

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.columns)

    def __getitem__(self, column: str) -> pd.Series:
        matches = [at for at, name in enumerate(self.columns) if column_key(name) == column_key(column)]
        if not matches:
            raise InputError(f"{self.name} has no column {column!r}: its columns are {self.columns}")
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named {column!r}: rename or remove one")
        return self.frame.iloc[:, matches[0]]

    def take(self, rows: Any) -> "Table":
        return Table(self.frame.iloc[rows], self.name, self._separator)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """The error for the cell at position `row` of `column`."""
        return InputError(f"{self.name}, row {self.frame.index[row]}, column {column!r}: {problem}")

    def require(self, holds: Any, column: str, rule: str) -> None:
        """Raise at the first cell of `column` where `holds` is false."""
        if not np.all(holds):
            row = int(np.argmin(holds))
            raise self.error(row, column, f"{self.text(column).iloc[row].removesuffix('.0')} {rule}".strip())

    def text(self, column: str) -> pd.Series:
        """The cells as typed, less surrounding spaces. A missing one is empty."""
        return self[column].astype("str").fillna("").str.strip()

    def labels(self, column: str) -> pd.Series:
        """`text`, with no cell missing."""
        cells = self.text(column)
        if (missing := (cells == "").to_numpy()).any():
            raise self.error(int(missing.argmax()), column, "the value is missing")
        return cells

    def codes(self, column: str) -> tuple[Ints, list[str]]:
        """A number for each cell's label, counted in order of appearance, and the labels."""
        codes, distinct = pd.factorize(self[column])
        names = pd.Series(distinct)
        if names.dtype.kind == "f" and (names == names.round()).all():  # whole numbers that were stored as floats
            names = names.astype("int64")
        merged, labels = pd.factorize(names.astype("str").str.strip())
        if "" in labels or codes.min(initial=0) < 0:
            self.require(np.append(labels[merged] != "", False)[codes], column, "the value is missing")
        return (codes if len(labels) == len(distinct) else merged[codes]), labels.tolist()

    def categories(self, column: str) -> pd.Series:
        """The cells in a form for comparing: in lower case, and with 02 and 2.0 the same as 2."""
        return self.text(column).map(category_key)

    def flags(self, column: str) -> Bools:
        """The cells as yes or no. A blank is a no if that is how the whole column says it."""
        cells = self[column]
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            yes, no, blank = values == 1, values == 0, np.isnan(values)
        else:
            words = self.text(column).str.casefold().str.replace(r"[.,]0*$", "", regex=True)
            yes, no = (
                words.isin(kind).to_numpy() for kind in (("1", "true", "yes", "y", "x"), ("0", "false", "no", "n"))
            )
            blank = (words == "").to_numpy()
        self.require(yes | no | blank, column, "must be 1 or 0, true or false, or yes or no")
        self.require(~blank | ~no.any(), column, "the value is missing")
        return yes

    def is_text(self, column: str) -> bool:
        """Whether the column plainly names categories. Cells such as 10% and dates do not."""
        cells = self[column]
        if cells.dtype.kind in "biuf" or isinstance(cells.dtype, pd.CategoricalDtype):
            return cells.dtype.kind not in "biuf"
        filled = self.text(column)[lambda text: text != ""]
        return bool(len(filled)) and numbers.share_like_numbers(filled) < 0.5

    def numbers(self, column: str) -> Floats:
        """The cells as finite numbers."""
        cells = self[column]
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            cells = self.text(column)
            values = numbers.parse(cells, self._decimal_mark(column, cells))
        if not (fine := np.isfinite(values)).all():
            cell = self.text(column).iloc[row := int(fine.argmin())]
            raise self.error(row, column, f"{cell!r} is not a finite number" if cell else "the value is missing")
        return values

    def _decimal_mark(self, column: str, cells: pd.Series) -> str:
        """The decimal mark that this column shows or, failing that, the rest of the table."""
        if mark := numbers.shown_mark(cells.iloc[:100]) or numbers.shown_mark(cells):
            return mark
        if not cells.str.contains("[.,]").any():
            return "."
        others = (self.frame.iloc[:, at].astype("str") for at in range(len(self.columns)))
        marks = {numbers.shown_mark(other) for other in others if numbers.share_of_numbers(other) == 1} - {None}
        if len(marks) == 1:
            return str(marks.pop())
        doubtful = cells.str.contains("[.,]" if self._separator == ";" else ",").to_numpy()
        if not doubtful.any() or numbers.share_of_numbers(cells) < 1:
            return "."
        cell = cells.iloc[row := int(doubtful.argmax())]
        whole = re.sub("[.,]", "", cell)
        raise self.error(row, column, f"{cell} could have decimals or thousands: write {cell}0 or {whole}")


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
