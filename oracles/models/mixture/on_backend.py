"""The strengthened MIP for a mixture, on a back end."""

import numpy as np

from oracles.backends import ask, name_of
from oracles.binary.through_backend import COST_SCALE
from oracles.errors import SolverError, UnsupportedError
from oracles.models.mixture import searches
from oracles.models.mixture.relaxation import TOO_LARGE, Node
from oracles.run import SOLVER_TOLERANCE, Run

_MOST_REPAIRS = 5
_FEW_ITEMS = 12  # too few for an LP to be worth its time before the MIP


def solve(run: Run) -> None:
    """The answer is the back end's. The sets that other searches find only narrow its program and test its claims."""
    reference = run.fallback = Run(run.problem, run.gap, run.deadline)
    searches.solve_briefly(reference)
    node = Node(reference)
    if not node.suits_solvers():
        raise UnsupportedError(TOO_LARGE)
    while not run.is_late and len(node.free) > _FEW_ITEMS and node.solve_and_fix(run.backend, keep_incumbent=True):
        reference.tighten(node.bound)
    run.bound = min(reference.bound, node.bound)
    if not run.is_late:
        run.tighten(ask_for_sets(node, run))


def ask_for_sets(node: Node, run: Run) -> float:
    """Offer the run the sets that its back end's MIP finds in a node. Return that bound, or ∞ if it is in doubt.

    The back end is asked again, without its last set, when that set earns less than its objective says, and when a
    known set beats its bound. After that, or on a badly scaled program, its bound is not a proof.
    """
    formulation, known_value, name = node.formulation(), node.run.value, name_of(run.backend)
    unit = (max(abs(node.bound), abs(known_value)) or 1.0) / COST_SCALE
    program, gap = formulation.program(node.cuts, unit, integer=True), run.solver_gap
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
        claim = "no set meets the rules" if run.items is None else f"no set earns over {bound}"
        raise SolverError(f"{name} claims that {claim}, but one earns {known_value}")
    return bound if is_trusted else np.inf
