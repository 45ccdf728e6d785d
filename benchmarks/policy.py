"""The policy LP: the whole call against HiGHS, whose program is built outside the timing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from assortopt.benchmarking.baselines import PlainHighs, WarmHighs
from assortopt.benchmarking.families import policy_arguments
from assortopt.benchmarking.presolve import without_dominated_actions
from assortopt.benchmarking.timing import timed
from benchmarks.race import Row, race
from oracles.backends import Backend
from oracles.policy.column_generation import ColumnGeneration
from oracles.policy.lp import policy_program
from oracles.policy.problem import PolicyProblem
from oracles.policy.solve import solve_policy


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2027)
    for size, n_budgets in [(1_000, 2), (10_000, 2), (1_000, 5)]:
        case = f"{size:,} contexts, {n_budgets} budgets"
        fresh = [_with_program(policy_arguments(rng, size, n_budgets), compact=True) for _ in range(20_000 // size)]
        methods = {"ipm": PlainHighs(solver="ipm"), "simplex": PlainHighs(solver="simplex")}
        methods |= {f"{name}, no presolve": PlainHighs(solver=name, presolve="off") for name in methods}
        fastest = min(methods, key=lambda name: timed(_highs, methods[name], fresh[0])[0])
        yield _race(f"cold, {case}", None, f"HiGHS {fastest}", methods[fastest], fresh)
        # As in a learner: the conversion estimates move a little between solves.
        first = fresh[0][0]
        drifts = 1 + 0.003 * rng.standard_normal((20, size, 5))
        moved = [first | {"rewards": first["rewards"] * by, "costs": first["costs"] * by[..., None]} for by in drifts]
        yield _race(
            f"warm, {case}", ColumnGeneration(), "highspy, kept basis", WarmHighs(), [*map(_with_program, moved)]
        )
    for size in (100_000, 1_000_000):
        yield race(
            f"cold, {size:,} contexts, 2 budgets", lambda arguments: solve_policy(PolicyProblem(**arguments)).value,
            "one pass over the input", lambda arguments: arguments["rewards"].sum() + arguments["costs"].sum(),
            [policy_arguments(rng, size)], None,
        )  # fmt: skip


def _race(case: str, oracle: Any, name: str, backend: Backend, instances: list[Any]) -> Row:
    return race(
        case, lambda pair: solve_policy(PolicyProblem(**pair[0]), oracle).value, name,
        lambda pair: _highs(backend, pair), instances,
    )  # fmt: skip


def _with_program(arguments: dict[str, Any], compact: bool = False) -> tuple[Any, ...]:
    """Dominated actions are fixed at 0. `compact` removes their columns, which a kept basis needs in place."""
    program, units, caps = policy_program(without_dominated_actions(PolicyProblem(**arguments)))
    if compact:
        kept = np.flatnonzero(caps)
        vectors: dict[str, Any] = {name: getattr(program, name)[kept] for name in ("objective", "lower", "upper")}
        program = replace(program, matrix=program.matrix[:, kept], **vectors)
    return arguments, program, units


def _highs(backend: Backend, instance: Any) -> float:
    arguments, program, units = instance
    return float(backend.solve(program).bound * units[0] * arguments["horizon"])
