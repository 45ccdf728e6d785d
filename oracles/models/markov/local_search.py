"""Add, drop and swap moves. The tableau rates them all at once, and a move is a rank-one update of it."""

import numpy as np

from oracles.compiled import Bools, Floats, Ints, kernel
from oracles.models.markov.tableau import Tableau
from oracles.run import Run
from oracles.search.local_search import NAME

#: How many of the best swaps are tried against the rules.
_MOST_SWAPS = 2_000


def climb(run: Run, tableau: Tableau, start: Ints) -> None:
    """From the feasible set `start`, move while that helps, and offer the run the set that is reached."""
    entries, chosen = tableau.entries.copy(), np.zeros(len(tableau.free), dtype=bool)
    forced, move = np.flatnonzero(run.family.forced), np.flatnonzero(np.isin(tableau.free, start))
    for _ in range(4 * len(chosen) + 1):  # rounding could make a circle of moves seem to gain
        for at in move.tolist():
            if run.is_late:
                break
            _pivot(entries, at)
            chosen[at] ^= True
        if run.is_late or not len(move := _best_move(run, tableau, entries, chosen)):
            break
    run.offer(np.union1d(forced, tableau.free[chosen]), NAME)


def _best_move(run: Run, tableau: Tableau, entries: Floats, chosen: Bools) -> Ints:
    """The places in the tableau to pivot on: one that helps the most or, failing that, a swap. Empty if none helps."""
    family, offered = run.family, run.family.forced.copy()
    offered[tableau.free[chosen]] = True
    visits, revenues, pivots = entries[-1, :-1], entries[:-1, -1], entries.diagonal()[:-1]
    gains = visits * revenues / pivots + np.where(chosen, tableau.costs, -tableau.costs)
    scores = np.zeros(len(offered))
    scores[tableau.free] = np.where(chosen, -gains, gains) * (gains > tableau.rounding)
    changed = np.setxor1d(family.best_single_change(np.flatnonzero(offered), scores), np.flatnonzero(offered))
    if len(changed):
        return tableau.free.searchsorted(changed)

    inside, outside = np.flatnonzero(chosen)[:, None], np.flatnonzero(~chosen)
    row, column = entries[inside, outside] / pivots[inside], entries[outside, inside] / pivots[inside]
    earned = (visits[outside] - visits[inside] * row) * (revenues[outside] - revenues[inside] * column)
    swaps = gains[inside] + earned / (pivots[outside] - row * column * pivots[inside]) - tableau.costs[outside]
    helpful = np.flatnonzero(swaps > tableau.rounding)
    dropped, added = np.unravel_index(helpful[np.argsort(-swaps.flat[helpful])[:_MOST_SWAPS]], swaps.shape)
    pairs = np.column_stack([inside[dropped, 0], outside[added]])
    changes = family.matrix[:, tableau.free[pairs[:, 1]]] - family.matrix[:, tableau.free[pairs[:, 0]]]
    room = family.limits - family.matrix @ offered
    fits = ((changes if isinstance(changes, np.ndarray) else changes.toarray()) <= room[:, None]).all(axis=0)
    return pairs[fits][:1].ravel()


@kernel
def _pivot(entries: Floats, at: int) -> None:
    """The sweep operator. It leaves an offered item a negative pivot, on which it sweeps the item out again."""
    pivot, row = entries[at, at], entries[at]
    for other in range(len(entries)):
        if other != at:
            factor = entries[other, at] / pivot
            for column in range(len(row)):
                entries[other, column] -= factor * row[column]
            entries[other, at] = factor if pivot > 0 else -factor
    for column in range(len(row)):
        row[column] /= abs(pivot)
    row[at] = -1 / pivot
