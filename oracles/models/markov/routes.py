"""The routes for Markov chains."""

import numpy as np

from oracles.binary.program import Goal
from oracles.binary.searches import brief_search
from oracles.clock import now
from oracles.errors import SolverError, UnsupportedError
from oracles.models.markov import on_backend, stopping
from oracles.models.markov.local_search import climb
from oracles.models.markov.model import MarkovChain
from oracles.models.markov.tableau import LONGEST_WALK, Tableau, tableau_of
from oracles.models.markov.tree import Tree
from oracles.problem import Problem
from oracles.route import QUICK_CHECK, Route
from oracles.run import Run
from oracles.search import local_search
from oracles.search.any_model import solve_as_any_model

#: About a hundredth of a second of the tree.
_BRIEF_WORK = 10_000_000
#: The tableau of more items takes too long for a quick check.
_MOST_QUICK_ITEMS = 400
#: With more transitions, the MIP spends its turns on its first LP.
_MOST_MIP_ENTRIES = 50_000


def _search_locally(run: Run) -> Tableau | None:
    """Give the run a feasible set and improve it. Return the tableau, if there is one and time to use it."""
    start = run.start(local_search.NAME)
    if run.is_over or (tableau := tableau_of(run)) is None:
        return None
    climb(run, tableau, start)
    return tableau


def _solve(run: Run) -> None:
    """The tree is far the faster to a proof, but on large sets the MIP has the better bound, so they take turns."""
    stopping.solve(run)
    if run.is_over:
        return
    if (tableau := _search_locally(run)) is None:
        if not run.is_over:
            solve_as_any_model(run, "Auto")
        return
    tree, work = Tree(run, tableau), 5.0 * _BRIEF_WORK
    tree.search(work)
    while not run.is_over:
        started, work = now(), 4 * work
        tree.search(work)
        if not run.is_over and not _try_mip(run, tableau, now() - started):
            tree.search(np.inf)


def _try_mip(run: Run, tableau: Tableau, seconds: float) -> bool:
    """Return whether more time could help it."""
    if len(run.problem.model.walk.chances) > _MOST_MIP_ENTRIES:
        return False
    mip = Run(run.problem, run.gap, min(run.deadline, now() + seconds), run.backend)
    try:
        on_backend.ask_for_sets(mip, tableau, run)
    except SolverError:
        return False
    run.offer(mip.items, mip.solved_by)
    run.tighten(mip.bound)
    return mip.is_late


def _solve_briefly(run: Run) -> None:
    is_small = run.problem.n_items <= _MOST_QUICK_ITEMS
    stopping.solve(run, may_eliminate=is_small)
    if run.is_over or not is_small:
        return
    start = brief_search(run.family, Goal(-np.ones(run.problem.n_items), any_will_do=True)).items
    if start is not None and run.offer(start, local_search.NAME) and (tableau := tableau_of(run)):
        climb(run, tableau, start)
        Tree(run, tableau).search(_BRIEF_WORK)


def _solve_locally(run: Run) -> None:
    stopping.solve(run)
    if not run.is_over and _search_locally(run) is None and not run.is_over:
        solve_as_any_model(run, "LocalSearch")


def _solve_mip(run: Run) -> None:
    """The answer is the back end's. The other searches only test its claims."""
    reference = run.fallback = Run(run.problem, run.gap, run.deadline)
    start = reference.start(local_search.NAME)
    stopping.solve(reference)
    if (tableau := tableau_of(run)) is None:
        raise UnsupportedError(f"walks of over {LONGEST_WALK:g} steps are beyond a solver's precision: use Auto()")
    climb(reference, tableau, start)
    Tree(reference, tableau).search(_BRIEF_WORK)
    if not run.is_late:
        on_backend.ask_for_sets(run, tableau, reference)


def _has_size_limit(problem: Problem) -> str | None:
    return "it does not take a size limit with a MarkovChain" if problem.max_items < problem.n_items else None


_METHODS = {"Auto": _solve, QUICK_CHECK: _solve_briefly, "MIP": _solve_mip, "LocalSearch": _solve_locally}
ROUTES = [
    *(Route((oracle,), solve, (MarkovChain,), {"rules", "fixed costs"}) for oracle, solve in _METHODS.items()),
    Route(("LP",), on_backend.solve_lp, (MarkovChain,), limit=_has_size_limit),
]
