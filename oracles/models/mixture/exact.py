"""Proving a mixture's best set: local search, then rounds of LP bounds and fixing, then branching on what is left."""

import contextlib

import numpy as np

from oracles.backends import ask, name_of
from oracles.binary.program import Search
from oracles.binary.searches import general_search
from oracles.binary.through_backend import COST_SCALE
from oracles.errors import SolverError, UnsupportedError
from oracles.models.mixture.local_search import improve, local_search
from oracles.models.mixture.relaxation import MOST_PAIRS, MOST_WEIGHT, Node
from oracles.models.mixture.tree import Tree
from oracles.run import SOLVER_TOLERANCE, Run

_TREE_WORK = 15_000_000  # a few hundredths of a second
_MOST_SPLITS = 6
_MOST_REPAIRS = 5
_FEW_ITEMS = 12  # too few for an LP to be worth its time before the MIP
_TOO_LARGE = (
    f"the MIP for segments takes up to {MOST_PAIRS:,} items × segments, and weights that sum to "
    f"{MOST_WEIGHT:g} times the outside weight: use Auto(time_limit=...) or LocalSearch()"
)


def start(run: Run, general: Search = general_search) -> Node:
    """Local search, and a short turn of the tree search, which settles small problems."""
    local_search(run, general)
    root = Node(run)
    has_few_chains = np.count_nonzero(root.before < 0) <= run.problem.n_items / 4
    _search_tree(root, turns=30 if has_few_chains else 1)
    run.tighten(root.bound)
    return root


def solve(run: Run) -> None:
    """The compiled tree search gets a turn before and after each of HiGHS's bounds."""
    root = start(run)
    if run.is_over:
        return
    if root.suits_solvers():
        _branch_and_cut(root)
    elif run.deadline < np.inf or Tree.fits(root.mixture, root.family):
        _search_tree(root, turns=10**18)
        run.tighten(root.bound)
    else:
        raise UnsupportedError(_TOO_LARGE)


def solve_on_backend(run: Run) -> None:
    """The answer is the back end's. The sets that other searches find only narrow its program and test its claims."""
    reference = run.fallback = Run(run.problem, run.gap, run.deadline)
    node = start(reference)
    if not node.suits_solvers():
        raise UnsupportedError(_TOO_LARGE)
    while not run.is_late and len(node.free) > _FEW_ITEMS and node.solve_and_fix(run.backend, keep_incumbent=True):
        reference.tighten(node.bound)
    run.bound = min(reference.bound, node.bound)
    if not run.is_late:
        run.tighten(_ask_for_sets(node, run))


def _search_tree(node: Node, turns: int) -> None:
    run, family = node.run, node.family
    if node.bound <= run.cutoff or not Tree.fits(node.mixture, family):
        return
    if node.reduced_cost_row is not None:
        costs, bound = node.reduced_cost_row
        family = family.with_row(costs, bound - run.cutoff)
    tree = Tree(node.mixture, family, node.before)
    for _ in range(turns):
        found = tree.search(run.cutoff, run.search_gap, _TREE_WORK)
        if found is not None and not run.offer(found, "tree search"):
            return  # on the very edge of a row, where the search's sums and ours differ
        if tree.finished:
            node.tighten(-np.inf)
        if node.is_over:
            return


def _branch_and_cut(root: Node) -> None:
    """Bound each node while that helps. Then split it, or leave it to HiGHS's MIP if that can be trusted on it."""
    run, waiting = root.run, [(root, 0)]
    while waiting and not run.is_late:
        node, depth = waiting[-1]
        while not node.is_over and node.solve_and_fix(run.backend):
            if len(node.free) <= 100:
                _search_tree(node, turns=2)
            run.tighten(max(other.bound for other, _ in waiting))
        if not len(node.free):
            run.offer(np.flatnonzero(node.family.forced), "branch and cut")
            node.tighten(-np.inf)
        # When the bound is nearly there, splitting on one item lets it fix the rest far sooner than the MIP would.
        is_near = depth < _MOST_SPLITS and node.bound - run.cutoff < 2e-3 * abs(run.value)
        if not node.is_over and not is_near and node.formulation().is_well_scaled:
            with contextlib.suppress(SolverError):  # splitting goes on without it
                bound, cutoff = _ask_for_sets(node, run), run.cutoff
                improve(run, node.mixture, run.incumbent)
                node.tighten(bound if run.value <= max(bound, cutoff) else np.inf)
        _search_tree(node, turns=2)
        if node.bound <= run.cutoff:
            waiting.pop()
        elif len(node.free):
            waiting[-1:] = [(half, depth + 1) for half in node.split()]
        run.tighten(max((other.bound for other, _ in waiting), default=-np.inf))


def _ask_for_sets(node: Node, run: Run) -> float:
    """Offer the run the sets that its back end's MIP finds in a node. Return that bound, or ∞ if it is in doubt.

    The back end is asked again, without its last set, when that set earns less than its objective says, and when a
    known set beats its bound. After that, or on a badly scaled program, its bound is not a proof.
    """
    formulation, known_value, name = node.formulation(), node.run.value, name_of(run.backend)
    unit = (max(abs(node.bound), abs(known_value)) or 1.0) / COST_SCALE
    program, gap = formulation.program(node.cuts, unit, integer=True), 0.9 * run.search_gap / (1 + run.search_gap)
    is_trusted, n_doubtful_answers = formulation.is_well_scaled, 0
    while True:
        result = ask(run.backend, program, gap, run.deadline)
        if result.status == "infeasible" and run.items is None and not is_trusted:
            result, run.repaired = ask(run.backend, program.loosened(), gap, run.deadline), True
        claimed_value = -np.inf
        if result.values is not None:
            chosen = result.values[: len(node.free)] > 0.5
            claimed_value = float(program.objective @ result.values) * unit
            run.offer(np.union1d(np.flatnonzero(node.family.forced), node.free[chosen]), name)
            program = program.with_row(np.where(chosen, 1.0, -1.0), chosen.sum() - 1)
        bound = max(result.bound * unit, run.value)
        is_beaten = known_value > max(bound, run.cutoff) + 1e-10 * abs(known_value)
        is_trusted &= not is_beaten
        n_doubtful_answers += not is_trusted
        may_ask_again = result.status == "optimal" and not run.is_over and n_doubtful_answers <= _MOST_REPAIRS
        if not (may_ask_again and (is_beaten or claimed_value > run.cutoff)):
            break
        run.repaired |= is_beaten
    is_far_off = is_beaten and known_value > bound + SOLVER_TOLERANCE * abs(known_value)
    if is_far_off and (formulation.is_well_scaled or run.items is None):
        raise SolverError(f"{name} claims that no set earns over {bound}, but one earns {known_value}")
    return bound if is_trusted else np.inf
