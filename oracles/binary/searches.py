"""The choice of search."""

from functools import partial

import numpy as np

from oracles.backends import HighsBackend
from oracles.binary.branch_and_bound import MOST_WORK, branch_and_bound
from oracles.binary.greedy import greedy_search
from oracles.binary.program import Family, Found, Goal, Search
from oracles.binary.through_backend import through_backend
from oracles.compiled import is_uncompiled

#: In plain Python, the search gives way to HiGHS after reading this many entries.
_UNCOMPILED_WORK = 15_000


def general_search(family: Family, goal: Goal) -> Found:
    """The branch and bound, which passes a hard or many-rowed program on to HiGHS."""
    work = _UNCOMPILED_WORK if is_uncompiled() else MOST_WORK
    return branch_and_bound(family, goal, partial(through_backend, backend=HighsBackend()), work)


def brief_search(family: Family, goal: Goal) -> Found:
    """The branch and bound for a few hundredths of a second, after which it gives up."""
    return branch_and_bound(family, goal, lambda *_: Found(None, np.inf), MOST_WORK // 20)


def fastest_search(family: Family, general: Search = general_search) -> Search:
    """The fastest exact search for `family`, and for any that differs from it only in the items allowed."""
    return greedy_search(family) or general
