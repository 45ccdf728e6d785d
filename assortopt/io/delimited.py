"""CSV and its kin. Every cell stays text until it is asked for as a number, so 007 and 1.10 stay as typed."""

import codecs
import csv
import gzip
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from assortopt.io import arrow
from assortopt.io.cells import Cells
from assortopt.io.layout import MOST_TITLE_ROWS, header_merit, tidy
from assortopt.io.tables import Table
from oracles.compiled import Ints
from oracles.errors import InputError

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 1 << 20
_STRAY_QUOTE = "a quote joins this row and those up to row {}: remove it, or close it"


def read_delimited(path: Path, required: Sequence[str], whole_rows: bool) -> Table:
    data = _contents(path)
    with _open(data) as file:
        start = len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8)
        ends_line = _read(data, max(file.seek(0, io.SEEK_END) - 1, 0)) in (b"\n", b"\r")
        file.seek(start)
        with _lines(file) as lines:
            head = list(itertools.islice(lines, 2 * MOST_TITLE_ROWS))  # a header may be wrapped over several lines
    starts = itertools.product(range(min(len(head), MOST_TITLE_ROWS + 1)), _SEPARATORS)
    header, separator, header_at, n_above = max(
        (_record_at(head, at, separator) for at, separator in starts),
        key=lambda record: header_merit(record[0], required),
        default=([], ",", 0, 0),
    )
    if _joins_rows(head[header_at:n_above], separator, len(header)):
        raise InputError(f"{path}, row {header_at + 1}: {_STRAY_QUOTE.format(n_above)}")
    start += len("".join(head[:n_above]).encode())
    if header and (columns := _regular_columns(data, start, separator, len(header))):
        row_numbers = np.arange(n_above + 1, n_above + 1 + len(columns[0]))
    else:
        columns, row_numbers = _any_columns(str(path), _read(data, start), separator, header, n_above, whole_rows)
    table = tidy(str(path), header, [Cells(arrow.trim(texts)) for texts in columns], row_numbers, separator)
    table.may_be_cut_off = not ends_line
    return table


def _contents(path: Path) -> bytes | Path:
    """A file's bytes, or else its path if it is large: reading it block by block is quicker than holding it."""
    if path.suffix.lower() == ".gz":
        return gzip.decompress(path.read_bytes())
    return path if path.stat().st_size > _BLOCK_BYTES else path.read_bytes()


def _open(data: bytes | Path) -> BinaryIO:
    return data.open("rb") if isinstance(data, Path) else io.BytesIO(data)


def _blocks(data: bytes | Path, start: int) -> Iterator[bytes]:
    """The bytes from `start` on, in blocks of whole lines."""
    with _open(data) as file:
        file.seek(start)
        while block := file.read(_BLOCK_BYTES // 16):
            yield block + file.readline()


def _read(data: bytes | Path, start: int) -> bytes:
    return b"".join(_blocks(data, start))


def _lines(file: BinaryIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(file, encoding="utf-8", newline="")


def _records(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _record_at(lines: list[str], at: int, separator: str) -> tuple[list[str], str, int, int]:
    """The cells of the record that starts on a line, the separator, and the range of its lines."""
    records = _records(lines[at:], separator)
    try:
        return next(records), separator, at, at + records.line_num
    except csv.Error:  # a quote that never closes: this is no header
        return [], separator, at, at


def _joins_rows(lines: list[str], separator: str, n_cells: int) -> bool:
    """Whether a record's lines look like several whole rows, and not like one with a line break in a cell."""
    return sum(line.count(separator) >= n_cells - 1 for line in lines) > 1


def _regular_columns(data: bytes | Path, start: int, separator: str, width: int) -> list[pa.ChunkedArray] | None:
    """The columns from byte `start` on, quickly, if every line is one row of `width` cells and quotes are in order."""
    n_lines = 0
    if has_quotes := any(b'"' in block for block in _blocks(data, start)):
        for block in _blocks(data, start):
            is_padded = f"{separator} ".encode() in block or b"\n " in block or block.startswith(b" ")
            if block.count(b'"') % 2 or (is_padded and b' "' in block):
                return None  # Arrow lets a quote stay open, and sees none after a space
            n_lines += block.count(b"\n") + (not block.endswith(b"\n"))
    names = list(map(str, range(width)))
    # Arrow's threads must not hold Python's bytes, which they may free as Python exits.
    is_file = isinstance(data, Path)
    try:
        with pa.OSFile(str(data)) if is_file else pa.BufferReader(data) as file:
            file.seek(start)
            grid = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=names, use_threads=is_file, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
    except pa.ArrowInvalid:
        return None
    return None if has_quotes and len(grid) != n_lines else grid.columns


def _any_columns(
    name: str, body: bytes, separator: str, header: list[str], n_above: int, whole_rows: bool
) -> tuple[list[pa.Array], Ints]:
    """The columns and row numbers of a body whose rows may be ragged, or span lines."""
    lines = [*_lines(io.BytesIO(body)), "\n"]  # only an open quote runs on into this last line
    width = max((at + 1 for at, title in enumerate(header) if title.strip()), default=0)
    records, rows, row_numbers, start = _records(lines, separator), [], [], 0

    def error(problem: str) -> InputError:
        return InputError(f"{name}, row {n_above + start + 1}: {problem}")

    try:
        for row in records:
            if (end := records.line_num) > start + 1:
                if end == len(lines):
                    raise error("a quote is never closed")
                if _joins_rows(lines[start:end], separator, min(width, len(row))):
                    raise error(_STRAY_QUOTE.format(n_above + end))
            if whole_rows and len(row) < width and "".join(row).strip():
                raise error(f"the row has {len(row)} of {width} cells, so it may be cut off: complete it")
            rows.append(tuple(row))  # the garbage collector would keep scanning lists
            row_numbers.append(n_above + start + 1)
            start = end
    except csv.Error as problem:
        raise error(f"a quote is never closed, or a cell is too long ({problem})") from None
    # A separator may end every row. On only some, it may be a split value that has pushed a blank cell out.
    most = max(len(header), min((len(row) for row in rows if "".join(row).strip()), default=0))
    if longer := [row_numbers[at] for at, row in enumerate(rows) if len(row) > most and "".join(row).strip()]:
        advice = f"Remove the extra {separator!r}, or put quotes around a value that holds it"
        raise InputError(f"{name}, row {longer[0]}: more cells than the header and other rows have. {advice}")
    columns = itertools.zip_longest(header, *rows, fillvalue="")
    return [arrow.from_strings(column[1:]) for column in columns], np.array(row_numbers)
