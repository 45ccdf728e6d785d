"""What the learners that observe their rewards and costs share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.base import Seed, as_generator
from assortopt.learners.budgeted.base import ActionDecision, BudgetedLearner
from assortopt.learners.budgeted.names import Names, by_name
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import LARGEST_AMOUNT, as_floats, as_number, require_sizes
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.policy.problem import Policy, PolicyOracle, PolicyProblem
from oracles.policy.solve import as_policy_oracle, solve_policy

_ROUNDING = 1e-12  # A cost that is above max_costs by no more than this share counts as max_costs.


class Outcomes:
    """Running totals of the observed amounts, (1 + R,): the reward, then the costs. They set the learner's units."""

    def __init__(self, n_budgets: int) -> None:
        self.count = 0
        self.sums, self.squares, self.largest = np.zeros((3, 1 + n_budgets))

    def add(self, amounts: Floats, trials: int) -> None:
        self.count += trials
        self.sums += amounts
        self.squares += amounts * amounts
        np.maximum(self.largest, np.abs(amounts), out=self.largest)

    @property
    def reward_unit(self) -> float:
        return float(self.largest[0]) or 1.0

    @property
    def units(self) -> Floats:
        """What plans divide the amounts by. Rewards count in the largest so far, so no old price has a stale unit."""
        return np.append(self.reward_unit, np.ones(len(self.sums) - 1))

    @property
    def mean(self) -> Floats:
        return self.sums / max(self.count, 1)

    def cautious_mean(self, max_costs: Floats) -> Floats:
        """The mean with one made-up outcome of the largest amounts: acting seems worth trying, and dear."""
        return (self.sums + np.append(self.reward_unit, max_costs)) / (self.count + 1)

    def spread(self, prices: Floats) -> float:
        """About the standard deviation of reward − prices·costs, in `units`. A made-up deviation keeps it positive."""
        deviations = np.maximum(self.squares - self.sums * self.mean, 0.0)
        deviations += np.append(self.reward_unit, self.largest[1:]) ** 2
        return float(np.linalg.norm(np.sqrt(deviations / (self.count + 1)) / self.units * np.append(1.0, prices)))


class ObservingLearner(BudgetedLearner, ABC):
    """A learner that finds out what an action earns and costs only afterwards. Until then it reserves `max_costs`."""

    def __init__(
        self,
        budgets: ArrayLike,
        horizon: int,
        max_costs: ArrayLike,
        oracle: PolicyOracle | None,
        seed: Seed,
        max_pending: int,
        window: Window,
        risk: float,
    ) -> None:
        super().__init__(budgets, horizon, max_pending, window, risk)
        self.max_costs, self.budget_names = self._per_budget(max_costs, "max_costs")
        self._require_room()
        self.oracle = as_policy_oracle(oracle)
        self.rng = as_generator(seed)
        if isinstance(seed, int | np.integer):
            # Outcomes simulated from the same seed would depend on the very numbers that drew the actions.
            (self.rng,) = self.rng.spawn(1)
        self.outcomes = Outcomes(len(self.budgets))

    @locked
    def update(
        self, decision: ActionDecision | int, reward: float | None = None, costs: ArrayLike | None = None
    ) -> None:
        """Learn what the action earned, and its `costs` (R,). Feedback may come late or in any order.

        Silence means that it has earned and cost nothing yet. The no-op needs neither, and cannot cost anything.
        An error leaves the learner unchanged.
        """
        key, made, record = self.ledger.find(decision)
        amounts = np.zeros(1 + len(self.budgets))
        if made.action is not None:
            amounts, self.budget_names = self._amounts(reward, costs)
        elif costs is not None and as_floats(costs, "costs").any():
            raise InputError(f"decision {key} was the no-op, which costs nothing, but costs is {costs}")
        self._settle(key, record, amounts if amounts.any() else None, amounts[1:])

    def _learn(self, key: int, record: Any, outcome: Floats | None, trials: int) -> None:
        amounts = np.zeros(1 + len(self.budgets)) if outcome is None else outcome
        self.outcomes.add(amounts, trials)
        self._fit(record, amounts, trials)

    @abstractmethod
    def _fit(self, record: Any, amounts: Floats, trials: int) -> None:
        """Learn an action's reward and costs, (1 + R,)."""

    def _require_room(self) -> None:
        if (over := self.max_costs > self.budgets).any():
            at = int(over.argmax())
            raise InputError(
                f"max_costs[{self._name(at)}] is {self.max_costs[at]}, which is above its budget, {self.budgets[at]}, "
                "so no action could ever be played: lower it, or raise the budget"
            )

    def _spendable(self) -> Floats:
        """What plans may spend of each budget. Play stops once less than `max_costs` is left, so that is kept back."""
        usual_costs = self.outcomes.cautious_mean(self.max_costs)[1:]
        return np.maximum(self._expected_left() - self.max_costs + usual_costs, 0.0)  # the last play spends of it

    def _solve(self, amounts: Floats, budgets: Floats, rounds: float, available: ArrayLike | None = None) -> Policy:
        """The oracle's policy on equally likely contexts with `amounts` (X, A, 1 + R)."""
        problem = PolicyProblem(
            rewards=amounts[..., 0],
            costs=amounts[..., 1:],
            context_probs=np.full(len(amounts), 1 / len(amounts)),
            budgets=budgets,
            horizon=rounds,
            available=available,
        )
        return solve_policy(problem, self.oracle)

    def _amounts(self, reward: float | None, costs: ArrayLike | None) -> tuple[Floats, Names]:
        if reward is None or costs is None:
            raise InputError("the outcome of an action needs both reward= and costs=")
        reward, (costs, names) = as_number(reward, "reward"), self._per_budget(costs, "costs")
        if abs(reward) > LARGEST_AMOUNT:
            raise InputError(f"reward is {reward:g}, but it must be at most 1e100 in size")
        if (over := costs > self.max_costs * (1 + _ROUNDING)).any():
            at = int(over.argmax())
            raise InputError(
                f"costs[{self._name(at)}] is {costs[at]}, which is above max_costs[{self._name(at)}], "
                f"{self.max_costs[at]}. Nothing was recorded. To go on, report {self.max_costs[at]} and count the "
                "excess yourself, or make a learner with a larger max_costs and the budgets that are left"
            )
        return np.concatenate(([reward], np.minimum(costs, self.max_costs))), names

    def _name(self, budget: int) -> str:
        return repr(self.budget_names[budget] if self.budget_names else budget)

    def _per_budget(self, values: ArrayLike, name: str) -> tuple[Floats, Names]:
        """A checked copy in the budgets' order, and the budgets' names."""
        values, names = by_name(values, self.budget_names, name)
        values = np.array(as_floats(values, name), ndmin=1)
        if values.shape != self.budgets.shape:
            raise InputError(f"{name} has shape {values.shape}, but it must be {self.budgets.shape}, as budgets is")
        require_sizes(values, name)
        return values, names
