"""Where the table lies in a file's grid of cells: below any title, without empty rows and unnamed columns."""

from collections.abc import Sequence

import numpy as np

from assortopt.io import arrow
from assortopt.io.cells import Cells
from assortopt.io.tables import ERROR_CELLS, UNCALCULATED, Table, column_key
from oracles.compiled import Ints
from oracles.errors import InputError

MOST_TITLE_ROWS = 100


def header_merit(row: Sequence[str], required: Sequence[str]) -> tuple[int, int]:
    """The header is the first row that names most of the required columns or, failing that, has several cells."""
    return len(set(map(column_key, required)) & set(map(column_key, row))), min(sum(map(bool, row)), 2)


def tidy(name: str, header: Sequence[str], columns: list[Cells], row_numbers: Ints, separator: str = ",") -> Table:
    """The table of the `columns` under a header. There are at least as many as the header has cells."""
    named = [at for at, title in enumerate(header) if title.strip()]
    if not named:
        raise InputError(f"{name} is empty")
    for at in named:
        if header[at] in (*ERROR_CELLS, UNCALCULATED):
            raise InputError(f"{name}: column {at + 1} has the spreadsheet error {header[at]} in place of a name")
    for cells in columns[named[-1] + 1 :]:
        if not (blank := _blanks(cells)).all():
            raise InputError(
                f"{name}, row {row_numbers[blank.argmin()]}: more cells than the header has names. "
                f"Name the column, or put quotes around a value that holds {separator!r}"
            )
    titles = [" ".join(header[at].split()) for at in named]
    table = Table(name, titles, [columns[at] for at in named], row_numbers, separator)
    if not _blanks(table.cells[0]).any():
        return table
    return table.take(~np.logical_and.reduce([_blanks(cells) for cells in table.cells]))


def _blanks(cells: Cells) -> np.ndarray:
    return arrow.is_blank(cells.values) if cells.is_plain_text else cells.values == ""
