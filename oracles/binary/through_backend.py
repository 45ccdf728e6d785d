"""Search through a back end, with its answer rechecked."""

import numpy as np

from oracles.backends import Backend, Program, ask, name_of
from oracles.binary.matrices import entries_of
from oracles.binary.program import Family, Found, Goal
from oracles.compiled import Bools, Floats
from oracles.errors import SolverError

#: The size of the largest cost handed to a solver. Its tolerances are absolute, about 1e-7, so this
#: lets it tell apart scores that differ by 1e-12 of the largest.
COST_SCALE = 1e5
#: A bound that is this close to the solver's own objective is that objective.
_RESOLUTION = 2e-6

#: Entries under this share of their row's largest are too close to a solver's tolerances to be handed over.
_VISIBLE = 1e-6
_MOST_CUTS = 200


def as_program(family: Family, objective: Floats) -> Program:
    """The 0/1 program over `family`, each row scaled to a largest entry of about 1. The size limit comes last."""
    from scipy import sparse

    n_items, n_rows, rules = len(objective), len(family.limits) + 1, entries_of(family.matrix)
    rows, items = np.append(rules.rows, np.full(n_items, n_rows - 1)), np.append(rules.columns, np.arange(n_items))
    entries = np.append(rules.values, np.ones(n_items)) * family.allowed[items]
    largest = np.zeros(n_rows)
    np.maximum.at(largest, rows, np.abs(entries))
    scale = np.ldexp(2.0, -np.frexp(largest)[1])
    entries *= scale[rows]
    # Widening each row by what its dropped entries could give keeps every member feasible.
    kept = np.abs(entries) >= _VISIBLE
    limits = np.append(family.limits, family.max_items) * scale - np.bincount(rows, entries.clip(max=0) * ~kept, n_rows)
    starts = np.append(0, np.bincount(rows[kept], minlength=n_rows).cumsum())
    reach = n_items * 2.0 + 1  # no row can add up to more
    return Program(
        objective, sparse.csr_array((entries[kept], items[kept], starts), shape=(n_rows, n_items)),
        np.full(n_rows, -np.inf), limits.clip(-reach, reach), family.forced.astype(float),
        family.allowed.astype(float), np.ones(n_items, dtype=bool),
    )  # fmt: skip


def scored_program(family: Family, scores: Floats) -> tuple[Program, float]:
    """The 0/1 program for the largest total of the free items' `scores`, and the unit of its objective."""
    scores = np.where(family.allowed > family.forced, scores, 0.0)
    largest = np.abs(scores).max(initial=0.0) or 1.0  # it may be so small that the unit underflows
    return as_program(family, scores / largest * COST_SCALE), largest / COST_SCALE


def through_backend(family: Family, goal: Goal, backend: Backend) -> Found:
    """Search `family` with a MIP solver. What counts as proved is what the solver's bound proves."""
    if (family.forced > family.allowed).any():
        return Found(None)
    if (family.forced == family.allowed).all():  # one set at most, and solvers stumble on programs with no choice
        only = np.flatnonzero(family.forced)
        return Found(only if only in family and goal.scores[only].sum() > goal.floor else None)
    program, unit = scored_program(family, goal.scores)
    for _ in range(_MOST_CUTS):
        result = ask(backend, program, deadline=goal.deadline)
        chosen = None if result.values is None else result.values > 0.5
        if chosen is None or np.flatnonzero(chosen) in family:
            break
        program = _cut_off(program, family, chosen)
    else:
        raise SolverError("the solver keeps breaking the rows: their entries may differ too much in size")

    # The totals here leave out the forced items, whose scores could swamp the rest.
    items = None if chosen is None else np.flatnonzero(chosen)
    total = -np.inf if items is None else program.objective[items].sum()
    for rival in (goal.known, None if items is None else family.best_single_change(items, program.objective)):
        if rival is not None and program.objective[rival].sum() > result.bound + 1e-6 * COST_SCALE and rival in family:
            raise SolverError(f"{name_of(backend)} claims a bound that another set beats")
    bound = result.bound * unit + goal.scores[family.forced].sum()
    is_settled = result.bound <= total + _RESOLUTION or bound <= goal.floor
    is_better = items is not None and goal.scores[items].sum() > goal.floor
    return Found(items if is_better else None, None if is_settled else bound)


def _cut_off(program: Program, family: Family, chosen: Bools) -> Program:
    """`program` with a row against a set that a solver's tolerance let through.

    The new row is the broken one seen up close: its small entries must make up the excess, unless one of its large
    entries changes for the better.
    """
    excesses = family.matrix @ chosen - family.limits
    if not (excesses > 0).any():
        raise SolverError("the solver returned a set that breaks the size limit")
    row, excess = family.row(int(excesses.argmax())) * family.allowed, excesses.max()
    small = np.where(np.abs(row) <= 1e3 * excess, row, 0.0) / excess
    small[np.abs(small) < 1e-4] = 0.0
    helps = (small == 0) & ((row > 0) == chosen) & (row != 0)
    # Entries too small even for this row could give a little between them, without counting as a change.
    faint = helps & (np.abs(row) < excess / (2 * len(row)))
    helps &= ~faint
    limit = small @ chosen - 0.5
    reach = np.maximum(small, 0).sum() - limit
    cut = small + reach * helps * np.where(chosen, 1.0, -1.0)
    return program.with_row(cut, limit + reach * (helps & chosen).sum())
