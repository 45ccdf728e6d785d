"""The choice of search."""

from functools import partial

import numpy as np

from oracles.backends import HighsBackend
from oracles.binary.branch_and_bound import MOST_WORK, branch_and_bound
from oracles.binary.greedy import greedy_search
from oracles.binary.program import Family, Found, Search
from oracles.binary.through_backend import through_backend

#: The compiled branch and bound, which passes a hard or many-rowed program on to HiGHS.
general_search: Search = partial(branch_and_bound, fallback=partial(through_backend, backend=HighsBackend()))
#: The same for a few hundredths of a second, after which it gives up.
brief_search: Search = partial(branch_and_bound, fallback=lambda *_: Found(None, np.inf), work=MOST_WORK // 20)


def fastest_search(family: Family, general: Search = general_search) -> Search:
    """The fastest exact search for `family`, and for any that differs from it only in the items allowed."""
    return greedy_search(family) or general
