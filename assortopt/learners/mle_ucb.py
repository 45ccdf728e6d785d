"""MLE-UCB, which bounds the revenue of whole sets."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from assortopt.estimation.confidence import expand_visit
from assortopt.estimation.online import OnlineMNL
from assortopt.learners.base import EstimatingLearner, Limits, Seed
from assortopt.learners.decision import Decision
from assortopt.learners.ucb_mnl import as_pilot
from oracles.binary.listing import members, too_many_sets
from oracles.checks import as_positive
from oracles.compiled import Floats, Ints, dot, inner, kernel
from oracles.errors import InputError
from oracles.problem import Problem
from oracles.solve import solve

#: Up to this many sets, every one is looked at.
MOST_LISTED = 5_000


class MLEUCB(EstimatingLearner):
    """After a random pilot, offer the set with the largest R(S) + r × min(1, ω |I^−½ M(S) I^−½|^½).

    R is the estimated revenue, r the largest size of a revenue, I the Fisher information so far, M(S) that of one
    visit to S, and |·| the operator norm. Past 5,000 sets it searches by additions, removals and swaps from the set
    with the highest R, which may miss the largest bound.

    Parameters
    ----------
    oracle
        Must be None: the bound is no assortment problem, so no oracle can maximise it.
    radius
        ω.
    pilot
        The number of random rounds. By default just enough to show d items.

    See `MNLLearner` for the other parameters.

    References
    ----------
    Chen, Wang and Zhou (2018), "Dynamic Assortment Optimization with Changing Contextual Information".
    It was not checked against that paper.

    Examples
    --------
    >>> learner = ao.MLEUCB(n_features=3, max_items=2)
    >>> learner.update(learner.select(np.eye(3), revenues=[3, 8, 6]), chosen=None)
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: None = None,
        seed: Seed = None,
        *,
        radius: float = 0.2,
        pilot: int | None = None,
        **options: Any,
    ) -> None:
        if oracle is not None:
            raise InputError("MLEUCB bounds whole sets, which no assortment oracle can do: drop oracle=, or use UCBMNL")
        super().__init__(n_features, max_items, None, seed, **options)
        self.radius = as_positive(radius, "radius", or_zero=True)
        self.pilot = as_pilot(pilot, self.n_features, self.max_items)
        self.estimate = OnlineMNL(self.n_features, ridge=1.0, offsets=self._offsets)

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        super().prime(theta, information, n_visits)
        self.pilot = 0

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        self.estimate.notice(features)
        if self.ledger.n_decisions < self.pilot:
            return self._pilot(len(revenues), limits)
        upper, errors = self.estimate.bounds(features, 1.0)
        utilities = upper - errors
        problem = Problem(revenues, utilities=utilities, max_items=self.max_items, **limits)
        terms = _Terms(
            features=np.ascontiguousarray(features),
            images=np.ascontiguousarray(features @ self.estimate.width_matrix),
            revenues=revenues / (np.abs(revenues).max(initial=0.0) or 1.0),
            weights=np.exp(np.minimum(utilities, 300)),
            variances=errors**2,
            theta=self.estimate.theta,
            covariance=self.estimate.width_matrix,
            radius=self.radius,
        )
        items, bound = _best([solve(problem).items[None]], terms, -np.inf)
        assert items is not None
        if not too_many_sets(problem.family, MOST_LISTED):
            better, _ = _best(members(problem.family), terms, bound)
            return Decision(items if better is None else better)
        while True:
            better, bound = _best(_neighbours(items, problem), terms, bound)
            if better is None:
                return Decision(items)
            items = better


class _Terms(NamedTuple):
    """What a round's bounds are made of."""

    features: Floats  # (N, d)
    images: Floats  # (N, d), the features times I⁻¹
    revenues: Floats  # (N,), divided by the largest size
    weights: Floats  # (N,), estimated
    variances: Floats  # (N,), of the estimated utilities
    theta: Floats
    covariance: Floats  # I⁻¹
    radius: float


def _best(batches: Iterable[Ints], terms: _Terms, floor: float) -> tuple[Ints | None, float]:
    """The set with the largest bound above `floor` among the rows of `batches`, or None; and that bound."""
    best = None
    for sets in batches:
        row, floor = _best_row(np.ascontiguousarray(sets), terms, floor)
        if row >= 0:
            best = np.sort(sets[row])
    return best, floor


def _neighbours(items: Ints, problem: Problem) -> list[Ints]:
    """The feasible sets that are one removal, swap or addition away, in an array for each kind of move."""
    is_outside = np.ones(problem.n_items, dtype=bool)
    is_outside[items] = False
    others, size = np.flatnonzero(is_outside), len(items)

    def with_each_other(kept: Ints) -> Ints:
        sets = np.empty((len(kept), len(others), kept.shape[1] + 1), np.intp)
        sets[..., :-1], sets[..., -1] = kept[:, None], others
        return sets.reshape(-1, sets.shape[-1])

    batches = []
    if size:
        removals = items[(np.arange(size)[:, None] + np.arange(1, size)) % size]
        batches += [removals, with_each_other(removals)]
    if size < problem.max_items:
        batches.append(with_each_other(items[None]))
    return batches if problem.is_plain else [sets[problem.family.holds(sets)] for sets in batches]


@kernel
def _best_row(sets: Ints, terms: _Terms, floor: float) -> tuple[int, float]:
    """The row of `sets` with the largest bound above `floor`, or −1; and that bound. Near ties go to the earlier."""
    features, _, revenues, weights, variances, theta, covariance, radius = terms
    best, scratch = -1, np.empty((sets.shape[1], sets.shape[1]))
    for row in range(len(sets)):
        total, revenue, variance = 1.0, 0.0, 0.0
        for slot in range(sets.shape[1]):
            item = sets[row, slot]
            total += weights[item]
            revenue += weights[item] * revenues[item]
            variance += weights[item] * variances[item]
        revenue, to_beat = revenue / total, floor + 1e-12
        # The operator norm is at most the Frobenius norm, and that at most Σ p_i |x_i|² in the norm of I⁻¹.
        # These cheaper bounds rule out most sets.
        if revenue + radius * np.sqrt(variance / total) <= to_beat:
            continue
        if revenue + radius * _squared_frobenius(sets[row], total, terms, scratch) ** 0.25 <= to_beat:
            continue
        _, roots = expand_visit(features[sets[row]], -1, np.zeros(0), theta)
        product = np.dot(np.dot(roots, covariance), roots.T)  # M(S) = roots' roots, so it has the same norm
        bound = revenue + min(1.0, radius * np.sqrt(max(np.linalg.eigvalsh(product)[-1], 0.0)))
        if bound > to_beat:
            best, floor = row, bound
    return best, floor


@inner
def _squared_frobenius(items: Ints, total: float, terms: _Terms, product: Floats) -> float:
    """Of I^−½ M(S) I^−½. It is the trace of the square of `product` = (diag p − p p') X I⁻¹ X', for p = v / `total`."""
    size, trace = len(items), 0.0
    for j in range(size):
        mean = 0.0
        for i in range(size):
            product[i, j] = dot(terms.features[items[i]], terms.images[items[j]])
            mean += terms.weights[items[i]] / total * product[i, j]
        for i in range(size):
            product[i, j] = terms.weights[items[i]] / total * (product[i, j] - mean)
    for i in range(size):
        for j in range(size):
            trace += product[i, j] * product[j, i]
    return max(trace, 0.0)
