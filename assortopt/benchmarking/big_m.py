"""The baseline for mixtures: the big-M MIP, with the known ways to tighten it and a greedy start."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from assortopt.benchmarking.baselines import PlainHighs
from assortopt.benchmarking.presolve import greedy_mixture, greedy_start, shortlist
from oracles.backends import Program, Result
from oracles.binary.program import Family
from oracles.binary.through_backend import as_program
from oracles.compiled import Floats
from oracles.models.mixture.segments import Segments
from oracles.problem import Problem


def big_m(problem: Problem, gap: float = 1e-4, time_limit: float | None = None) -> Result:
    """Solve `big_m_program` on HiGHS. The result's values are x, over all of the problem's items."""
    positions = np.flatnonzero(problem.family.allowed)
    is_one_mnl = problem.shares is None and problem.fixed_costs is None
    if is_one_mnl:
        items, revenue = greedy_start(problem, passes=20)
        positions = np.union1d(shortlist(problem, revenue).positions, items)
    if not len(positions):
        return Result("optimal", np.zeros(problem.n_items), 0.0)
    (revenues, weights, shares, costs), family = Segments.of(problem), problem.family.restricted(positions)
    mixture = Segments(revenues[positions], weights[positions], shares, costs[positions])
    x = np.isin(positions, items) if is_one_mnl else greedy_mixture(mixture, family)
    y = 1 / (1 + x @ mixture.weights)
    start = np.concatenate([x, y, np.outer(y, x).ravel()]).astype(float)
    result = PlainHighs().solve(big_m_program(mixture, family), gap=gap, time_limit=time_limit, start=start)
    if result.values is None:
        return result
    offered = np.zeros(problem.n_items)
    offered[positions] = result.values[: len(positions)]
    return replace(result, values=offered)


def big_m_program(mixture: Segments, family: Family) -> Program:
    """The MIP in x, then each segment's no-purchase probability y, then z = x y.

    McCormick's four rows tie z to x y, with the bounds on y given x = 0 or 1 (Şen, Atamtürk and Kaminsky 2018).
    Each rule a·x ≤ b, the size limit included, also appears times y, as a·z ≤ b y (Méndez-Díaz et al. 2014).
    """
    revenues, weights, shares, costs = mixture
    (n_items, n_segments), rules = weights.shape, as_program(family, revenues)
    each_segment, z = sparse.eye_array(n_segments), sparse.eye_array(weights.size)
    x = sparse.kron(np.ones((n_segments, 1)), sparse.eye_array(n_items))
    y = sparse.kron(each_segment, np.ones((n_items, 1)))
    own = weights.T.ravel()
    most_in = 1 / (1 + own)
    least_in = 1 / (1 + own + _heaviest_others(weights, family.max_items - 1))
    least_out = 1 / (1 + _heaviest_others(weights, family.max_items))
    rows: list[tuple[list[Any], Floats]] = [  # the blocks of x, y and z, and their upper bound
        ([None, each_segment, sparse.block_diag([row[None] for row in weights.T])], np.ones(n_segments)),
        ([-sparse.diags_array(most_in) @ x, None, z], np.zeros(weights.size)),
        ([sparse.diags_array(least_in) @ x, None, -z], np.zeros(weights.size)),
        ([-sparse.diags_array(least_out) @ x, -y, z], -least_out),
        ([x, y, -z], np.ones(weights.size)),
        ([rules.matrix, None, None], rules.row_upper),
        (
            [None, sparse.kron(each_segment, -rules.row_upper[:, None]), sparse.kron(each_segment, rules.matrix)],
            np.zeros(n_segments * len(rules.row_upper)),
        ),
    ]
    row_upper, continuous = np.concatenate([upper for _, upper in rows]), np.zeros(n_segments + weights.size)
    return Program(
        objective=np.concatenate([-costs, np.zeros(n_segments), (shares[:, None] * weights.T * revenues).ravel()]),
        matrix=sparse.csr_array(sparse.block_array([blocks for blocks, _ in rows])),
        row_lower=np.where(np.arange(len(row_upper)) < n_segments, 1.0, -np.inf),  # y + v·z = 1
        row_upper=row_upper,
        lower=np.append(rules.lower, continuous),
        upper=np.append(rules.upper, continuous + 1),
        integer=np.append(np.ones(n_items), continuous) > 0,
    )


def _heaviest_others(weights: Floats, count: int) -> Floats:
    """For each segment, then each item: the total weight of the `count` heaviest other items."""
    count = max(count, 0)
    ranked = np.pad(np.sort(weights, axis=0)[::-1], ((0, count + 1), (0, 0)))
    # An item that is itself among the heaviest gives its place to the next in rank.
    return (ranked[: count + 1].sum(axis=0) - np.maximum(weights, ranked[count])).T.ravel()
