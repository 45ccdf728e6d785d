"""What a good engineer does before calling a solver: find a greedy start, and drop what cannot help."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from oracles.binary.program import Family
from oracles.compiled import Bools, Floats, Ints
from oracles.models.mixture.segments import Segments
from oracles.models.mnl.fixed_point import table_of
from oracles.policy.problem import PolicyProblem
from oracles.problem import Problem


class Shortlist(NamedTuple):
    """The items at `positions` of a problem with one segment: their revenues and weights, and their feasible sets."""

    positions: Ints
    table: Floats
    family: Family


def shortlist(problem: Problem, revenue: float) -> Shortlist:
    """The items that a set earning `revenue` or more may need. A cheaper one only helps if a rule calls for it."""
    family = problem.family
    positions = family.needed_with(problem.revenues >= revenue - 1e-9 * abs(revenue))
    return Shortlist(positions, table_of(problem)[:2, positions], family.restricted(positions))


def greedy_start(problem: Problem, passes: int) -> tuple[Ints, float]:
    """The best set of some `passes` of the fixed point with a greedy step, and its revenue: −∞ if none is feasible."""
    items, best, level = np.empty(0, np.intp), -np.inf, 0.0
    for _ in range(passes):
        found = _greedy_set(problem.family, table_of(problem)[1] * (problem.revenues - level))
        if found not in problem.family or (level := problem.revenue(found)) <= best:
            break
        items, best = found, level
    return items, best


def _greedy_set(family: Family, scores: Floats) -> Ints:
    """The forced items, then each other one that fits, by falling score per share of its scarcest limit."""
    chosen = np.flatnonzero(family.forced)
    slots = max(family.max_items - len(chosen), 0)
    candidates = np.flatnonzero((scores > 0) & (family.allowed > family.forced))
    if not (len(family.limits) and len(candidates)):
        if len(candidates) > slots:
            candidates = candidates[(-scores[candidates]).argpartition(slots)[:slots]]
        return np.union1d(chosen, candidates)
    columns, room = sparse.csc_array(family.matrix), family.limits - family.matrix @ family.forced
    shares = np.full(len(scores), 1 / max(slots, 1))
    owners = np.arange(len(scores)).repeat(np.diff(columns.indptr))
    np.maximum.at(shares, owners, columns.data / room.clip(1e-100)[columns.indices])
    starts, rows, entries, room = (array.tolist() for array in (columns.indptr, columns.indices, columns.data, room))
    added: list[int] = []
    for item in candidates[np.argsort(-scores[candidates] / shares[candidates])].tolist():
        if len(added) == slots:
            break
        column = range(starts[item], starts[item + 1])
        for at in column:
            if entries[at] > max(room[rows[at]], 0):
                break
        else:
            added.append(item)
            for at in column:
                room[rows[at]] -= entries[at]
    return np.union1d(chosen, np.array(added, np.intp))


def greedy_mixture(mixture: Segments, family: Family) -> Bools:
    """From the forced items, keep adding the one that fits and gains most. It may miss a rule's minimum."""
    (revenues, weights, shares, costs), chosen, rules = mixture, family.forced.copy(), family.dense()
    while chosen.sum() < family.max_items:
        earned, totals = revenues[chosen] @ weights[chosen], 1 + weights[chosen].sum(axis=0)
        gains = ((earned + revenues[:, None] * weights) / (totals + weights) - earned / totals) @ shares - costs
        fits = (rules <= np.maximum(family.limits - rules @ chosen, 0)[:, None]).all(axis=0)
        gains *= fits & (family.allowed > chosen)
        if gains.max() <= 0:
            break
        chosen[gains.argmax()] = True
    return chosen


def without_dominated_actions(problem: PolicyProblem) -> PolicyProblem:
    """`problem`, less each action that earns less than another of its context, or the no-op, and costs no less."""
    rewards, costs, available = problem.rewards, problem.costs, problem.available
    dominated = (rewards < 0) & (costs >= 0).all(axis=2)
    for rival in range(rewards.shape[1]):
        dominated |= available[:, [rival]] & (rewards < rewards[:, [rival]]) & (costs >= costs[:, [rival]]).all(axis=2)
    return PolicyProblem(
        rewards=rewards,
        costs=costs,
        context_probs=problem.context_probs,
        budgets=problem.budgets,
        horizon=problem.horizon,
        available=available & ~dominated,
    )
