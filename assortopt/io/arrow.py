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
    values = joined(values.cast(pa.from_numpy_dtype(dtype)))
    return np.frombuffer(values.buffers()[1], dtype)[values.offset :][: len(values)]


def joined(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A file's text stays in the chunks that it was read in, as joining it would take as long as reading it."""
    if isinstance(values, pa.Array):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def matches(texts: pa.Array, pattern: str) -> Bools:
    return to_numpy(pc.match_substring_regex(texts, pattern), np.uint8).astype(bool)


def is_blank(texts: pa.Array) -> Bools:
    return ~to_numpy(pc.binary_length(texts).cast(pa.bool_()), np.uint8).view(bool)


def trim(texts: pa.Array) -> pa.Array:
    """The texts less surrounding spaces. If all their bytes are visible ASCII, there is nothing to copy."""
    chunks = [texts] if isinstance(texts, pa.Array) else texts.chunks
    letters = (np.frombuffer(chunk.buffers()[2], np.int8) for chunk in chunks)  # bytes beyond ASCII are negative
    return texts if all(some.min(initial=127) > ord(" ") for some in letters) else pc.utf8_trim_whitespace(texts)


def factorize(values: pa.Array) -> tuple[Ints, pa.Array]:
    """A code for each value, counted in order of appearance, and the distinct values."""
    encoded = joined(values).dictionary_encode()
    return to_numpy(encoded.indices, np.int32).astype(np.intp), encoded.dictionary
