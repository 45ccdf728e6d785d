"""A table's cells as labels, numbers or flags, with errors that name the place."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from assortopt.io import numbers
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError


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
