"""Between Arrow and NumPy, by way of buffers: `pa.array` and `to_numpy` would import pandas, which is slow."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oracles.compiled import Bools, Ints


def from_numpy(values: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_strings(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def to_numpy(values: pa.Array, dtype: type) -> np.ndarray:
    """A read-only array of the numbers, of which none is null."""
    if not len(values):
        return np.empty(0, dtype)
    return np.frombuffer(values.cast(pa.from_numpy_dtype(dtype)).buffers()[1], dtype)[values.offset :][: len(values)]


def matches(texts: pa.Array, pattern: str) -> Bools:
    return to_numpy(pc.match_substring_regex(texts, pattern), np.uint8).astype(bool)


def is_blank(texts: pa.Array) -> Bools:
    return ~to_numpy(pc.binary_length(texts).cast(pa.bool_()), np.uint8).view(bool)


def trim(texts: pa.Array) -> pa.Array:
    """The texts less surrounding spaces. If all their bytes are visible ASCII, there is nothing to copy."""
    letters = np.frombuffer(texts.buffers()[2], np.int8)  # bytes beyond ASCII are negative
    return texts if letters.min(initial=127) > ord(" ") else pc.utf8_trim_whitespace(texts)


def factorize(values: pa.Array) -> tuple[Ints, pa.Array]:
    """A code for each value, counted in order of appearance, and the distinct values."""
    encoded = values.dictionary_encode()
    return to_numpy(encoded.indices, np.int32).astype(np.intp), encoded.dictionary
