"""Environments whose customers follow the MNL model."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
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
    """Customers with utilities x·θ. A subclass writes `rounds`, and may replace `draw_theta` and `truth`.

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

    def __post_init__(self) -> None:
        for name in ("n_items", "n_features", "max_items"):
            as_count(getattr(self, name), name, least=1)
        require_settings(self)

    def draw_theta(self, rng: Generator) -> Floats:
        """The true θ of one run."""
        return rng.uniform(-1, 1, self.n_features) / np.sqrt(self.n_features)

    @abstractmethod
    def rounds(self, rng: Generator) -> Rounds:
        """Yield each round's features (N, d) and revenues (N,)."""

    def truth(self, features: Floats, revenues: Floats, theta: Floats) -> Problem:
        """A round's true problem. Replace it to give the customers another choice model."""
        return Problem(revenues, utilities=features @ theta, max_items=self.max_items, rules=self.rules or None)

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        theta = self.draw_theta(streams.world)
        learner = build(n_items=self.n_items, n_features=len(theta), max_items=self.max_items, rules=self.rules)
        (regret, reward, n_repairs), best = np.zeros((3, horizon)), None
        for t, (features, revenues) in enumerate(self.checked_rounds(streams.contexts, horizon, len(theta))):
            truth = self.truth(features, revenues, theta)
            best = best if best is not None and best.problem is truth else solve(truth)
            decision = learner.select(features, revenues)
            offer = truth.solution(offered_items(decision))
            chosen = choose(truth.model, offer.items, streams.choices)
            learner.update(decision, chosen)
            regret[t], reward[t] = best.revenue - offer.revenue, 0 if chosen is None else truth.revenues[chosen]
            n_repairs[t] = getattr(learner, "n_repairs", 0)
        return {"regret": regret, "reward": reward, "repairs": np.diff(n_repairs, prepend=0)}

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


def offered_items(decision: Any) -> Ints:
    if not hasattr(decision, "items") or callable(decision.items):
        raise InputError(f"a learner's select must return Decision(items), not {type(decision).__name__}")
    return decision.items


def choose(model: ChoiceModel, items: Ints, rng: Generator) -> int | None:
    """What one customer buys: the winner of a race at speeds in proportion to the probabilities.

    Every item gets a clock, so that the draws do not depend on the offer. Under an MNL, they are its Gumbel tastes.
    """
    clocks, (bought, no_purchase) = rng.standard_exponential(model.n_items + 1), choices(model, items)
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
