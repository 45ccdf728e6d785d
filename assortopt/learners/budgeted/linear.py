"""Bandits with knapsacks whose rewards and costs are linear in the features."""

from datetime import datetime
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.base import Seed
from assortopt.learners.budgeted.base import ActionDecision, Menu, as_budgets
from assortopt.learners.budgeted.guard import largest_costs
from assortopt.learners.budgeted.linear_plan import LinearPlan
from assortopt.learners.budgeted.mirror_ascent import MirrorAscent
from assortopt.learners.budgeted.names import Names, by_name
from assortopt.learners.budgeted.observing import ObservingLearner
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_flag, as_floats, as_positive, require_amounts
from oracles.compiled import Bools, Floats
from oracles.errors import InputError
from oracles.policy.problem import Policy, PolicyOracle

_RADIUS, _DUAL_RADIUS = 0.2, 0.025
#: The dual update's radius is tuned for rewards of 0 or more. After losses, so small a one would never play again.
_WIDENING_AT_A_LOSS = 10


class LinearCBwK(ObservingLearner):
    """Fit rewards and costs by ridge regression, and follow the policy LP on the recent contexts and the budget left.

    Given a conversion model's tables (`features=`, `rewards=` and `costs=`), it makes a `LinearConversion`.

    Parameters
    ----------
    n_features
        The number of features of an action, m. Include a constant if the means have an intercept.
    radius
        A reward's bonus is this × (√log t standard errors of reward − prices·costs, plus log t |φ|² largest rewards);
        0.2 by default. Under the dual update the bounds are this × (1 + ln t) |φ| wide; 0.025 by default. |φ| is in
        the norm of V⁻¹. They are ten times as wide while the rewards sum to a loss.
    dual_update
        Take the prices from Agrawal and Devanur's mirror ascent, which calls no oracle and needs tuning.
    tradeoff, step_size
        Either one also selects the dual update. The first multiplies its Z, which stands for OPT/B. The second is
        √(log(R + 1) / T) by default.

    See `PolicyCBwK` for the other parameters.

    References
    ----------
    Agrawal and Devanur (2016), "Linear Contextual Bandits with Knapsacks".

    Examples
    --------
    >>> learner = ao.LinearCBwK(n_features=2, budgets=[500], horizon=100, max_costs=[4])
    >>> learner.update(learner.select(features=[[1, 0.2], [1, 0.9]]), reward=7.5, costs=[3])
    >>> learner.remaining
    array([497.])
    """

    def __init__(
        self,
        n_features: int,
        *,
        budgets: ArrayLike,
        horizon: int,
        max_costs: ArrayLike,
        oracle: PolicyOracle | None = None,
        seed: Seed = None,
        radius: float | None = None,
        dual_update: bool = False,
        tradeoff: float | None = None,
        step_size: float | None = None,
        max_pending: int = 100_000,
        window: Window = None,
        risk: float = 0.0,
    ) -> None:
        super().__init__(budgets, horizon, max_costs, oracle, seed, max_pending, window, risk)
        self.n_features = as_count(n_features, "n_features", least=1)
        self.feature_names: Names = None
        self.pricing: LinearPlan | MirrorAscent
        if as_flag(dual_update, "dual_update") or tradeoff is not None or step_size is not None:
            if oracle is not None:
                raise InputError("the dual update calls no oracle: leave out oracle, or dual_update and its settings")
            self.pricing = MirrorAscent(
                self.n_features, self.budgets, self.max_costs, self.horizon, tradeoff, step_size
            )
            self.radius = _DUAL_RADIUS
        else:
            self.pricing, self.radius = LinearPlan(self.n_features, len(self.budgets)), _RADIUS
        if radius is not None:
            self.radius = as_positive(radius, "radius", or_zero=True)

    # `simulate` and `help` read the signature, which must be that of __init__.
    @wraps(__init__, assigned=())  # type: ignore[misc]
    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return object.__new__(LinearConversion if cls is LinearCBwK and "features" in options else cls)

    @locked
    def select(self, features: ArrayLike, at: datetime | None = None) -> ActionDecision:
        """Choose among A actions with `features` (A, m). A may change from round to round."""
        features, names = by_name(features, self.feature_names, "the columns of features")
        features = as_floats(features, "features").copy()
        if features.shape[1:] != (self.n_features,) or not features.size:
            raise InputError(f"features has shape {features.shape}, but it must be (actions, {self.n_features})")
        require_amounts(features, "features")
        self.feature_names = names
        return self._choose(features, np.broadcast_to(self.max_costs, (len(features), len(self.budgets))), at)

    def _choose(self, features: Floats, max_costs: Floats, at: datetime | None) -> ActionDecision:
        """Play an action, and reserve its row of `max_costs` (A, R)."""
        self._pass_time(at)
        pricing, t = self.pricing, self.ledger.n_decisions + 1
        if isinstance(pricing, MirrorAscent):
            radius = self.radius * _WIDENING_AT_A_LOSS if self.outcomes.sums[0] < 0 else self.radius
            scores = pricing.step(features, self.outcomes.reward_unit, radius, t)
            return self._play_best(scores, max_costs, features, at)
        if self._rounds_left <= 0 or not self._admits(self.max_costs.tolist()):
            return self._no_op(at)
        chances = pricing.chances(features) if t < pricing.next_solve else None
        if chances is None:
            chances = pricing.solve(features, self.outcomes, self.radius, t, self._ask)
            pricing.next_solve = t + self._rounds_to_next_solve()
        pricing.remember(features)
        action, propensity = self._draw(chances, self.rng)
        if action is None:
            return self._no_op(at, propensity)
        return self._play(action, propensity, max_costs[action].tolist(), features[action].copy(), at)

    def _ask(self, amounts: Floats, available: Bools) -> Policy:
        return self._solve(amounts, self._spendable(), self._rounds_left, available)

    def _fit(self, record: Floats, amounts: Floats, trials: int) -> None:
        self.pricing.learn(record, amounts, trials)


