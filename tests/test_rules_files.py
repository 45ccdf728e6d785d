"""Rules files, and catalogs with segments or price menus."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT, subsets

import assortopt as ao
from assortopt.cli import main

CATALOG = ROOT / "examples/catalog.csv"
SEGMENTS = "item,segment,share,revenue,weight\na,x,25,4,1\nb,x,25,2,0\nb,y,75,2,3\na,y,75,4,0\n"
MENU = "item,price,revenue,weight,brand\na,5,4,1,p\nb,3,2,9,p\na,9,8,0.5,p\n"


@pytest.fixture
def run(tmp_path):
    def invoke(catalog=None, rules="", *options):
        (tmp_path / "c.csv").write_text(catalog or CATALOG.read_text())
        (tmp_path / "r.toml").write_text(rules)
        arguments = ["solve", str(tmp_path / "c.csv"), "--rules", str(tmp_path / "r.toml"), *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return invoke


def test_every_kind_of_rule_means_what_it_says(tmp_path):
    more = """
        [[at_least]]
        count = 1
        where = { Brand = ["dune", "Cedar"], width = 10 }
        [[at_most]]
        count = 1
        items = ["espresso-1kg", "house-blend-1kg"]
        [linear]
        column = "revenue"
        lower = 12
    """
    (path := tmp_path / "r.toml").write_text(
        'Exclude = "gift-box"\n' + (ROOT / "examples/rules.toml").read_text() + more
    )
    problem, rows = ao.read_catalog(CATALOG, rules=path), list(pd.read_csv(CATALOG).itertuples())

    def allowed(offer):
        names, brands = {row.item for row in offer}, [row.brand for row in offer]
        return (
            len(offer) <= 6
            and {"decaf-250g", "cold-brew-1l"} <= names
            and "gift-box" not in names
            and max(map(brands.count, brands)) <= 2
            and sum(row.width for row in offer) <= 60
            and ("capsules-50" not in names or "capsules-10" in names)
            and not {"espresso-1kg", "house-blend-1kg"} <= names
            and round(sum(row.revenue for row in offer), 6) >= 12
        )

    feasible = [items for items in subsets(12, 7) if allowed([rows[item] for item in items])]
    assert feasible
    assert [items for items in subsets(12, 7) if problem.is_feasible(items)] == feasible


def test_segments(run):
    answer = json.loads(run(SEGMENTS, "max_items = 1", "--json", "--rule-costs").stdout)
    assert (answer["items"], answer["revenue"]) == (["b"], pytest.approx(0.75 * 1.5))
    assert answer["rule_costs"] == {"max_items=1": pytest.approx(0.25 * 2)}


def test_price_menus(run):
    answer = json.loads(run(MENU, 'include = ["b"]', "--json").stdout)
    assert (answer["items"], answer["prices"], answer["revenue"]) == (["a", "b"], [9, 3], pytest.approx(22 / 10.5))
    assert run(MENU, '[at_most]\ncount = 1\nper = "brand"').stdout.splitlines()[2].split()[:2] == ["a", "9"]


@pytest.mark.parametrize(
    ("catalog", "rules", "message"),
    [
        (None, "max_item = 3", "unknown key 'max_item'"),
        (None, "[[capacity]]\ncolumn = 'width'\nlimit = 9\ninclude = ['x']", "belongs above"),
        (None, "[[capacity]]\ncolumn = 'depth'\nlimit = 9", "no column 'depth'"),
        (None, "[[capacity]]\ncolumn = 'width'", "'limit' is missing"),
        (None, "[[capacity]]\ncolumn = 'width'\nlimit = 'big'", "limit must be a finite number"),
        (None, "include = ['tea']", "no item 'tea'"),
        (None, "[[at_most]]\ncount = 1\nwhere = {brand = 'Elm'}", "[[at_most]] number 1: no item has brand 'Elm'"),
        (None, "at_most = 3", "must be a table"),
        (None, "include = [", "cannot read"),
        (None, "max_items = 3\n[[at_least]]\ncount = 1\nper = 'brand'", "max_items=3\n  at least 1 per brand"),
        (SEGMENTS.replace("a,y,75,4,0\n", ""), "", "no row for the segment 'y'"),
        (SEGMENTS.replace("25", "5"), "", "must sum to 1 or 100"),
        (
            SEGMENTS.replace("a,y,75,4", "a,y,75,5"),
            "",
            "row 5, column 'revenue': the value must be the same as in row 2",
        ),
        (MENU + "a,5,4,1,p\n", "", "duplicate label 'a'"),
        (MENU + "a,6,4,1,q\n", "[[at_most]]\ncount = 1\nper = 'brand'", "row 5, column 'brand'"),
    ],
)
def test_mistakes_are_named(run, catalog, rules, message):
    result = run(catalog, rules)
    assert result.exit_code == 1
    assert message in result.stderr
