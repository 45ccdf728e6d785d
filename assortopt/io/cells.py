"""A column's cells, from any source, as text and as the numbers that were stored as numbers."""

from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assortopt.io import arrow
from oracles.compiled import Floats, Ints


def as_text(value: object) -> str:
    """A typed cell as people write it. A whole number has no decimals, even if it is stored as a float."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def joint_codes(first: Ints, second: Ints) -> Ints:
    """A code for each pair of codes, counted in order of appearance."""
    return arrow.factorize(arrow.from_numpy(first * (second.max() + 1) + second))[0]


class Cells:
    """`values` is Arrow text from a text file, a NumPy array of objects from a workbook, or a pandas array.

    While the array's Series is kept as its `owner`, pandas makes a copy before the user's frame is changed.
    """

    def __init__(self, values: Any, owner: object = None) -> None:
        self.values, self._owner = values, owner
        self.is_plain_text = isinstance(values, pa.Array | pa.ChunkedArray)
        self.is_numeric = not self.is_plain_text and values.dtype.kind in "biuf"
        self.is_categorical = hasattr(values, "categories")

    def take(self, rows: Ints) -> "Cells":
        if not self.is_plain_text:
            return Cells(self.values.take(rows))
        first, last = (int(rows.min()), int(rows.max())) if len(rows) else (0, 0)  # only these chunks are joined
        return Cells(arrow.joined(self.values[first : last + 1]).take(arrow.from_numpy(rows - first)))

    @cached_property
    def encoded(self) -> tuple[Ints, pa.Array]:
        """A code for each cell, counted in order of appearance, and each code's text. A missing cell's is empty."""
        if self.is_plain_text:
            return arrow.factorize(self.values)
        if isinstance(self.values, np.ndarray):
            return arrow.factorize(arrow.from_strings(map(as_text, self.values)))
        if self.is_numeric and (whole := np.asarray(self.values)).dtype.kind in "iu":
            codes, numbers = arrow.factorize(arrow.from_numpy(whole))
            return codes, numbers.cast(pa.large_string())
        codes, distinct = self.values.factorize()
        if np.asarray(distinct[:1]).dtype.kind in "mM":
            import pandas as pd

            distinct = pd.Series(distinct).astype(str)  # dates without 00:00:00, as saved models hold them
        if distinct.dtype.kind in "iu" or distinct.dtype == "string":
            texts = pc.utf8_trim_whitespace(pa.chunked_array([pa.array(distinct)]).cast(pa.large_string())).chunks
        else:
            texts = [arrow.from_strings(map(as_text, distinct))]
        if codes.min(initial=0) < 0:  # pandas codes a missing cell as -1, which indexes the last text
            texts.append(arrow.from_strings([""]))
        merged, texts = arrow.factorize(pa.chunked_array(texts, pa.large_string()).combine_chunks())
        return merged[codes], texts

    def stored_numbers(self) -> Floats:
        """The cells that are stored as numbers, which need no decimal mark, and NaN for the rest."""
        if self.is_numeric:
            return np.asarray(self.values, dtype=float)
        if self.is_plain_text or self.values.dtype == "string":
            return np.full(len(self.values), np.nan)
        return np.array([cell if isinstance(cell, Real | Decimal) else np.nan for cell in self.values], dtype=float)

    def written(self) -> tuple[Ints, pa.Array]:
        """The positions of the cells that are not stored as numbers, and their text."""
        if self.is_plain_text:
            return np.arange(len(self.values)), self.values
        rows = np.flatnonzero(np.isnan(self.stored_numbers()))
        codes, texts = self.take(rows).encoded
        return rows, texts.take(arrow.from_numpy(codes))
