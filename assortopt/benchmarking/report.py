"""The results of a benchmark."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: An answer within this share of the best one counts as solving the problem.
SOLVED_GAP = 1e-6
_NOT_TRIED = ["unsupported", "infeasible"]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Every measurement of a benchmark."""

    _rows: pd.DataFrame
    time_limit: float

    def to_frame(self) -> pd.DataFrame:
        """A row per problem and oracle. `gap` is the share of the best revenue that it misses, and NaN on failure."""
        return self._rows.copy()

    def summary(self, shift: float = 1e-6, solved_gap: float = SOLVED_GAP) -> pd.DataFrame:
        """A row per family and oracle: how many problems it solved, and the shifted geometric mean of its seconds.

        A problem that it took on but did not solve counts as the time limit. `ratio` is to the family's fastest
        oracle among those that took on the most problems.
        """
        rows = self._rows.assign(solved=self._rows["gap"] <= solved_gap, tried=~self._rows["status"].isin(_NOT_TRIED))
        rows["log"] = np.log(rows["seconds"].where(rows["solved"], self.time_limit) + shift).where(rows["tried"])
        summary = rows.groupby(["family", "oracle"], sort=False).agg(
            problems=("tried", "sum"), solved=("solved", "sum"), seconds=("log", "mean")
        )
        summary["seconds"] = np.exp(summary["seconds"]) - shift
        took_most = summary["problems"] == summary.groupby("family")["problems"].transform("max")
        return summary.assign(
            ratio=summary["seconds"] / summary["seconds"].where(took_most).groupby("family").transform("min")
        )

    def plot(self, solved_gap: float = SOLVED_GAP) -> "Figure":
        """Time against size, and performance profiles."""
        from assortopt.plots import plot_benchmark

        rows = self._rows[~self._rows["status"].isin(_NOT_TRIED)]
        return plot_benchmark(rows.assign(seconds=rows["seconds"].where(rows["gap"] <= solved_gap)))

    def __repr__(self) -> str:
        return str(self.summary())
