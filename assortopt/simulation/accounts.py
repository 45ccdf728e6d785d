"""The amounts that an environment with budgets reports."""

import numpy as np

from oracles.compiled import Floats
from oracles.errors import InfeasibleError


def budgeted_amounts(
    gaps: Floats, rewards: Floats, spent: Floats, budgets: Floats, shadow_prices: Floats
) -> dict[str, Floats]:
    """Each round's regret, reward and share spent of each budget, from what it `spent`, (T, R).

    `gaps` (T,) are what the actions lost at the true shadow prices. The last round also pays for what is unspent.
    """
    unspent = budgets - spent.sum(axis=0)
    if (over := unspent < -1e-9 * budgets).any():
        raise InfeasibleError(f"the learner overspent budget {over.argmax()} by {-unspent[over.argmax()]:g}")
    regret = gaps.copy()
    regret[-1] += shadow_prices @ unspent
    shares = spent / np.where(budgets > 0, budgets, 1.0)
    return {"regret": regret, "reward": rewards} | {f"spent_{budget}": column for budget, column in enumerate(shares.T)}
