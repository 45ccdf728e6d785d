"""The choice of search."""

from functools import partial

import numpy as np

from oracles.backends import HighsBackend
from oracles.binary.branch_and_bound import MOST_WORK, branch_and_bound
from oracles.binary.greedy import greedy_search
from oracles.binary.program import Family, Found, Goal, Search
from oracles.binary.shrinking import on_binding_rows, on_core, on_useful_items
from oracles.binary.through_backend import through_backend
from oracles.compiled import is_uncompiled

#: In plain Python, the search gives way to HiGHS after reading this many entries.
_UNCOMPILED_WORK = 15_000
#: With more rows than this, it pays to search with only those that bind.
FEW_ROWS = 12


def general_search(family: Family, goal: Goal) -> Found:
    """The branch and bound, which passes a hard program, or one with many rows that bind, on to HiGHS."""
    work = _UNCOMPILED_WORK if is_uncompiled() else MOST_WORK
    highs = partial(through_backend, backend=HighsBackend())
    return _search(family, goal, partial(on_core, search=highs), work)


def brief_search(family: Family, goal: Goal) -> Found:
    """The branch and bound for a few hundredths of a second, after which it gives up."""
    return _search(family, goal, _give_up, MOST_WORK // 20)


def _search(family: Family, goal: Goal, fallback: Search, work: int) -> Found:
    thorough = partial(branch_and_bound, fallback=fallback, work=work)
    if len(family.limits) <= FEW_ROWS:
        return thorough(family, goal)
    quick = partial(branch_and_bound, fallback=_give_up, work=work // 10)
    return on_useful_items(family, goal, partial(on_binding_rows, quick=quick, fallback=thorough))


def _give_up(family: Family, goal: Goal) -> Found:
    return Found(None, np.inf)


def fastest_search(family: Family, general: Search = general_search) -> Search:
    """The fastest exact search for `family`, and for any that differs from it only in the items allowed."""
    return greedy_search(family) or general
