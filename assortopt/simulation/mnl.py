"""Environments whose customers follow the MNL model."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from assortopt.simulation.environment import Streams, require_settings
from oracles.checks import as_count
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.models.base import ChoiceModel, choices
from oracles.problem import Problem
from oracles.rules.kinds import Rule
from oracles.solve import solve

Rounds = Iterator[tuple[Floats, Floats]]


@dataclass(kw_only=True)
class MNLEnvironment(ABC):
    """Customers with utilities x·θ. A subclass writes `rounds`, and may replace `draw_theta`, `thetas` and `truth`.

    With `slots`, the customers see the `ranking` of a decision, or else its `items` in their order.

    Examples
    --------
    >>> class TwoItems(ao.MNLEnvironment):
    ...     def rounds(self, rng):
    ...         return ((rng.random((2, 5)), [3, 8]) for _ in range(20))
    >>> traces = ao.simulate(TwoItems(), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_items: int = 100
    n_features: int = 5
    max_items: int = 5
    rules: Sequence[Rule] = ()
    slots: Sequence[float] | None = None

    def __post_init__(self) -> None:
        for name in ("n_items", "n_features", "max_items"):
            as_count(getattr(self, name), name, least=1)
        require_settings(self)

    def draw_theta(self, rng: Generator) -> Floats:
        """The true θ of one run."""
        return rng.uniform(-1, 1, self.n_features) / np.sqrt(self.n_features)

    def thetas(self, rng: Generator, horizon: int) -> Iterator[Floats]:
        """The true θ of each round. Replace it to make tastes move."""
        return itertools.repeat(self.draw_theta(rng))

    @abstractmethod
    def rounds(self, rng: Generator) -> Rounds:
        """Yield each round's features (N, d) and revenues (N,)."""

    def truth(self, features: Floats, revenues: Floats, theta: Floats) -> Problem:
        """A round's true problem. Replace it to give the customers another choice model."""
        return Problem(
            revenues, utilities=features @ theta, max_items=self.max_items, rules=self.rules or None, slots=self.slots
        )

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        thetas = iter(self.thetas(streams.world, horizon))
        first = next(thetas)
        thetas, rounds = itertools.chain([first], thetas), self.checked_rounds(streams.contexts, horizon, len(first))
        facts = {"n_items": self.n_items, "n_features": len(first), "max_items": self.max_items, "rules": self.rules}
        learner = build(**facts, **({} if self.slots is None else {"slots": list(self.slots)}))
        (most, expected, reward, n_repairs), best = np.zeros((4, horizon)), None
        for start in range(0, horizon, streams.feedback.batch):
            batch = list(itertools.islice(rounds, streams.feedback.batch))
            truths = [self.truth(features, revenues, next(thetas)) for features, revenues in batch]
            for t, (truth, decision) in enumerate(zip(truths, _select(learner, batch), strict=True), start):
                best = best if best is not None and best.problem is truth else solve(truth)
                ranked = truth.slots is not None
                offer = truth.solution(offered_items(decision, ranked))
                chances = truth.probabilities(offer.ranking) if ranked else None
                chosen = choose(truth.model, offer.ranking if ranked else offer.items, streams.choices, chances)
                streams.feedback.end_round(partial(learner.update, decision, chosen), chosen is not None)
                most[t], expected[t] = best.revenue, offer.revenue
                reward[t] = 0 if chosen is None else truth.revenues[chosen]
                n_repairs[t] = getattr(learner, "n_repairs", 0)
        return {"regret": most - expected, "reward": reward, "repairs": np.diff(n_repairs, prepend=0), "best": most}

    def checked_rounds(self, rng: Generator, horizon: int, n_features: int) -> Rounds:
        """`horizon` rounds, as copies that a learner cannot spoil the environment through."""
        rounds = iter(self.rounds(rng))
        for t in range(horizon):
            if (current := next(rounds, None)) is None:
                raise InputError(f"{type(self).__name__}.rounds stopped after {t} rounds, before the horizon")
            features, revenues = (np.array(values, dtype=float) for values in current)
            if features.shape[1:] != (n_features,):
                raise InputError(f"the features have shape {features.shape}, but θ has {n_features}: set n_features")
            yield features, revenues


def _select(learner: Any, batch: list[tuple[Floats, Floats]]) -> list[Any]:
    """A decision for each round of a batch: in one call, if the learner has one and the rounds have the same size."""
    if len(batch) > 1 and hasattr(learner, "select_many") and len({len(revenues) for _, revenues in batch}) == 1:
        return learner.select_many(*map(np.stack, zip(*batch, strict=True)))
    return [learner.select(features, revenues) for features, revenues in batch]


def offered_items(decision: Any, ranked: bool = False) -> Ints:
    if not hasattr(decision, "items") or callable(decision.items):
        raise InputError(f"a learner's select must return Decision(items), not {type(decision).__name__}")
    ranking = getattr(decision, "ranking", None) if ranked else None
    return decision.items if ranking is None else ranking


def choose(model: ChoiceModel, items: Ints, rng: Generator, chances: tuple[Floats, Any] | None = None) -> int | None:
    """What one customer buys: the winner of a race at speeds in proportion to the probabilities.

    Every item gets a clock, so that the draws do not depend on the offer. Under an MNL, they are its Gumbel tastes.
    `chances` of buying each item and none replace the model's own, as they do where slots matter.
    """
    clocks = rng.standard_exponential(model.n_items + 1)
    bought, no_purchase = chances or choices(model, items)
    speeds = bought / clocks[items]
    return int(items[speeds.argmax()]) if len(items) and speeds.max() > no_purchase / clocks[-1] else None


def _clipped_normal(rng: Generator, n_rows: int, n_columns: int) -> Floats:
    return rng.standard_normal((n_rows, n_columns)).clip(-(n_columns**-0.5), n_columns**-0.5)


@dataclass(kw_only=True)
class FreshFeatures(MNLEnvironment):
    """The field's benchmark (Lee and Oh 2024): new features every round, and revenues of 1 or U(0, 1).

    Examples
    --------
    >>> traces = ao.simulate(ao.FreshFeatures(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    equal_revenues: bool = False

    def rounds(self, rng: Generator) -> Rounds:
        while True:
            features = _clipped_normal(rng, self.n_items, self.n_features)
            yield features, np.ones(self.n_items) if self.equal_revenues else rng.random(self.n_items)


@dataclass(kw_only=True)
class FixedCatalog(MNLEnvironment):
    """The same items in every round, so that a learner sees only what it chooses to try.

    Examples
    --------
    >>> traces = ao.simulate(ao.FixedCatalog(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_features: int = 20

    def draw_theta(self, rng: Generator) -> Floats:
        return rng.standard_normal(self.n_features)

    def rounds(self, rng: Generator) -> Rounds:
        return itertools.repeat(
            (_clipped_normal(rng, self.n_items, self.n_features), rng.uniform(0.5, 1, self.n_items))
        )


@dataclass(kw_only=True)
class OneHotItems(MNLEnvironment):
    """Fixed items that share nothing: one feature each, and weights of at most 1, as the epoch baselines assume.

    Examples
    --------
    >>> traces = ao.simulate(ao.OneHotItems(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_items: int = 40
    n_features: int = field(init=False)

    def __post_init__(self) -> None:
        self.n_features = as_count(self.n_items, "n_items", least=1)
        super().__post_init__()

    def draw_theta(self, rng: Generator) -> Floats:
        return rng.uniform(-2, 0, self.n_items)

    def rounds(self, rng: Generator) -> Rounds:
        return itertools.repeat((np.eye(self.n_items), rng.uniform(0.5, 1, self.n_items)))


@dataclass(kw_only=True)
class RarePurchases(FreshFeatures):
    """The benchmark with its last feature an intercept, so that few visitors buy.

    Examples
    --------
    >>> traces = ao.simulate(ao.RarePurchases(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_features: int = 6
    intercept: float = -4.5

    def draw_theta(self, rng: Generator) -> Floats:
        return np.append(rng.uniform(-1, 1, self.n_features - 1), self.intercept)

    def rounds(self, rng: Generator) -> Rounds:
        for features, revenues in super().rounds(rng):
            features[:, -1] = 1.0
            yield features, revenues


@dataclass(kw_only=True)
class UserItemFeatures(MNLEnvironment):
    """A fixed catalog and a new user each round. An item's features are the outer product of the two vectors.

    Examples
    --------
    >>> traces = ao.simulate(ao.UserItemFeatures(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_features: int = field(init=False)
    n_user_features: int = 4
    n_item_features: int = 4

    def __post_init__(self) -> None:
        self.n_features = self.n_user_features * self.n_item_features
        super().__post_init__()

    def draw_theta(self, rng: Generator) -> Floats:
        return rng.standard_normal(self.n_features)

    def rounds(self, rng: Generator) -> Rounds:
        items, revenues = _clipped_normal(rng, self.n_items, self.n_item_features), rng.uniform(0.5, 1, self.n_items)
        while True:
            user = _clipped_normal(rng, 1, self.n_user_features)
            yield (user[:, :, None] * items[:, None, :]).reshape(self.n_items, -1), revenues
