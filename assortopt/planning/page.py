"""A plan, or the plans of many stores, as one HTML page."""

import io
import math
import os
import warnings
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from assortopt.io.atomic import replacing
from assortopt.planning.allowance import Allowance
from assortopt.planning.view import View
from assortopt.plots import plot_frontier, plot_sales
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError
from oracles.solution import TOLERANCE
from oracles.what_if import price_rules, solve_in_share

FilePath = str | os.PathLike[str]

_MOST_LINES = 100  # of one list
_MOST_LINES_OF_STORES = 10_000  # of one kind of list, over all stores
_MOST_SIZES = 25
_MOST_POINTS, _MOST_MISSES, _MOST_LABELS = 1000, 5, 2
_SUBSTITUTION = {
    "MNL": "The multinomial logit: buyers who lose their item spread over the others in proportion to their "
    "popularity. Close substitutes would keep more of them than shown.",
    "NestedLogit": "The nested logit: buyers who lose their item turn first to others of its nest.",
    "Mixture": "Classes of customers: buyers who lose their item spread over the others as their class likes them.",
    "MarkovChain": "A Markov chain: buyers who miss an item move on from it to others, or leave, at rates of its own.",
}


def write_plan(
    plan: Any, path: FilePath, currency: str, visits: float | None, period: str | None, time_limit: float | None
) -> None:
    view = View(plan, visits, period, _MOST_LINES)
    seconds = Allowance(time_limit).seconds
    if "rule_costs" in vars(plan):  # they have been asked for, and got more time
        rule_costs = plan.rule_costs
    else:
        with plan.allowance.spending(0.5, seconds / 2) as deadline:
            rule_costs = price_rules(plan.solution, plan.oracle, deadline)
    with plan.allowance.spending(0.5, seconds / 2) as deadline:
        sizes, profits, is_proved = _frontier(plan, deadline)
    point = view.offer.size, view.visits * plan.solution.profit
    before = None if plan.current is None else view.visits * plan.current_profit
    figure = plot_frontier(sizes, view.visits * profits, point, before, f"{currency} per {view.period}".strip())
    facts = {"view": view, "rule_costs": rule_costs, "chart": _svg(figure), "chart_is_proved": is_proved}
    _write("plan.html", [plan], path, currency, facts)


