"""The default route for mixtures and fixed costs: the compiled searches where they suit, else LP bounds and cuts."""

import contextlib

import numpy as np

from oracles.errors import SolverError, UnsupportedError
from oracles.models.mixture.by_revenue import RevenueOrderSearch
from oracles.models.mixture.local_search import improve, local_search
from oracles.models.mixture.on_backend import ask_for_sets
from oracles.models.mixture.relaxation import TOO_LARGE, Node
from oracles.models.mixture.searches import Searches, ends_by_revenue, search_by_revenue, suits_search_by_revenue
from oracles.models.mixture.segments import Segments
from oracles.run import Run

_MOST_SPLITS = 6
#: With this many free items, the search by revenue gets turns between LPs, and with this few, the others do too.
_SOME_ITEMS, _FEW_ITEMS = 100, 30
#: Up to this many items × segments, the LP is quick enough to try even where a compiled search is likelier to succeed.
_QUICK_LP = 5_000


def solve(run: Run) -> None:
    mixture = Segments.of(run.problem)
    if len(mixture.shares) == 1 and not len(run.family.limits):  # the search's own rounding finds a good set sooner
        run.start("denominators")
    else:
        local_search(run)
        search_by_revenue(run, mixture)
    searches = Searches(run, mixture, run.family)
    if not searches.is_promising:
        run.tighten(searches.take_turns(1 if mixture.weights.size <= _QUICK_LP / 4 else 0))
    elif mixture.weights.size <= _QUICK_LP:
        run.tighten(searches.take_turns(20))
    else:
        searches.finish()
    if run.is_over:
        return
    root = Node(run)
    if root.suits_solvers():
        _bound(root)
        run.tighten(root.bound)
        is_lp_weak = root.bound - run.cutoff > 0.01 * abs(run.value)
        if not (searches and is_lp_weak):
            _branch_and_cut(root)
    elif not searches and not run.has_stated_limit:
        raise UnsupportedError(TOO_LARGE)
    searches.finish()


def _bound(node: Node) -> None:
    """Solve LPs, fix items and add cuts, while that helps."""
    while not node.is_over and node.solve_and_fix(node.run.backend):
        if len(node.free) <= _SOME_ITEMS and not node.is_over and suits_search_by_revenue(node.mixture, node.family):
            search = RevenueOrderSearch(node.mixture, node.hopeful_sets, node.before)
            node.tighten(-np.inf if ends_by_revenue(node.run, search, 2) else np.inf)
        if len(node.free) <= _FEW_ITEMS:
            _search(node)


def _search(node: Node) -> None:
    if not node.is_over:
        node.tighten(Searches(node.run, node.mixture, node.family).take_turns(1))


def _branch_and_cut(root: Node) -> None:
    """Split each node, or leave it to HiGHS's MIP if that can be trusted on it. The root has been bounded."""
    run, waiting = root.run, [(root, 0)]
    while waiting and not run.is_late:
        node, depth = waiting[-1]
        if depth:
            _bound(node)
        if not len(node.free):
            run.offer(np.flatnonzero(node.family.forced), "branch and cut")
            node.tighten(-np.inf)
        # When the bound is nearly there, splitting on one item lets it fix the rest far sooner than the MIP would.
        is_near = depth < _MOST_SPLITS and node.bound - run.cutoff < 2e-3 * abs(run.value)
        if not node.is_over and not is_near and node.formulation().is_well_scaled:
            with contextlib.suppress(SolverError):  # splitting goes on without it
                bound, cutoff = ask_for_sets(node, run), run.cutoff
                improve(run, node.mixture, run.incumbent)
                node.tighten(bound if run.value <= max(bound, cutoff) else np.inf)
        if not is_near:
            _search(node)
        if node.bound <= run.cutoff:
            waiting.pop()
        elif len(node.free):
            waiting[-1:] = [(half, depth + 1) for half in node.split()]
        run.tighten(max((other.bound for other, _ in waiting), default=-np.inf))
