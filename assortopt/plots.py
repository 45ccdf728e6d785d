"""Plots, drawn on figures of their own so that no display or global state is needed."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import stdtrit

from oracles.compiled import Floats, Ints


def plot_traces(frame: pd.DataFrame) -> Figure:
    """A panel for regret, and one for the share spent of each budget, from `Traces.to_frame()`."""
    budgets = [column for column in frame if column.startswith("spent")][:5]
    figure, panels = new_figure(1 + len(budgets))
    for column, axes in zip(["regret", *budgets], panels, strict=True):
        lines = [_mean_with_band(axes, runs, column) for _, runs in frame.groupby("learner", sort=False)]
        axes.set(xlabel="round", xlim=(0, frame["round"].max()))
        if column == "regret":
            axes.set(ylabel="cumulative regret", title=f"Mean of {frame['seed'].nunique()} seeds, with 95% bands")
            top = max(line.get_ydata().max() for line in lines)
            axes.set_ylim(top=min(axes.get_ylim()[1], 1.4 * top if top > 0 else 1))
            add_legend(figure, lines, frame["learner"].unique())
        else:
            axes.axline((0, 0), (frame["round"].max(), 1), color="0.3", linestyle=":", linewidth=1)
            axes.set(
                ylabel="share spent",
                ylim=(0, 1.02),
                title=f"Budget {column.removeprefix('spent_')} (dotted: an even pace)",
            )
    return figure


def plot_benchmark(rows: pd.DataFrame) -> Figure:
    """Each oracle's time against size, and its performance profile. `seconds` is NaN where it failed."""
    figure, (scaling, profile) = new_figure(2)
    rows = rows.assign(ratio=rows["seconds"] / rows.groupby("problem")["seconds"].transform("min"))
    lines, widest = [], 2 * np.nanmax([*rows["ratio"], 1.0])
    markers = dict(zip(rows["family"].unique(), itertools.cycle("os^DvP*X")))
    for _, own in rows.groupby("oracle", sort=False):
        ratios = np.sort(own["ratio"].dropna())
        shares = np.arange(len(ratios) + 1) / len(own)
        (line,) = profile.step([1, *ratios, widest], [*shares, shares[-1]], where="post")
        for name, family in own.groupby("family"):
            means = np.exp(np.log(family["seconds"]).groupby(family["size"]).mean())
            scaling.plot(means.index, means, marker=markers[name], markersize=5, color=line.get_color())
        lines.append(line)
    if len(markers) > 1:
        keys = [Line2D([], [], color="0.3", linestyle="", marker=marker) for marker in markers.values()]
        add_legend(figure, keys, list(markers), "outside right lower")
    scale = "log" if rows["seconds"].notna().any() else "linear"
    scaling.set(xscale=scale, yscale=scale, xlabel="items or contexts", ylabel="seconds", title="Time per solve")
    profile.set(
        xscale="log", xlabel="times the fastest", ylabel="share of problems solved", title="Performance profile"
    )
    add_legend(figure, lines, rows["oracle"].unique())
    return figure


def plot_frontier(sizes: Ints, profits: Floats, plan: tuple[int, float], current: float | None, unit: str) -> Figure:
    """The best profit at some size limits, with the plan's size and profit, and the current range's profit."""
    figure, (axes,) = new_figure(1)
    figure.set_size_inches(8, 3.2)
    axes.plot(sizes, profits, marker="o", markersize=4, label="best possible")
    axes.plot(*plan, "o", markersize=11, fillstyle="none", markeredgewidth=2, label="this plan")
    if current is not None:
        axes.axhline(current, color="0.3", linestyle=":", label="current range")
    axes.set_xlabel("most items allowed")
    axes.set_ylabel(unit, parse_math=False)
    axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False, loc="best")
    return figure


def plot_sales(actual: Floats, fitted: Floats, names: Sequence[str]) -> Figure:
    """Each item's fitted units against those that it sold. The first items are marked with `names`."""
    figure, (axes,) = new_figure(1)
    figure.set_size_inches(8, 3.6)
    axes.axline((0, 0), (1, 1), color="0.3", linestyle=":", linewidth=1)
    axes.plot(actual, fitted, "o", markersize=5, alpha=0.6)
    for name, *point in zip(names, actual, fitted, strict=False):
        side, offset = ("right", (-8, 2)) if point[0] > actual.max() / 2 else ("left", (8, -8))
        axes.annotate(name[:40], tuple(point), offset, textcoords="offset points", size=8, ha=side, parse_math=False)
    axes.set(xlabel="units sold", ylabel="fitted units")
    return figure


def new_figure(n_panels: int) -> tuple[Figure, list[Axes]]:
    n_columns = min(n_panels, 3 if n_panels != 4 else 2)
    n_rows = -(-n_panels // n_columns)
    figure = Figure(figsize=(4.4 * n_columns + 2, 3.8 * n_rows), dpi=130, layout="constrained")
    panels = [figure.add_subplot(n_rows, n_columns, index + 1) for index in range(n_panels)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, panels


def add_legend(figure: Figure, lines: Sequence[Any], names: Sequence[str], place: Any = "outside right upper") -> None:
    legend = figure.legend(lines, [str(name) for name in names], loc=place, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a name such as $x$ is text


def _mean_with_band(axes: Axes, runs: pd.DataFrame, column: str) -> Any:
    values = runs.groupby("round")[column]
    mean, reach = values.mean(), values.sem() * stdtrit(values.count() - 1, 0.975)
    (line,) = axes.plot(mean.index, mean)
    axes.fill_between(
        mean.index,
        (mean - reach).clip(values.min().clip(upper=0)),
        mean + reach,
        color=line.get_color(),
        alpha=0.18,
        linewidth=0,
    )
    return line
