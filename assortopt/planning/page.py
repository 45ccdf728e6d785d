"""The plan as one HTML page."""

import io
import os
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from assortopt.io.atomic import replacing
from assortopt.plots import plot_frontier


def write_page(plan: Any, path: str | os.PathLike[str]) -> None:
    """Write a `Plan` to `path`."""
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"money": _money, "percent": lambda share, sign="": f"{share:{sign}.1%}"}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    page = template.render(plan=plan, **_facts(plan))
    with replacing(path, plan.sources) as file:
        file.write(page.encode())


def _facts(plan: Any) -> dict[str, Any]:
    solution, problem, chart = plan.solution, plan.problem, io.StringIO()
    current = np.empty(0, np.intp) if plan.current is None else plan.current
    names = [f"{label[0]} at {label[1]:.12g}" if isinstance(label, tuple) else label for label in problem.labels or ()]
    inflows = np.zeros(len(solution.items)) if plan.diversion is None else plan.diversion[0]
    is_new = ~np.isin(solution.items, current) & (plan.current is not None)
    places = {item: place for place, item in enumerate(solution.ranking, start=1)}
    offer = [
        {
            "name": names[item],
            "is_new": new,
            "place": places[item],
            "chance": chance,
            "earns": chance * problem.revenues[item],
            "inflow": inflow,
        }
        for item, new, chance, inflow in zip(solution.items, is_new, solution.probabilities, inflows, strict=True)
    ]
    dropped = [
        {"name": names[item], "chance": chance, "earns": chance * problem.revenues[item]}
        for item, chance, kept in zip(
            current, problem.probabilities(current)[0], np.isin(current, solution.items), strict=True
        )
        if not kept
    ]
    before = None if plan.current is None else problem.profit(current)
    figure = plot_frontier(1000 * plan.frontier, (len(offer), 1000 * solution.profit), before and 1000 * before)
    figure.savefig(chart, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return {
        "offer": sorted(offer, key=lambda row: -row["earns"] if problem.slots is None else row["place"]),
        "dropped": sorted(dropped, key=lambda row: -row["chance"]),
        "before": before,
        "chart": "<svg" + chart.getvalue().partition("<svg")[2],
    }


def _money(per_visit: float, sign: str = "") -> str:
    """An amount per 1,000 visits."""
    amount = 1000 * per_visit
    return f"{amount:{sign},.0f}" if abs(amount) >= 100 else f"{amount:{sign}.3g}"
