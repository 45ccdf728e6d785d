"""Catalog columns and rules-file keys for costs, slots, changes, nests and chains."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner
from reference import close

import assortopt as ao
from assortopt.cli import main

CATALOG = pd.DataFrame({"item": list("abc"), "revenue": [3, 8, 6], "weight": [0.5, 0.2, 0.8], "current": [1, 0, 0]})
CHAIN = CATALOG.drop(columns="weight").assign(
    **{"arrival": [0.5, 0.1, 0.2], "To: B": [0.6, 0, 0.5], "to:c": [0.2, 0.3, 0]}
)


@pytest.fixture
def solve(tmp_path):
    def run(frame, *options, rules=""):
        frame.to_csv(tmp_path / "catalog.csv", index=False)
        (tmp_path / "rules.toml").write_text(rules)
        files = [tmp_path / "catalog.csv", "--rules", tmp_path / "rules.toml", "--report", tmp_path / "plan.html"]
        result = CliRunner().invoke(main, ["solve", "--json", *map(str, files), *options], catch_exceptions=False)
        return result.stderr if result.exit_code else json.loads(result.stdout)

    return run


def test_fixed_costs(solve):
    answer = solve(CATALOG.assign(fixed_cost=[0.1, 0.1, 3]))
    assert (answer["items"], answer["revenue"], answer["profit"]) == (
        ["a", "b"],
        close(3.1 / 1.7),
        close(3.1 / 1.7 - 0.2),
    )
    assert ao.plan(CATALOG.assign(fixed_cost=[0.1, 0.1, 3])).uplift == close(3.1 / 1.7 - 0.2 - 0.9)


def test_slots(solve):
    for answer in (solve(CATALOG, "--slots", "1,0.5"), solve(CATALOG, rules="slots = [1, 0.5]")):
        assert (answer["items"], answer["slots"], answer["revenue"]) == (["b", "c"], [2, 1], close(5.6 / 1.9))


def test_max_changes(solve):
    assert solve(CATALOG, rules="max_changes = 1")["items"] == ["a", "c"]
    assert "no column 'current'" in solve(CATALOG.drop(columns="current"), rules="max_changes = 1")


def test_nests(solve):
    nested = CATALOG.assign(nest=list("xyx"), dissimilarity=[0.5, 1, 0.5])
    assert solve(nested)["revenue"] == close((1.6 + 6 * 0.8**0.5) / (1.2 + 0.8**0.5))
    assert "row 4, column 'dissimilarity'" in solve(nested.assign(dissimilarity=[0.5, 1, 0.6]))
    assert "no column 'nest'" in solve(nested.drop(columns="nest"))


def test_a_chain(solve):
    assert solve(CHAIN)["revenue"] == close(8 * (0.1 + 0.3) + 6 * (0.2 + 0.1))
    assert "no such item" in solve(CHAIN.rename(columns={"to:c": "to:d"}))
    assert "'a'" in solve(CHAIN.assign(**{"to:c": 0.5}))


def test_price_menus_within_nests():
    menu = pd.DataFrame({"item": list("aab"), "price": [4, 6, 5], "revenue": [4, 6, 5], "weight": [1, 0.9, 1]})
    solution = ao.solve(ao.read_catalog(menu.assign(nest="x", dissimilarity=0.5, fixed_cost=[0.1, 0.1, 1])))
    assert (solution.labels, solution.profit) == ([("a", 6)], close(6 * 0.9**0.5 / (1 + 0.9**0.5) - 0.1))


@pytest.mark.parametrize("column", ["fixed_costs", "Listing cost", "availble", "disimilarity", "dissimilarities"])
def test_a_misspelt_column_is_not_ignored(column):
    with pytest.raises(ao.InputError, match=column):
        ao.read_catalog(pd.DataFrame({"item": ["a"], "revenue": 1, "weight": 1, "currency": "EUR", column: 1}))


def test_nests_are_matched_in_any_case():
    frame = pd.DataFrame({"item": [*"abc"], "revenue": 1, "weight": 1, "nest": ["Cola", "B", "cola"]})
    assert ao.read_catalog(frame.assign(dissimilarity=0.5)).model.nests.tolist() == [0, 1, 0]
    with pytest.raises(ao.InputError, match="write 70% as"):
        ao.read_catalog(frame.assign(dissimilarity=30))


def test_a_chain_takes_blanks_and_any_spelling_of_to_but_no_weights():
    frame = pd.DataFrame({"item": ["a", "b"], "revenue": 1, "arrival": 0.3, "to:a": [None, 0.2], "To b": [0.6, None]})
    assert ao.read_catalog(frame).model.transitions.tolist() == [[0, 0.6], [0.2, 0]]
    with pytest.raises(ao.InputError, match="remove one kind"):
        ao.read_catalog(frame.assign(weight=1))
