"""A table's cells as labels, numbers or flags, with errors that name the place."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assortopt.io import arrow, numbers
from assortopt.io.cells import Cells, as_text
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError

#: What a spreadsheet shows, and exports, in place of a value.
ERROR_CELLS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!")
#: Stands for a formula whose result the workbook does not hold.
UNCALCULATED = "#UNCALCULATED!"
_FAULTS = {cell: f"the cell holds the spreadsheet error {cell}" for cell in ERROR_CELLS} | {
    UNCALCULATED: "the formula has no saved result: open the workbook in a spreadsheet program and save it"
}
_MISSING = "the value is missing"
#: The columns that may settle another's decimal mark. In any other, 1.1 may be an id and 1,2 a list.
_AMOUNTS = ("revenue", "price", "weight", "utility", "share")


@lru_cache(typed=True)
def column_key(name: object) -> str:
    """What a column is matched by: its name, whatever its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "_", str(name).strip().casefold())


def spelling_key(text: str) -> str:
    """A text whatever its case, its Unicode form and a final full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def category_key(value: object) -> str:
    """What a category is matched by: any case, and 02 and 2.0 as 2. But 1.10 is not 1.1, as it may be a version."""
    text = spelling_key(as_text(value)).removesuffix(" 00:00:00")
    return re.sub(r"^(-?)0*(\d+)(?:[.,]0*|[.,](\d+))?$", r"\1\2.\3", text).removesuffix(".")


def number_key(value: object) -> str:
    """`category_key`, with 1.10 the same as 1.1: for a value that has been stored as a number."""
    return re.sub(r"^(-?\d+\.\d+?)0+$", r"\1", category_key(value))


@dataclass(eq=False, repr=False)
class Table:
    """Named columns whose errors say where the bad cell is."""

    name: str
    columns: list[str]
    cells: list[Cells]
    row_numbers: Ints | range  # what a message calls each row
    separator: str = ","  # that of a text file, which hints at the decimal mark
    may_be_cut_off: bool = False  # whether this is a text file with no line break at its end

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """The positions of the columns that each key matches."""
        places: dict[str, list[int]] = {}
        for at, name in enumerate(self.columns):
            places.setdefault(column_key(name), []).append(at)
        return places

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._places

    def __getitem__(self, column: str) -> Cells:
        if not (matches := self._places.get(column_key(column))):
            raise InputError(f"{self.name} has no column {column!r}: its columns are {self.columns}")
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named {column!r}: rename or remove one")
        return self.cells[matches[0]]

    def take(self, rows: Any) -> "Table":
        rows = np.arange(len(self))[rows]
        row_numbers = self.row_numbers.start + rows if isinstance(self.row_numbers, range) else self.row_numbers[rows]
        return replace(self, cells=[cells.take(rows) for cells in self.cells], row_numbers=row_numbers)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """The error for the cell at position `row` of `column`."""
        return InputError(f"{self.name}, row {self.row_numbers[row]}, column {column!r}: {problem}")

    def require(self, holds: Any, column: str, rule: str) -> None:
        """Raise at the first cell of `column` where `holds` is false."""
        if not np.all(holds):
            row = int(np.argmin(holds))
            raise self.error(row, column, f"{self.cell(row, column)} {rule}".strip())

    def cell(self, row: int, column: str) -> str:
        return self.take([row]).text(column)[0]

    def text(self, column: str) -> np.ndarray:
        """The cells as typed, less surrounding spaces. A missing one is empty."""
        codes, texts = self.encoded(column, may_be_blank=True)
        return np.array(texts.to_pylist(), dtype=object)[codes]

    def is_blank(self, column: str) -> Bools:
        if (cells := self[column]).is_numeric:
            return np.isnan(cells.stored_numbers())
        codes, texts = cells.encoded
        return arrow.is_blank(texts)[codes]

    def labels(self, column: str) -> np.ndarray:
        """The cells as ids of their own type, with none missing. Those of a text file are text."""
        self.encoded(column)  # refuses a missing one
        if (cells := self[column]).is_plain_text:
            return self.text(column)
        return np.asarray(cells.values, dtype=None if cells.is_numeric else object)

    def codes(self, column: str) -> tuple[Ints, list[str]]:
        """A number for each cell's label, counted in order of appearance, and the labels as text."""
        codes, texts = self.encoded(column)
        return codes, texts.to_pylist()

    def categories(self, column: str) -> np.ndarray:
        """The `category_key` of each cell."""
        codes, texts = self.encoded(column, may_be_blank=True)
        return np.array(list(map(category_key, texts.to_pylist())), dtype=object)[codes]

    def flags(self, column: str, may_be_marks: bool = True) -> Bools:
        """The cells as yes or no. If they `may_be_marks`, a blank is a no in a column with no other kind of no."""
        if self[column].is_numeric:
            values = self[column].stored_numbers()
            if ((yes := values == 1) | (values == 0)).all():
                return yes
        codes, texts = self.encoded(column, may_be_blank=True)
        yes, no = (
            arrow.matches(texts, rf"(?i)^(?:{words}(?:[.,]0*)?)$") for words in ("true|yes|y|x|1", "false|no|n|0")
        )
        blank = arrow.is_blank(texts)
        self.require((yes | no | blank)[codes], column, "must be 1 or 0, true or false, or yes or no")
        if no.any() or not may_be_marks:
            self.require(~blank[codes], column, _MISSING)
        return yes[codes]

    def is_text(self, column: str) -> bool:
        """Whether the column plainly names categories: most of its cells, and of its values, are unlike numbers."""
        cells = self[column]
        if cells.is_numeric or cells.is_categorical:
            return cells.is_categorical
        if cells.is_plain_text and numbers.parse_plain(cells.values) is not None:
            return False
        codes, texts = self.encoded(column, may_be_blank=True)
        affixes = numbers.split(texts)[1]
        has_affix, is_money = ~arrow.is_blank(affixes), numbers.like_money(texts)
        is_shared = len(set(affixes.unique().to_pylist()) - {""}) == 1
        starts_with_number = arrow.matches(texts, r"(?i)^[^\pL\pN]*\pN|^true$|^false$")  # as 10% and dates do
        numeric = starts_with_number | (has_affix & (is_money | is_shared))
        words = ~numeric & ~arrow.is_blank(texts)
        if words[codes].sum() > numeric[codes].sum() and words.sum() >= numeric.sum():
            return True
        if is_shared and has_affix.all() and not is_money.any():
            remedies = "write the bare numbers, or name the column in categorical= (--categorical)"
            raise self.error(0, column, f"{self.cell(0, column)} could be an amount or a code: {remedies}")
        return False

    def numbers(self, column: str) -> Floats:
        """The cells as finite numbers."""
        cells = self[column]
        if cells.is_numeric:
            values = cells.stored_numbers()
        elif cells.is_plain_text:
            values = self._written_numbers(column, *cells.written()).copy()  # Arrow's own memory is read-only
        else:
            values, (rows, texts) = cells.stored_numbers(), cells.written()
            values[rows] = self._written_numbers(column, rows, texts)
        if not (fine := np.isfinite(values)).all():
            cell = self.cell(row := int(fine.argmin()), column)
            raise self.error(row, column, f"{cell!r} is not a finite number" if cell else _MISSING)
        return values

    def encoded(self, column: str, may_be_blank: bool = False) -> tuple[Ints, pa.Array]:
        """`codes`, with the labels left in Arrow. A spreadsheet error is refused."""
        codes, texts = self[column].encoded
        if self[column].is_numeric and (may_be_blank or np.asarray(self[column].values).dtype.kind in "biu"):
            return codes, texts  # no number is an error, and no whole number is missing
        faults = _FAULTS if may_be_blank else _FAULTS | {"": _MISSING}
        faulty = arrow.to_numpy(pc.starts_with(texts, "#"), np.uint8) | arrow.is_blank(texts)
        if faulty.any() and (faulty := arrow.to_numpy(pc.is_in(texts, arrow.from_strings(faults)), np.uint8)).any():
            row = int(faulty[codes].argmax())
            raise self.error(row, column, faults[texts[int(codes[row])].as_py()])
        return codes, texts

    def _written_numbers(self, column: str, rows: Ints, texts: pa.Array) -> Floats:
        return self._parse(column, rows) if (plain := numbers.parse_plain(texts)) is None else plain

    def _parse(self, column: str, rows: Ints) -> Floats:
        """The values of these rows' texts, or NaN. They must share any affix, but a currency sign may be left off."""
        table = self.take(rows)
        codes, texts = table.encoded(column, may_be_blank=True)
        bare, affixes = numbers.split(texts)
        has_affix, kinds = ~arrow.is_blank(affixes), arrow.factorize(affixes)[0]
        mark, doubtful_marks = self._decimal_mark(bare, bool(has_affix.any()))
        values = numbers.parse(bare, mark)
        if np.isfinite(values).all():  # or else the caller names the cell that is no number
            is_alike = (kinds == kinds[has_affix.argmax()]) | (~has_affix & arrow.matches(affixes, r"\p{Sc}").any())
            table.require(is_alike[codes], column, "is in another currency or unit than the other rows")
            if doubtful_marks and (doubtful := arrow.matches(bare, f"[{doubtful_marks}]")[codes]).any():
                number = bare[int(codes[row := int(doubtful.argmax())])].as_py()
                advice = f"write {number}0 or {re.sub('[.,]', '', number)}"
                raise table.error(row, column, f"{number} could have decimals or thousands: {advice}")
        return values[codes]

    def _decimal_mark(self, bare: pa.Array, has_affix: bool) -> tuple[str, str]:
        """The decimal mark for a column's bare numbers, and the marks that could still stand for either."""
        # Where commas part the cells, a decimal comma is too weak a hint to turn 2.375 into 2375.
        weak = "." if self.separator == "," and not arrow.matches(bare, r"\..*[.,]").any() else ""
        if mark := numbers.shown_mark(bare):
            return mark, weak if mark == "," else ""
        samples = (numbers.split(cells.written()[1])[0] for cells in self.take(slice(1000)).cells)
        shown = dict(zip(map(column_key, self.columns), map(numbers.shown_mark, samples), strict=True))
        if len(marks := {shown.get(name) or "" for name in _AMOUNTS} - {""}) == 1:
            mark = marks.pop()  # but money seldom has three decimals, whatever the other columns have
            return mark, (weak if mark == "," else "") + (mark if has_affix else "")
        return ".", ".," if has_affix or self.separator == ";" or "," in shown.values() else ","
