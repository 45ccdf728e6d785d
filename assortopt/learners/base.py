"""What all contextual MNL learners share: turning a visitor's items into an offer."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from assortopt.estimation.centring import Centring, columns_of_one
from assortopt.estimation.online import OnlineMNL
from assortopt.learners.decision import Decision, decide_for_all
from assortopt.learners.feedback import Estimate, TakesFeedback
from assortopt.learners.inputs import Visit, as_visit, as_visits
from assortopt.learners.ledger import Window
from assortopt.learners.locking import Lockable, locked
from assortopt.learners.ranking import rank
from oracles.checks import as_count, as_flag, as_oracle, as_slots
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.models.mnl.top_k import best_set_if_safe
from oracles.problem import Oracle, Problem
from oracles.rules.kinds import Exclude, Rule
from oracles.rules.rows import as_rules
from oracles.solution import Solution
from oracles.solve import solve

#: A round's further arguments for `Problem`: its rules and labels, or nothing.
Limits = dict[str, Any]
Seed = int | np.random.SeedSequence | np.random.Generator | None


class CallsOracle(Lockable):
    """A learner that solves problems with its `oracle`. `n_repairs` counts the answers that needed a repair."""

    oracle: Oracle | None
    n_repairs: int

    def _solve(self, problem: Problem) -> Solution:
        solution = solve(problem, self.oracle)
        self.n_repairs += solution.repaired
        return solution


class MNLLearner(CallsOracle, TakesFeedback):
    """A learner for utilities x·θ. Subclasses write `_decide` and `_estimates`.

    Parameters
    ----------
    n_features
        The number of features of an item, d.
    max_items
        The most items to offer, K.
    oracle
        Any assortment oracle. The default is that of `solve`.
    seed
        Seeds the learner's random choices.
    rules
        Limits on every offer. They name items by position, or by label if the inputs are pandas objects.
    max_pending
        How many decisions may await feedback. Past that, the oldest counts as no purchase until it reports.
    window
        A number of later decisions, or a `timedelta`, after which a silent offer counts as no purchase until it
        reports. By default that is judged from the delays seen.
    slots : (K,)
        The visibility of each position, as in `Problem`. Offers must then be shown in the order of their `ranking`.

    Examples
    --------
    >>> learner: ao.MNLLearner = ao.FisherUCB(n_features=3, max_items=2)
    >>> learner.select(np.eye(3), revenues=[3, 8, 6], available=[False, True, False]).items
    array([1])
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        rules: Iterable[Rule] = (),
        max_pending: int = 100_000,
        window: Window = None,
        slots: ArrayLike | None = None,
    ) -> None:
        self.n_features = as_count(n_features, "n_features", least=1)
        self.max_items = as_count(max_items, "max_items")
        self.oracle, self.n_repairs = as_oracle(oracle), 0
        self.feature_names: list[str] | None = None  # from the first data frame of features
        self.rng, self.rules = as_generator(seed), as_rules(rules)
        super().__init__(self.n_features, max_pending, window)
        self.slots = None if slots is None else as_slots(slots)
        if self.slots is not None:
            self.max_items = min(self.max_items, len(self.slots))
        self._has_seen_items = False
        self._centring: Centring | None = None

    def select(
        self, features: ArrayLike, revenues: ArrayLike, available: ArrayLike | None = None, at: datetime | None = None
    ) -> Decision:
        """Choose an offer among N items with `features` (N, d) and `revenues` (N,). N may change.

        `available` (N,) is a Boolean mask of the items that may be offered. `at` is the time, by default the present,
        for a `window` that is a `timedelta`.
        """
        with self.lock:
            return self._select(as_visit(features, revenues, available, self.n_features, self.feature_names), at)

    @locked
    def select_many(
        self, features: ArrayLike, revenues: ArrayLike, available: ArrayLike | None = None, at: datetime | None = None
    ) -> list[Decision]:
        """`select` for B visitors: `features` is (B, N, d), and `revenues` and `available` are (N,) or (B, N).

        After an error, no decision of the batch is left waiting.
        """
        visits = as_visits(features, revenues, available, self.n_features, self.feature_names)
        self.expect_batch(len(visits))
        return decide_for_all(visits, lambda visit: self._select(visit, at), self.cancel)

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        """Start from an earlier fit. `warm_start` calls this."""
        raise InputError(f"{type(self).__name__} cannot start from a fitted model")

    @abstractmethod
    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        """The offer among these items."""

    @property
    def _offsets(self) -> Floats:
        """What each slot adds to its item's utility. Empty if there are no slots."""
        return np.zeros(0) if self.slots is None else np.log(self.slots)

    def _in_users_units(self, theta: Floats) -> Floats:
        """A copy of an estimate's θ, with any centring undone."""
        return theta.copy() if self._centring is None else self._centring.original_theta(theta)

    def _reviewed(self) -> Self:
        """The learner as the next decision would find it, for reading.

        While reports may still come, a copy is reviewed: halfway through a batch of them, the buyers that are yet to
        be read would pass for refusals, and then for a change in tastes.
        """
        if not (self._is_out_of_patience() or self._has_news_to_review()):
            return self
        unchanged = {id(part): part for part in (self.ledger, self.oracle, self.rules)}
        learner = deepcopy(self, unchanged) if self.ledger.pending else self
        learner._review_if_due()
        return learner

    def _select(self, visit: Visit, at: datetime | None) -> Decision:
        features, revenues, mask, labels, names = visit
        self._before_deciding(at)
        if not self._has_seen_items:
            self._meet_items(features if mask is None else features[mask])
        if self._centring is not None:
            features = self._centring.features(features)
        if self.rules:
            rules = [*self.rules]
            if mask is not None:
                rules.append(Exclude(np.flatnonzero(~mask) if labels is None else labels[~mask], name="available="))
            decision = self._decide(features, revenues, {"rules": rules, "labels": labels})
        elif mask is None:
            decision = self._decide(features, revenues, {})
        else:
            positions = np.flatnonzero(mask)
            decision = self._decide(features.take(positions, 0), revenues[positions], {})
            decision.items = positions[decision.items]
            decision.slot_order = None if decision.slot_order is None else positions[decision.slot_order]
        if decision.slot_order is None:
            decision.slot_order = rank(decision.items, features, revenues, self._estimates[0].theta, self.slots)
        self._open(decision, features, at)
        self.feature_names = names
        return decision

    def _meet_items(self, features: Floats) -> None:
        """Shape the estimates' priors by the first items seen."""
        estimates = [estimate for estimate in self._estimates if isinstance(estimate, OnlineMNL)]
        self._has_seen_items = len(features) > 0
        if not (self._has_seen_items and estimates):
            return
        self._centring, ones = Centring.of(features), columns_of_one(features)
        for estimate in estimates:
            if ones.sum() > 1:
                estimate.pool_item_effects(ones)
            if self._centring is not None:
                estimate.centre_features(self._centring)

    def _best(self, revenues: Floats, utilities: Floats, limits: Limits) -> Solution:
        problem = Problem(revenues, utilities=utilities, max_items=self.max_items, slots=self.slots, **limits)
        return self._solve(problem)

    def _greedy(self, revenues: Floats, utilities: Floats, limits: Limits) -> Decision:
        """The best offer for these utilities."""
        if not limits and self.oracle is None and self.slots is None:
            # The default oracle's own kernel: building a problem and a solution would cost more than it does.
            items = np.empty(self.max_items if self.max_items < len(revenues) else len(revenues), np.intp)
            if (size := best_set_if_safe(revenues, utilities, items)) >= 0:
                return Decision(items if size == len(items) else items[:size])
        best = self._best(revenues, utilities, limits)
        return Decision(best.items, slot_order=best.slot_order)

    def _optimistic(self, revenues: Floats, bounds: Floats, limits: Limits) -> Decision:
        """The offer with the highest plausible revenue, given (2, N) upper bounds on the utilities and their widths."""
        if not limits:
            return self._greedy(revenues, bounds[0], limits)
        # A rule can force in an item priced under the optimum, and then optimism means that it sells badly.
        # Each pass raises the revenue, and the last one's bounds agree with it, which proves it the highest.
        level, cheap = -np.inf, np.zeros(len(revenues), dtype=bool)
        while True:
            best = self._best(revenues, bounds[0] - 2 * bounds[1] * cheap, limits)
            if best.revenue <= level or (cheap == (revenues < best.revenue)).all():
                return Decision(best.items, slot_order=best.slot_order)
            level, cheap = best.revenue, revenues < best.revenue

    def _pilot(self, n_items: int, limits: Limits) -> Decision:
        """A random offer that is as large as the limits allow."""
        if not limits:
            items = np.sort(self.rng.choice(n_items, min(self.max_items, n_items), replace=False))
        else:  # with such small weights, the revenue is just the sum of the random values
            values, weights = 1 + self.rng.random(n_items), np.full(n_items, 1e-9)
            items = solve(Problem(values, weights=weights, max_items=self.max_items, **limits)).items
        return Decision(items, step="pilot")


class EstimatingLearner(MNLLearner):
    """A learner that keeps one estimate from all its rounds.

    Unless `watch_drift` is False, it forgets the older visits when the latest ones contradict them.
    """

    estimate: OnlineMNL

    def __init__(self, *arguments: Any, watch_drift: bool = True, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.watch_drift = as_flag(watch_drift, "watch_drift")

    @property
    @locked
    def theta(self) -> Floats:
        """The estimate of θ, (d,)."""
        return self._in_users_units(self._reviewed().estimate.theta)

    @property
    @locked
    def changes(self) -> list[int]:
        """For each change in tastes that was noticed, the id of the decision from which the estimate started anew."""
        return list(self._reviewed().estimate.changes)

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        self.estimate.prime(theta, information, n_visits)

    @property
    def _estimates(self) -> Sequence[Estimate]:
        return (self.estimate,)

    def _settled(self, n_mature: int) -> None:
        self.estimate.refit_after_batch()
        if self.watch_drift:
            self.estimate.look_for_change(n_mature)


def as_generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, 0 or more, or a NumPy generator, not {seed!r}") from None
