"""The policy of Li and Stoltz, "Contextual Bandits with Knapsacks for a Conversion Model"."""

import math
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from assortopt.estimation.conversion import ConversionModel
from assortopt.learners.base import Seed, as_generator
from assortopt.learners.budgeted.base import ActionDecision, ConversionLearner, Menu
from assortopt.learners.budgeted.guard import largest_costs
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_flag, as_law, as_positive
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.policy.problem import Policy, PolicyOracle, PolicyProblem
from oracles.policy.solve import as_policy_oracle, solve_policy


class ConversionCBwK(ConversionLearner):
    """Solve the policy LP on upper bounds of the logistic conversion probabilities, and draw from its row.

    Parameters
    ----------
    features : (X, A, m)
        φ(x, a) for each context and action.
    rewards : (X, A)
    costs : (X, A, R)
        What a conversion earns and uses, in any units. Costs are not negative.
    budgets : (R,)
        The totals that may be spent over the `horizon`.
    oracle
        Any policy oracle. The default is `ColumnGeneration()`.
    available : (X, A)
        False where an action may not be played.
    context_probs : (X,)
        The law of the contexts, if it is known. By default, their frequencies so far.
    fixed_budget
        Plan with the whole budget over the whole horizon, as the paper does, not with what is left of each.
    refresh_every
        The rounds between solves; 1 is the paper's. By default solves are frequent near both ends of the horizon.
    bonus
        None for bounds that need no tuning, scaled by `exploration` (0 is greedy). A number for the paper's
        experiments: 50 uniform rounds, then a bonus of that × (1 + ln t) |φ| in the norm of V⁻¹. "theory" for its
        theorem's constants, which assume |φ| ≤ 1 and also shrink a fixed budget.
    norm_bound
        S: project the estimate on |θ| ≤ S. "theory" takes 1 by default, and the others do not project.
    window
        Free a reservation after this many later decisions, or this `timedelta`. A later conversion is still charged.
    risk
        The chance allowed of passing a limit. At 0, offers reserve the most that they can use, not what is likely.
    max_pending
        How many decisions may await feedback. Past that, the oldest is forgotten.

    References
    ----------
    Li and Stoltz (2022), "Contextual Bandits with Knapsacks for a Conversion Model".

    Examples
    --------
    >>> learner = ao.ConversionCBwK(features=[[[1]]], rewards=[[2]], costs=[[[1]]], budgets=[25], horizon=100)
    >>> learner.update(learner.select(context=0), converted=True)
    """

    def __init__(
        self, *, features: ArrayLike, rewards: ArrayLike, costs: ArrayLike, budgets: ArrayLike, horizon: int,
        oracle: PolicyOracle | None = None, seed: Seed = None, available: ArrayLike | None = None,
        context_probs: ArrayLike | None = None, fixed_budget: bool = False, refresh_every: int | None = None,
        bonus: float | Literal["theory"] | None = None, exploration: float = 0.5, norm_bound: float | None = None,
        max_pending: int = 100_000, window: Window = None, risk: float = 0.0,
    ) -> None:  # fmt: skip
        super().__init__(budgets, horizon, max_pending, window, risk)
        self.menu = menu = Menu(features, rewards, costs, self.budgets, available)
        self.oracle: PolicyOracle = as_policy_oracle(oracle)
        self.rng = as_generator(seed)
        self.context_probs = (
            None if context_probs is None else as_law(context_probs, "context_probs", len(menu.rewards))
        )
        self.refresh_every = None if refresh_every is None else as_count(refresh_every, "refresh_every", least=1)
        if isinstance(bonus, str) and bonus == "theory":
            norm_bound = 1.0 if norm_bound is None else norm_bound
        elif bonus is not None:
            bonus = as_positive(bonus, 'bonus (or "theory")', or_zero=True)
        self.model = ConversionModel(
            menu.features.reshape(menu.rewards.size, -1), self.horizon, bonus,
            as_positive(exploration, "exploration", or_zero=True),
            None if norm_bound is None else as_positive(norm_bound, "norm_bound"),
        )  # fmt: skip
        self.pilot = 50 if isinstance(bonus, float) else 0
        self.fixed_budgets = None
        if as_flag(fixed_budget, "fixed_budget"):
            self.fixed_budgets = self._theory_budgets() if bonus == "theory" else self.budgets
        #: The latest solution of the policy LP.
        self.policy: Policy | None = None
        self._visits = np.zeros(len(menu.rewards))
        self._mean, self._upper = np.zeros((2, menu.rewards.size))
        self._next_solve, self._next_fit, self._n_outcomes = 0, 0.0, 0
        self._dearest = largest_costs(menu.costs).tolist()

    @property
    @locked
    def theta(self) -> Floats:
        """The estimate of θ at the latest refit, (m,)."""
        return self.model.theta.copy()

    @locked
    def select(self, context: int, at: datetime | None = None) -> ActionDecision:
        """Draw an action for the context with this index. `at` is the time, for a `window` that is one."""
        context, t = self.menu.context(context), self.ledger.n_decisions
        self._pass_time(at)
        if t >= self.horizon:
            return self._no_op(at)
        self._visits[context] += 1
        if t < self.pilot:
            chances = (self.menu.available[context] / max(self.menu.available[context].sum(), 1)).tolist()
        else:
            if self.policy is None or t >= self._next_solve:
                self.policy = self._solve(t)
            chances = self.policy.probs[context].tolist()
        costs = self.menu.costs[context].tolist()
        if not self._fits(self._dearest):  # the chance of an action that does not fit goes to the no-op
            chances = [chance and chance * self._admits(row) for chance, row in zip(chances, costs, strict=True)]
        action, chance = self._draw(chances, self.rng)
        if action is None:
            return self._no_op(at, chance)
        return self._play(action, chance, costs[action], context * len(chances) + action, at)

    def _learn(self, key: int, record: int, outcome: bool | None, trials: int) -> None:
        self.model.trials[record] += trials
        self.model.successes[record] += bool(outcome)
        self._n_outcomes += bool(trials or outcome)

    def _solve(self, t: int) -> Policy:
        menu, rounds_left = self.menu, self._rounds_left
        if self.refresh_every or self._n_outcomes >= self._next_fit:
            self._upper, self._mean = self.model.upper_bounds(), self.model.probabilities()
            self._next_fit = 1.05 * self._n_outcomes + 1
        law = self._visits / self._visits.sum() if self.context_probs is None else self.context_probs
        upper, costs = self._upper.reshape(menu.rewards.shape), menu.costs.reshape(menu.rewards.size, len(self.budgets))
        left = self._expected_left()
        available = None if menu.available.all() else menu.available
        if not self._fits(self._dearest):
            available = menu.available & (menu.costs <= left).all(axis=2)
        if self.policy is not None:
            # The LP overstates costs, as it does rewards. Stretching the budgets by as much keeps the real pace even.
            plays = (law[:, None] * self.policy.probs).ravel()
            planned, expected = (plays * self._upper) @ costs, (plays * self._mean) @ costs
            left *= np.divide(planned, expected, out=np.ones_like(left), where=expected > 0).clip(1, 10)
        problem = PolicyProblem(
            rewards=menu.rewards * upper,
            costs=menu.costs * upper[..., None],
            context_probs=law,
            budgets=left if self.fixed_budgets is None else self.fixed_budgets,
            horizon=rounds_left if self.fixed_budgets is None else self.horizon,
            available=available,
        )
        policy = solve_policy(problem, self.oracle)
        self._next_solve = t + (self.refresh_every or self._rounds_to_next_solve())
        return policy

    def _theory_budgets(self) -> Floats:
        """B_T, for δ = 1/T, with each resource counted in units of its largest cost."""
        horizon, n_contexts = self.horizon, len(self.menu.rewards)
        margin = 2 + math.sqrt(2 * horizon * math.log(4 * max(len(self.budgets), 1) * horizon))
        if self.context_probs is None:
            margin += n_contexts * math.sqrt(2 * horizon * math.log(2 * horizon**2 * n_contexts))
        margins = margin * largest_costs(self.menu.costs)
        if (short := margins > self.budgets).any():
            at = int(short.argmax())
            raise InputError(
                f"the theorem holds back {margins[at]:.4g} of budget {at}, which is only {self.budgets[at]:.4g}: "
                "use fixed_budget=False"
                + (", or give context_probs to shrink that" if self.context_probs is None else "")
            )
        return self.budgets - margins
