"""The amounts that an environment with budgets reports."""

import numpy as np

from assortopt.simulation.feedback import Feedback
from oracles.compiled import Floats
from oracles.errors import InfeasibleError
from oracles.policy.problem import Policy


def budgeted_amounts(
    gaps: Floats, rewards: Floats, spent: Floats, budgets: Floats, best: Policy, feedback: Feedback
) -> dict[str, Floats]:
    """Each round's regret, reward and share spent of each budget, from what it `spent`, (T, R).

    `gaps` (T,) are what the actions lost at the `best` policy's shadow prices. The last round also pays for what is
    unspent.
    """
    regret = gaps.copy()
    regret[-1] += best.shadow_prices @ (budgets - spent.sum(axis=0))
    amounts = {"regret": regret, "reward": rewards, "best": np.full(len(gaps), best.value / len(gaps))}
    return amounts | spending(spent, budgets, feedback)


def spending(spent: Floats, budgets: Floats, feedback: Feedback) -> dict[str, Floats]:
    """Each round's share of each budget.

    To pass a budget is an error in a learner that heard every outcome at once. One that did not may have taken a risk,
    so "overspent" adds up to the largest share by which it passed one.
    """
    units = np.where(budgets > 0, budgets, 1.0)
    excess = spent.cumsum(axis=0) - budgets
    excess[excess <= 1e-9 * budgets] = 0.0
    shares = {f"spent_{budget}": column for budget, column in enumerate((spent / units).T)}
    if not feedback.is_immediate:
        return {"overspent": np.diff((excess / units).max(axis=1, initial=0.0), prepend=0)} | shares
    if excess[-1].any():
        raise InfeasibleError(f"the learner overspent budget {excess[-1].argmax()} by {excess[-1].max():g}")
    return shares
