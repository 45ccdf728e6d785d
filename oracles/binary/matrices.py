"""Matrices that are dense while they are small, where SciPy would cost more to import and to call than it saves."""

from typing import Any, NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints

_MOST_DENSE_CELLS = 10_000


class Entries(NamedTuple):
    """The cells of a matrix that are not zero, by rising row."""

    rows: Ints
    columns: Ints
    values: Floats


def as_matrix(entries: Entries, shape: tuple[int, int]) -> Any:
    """A dense array or a sparse CSR one."""
    if shape[0] * shape[1] <= _MOST_DENSE_CELLS:
        matrix = np.zeros(shape)
        matrix[entries.rows, entries.columns] = entries.values
        return matrix
    from scipy import sparse

    starts = entries.rows.searchsorted(np.arange(shape[0] + 1))
    return sparse.csr_array((entries.values, entries.columns, starts), shape=shape)


def entries_of(matrix: Any) -> Entries:
    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(matrix)
        return Entries(rows, np.ascontiguousarray(columns), matrix[rows, columns])
    return Entries(
        np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr)), matrix.indices.astype(np.intp), matrix.data
    )


def stacked(top: Any, bottom: Any) -> Any:
    upper, lower = entries_of(top), entries_of(bottom)
    rows = np.append(upper.rows, lower.rows + top.shape[0])
    both = Entries(rows, np.append(upper.columns, lower.columns), np.append(upper.values, lower.values))
    return as_matrix(both, (top.shape[0] + bottom.shape[0], top.shape[1]))
