"""Excel workbooks, whose cells keep their types."""

import itertools
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from assortopt.io.cells import Cells, as_text
from assortopt.io.layout import MOST_TITLE_ROWS, header_merit, tidy
from assortopt.io.tables import UNCALCULATED, Table
from oracles.errors import InputError


def read_workbook(path: Path, required: Sequence[str]) -> Table:
    """The table on the one visible sheet that has the `required` columns."""
    # openpyxl warns of the styles and extensions that it skips.
    with warnings.catch_warnings(action="ignore", category=UserWarning), _open(path, data_only=True) as book:
        sheet, header_at = _find_sheet(path, book, required)
        rows = _values(path, sheet)
    if not rows:
        raise InputError(f"{path} is empty")
    columns = [np.array(column, dtype=object) for column in itertools.zip_longest(*rows[header_at:], fillvalue="")]
    header = [as_text(column[0]) for column in columns]
    return tidy(str(path), header, [Cells(column[1:]) for column in columns], np.arange(header_at + 1, len(rows)) + 1)


def _open(path: Path, data_only: bool) -> Any:
    return closing(openpyxl.load_workbook(path, read_only=True, data_only=data_only))


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs state too small a size
    return sheet.iter_rows()


def _find_sheet(path: Path, book: Any, required: Sequence[str]) -> tuple[Any, int]:
    """The sheet, and the position of its header."""
    merits, header_at = {}, {}
    for sheet in book.worksheets:
        head = itertools.islice(_rows(sheet), MOST_TITLE_ROWS + 1)
        by_row = [header_merit([as_text(cell.value) for cell in row], required) for row in head] or [(0, 0)]
        merits[sheet], header_at[sheet] = max(by_row), by_row.index(max(by_row))
    visible = [sheet for sheet in merits if sheet.sheet_state == "visible"]
    fitting = [sheet for sheet in merits if merits[sheet][0] == header_merit(required, required)[0]]
    if len(titles := [sheet.title for sheet in fitting if sheet in visible]) > 1:
        raise InputError(f"{path} has such a table on each of the sheets {titles}: join them, or hide all but one")
    if fitting and not titles:
        raise InputError(f"{path} has its table only on the hidden sheet {fitting[0].title!r}: unhide it")
    best = max(visible, key=merits.__getitem__)
    return best, header_at[best]


def _values(path: Path, sheet: Any) -> list[list[Any]]:
    rows = [list(row) for row in _rows(sheet)]
    values = [[_value(cell.value) for cell in row] for row in rows]
    # A formula with no saved result reads as a blank of type "n". One whose result is empty text has another type.
    blanks = {
        (cell.row, cell.column)
        for cell in itertools.chain.from_iterable(rows)
        if cell.value is None and cell.data_type == "n" and cell is not EMPTY_CELL
    }
    if blanks:
        with _open(path, data_only=False) as book:
            for cell in itertools.chain.from_iterable(_rows(book[sheet.title])):
                if cell.data_type == "f" and (cell.row, cell.column) in blanks:
                    values[cell.row - 1][cell.column - 1] = UNCALCULATED
    return values


def _value(value: object) -> object:
    return value if isinstance(value, int | float) else as_text(value)
