"""With no limits, the best set is where it is optimal to stop a walk: g_i = max(r_i, Σ_j ρ_ij g_j).

Items that are forced in or kept out only take one side of the maximum away. Under other limits, a · g is a bound.
"""

import numpy as np

from oracles.compiled import Bools, Floats, kernel
from oracles.models.markov.walk import Walk, bypass
from oracles.run import Run

_ENTRIES_BETWEEN_CLOCKS = 10_000_000
_ROUNDING = 1e-12


def solve(run: Run, may_eliminate: bool = True) -> None:
    """Offer the run the set that earns the most revenue, whatever its size, rules and costs, and take its bound."""
    problem, family, walk = run.problem, run.family, run.problem.model.walk
    least_cost = problem.least_cost(family.forced, family.allowed)

    def take(stops: Bools, bound: float, name: str) -> None:
        run.offer(np.flatnonzero(stops), name)
        run.bound = min(run.bound, bound + _ROUNDING * abs(bound) - least_cost)

    stops, bound = _iterate_values(run, walk)
    take(stops, bound, "value iteration")
    if run.is_over or not may_eliminate or problem.revenue(np.flatnonzero(stops)) >= bound - 1e-10 * abs(bound):
        return
    stops = _iterate_policies(run, walk)
    take(stops, np.inf if run.is_late else problem.revenue(np.flatnonzero(stops)), "policy iteration")


def _iterate_values(run: Run, walk: Walk) -> tuple[Bools, float]:
    """Gauss–Seidel from above, so that every iterate is a bound. It settles in a few sweeps unless walks are long."""
    rewards = np.where(run.family.allowed, run.problem.revenues, -np.inf)
    values, stops = np.full(len(rewards), rewards.max(initial=0.0)), run.family.forced.copy()
    batch = 1 + min(_ENTRIES_BETWEEN_CLOCKS // (1 + len(walk.chances)), walk.most_sweeps)
    for _ in range(0, 1 + walk.most_sweeps, batch):
        if _lower_values(walk, rewards, run.family.forced, values, stops, batch) or run.is_late:
            break
    return stops, float(walk.arrivals @ values)


@kernel
def _lower_values(walk: Walk, rewards: Floats, forced: Bools, values: Floats, stops: Bools, n_sweeps: int) -> bool:
    """Return whether the values have settled."""
    for _ in range(n_sweeps):
        has_settled = True
        for item in range(len(values)):
            onward = 0.0
            for at in range(walk.starts[item], walk.starts[item + 1]):
                onward += walk.chances[at] * values[walk.targets[at]]
            stops[item] = forced[item] or rewards[item] > onward
            value = rewards[item] if stops[item] else onward
            has_settled &= values[item] - value <= 1e-14 * abs(value)
            values[item] = value
        if has_settled:
            return True
    return False


def _iterate_policies(run: Run, walk: Walk) -> Bools:
    """Offer everything, and keep dropping the items where moving on earns more. A dropped item never returns.

    Each is eliminated from the chain (Sonin 1999), so a gain is a sum of differences between revenues, which shows
    even where the chance of it is under the rounding of g.
    """
    moves, revenues = walk.bordered(), np.append(run.problem.revenues, 0.0)
    stops, dropped = np.ones(len(walk.arrivals), dtype=bool), np.flatnonzero(~run.family.allowed)
    while True:
        for item in dropped.tolist():
            if run.is_late:
                return stops
            bypass(moves, item)
            stops[item] = False
        free = np.flatnonzero(stops & ~run.family.forced)
        gains = np.einsum("ij,ij->i", moves[free], revenues - revenues[free, None])
        if not len(dropped := free[gains >= 0]):
            return stops
