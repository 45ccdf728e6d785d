"""Continuous prices against a fine grid, scipy's optimiser on every subset, and a closed form."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import subsets
from scipy.optimize import minimize
from scipy.special import softmax, wrightomega

import assortopt as ao
from assortopt.cli import main
from oracles.pricing.solve import _RuledSearch

RULES = [[], [ao.Include(0)], [ao.Requires(1, 2)], [ao.AtLeast(2)], [ao.Capacity([2, 3, 1, 2], 4)]]


def profit(prices, intercepts, sensitivities, costs):
    return softmax(np.append(intercepts - sensitivities * prices, 0))[:-1] @ (prices - costs)


@settings(max_examples=35)
@given(st.integers(0, 10**6), st.sampled_from(RULES), st.integers(2, 3))
def test_no_subset_does_better_at_any_prices(seed, rules, max_items):
    rng = np.random.default_rng(seed)
    demand = np.array([rng.normal(1, 2, 4), rng.choice([-0.6, 0, 0.3, 1, 2], 4), rng.uniform(0, 6, 4)])
    lower = rng.uniform(0, 4, 4)
    upper = lower + rng.choice([0, 2, 9], 4)
    limits = {"max_items": max_items, "rules": rules}
    offer = ao.solve_prices(*demand[:2], costs=demand[2], lower=lower, upper=upper, **limits)
    grid = np.linspace(lower, upper, 200, axis=1) + 1e-12 * np.arange(200)  # a menu's prices must differ
    utilities = demand[0, :, None] - demand[1, :, None] * grid
    menu = ao.PricingProblem(grid, utilities=utilities, revenues=grid - demand[2, :, None], **limits)
    sets, best = ao.Problem(np.ones(4), weights=np.ones(4), **limits), ao.solve(menu).revenue if not rules else -np.inf
    for items in map(list, subsets(4, max_items)):
        for start in (lower, upper) if items and sets.is_feasible(items) else ():
            bounds = np.c_[lower, upper][items]
            found = minimize(lambda p, some: -profit(p, *some), start[items], (demand[:, items],), bounds=bounds)
            best = max(best, -found.fun)
    assert sets.is_feasible(offer.items)
    assert (offer.prices == offer.prices.clip(lower[offer.items], upper[offer.items])).all()
    assert offer.profit == pytest.approx(profit(offer.prices, *demand[:, offer.items]), rel=1e-10)
    assert offer.profit >= best - 1e-8
    assert offer.status == "optimal"


@pytest.mark.parametrize("top", [-600, -30, 0, 40, 800, 1e6, 1e20, 1e100])
@pytest.mark.parametrize("sensitivity", [1e-90, 1, 1e50])
@pytest.mark.parametrize("rules", [[], [ao.Exclude(0)]])
def test_one_sensitivity_gives_the_closed_form(top, sensitivity, rules):
    intercepts = top - np.arange(4.0)
    offer = ao.solve_prices(intercepts, sensitivity, max_items=2, rules=rules, outside_weight=3)
    best = wrightomega(np.logaddexp(*intercepts[len(rules) :][:2]) - np.log(3) - 1).real / sensitivity
    assert [offer.profit, offer.bound] == pytest.approx([best] * 2, rel=1e-9, abs=0)
    assert offer.prices == pytest.approx(best + 1 / sensitivity, rel=1e-9, abs=0)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([1, 7, 60, 900]), st.sampled_from([1, 30]), st.booleans())
def test_no_set_of_a_large_catalog_scores_over_the_profit(seed, max_items, spread, has_ties):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, spread, 900), rng.lognormal(0, 1, 900), rng.uniform(0, 5, 900), rng.uniform(1, 20, 900)
    intercepts, sensitivities, costs, upper = np.ceil(values) if has_ties else values
    offer = ao.solve_prices(intercepts, sensitivities, costs=costs, upper=upper, max_items=max_items)
    level, items = offer.profit * (1 + 1e-9), offer.items
    prices = np.minimum(costs + level + 1 / sensitivities, upper)
    scores = np.exp(intercepts - sensitivities * prices) * (prices - costs - level).clip(min=0)
    assert np.sort(scores)[-max_items:].sum() <= level
    assert len(items) <= max_items
    assert offer.profit == pytest.approx(profit(offer.prices, intercepts[items], sensitivities[items], costs[items]))


def test_series_are_matched_by_label():
    offer = ao.solve_prices(pd.Series({"a": 1, "b": 1}), 1, costs=pd.Series({"b": 0, "a": 5}), max_items=1)
    assert offer.labels == ["b"]
    assert offer.probabilities @ offer.prices == pytest.approx(offer.profit)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensitivities": [1, 0]}, r"sensitivities\[1\] \(item 'b'\) is 0.*upper price"),
        ({"costs": [np.nan, 0]}, r"costs\[0\] \(item 'a'\) is nan"),
        ({"lower": [1, 3], "upper": 2}, r"lower\[1\].*at most upper"),
        ({"upper": [1, 2, 3]}, r"upper has shape \(3,\)"),
        ({"rules": [ao.Include("a"), ao.Exclude("a")]}, "no set meets"),
    ],
)
def test_errors_name_the_entry(change, message):
    with pytest.raises(ao.AssortoptError, match=message):
        ao.solve_prices(**{"intercepts": [1, 2], "sensitivities": 1, "labels": ["a", "b"]} | change)


def test_a_search_that_is_stopped_leaves_an_offer_and_a_bound(monkeypatch):
    arguments = {"intercepts": [9, 5, 4], "sensitivities": 1, "rules": [ao.Exclude(0)]}
    best, late = ao.solve_prices(**arguments).profit, ao.solve_prices(**arguments, time_limit=1e-9)
    first_step = _RuledSearch._best_at

    def interrupted(search, *rest):
        if search.offer is not None:
            raise KeyboardInterrupt
        return first_step(search, *rest)

    monkeypatch.setattr(_RuledSearch, "_best_at", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        ao.solve_prices(**arguments)
    for offer in (late, caught.value.solution):
        assert offer.status == "feasible"
        assert 0 < offer.profit < best <= offer.bound


def test_the_command_reads_a_catalog_and_rules(tmp_path):
    catalog, rules = tmp_path / "catalog.csv", tmp_path / "rules.toml"
    text = "Item;Intercept;Sensitivity;Cost;Upper;Available\na;2;0,5;1;4,5;yes\nb;9;1;1;;no\nc;-3;1;0;;yes\n"
    catalog.write_text(text)
    rules.write_text('include = ["c"]')
    answer = json.loads(CliRunner().invoke(main, ["price", str(catalog), "--rules", str(rules), "--json"]).stdout)
    offer = ao.solve_prices([2, -3], [0.5, 1], costs=[1, 0], upper=[4.5, np.inf])
    assert answer["items"] == ["a", "c"]
    assert [*answer["prices"], answer["profit"]] == pytest.approx([*offer.prices, offer.profit])
    assert "Offer 1 item." in CliRunner().invoke(main, ["price", str(catalog), "-k", "1"]).stdout
    for row, message in [("d;1;0;1;;yes", "row 5, column 'sensitivity'"), ("a;1;1;1;;yes", "first seen in row 2")]:
        catalog.write_text(f"{text}{row}\n")
        assert message in CliRunner().invoke(main, ["price", str(catalog)]).output
