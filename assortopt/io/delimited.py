"""CSV and its kin. Every cell stays text until it is asked for as a number, so 007 and 1.10 stay as typed."""

import codecs
import csv
import gzip
import io
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from assortopt.io import arrow
from assortopt.io.cells import Cells
from assortopt.io.layout import MOST_TITLE_ROWS, header_merit, tidy
from assortopt.io.tables import Table
from oracles.compiled import Ints
from oracles.errors import InputError

_SEPARATORS = ",;\t|"


def read_delimited(path: Path, required: Sequence[str], whole_rows: bool) -> Table:
    data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    data = data.removeprefix(codecs.BOM_UTF8)
    head = list(itertools.islice(_lines(data), 2 * MOST_TITLE_ROWS))  # a header may be wrapped over several lines
    starts = itertools.product(range(min(len(head), MOST_TITLE_ROWS + 1)), _SEPARATORS)
    header, separator, n_above = max(
        (_record_at(head, at, separator) for at, separator in starts),
        key=lambda record: header_merit(record[0], required),
        default=([], ",", 0),
    )
    body = data[len("".join(head[:n_above]).encode()) :]
    if columns := _regular_columns(body, separator, len(header)):
        row_numbers = np.arange(n_above + 1, n_above + 1 + len(columns[0]))
    else:
        columns, row_numbers = _any_columns(str(path), body, separator, header, n_above, whole_rows)
    table = tidy(
        str(path), header, [Cells(pc.utf8_trim_whitespace(texts)) for texts in columns], row_numbers, separator
    )
    table.may_be_cut_off = not data.endswith((b"\n", b"\r"))
    return table


def _lines(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _records(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _record_at(lines: list[str], at: int, separator: str) -> tuple[list[str], str, int]:
    """The cells of the record that starts on a line, the separator, and the number of its last line."""
    records = _records(lines[at:], separator)
    try:
        return next(records), separator, at + records.line_num
    except csv.Error:  # a quote that never closes: this is no header
        return [], separator, at


def _regular_columns(body: bytes, separator: str, width: int) -> list[pa.Array] | None:
    """The columns, quickly, if every line is one row of `width` cells and the quotes are in order."""
    n_quotes = body.count(b'"') if b'"' in body else 0
    if not width or n_quotes % 2 or (n_quotes and b' "' in body):  # Arrow sees no quote after a space
        return None
    names = list(map(str, range(width)))
    try:
        grid = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=n_quotes > 0, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if n_quotes and len(grid) != body.count(b"\n") + (not body.endswith(b"\n")):
        return None
    return [column.combine_chunks() for column in grid.columns]


def _any_columns(
    name: str, body: bytes, separator: str, header: list[str], n_above: int, whole_rows: bool
) -> tuple[list[pa.Array], Ints]:
    """The columns and row numbers of a body whose rows may be ragged, or span lines."""
    lines = [*_lines(body), "\n"]  # only an open quote runs on into this last line
    width = max((at + 1 for at, title in enumerate(header) if title.strip()), default=0)
    records, rows, row_numbers, start = _records(lines, separator), [], [], 0

    def error(problem: str) -> InputError:
        return InputError(f"{name}, row {n_above + start + 1}: {problem}")

    try:
        for row in records:
            if (end := records.line_num) > start + 1:
                if end == len(lines):
                    raise error("a quote is never closed")
                if sum(line.count(separator) >= width - 1 for line in lines[start:end]) > 1:
                    raise error(f"a quote joins this row and those up to row {n_above + end}: remove it, or close it")
            if whole_rows and len(row) < width and "".join(row).strip():
                raise error(f"the row has {len(row)} of {width} cells, so it may be cut off: complete it")
            rows.append(row)
            row_numbers.append(n_above + start + 1)
            start = end
    except csv.Error as problem:
        raise error(f"a quote is never closed, or a cell is too long ({problem})") from None
    columns = itertools.zip_longest(header, *rows, fillvalue="")
    return [arrow.from_strings(column[1:]) for column in columns], np.array(row_numbers)
