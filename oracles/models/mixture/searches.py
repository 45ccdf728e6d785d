"""The compiled searches for mixtures and fixed costs: which suit a problem, and giving them turns."""

import itertools
from collections.abc import Callable

import numpy as np

from oracles.binary.program import Family
from oracles.binary.searches import brief_search
from oracles.clock import now
from oracles.models.mixture.by_revenue import RevenueOrderSearch
from oracles.models.mixture.denominators import denominator_search
from oracles.models.mixture.depth_first import DepthFirst
from oracles.models.mixture.local_search import improve, local_search
from oracles.models.mixture.segments import Segments, predecessors
from oracles.models.mixture.shared_limit import shared_limit_search
from oracles.run import Run

#: How many entries one turn reads: about a hundredth of a second.
_TURN = 20_000_000
#: The searches hold the rules as a dense array, of this many entries at most. An LP has this many rows at most.
_MOST_ENTRIES, _MOST_ROWS = 4_000_000, 150
_FEW_SEGMENTS = 6
#: Near a time limit, a search that will not end in time starts again with these gaps in turn, for a bound.
_WIDER_GAPS = (0.3, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6)

Maker = Callable[[Run, Segments, Family], DepthFirst]


class Searches:
    """The searches that can take `family`, the likeliest to succeed first. `is_promising` if that one suits it well."""

    def __init__(self, run: Run, mixture: Segments, family: Family) -> None:
        self._run, self._mixture, n_segments, n_rules = run, mixture, len(mixture.shares), len(family.limits)
        makers: list[Maker] = []
        if len(family.allowed) * n_rules <= _MOST_ENTRIES:
            makers += [shared_limit_search] if n_segments > 1 else []
            makers += [denominator_search] if 4 * n_segments + n_rules <= _MOST_ROWS else []
        has_few_segments = n_segments <= _FEW_SEGMENTS and denominator_search in makers
        has_favourites = not has_few_segments and n_rules <= _MOST_ROWS and _has_favourites(run, mixture, family)
        self.is_promising = bool(makers) and (has_few_segments or has_favourites)
        self._searches = [make(run, mixture, family) for make in (makers if has_favourites else makers[::-1])]

    def __bool__(self) -> bool:
        return bool(self._searches)

    def take_turns(self, n_turns: float, deadline: float = np.inf) -> float:
        """Return the bound of the first search to end, or ∞. The likeliest gets four turns in five."""
        run, searches = self._run, self._searches
        for turn in itertools.count():
            if not searches or turn >= n_turns or run.is_over or now() >= deadline:
                break
            search, value = searches[-1 if turn % 5 == 4 else 0], run.value
            if (bound := search.turn(_TURN)) == np.inf:
                searches.remove(search)
            elif bound is not None:
                return bound
            elif run.value > value:
                improve(run, self._mixture, run.incumbent)
        return np.inf

    def finish(self) -> None:
        """Search until the run is over. With no proof by then, the last quarter of a time limit goes to a bound."""
        run = self._run
        run.tighten(self.take_turns(np.inf, now() + 0.75 * (run.deadline - now())))
        for gap in (*_WIDER_GAPS, run.search_gap):
            if gap >= run.search_gap and run.value + gap * abs(run.value) < run.bound and not run.is_over:
                for search in self._searches:
                    search.restart(gap)
                run.tighten(self.take_turns(np.inf))


def _has_favourites(run: Run, mixture: Segments, family: Family) -> bool:
    """Whether the size limit is tight, and one item of the incumbent takes much of a typical segment's purchases."""
    offered = mixture.weights[run.incumbent]
    largest_shares = offered.max(axis=0, initial=0.0) / np.maximum(offered.sum(axis=0), 1e-300)
    return _is_limit_tight(run, family) and bool(mixture.shares @ largest_shares > 0.25)


def _is_limit_tight(run: Run, family: Family) -> bool:
    return len(run.incumbent) >= 0.8 * family.max_items


def search_by_revenue(run: Run, mixture: Segments) -> None:
    """Give that search a turn where the size limit is loose, and 30 where most items are interchangeable."""
    family, n_items = run.family, len(mixture.revenues)
    if run.is_over or not suits_search_by_revenue(mixture, family):
        return
    before = predecessors(run.problem, mixture)
    has_few_chains = np.count_nonzero(before < 0) <= n_items / 4
    if not has_few_chains and _is_limit_tight(run, family):
        return
    if ends_by_revenue(run, RevenueOrderSearch(mixture, family, before), 30 if has_few_chains else 1):
        run.tighten(-np.inf)


def suits_search_by_revenue(mixture: Segments, family: Family) -> bool:
    n_entries = len(mixture.revenues) * (len(family.limits) + len(mixture.shares))
    return n_entries <= _MOST_ENTRIES and not mixture.costs.any()


def ends_by_revenue(run: Run, search: RevenueOrderSearch, n_turns: int) -> bool:
    """Whether the search shows, within these turns, that none of its sets beats the run's incumbent."""
    for _ in range(n_turns):
        if run.is_over:
            break
        found = search.search(run.cutoff, run.search_gap, _TURN)
        if found is not None and not run.offer(found, "search by revenue"):
            break  # on the very edge of a row, where the search's sums and ours differ
        if search.finished:
            return True
    return False


def solve_briefly(run: Run) -> None:
    """Local search, and a few turns of the others, which settle small problems."""
    mixture = Segments.of(run.problem)
    local_search(run, brief_search)
    search_by_revenue(run, mixture)
    run.tighten(Searches(run, mixture, run.family).take_turns(5))
