"""The results of a simulation."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oracles.checks import as_count
from oracles.compiled import Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Run(NamedTuple):
    """One learner under one seed: named amounts per round, the run's seconds, and its best expected revenue."""

    learner: str
    seed: int
    amounts: dict[str, Floats]
    seconds: float
    best: float = math.nan


@dataclass(frozen=True, repr=False)
class Traces:
    """Every run of a simulation."""

    runs: list[Run]

    @property
    def horizon(self) -> int:
        return len(self.runs[0].amounts["regret"])

    def to_frame(self, every: int = 1) -> "pd.DataFrame":
        """A row per learner, seed and round, with the running totals of regret and reward.

        `every` keeps only each such round, and the last.
        """
        import pandas as pd

        rounds = np.unique(np.append(np.arange(0, self.horizon, as_count(every, "every", least=1))[1:], self.horizon))
        frames = [
            pd.DataFrame(
                {"learner": run.learner, "seed": run.seed, "round": rounds}
                | {name: values.cumsum()[rounds - 1] for name, values in run.amounts.items()}
            )
            for run in self.runs
        ]
        return pd.concat(frames, ignore_index=True)

    def summary(self) -> "pd.DataFrame":
        """A row per learner: the means over seeds of the final totals and of a run's seconds."""
        final = self.to_frame(every=self.horizon).assign(seconds=[run.seconds for run in self.runs])
        groups = final.drop(columns=["seed", "round"]).groupby("learner", sort=False)
        summary = groups.mean()
        summary.insert(summary.columns.get_loc("regret") + 1, "standard error", groups["regret"].sem())
        return summary

    def share_lost(self) -> "pd.DataFrame":
        """Regret as a share of the best expected revenue, with a row per seed and a column per learner."""
        import pandas as pd

        shares: dict[str, dict[int, float]] = {}
        for run in self.runs:
            shares.setdefault(run.learner, {})[run.seed] = run.amounts["regret"].sum() / (run.best or math.nan)
        return pd.DataFrame(shares).rename_axis(index="seed", columns="learner")

    def plot(self) -> "Figure":
        """Mean regret against the round, with 95% confidence bands, and the spend of up to five budgets."""
        from assortopt.plots import plot_traces

        return plot_traces(self.to_frame(every=max(1, self.horizon // 400)))

    def __repr__(self) -> str:
        return f"Traces of {self.horizon:,} rounds\n{self.summary()}"