class LinearConversion(LinearCBwK):
    """The loan experiment's baseline: `LinearCBwK` with the dual update, told each conversion's reward and costs.

    It takes the tables of `ConversionCBwK`, and the `tradeoff`, `radius` and `step_size` of `LinearCBwK`.

    Examples
    --------
    >>> learner = ao.LinearConversion(features=[[[1]]], rewards=[[2]], costs=[[[1]]], budgets=[25], horizon=100)
    >>> learner.update(learner.select(context=0), converted=True)
    """

    def __init__(
        self,
        *,
        features: ArrayLike,
        rewards: ArrayLike,
        costs: ArrayLike,
        budgets: ArrayLike,
        horizon: int,
        available: ArrayLike | None = None,
        tradeoff: float = 1.0,
        radius: float = _DUAL_RADIUS,
        step_size: float | None = None,
        max_pending: int = 100_000,
        window: Window = None,
        risk: float = 0.0,
    ) -> None:
        self.menu = menu = Menu(features, rewards, costs, as_budgets(budgets), available)
        super().__init__(
            menu.features.shape[2],
            budgets=budgets,
            horizon=horizon,
            max_costs=largest_costs(menu.costs),
            seed=0,
            radius=radius,
            dual_update=True,
            tradeoff=tradeoff,
            step_size=step_size,
            max_pending=max_pending,
            window=window,
            risk=risk,
        )
        self.outcomes.largest[0] = np.abs(menu.rewards).max()

    @locked
    def select(self, context: int, at: datetime | None = None) -> ActionDecision:  # type: ignore[override]
        """Choose an action for the context with this index."""
        context = self.menu.context(context)
        # An action that is not available has features of zero, so it never scores above the no-op.
        decision = self._choose(self.menu.features[context], self.menu.costs[context], at)
        if decision.action is not None:
            _, (costs, features) = self.ledger.pending[decision.id]
            reward = float(self.menu.rewards[context, decision.action])
            self.ledger.pending[decision.id] = decision, (costs, (features, reward))
        return decision

    @locked
    def update(self, decision: ActionDecision | int, converted: bool) -> None:  # type: ignore[override]
        """Learn whether the customer converted, as `ConversionCBwK.update` does."""
        _, made, (costs, record) = self.ledger.find(decision)
        if made.action is None:
            super().update(decision)
        elif as_flag(converted, "converted"):
            super().update(decision, reward=record[1], costs=costs)
        else:
            super().update(decision, reward=0.0, costs=np.zeros(len(costs)))

    def _require_room(self) -> None:
        """Each action reserves only its own costs, so the cheap ones can be played under any budget."""

    def _fit(self, record: Any, amounts: Floats, trials: int) -> None:
        super()._fit(record[0], amounts, trials)