def write_stores(plans: Any, path: FilePath, currency: str, visits: float | None, period: str | None) -> None:
    most_lines = int(np.clip(_MOST_LINES_OF_STORES // len(plans), 5, _MOST_LINES))
    views = {store: View(plan, visits, period, most_lines) for store, plan in plans.items()}
    first = next(iter(views.values()))

    def total(name: str) -> float:
        return sum(view.visits * (getattr(view.plan, name) or 0.0) for view in views.values())

    by_share = [
        (case.market_share, sum(view.share_uplifts[at] for view in views.values()))
        for at, case in enumerate(first.plan.share_cases)
    ]
    totals = {
        "profit": sum(view.visits * view.plan.solution.profit for view in views.values()),
        "uplift": total("uplift") if all(plan.current is not None for plan in plans.values()) else None,
        "optimism": total("optimism"),
        "by_share": by_share,
        "interval": _total_interval(list(views.values())),
    }
    limits = Counter(limit for view in views.values() for limit in dict.fromkeys(view.limits))
    shared_notes = [note for note, stores in plans.notes.items() if len(stores) == len(plans)]
    facts = {"plans": plans, "views": views, "total": totals, "market_share": first.plan.demand.market_share}
    shared_notes = list(filter(None, [plans.limits_note, *shared_notes]))
    facts |= {"period": first.period, "has_period": first.has_period, "limits": limits, "shared_notes": shared_notes}
    _write("stores.html", list(plans.values()), path, currency, facts)


def _total_interval(views: list[View]) -> Floats | None:
    """The sum of the stores' intervals. Their errors share a fit, and this is as wide as if they all moved together."""
    if any(view.plan.uplift_interval is None for view in views):
        return None
    return np.sum([view.visits * np.array(view.plan.uplift_interval) for view in views], axis=0)


def _write(template: str, plans: list[Any], path: FilePath, currency: str, facts: dict[str, Any]) -> None:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {
        "money": partial(_money, currency),
        "price": partial(_price, currency),
        "number": _number,
        "percent": lambda share, sign="": f"{share:{sign}.1%}".replace("-", "−"),
    }
    substitution = _SUBSTITUTION[type(plans[0].problem.model).__name__]
    page = environment.get_template(template).render(
        facts, model=plans[0].model, sales=_sales(plans), substitution=substitution
    )
    with replacing(path, plans[0].sources) as file:
        file.write(page.encode())


def _frontier(plan: Any, deadline: float) -> tuple[Ints, Floats, bool]:
    """Some size limits, the best profit found at each, and whether all are proved."""
    largest = min(
        plan.frontier_size, plan.problem.with_limits(max_items=None).max_items, plan.problem.item_index.n_items
    )
    sizes = np.union1d(np.linspace(0, largest, _MOST_SIZES).round().astype(np.intp), len(plan.solution.items))
    profits, is_proved = np.where(sizes >= len(plan.solution.items), plan.solution.profit, np.nan), True
    at = len(sizes) - 1
    while at >= 0:
        try:
            best = solve_in_share(plan.problem.with_limits(max_items=sizes[at]), plan.oracle, deadline, at + 1)
        except InfeasibleError:
            break
        is_proved &= best is not None and best.gap <= TOLERANCE
        if best is not None:
            fits = sizes >= len(best.items)
            profits[fits] = np.fmax(profits[fits], best.profit)
            at = int(fits.argmax()) if best.status == "optimal" else at
        at -= 1
    return sizes, profits, bool(is_proved)


def _sales(plans: list[Any]) -> dict[str, Any] | None:
    """The log's actual and fitted units, with the items that the fit misses most."""
    if plans[0].model is None or (totals := plans[0].model.totals) is None:
        return None
    items, (actual, fitted) = totals.items, totals.by_item.T
    order = np.argsort(-np.abs(actual - fitted), kind="stable")
    names = dict.fromkeys((items[at] for at in order[:_MOST_MISSES]), "")
    for plan in plans:
        ids = plan.catalog.table.text("item")
        rows = np.flatnonzero([item in names for item in ids])
        names |= zip(ids[rows], plan.catalog.names(rows), strict=True)
    misses = [(name or item, actual[at], fitted[at]) for (item, name), at in zip(names.items(), order, strict=False)]
    shown, labels = order[:_MOST_POINTS], [name for name, *_ in misses[:_MOST_LABELS]]
    chart = _svg(plot_sales(actual[shown], fitted[shown], labels))
    return {"actual": actual.sum(), "fitted": fitted.sum(), "misses": misses, "chart": chart}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with fonts of its own
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return "<svg" + text.getvalue().partition("<svg")[2]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.5 or value == round(value) else f"{value:.{_decimals(value, 1)}f}"


def _money(currency: str, amount: float, sign: str = "") -> str:
    digits = f"{abs(amount):,.{0 if abs(amount) >= 99.995 else _decimals(amount, 2)}f}"
    return ("−" if amount < 0 else sign) + _with_currency(currency, digits)


def _decimals(value: float, usual: int) -> int:
    """The usual number of decimals, or up to six if the first digit comes later."""
    return min(max(usual, -math.floor(math.log10(abs(value)))), 6) if value else usual


def _price(currency: str, price: float) -> str:
    return _with_currency(currency, f"{price:,.2f}" if round(price, 2) == price else f"{price:,.12g}")


def _with_currency(currency: str, digits: str) -> str:
    return currency + "\N{NO-BREAK SPACE}" * currency[-1:].isalpha() + digits
