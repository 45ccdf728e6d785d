"""What all contextual MNL learners share: checking a round's input, and matching feedback to decisions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.estimation.online import OnlineMNL
from assortopt.learners.ledger import Ledger, Window
from assortopt.learners.locking import Lockable, locked
from oracles.checks import LARGEST_AMOUNT, as_count, as_floats, as_mask, as_oracle, require_amounts
from oracles.compiled import Floats, Ints, lean_kernel
from oracles.errors import InputError
from oracles.labels import align, labels_on
from oracles.problem import Oracle, Problem
from oracles.rules.kinds import Exclude, Rule
from oracles.rules.rows import as_rules
from oracles.solution import Solution
from oracles.solve import solve

#: A round's further arguments for `Problem`: its rules and labels, or nothing.
Limits = dict[str, Any]
Seed = int | np.random.SeedSequence | np.random.Generator | None


@dataclass(slots=True, eq=False)
class Decision:
    """An offer that awaits feedback.

    Attributes
    ----------
    items : (k,)
        The sorted positions of the items to offer.
    id
        What `update` needs, if this object is not kept.
    step
        The step of the algorithm that made it: "pilot" or "optimise"; for `CBMNL`, "pilot", "explore" or "exploit".
    level
        The level at which `CBMNL` made it.
    """

    items: Ints
    id: int = -1
    step: str = "optimise"
    level: int | None = None
    slot_order: Ints | None = None

    @property
    def ranking(self) -> Ints:
        """The items in the order to show them, first slot first."""
        return self.items if self.slot_order is None else self.slot_order

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.id == other.id and np.array_equal(self.items, other.items)


class CallsOracle(Lockable):
    """A learner that solves problems with its `oracle`. `n_repairs` counts the answers that needed a repair."""

    oracle: Oracle | None
    n_repairs: int

    def _solve(self, problem: Problem) -> Solution:
        solution = solve(problem, self.oracle)
        self.n_repairs += solution.repaired
        return solution


class MNLLearner(CallsOracle, ABC):
    """A learner for utilities x·θ. Subclasses write `_decide` and `_learn`.

    Parameters
    ----------
    n_features
        The number of features of an item, d.
    max_items
        The most items to offer, K.
    oracle
        Any assortment oracle. The default is `Auto()`.
    seed
        Seeds the learner's random choices.
    rules
        Limits on every offer. They name items by position, or by label if the inputs are pandas objects.
    max_pending
        How many decisions may await feedback. Past that, the oldest is forgotten.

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
        self.ledger: Ledger[tuple[list[int], Floats]] = Ledger(max_pending, window)
        self.slots = None if slots is None else Problem([1.0], weights=[1.0], slots=slots).slots
        if self.slots is not None:
            self.max_items = min(self.max_items, len(self.slots))

    @locked
    def select(
        self, features: ArrayLike, revenues: ArrayLike, available: ArrayLike | None = None, at: datetime | None = None
    ) -> Decision:
        """Choose an offer among N items with `features` (N, d) and `revenues` (N,). N may change.

        `available` (N,) is a Boolean mask of the items that may be offered.
        """
        names, labels = self.feature_names, None
        if (
            type(features) is not np.ndarray or available is not None or self.rules
        ):  # pandas objects are matched by label
            labels = labels_on(features if hasattr(features, "iloc") else revenues, 0)
            revenues, available = align(revenues, labels, "revenues"), align(available, labels, "available")
            if hasattr(features, "columns"):
                names = names or [str(column) for column in features.columns]
                features = align(features.rename(columns=str), names, "the columns of features")  # type: ignore[union-attr]
        features, revenues = as_floats(features, "features"), as_floats(revenues, "revenues")
        if revenues.ndim != 1 or features.shape != (len(revenues), self.n_features):
            raise InputError(
                f"features has shape {features.shape} and revenues has shape {revenues.shape}, "
                f"but they must be (items, {self.n_features}) and (items,)"
            )
        if not _in_range(features, revenues):
            require_amounts(features, "features")
            require_amounts(revenues, "revenues")
        mask = None if available is None else as_mask(available, "available", revenues.shape)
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
        self.ledger.open(decision, (decision.items.tolist(), features.take(decision.items, 0)), at)
        self.feature_names = names
        return decision

    @locked
    def select_many(
        self, features: Any, revenues: Any, available: Any = None, at: datetime | None = None
    ) -> list[Decision]:
        """`select` for B visitors: `features` is (B, N, d); `revenues` and `available` are (N,) or (B, N)."""
        shape = np.shape(features)[:2]
        masks = [None] * len(features) if available is None else np.broadcast_to(available, shape)
        return [
            self.select(*visit, at) for visit in zip(features, np.broadcast_to(revenues, shape), masks, strict=True)
        ]

    @locked
    def cancel(self, decision: Decision | int) -> None:
        """Withdraw an offer that was never shown."""
        self.ledger.close(decision)

    @locked
    def update(self, decision: Decision | int, chosen: int | None, at: datetime | None = None) -> None:
        """Learn what came of a decision: the position of the item bought, or None for no purchase.

        Feedback may come late, in any order, or never. An error leaves the learner unchanged.
        """
        key, made, (items, offered) = self.ledger.find(decision)
        slot = -1 if chosen is None else offered_slot(items, chosen, key)
        if items:
            self._learn(offered, slot, made)
        del self.ledger.pending[key]

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        """Start from an earlier fit. `warm_start` calls this."""
        raise InputError(f"{type(self).__name__} cannot start from a fitted model")

    @abstractmethod
    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        """The offer among these items."""

    @abstractmethod
    def _learn(self, offered: Floats, slot: int, decision: Decision) -> None:
        """Learn that row `slot` of `offered` was chosen, or none if it is −1."""

    def _optimistic(self, revenues: Floats, bounds: Floats, limits: Limits) -> Decision:
        """The offer with the highest plausible revenue, given (2, N) upper bounds on the utilities and their widths."""
        if not limits:
            return Decision(self._solve(Problem(revenues, utilities=bounds[0], max_items=self.max_items)).items)
        # A rule can force in an item priced under the optimum, and then optimism means that it sells badly.
        # Each pass raises the revenue, and the last one's bounds agree with it, which proves it the highest.
        level, cheap = -np.inf, np.zeros(len(revenues), dtype=bool)
        while True:
            utilities = bounds[0] - 2 * bounds[1] * cheap
            best = self._solve(Problem(revenues, utilities=utilities, max_items=self.max_items, **limits))
            if best.revenue <= level or (cheap == (revenues < best.revenue)).all():
                return Decision(best.items)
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
    """A learner that keeps one estimate from all its rounds."""

    estimate: OnlineMNL

    @property
    @locked
    def theta(self) -> Floats:
        """The estimate of θ, (d,)."""
        return self.estimate.theta.copy()

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        self.estimate.prime(theta, information, n_visits)

    def _learn(self, offered: Floats, slot: int, decision: Decision) -> None:
        self.estimate.observe(offered, slot)


def as_generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, 0 or more, or a NumPy generator, not {seed!r}") from None


def offered_slot(items: list[int], chosen: int, key: int) -> int:
    """Where `chosen` stands among the `items` of decision `key`."""
    chosen = as_count(chosen, "chosen (a position, or None for no purchase)")
    if chosen not in items:
        raise InputError(f"item {chosen} was not offered in decision {key}: choose from {items}, or None")
    return items.index(chosen)


@lean_kernel
def _in_range(features: Floats, revenues: Floats) -> bool:
    fine = True
    for value in features.flat:
        fine &= bool(abs(value) <= LARGEST_AMOUNT)
    for item in range(len(revenues)):
        fine &= abs(revenues[item]) <= LARGEST_AMOUNT
    return fine
