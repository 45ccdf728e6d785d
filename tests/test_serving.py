"""`assortopt learn` on live traffic: visitors, new items, times, slots, corrections and cancellations."""

import io
import re
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main
from assortopt.fitting.design import Design, Factor, Interaction, ItemFeatures
from assortopt.io.catalog_rows import CatalogRows
from assortopt.io.formats import read_table
from assortopt.io.times import parse_time, parse_window
from assortopt.io.visitors import Visitors
from assortopt.learners.shop_features import ShopFeatures

CATALOG = pd.DataFrame({"item": list("abcd"), "price": [1.0, 2, 4, 6], "revenue": [1.0, 2, 4, 6]})
NOON = datetime(2025, 3, 31, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CATALOG.to_csv("c.csv", index=False)


def run(command, **files):
    for name, content in files.items():
        Path(f"{name}.csv").write_text(content if isinstance(content, str) else content.to_csv(index=False))
    return CliRunner().invoke(main, ["learn", *shlex.split(command)], catch_exceptions=False)


def learn(command, **files):
    result = run(command, **files)
    assert result.exit_code == 0, result.stderr
    return result


def offer(arguments, **files):
    return pd.read_csv(io.StringIO(learn(f"offer s {arguments}", **files).stdout), keep_default_na=False)


def refusal(command, **files):
    """The message of a command that fails, prints nothing and leaves the state as it was."""
    before, result = Path("s").read_bytes(), run(command, **files)
    assert (result.exit_code != 0, result.stdout, Path("s").read_bytes() == before) == (True, "", True)
    return result.stderr


def estimates():
    return ao.load("s").estimates().set_index("feature")["estimate"]


def purchases(offers, utilities, rng):
    """The buyers among visitors who choose by these utilities, one for each row of `offers`."""
    drawn = offers.assign(utility=utilities + rng.gumbel(size=len(offers)))
    best = drawn.loc[drawn.groupby("decision")["utility"].idxmax()]
    return best[best["utility"] > rng.gumbel(size=len(best))].rename(columns={"item": "chosen"})[["decision", "chosen"]]


@pytest.mark.parametrize("shape", ["per visitor", "per pair", "no catalog"])
@pytest.mark.parametrize("slots", [None, [0.5, 1.0]])
def test_the_commands_do_what_the_learner_does_when_called_directly(shape, slots):
    learn(f"start s -k 2 --features price,price:member --window 5min --seed 0 {'--slots 0.5,1' if slots else ''}")
    twin, rng = ao.FisherUCB(3, 2, seed=0, window=timedelta(minutes=5), slots=slots), np.random.default_rng(0)
    for first in (0, 20, 40):
        times = [NOON + timedelta(minutes=first + minute) for minute in range(20)]
        visitors = pd.DataFrame(
            {"visitor": [f"v{n}" for n in range(20)], "member": rng.integers(2, size=20), "time": times}
        )
        pairs = visitors.merge(CATALOG, how="cross").sort_values("item", kind="stable")
        table = {"per visitor": visitors[::-1], "per pair": pairs.drop(columns="price"), "no catalog": pairs}[shape]
        offers = offer(f"{'' if shape == 'no catalog' else 'c.csv'} --visitors v.csv", v=table)
        expected, buyers = [], []
        for visitor, member, time in visitors.itertuples(index=False):
            features = np.column_stack([CATALOG["price"], CATALOG["price"] * member, np.ones(4)])
            decision = twin.select(features, CATALOG["revenue"].to_numpy(), at=time)
            expected += [[decision.id, visitor, "abcd"[item], slot + 1] for slot, item in enumerate(decision.ranking)]
            if rng.random() < 0.3 + 0.4 * member:
                buyers.append((decision.id, decision.ranking[-1], time + timedelta(seconds=30)))
        assert offers.to_numpy().tolist() == [row if slots else row[:3] for row in expected]
        for key, item, time in buyers:
            twin.update(key, item, at=time)
        rows = [(key, "abcd"[item], time) for key, item, time in buyers]
        learn("record s o.csv", o=pd.DataFrame(rows[::-1], columns=["decision", "chosen", "timestamp"]))
    assert estimates().to_numpy() == pytest.approx(twin.theta)


@pytest.mark.parametrize("rules", ["", "--rules r.toml"])
def test_each_visitor_chooses_among_her_own_available_rows(rules):
    learn("start s -k 2 --features price")
    Path("r.toml").write_text("[[at_most]]\ncount = 2")
    visitors = "visitor,item,revenue,available\nx,d,9,1\ny,a,5,1\nx,b,1,1\nz,b,3,0\ny,c,-1,1\nx,c,9,0\n"
    offers = offer(f"c.csv --visitors v.csv {rules}", v=visitors, c=CATALOG.assign(available=[1, 1, 1, 0]))
    assert offers.to_numpy().tolist() == [[0, "x", "b"], [1, "y", "a"], [2, "z", ""]]


@pytest.mark.parametrize("header", ["visitor,member", "visitor,item,member"])
def test_a_quiet_hour_makes_no_offers(header):
    learn("start s -k 2 --features price,member --window 1h")
    assert learn("offer s c.csv --visitors v.csv", v=f"{header},time\n").stdout == "decision,visitor,item\n"
    assert "Recorded 0 " in learn("record s o.csv", o="decision,chosen,time\n").stdout
    assert "Cancelled 0 " in learn("cancel s o.csv").stdout


@pytest.mark.parametrize(
    ("arguments", "visitors", "message"),
    [
        ("c.csv --visitors v.csv", "visitor,member\nx,1\ny,\n", "v.csv, row 3, column 'member': the value is missing"),
        ("c.csv --visitors v.csv", "visitor,member\nx,1\n,1\n", "row 3, column 'visitor'"),
        ("c.csv --visitors v.csv", "visitor,age\nx,1\n", "v.csv has no column 'member'"),
        ("c.csv --visitors v.csv", "visitor,member,price\nx,1,1\n", "both c.csv and v.csv have the column 'price'"),
        (
            "c.csv --visitors v.csv",
            "visitor,member,time\nx,1,01/02/2025\n",
            "row 2, column 'time': '01/02/2025' is not",
        ),
        ("c.csv --visitors v.csv", "visitor,item,member\nx,a,1\nx,e,1\n", "row 3, column 'item': e is not in c.csv"),
        ("c.csv --visitors v.csv", "visitor,item,member\nx,a,1\nx,a,1\n", "row 3, column 'item': a is listed twice"),
        ("c.csv --visitors v.csv --rules r.toml", "visitor,item,member\nx,a,1\ny,b,1\n", "row 3, column 'visitor'"),
        ("--visitors v.csv --rules r.toml", "visitor,item,revenue\nx,a,1\n", "give a catalog"),
        ("c.csv --visitors v.csv", "visitor,member\nw,1\nx,1\ny,1\nz,1\n", "--max-pending 3"),
        ("c.csv --visitors v.csv -n 2", "visitor,member\nx,1\n", "either --visitors or --count"),
        ("v.csv", "visitor,item,revenue\nx,a,1\ny,a,1\n", "goes after --visitors"),
        ("c.csv --at noon", "", "Invalid value for '--at'"),
    ],
)
def test_a_bad_table_of_visitors_is_refused_whole(arguments, visitors, message):
    learn("start s -k 2 --features price,member --window 1h --max-pending 3")
    Path("r.toml").write_text('include = ["a"]')
    assert message in refusal(f"offer s {arguments}", v=visitors)


def start_from_a_fit(options=""):
    model = ao.fit(ao.read_log(ROOT / "examples/visits.csv"), item_effects=True)
    ao.save(model, "model.ao")
    learn(f"start s --model model.ao -k 3 --seed 0 {options}")
    return model


def test_new_items_learn_their_own_effects():
    model, rng = start_from_a_fit(), np.random.default_rng(0)
    catalog = pd.DataFrame({"item": ["decaf-250g", "hit", "flop"], "price": 7.0, "revenue": 3.0})
    assert "item[hit], item[flop]" in learn("offer s c.csv", c=catalog).stderr
    assert estimates()[model.names].to_numpy() == pytest.approx(model.theta, abs=0.01)
    truth = {"decaf-250g": float((model.features(catalog[:1]) @ model.theta).sum()), "hit": 0.5, "flop": -4.0}
    for _ in range(4):
        offers = offer("c.csv -n 50")
        sales = purchases(offers, offers["item"].map(truth), rng)
        learn("record s o.csv", o=offers[["decision"]].drop_duplicates().merge(sales, how="left"))
    fitted = estimates()[model.names].to_numpy()
    average = model.features(pd.read_csv(ROOT / "examples/catalog.csv").assign(price=7.0)).mean(axis=0) @ fitted
    assert average + estimates()["item[hit] (new)"] == pytest.approx(truth["hit"], abs=0.5)
    assert average + estimates()["item[flop] (new)"] < -2
    assert learn("offer s c.csv").stderr == ""


def test_a_new_item_past_the_room_is_named_and_still_offered():
    start_from_a_fit("--new-items 1")
    result = learn("offer s c.csv", c="item,price,revenue\ndecaf-250g,7,1\nx,7,50\ny,7,50\n")
    assert "own: item[x]\n" in result.stderr
    assert "average: item[y]\n" in result.stderr
    assert "0,y\n" in result.stdout


def test_only_an_mnl_model_starts_a_learner():
    ao.save(ao.FisherUCB(2, 2), "other.ao")
    assert "plain MNL" in run("start s -k 2 --model other.ao").stderr
    assert not Path("s").exists()


def test_slots_in_the_first_rules_file_are_the_learner_s_for_good():
    learn("start s -k 3 --features price")
    Path("r.toml").write_text("slots = [0.1, 1]")
    offers = offer("c.csv --rules r.toml", c="item,price,revenue\na,1,10\nb,1,9\nc,1,8\n")
    assert offers.to_numpy().tolist() == [[0, "b", 1], [0, "a", 2]]
    learn("record s o.csv", o="decision,chosen\n0,b\n")
    twin = ao.FisherUCB(2, 3, slots=[0.1, 1])
    twin.update(twin.select(np.ones((3, 2)), [10, 9, 8]), chosen=1)
    assert estimates().to_numpy() == pytest.approx(twin.theta)
    assert offer("c.csv --rules r.toml")["slot"].tolist() == offer("c.csv")["slot"].tolist() == [1, 2]
    Path("r.toml").write_text("slots = [1, 1]")
    assert "has the slots [0.1, 1.0]" in refusal("offer s c.csv --rules r.toml")


def start_with_offers(options=""):
    Path("s").unlink(missing_ok=True)
    Path("r.toml").write_text('include = ["a", "d"]')
    learn(f"start s -k 2 --features price --seed 0 {options}")
    offer("c.csv -n 12 --rules r.toml")


def test_corrected_outcomes_give_the_estimate_of_the_right_ones():
    start_with_offers()
    offer("c.csv -n 108 --rules r.toml")
    outcomes = pd.DataFrame({"decision": range(120), "chosen": ["a", "a", "a", "a", "d", ""] * 20})
    learn("record s o.csv", o=outcomes.assign(chosen=["a", "d", "d", "", "d", "d"] * 20))
    assert "learn correct" in refusal("record s o.csv", o=outcomes)
    assert "not 'b'" in refusal("correct s bad.csv", bad="decision,chosen\n1,a\n2,b\n")
    assert "Corrected 80 " in learn("correct s o.csv").stdout
    corrected = estimates()
    utilities = corrected["constant"] + corrected["price"] * np.array([1, 6])
    assert utilities == pytest.approx(np.log([4, 1]), abs=0.25)  # the odds of a and of d against no purchase
    assert "Corrected 0 " in learn("correct s o.csv").stdout
    assert "Recorded 0 " in learn("record s o.csv").stdout
    assert estimates().equals(corrected)
    assert "120 outcomes" in learn("status s").stdout


def test_a_cancelled_offer_waits_no_more_and_takes_no_purchase():
    start_with_offers()
    learn("record s o.csv", o="decision,chosen\n0,a\n")
    assert "0 has an outcome" in refusal("cancel s x.csv", x="decision\n2\n0\n")
    assert "cut off" in refusal("cancel s x.csv", x="decision\n2\n1")
    assert "Cancelled 2 " in learn("cancel s x.csv", x="decision,item\n1,a\n1,d\n2,a\n").stdout
    assert "Cancelled 0 " in learn("cancel s x.csv").stdout
    assert "was cancelled" in refusal("record s o.csv", o="decision,chosen\n3,a\n1,a\n")
    assert "Recorded 1 " in learn("record s o.csv", o="decision,chosen\n3,a\n1,\n").stdout
    assert "12 offers, 2 outcomes, 8 waiting" in learn("status s").stdout


def test_a_late_purchase_counts_and_a_forgotten_one_is_named(monkeypatch):
    start_with_offers("--max-pending 12 --window 2")
    offer("c.csv -n 12 --rules r.toml")
    before = estimates()
    assert "Recorded 1 " in learn("record s o.csv", o="decision,chosen\n2,d\n").stdout
    assert estimates()["price"] > before["price"]
    monkeypatch.setattr("assortopt.learners.journal.MOST_KEPT", 100)
    for _ in range(6):
        offer("c.csv -n 12 --rules r.toml")
    result = learn("record s o.csv", o="decision,chosen\n1,a\n95,a\n0,d\n")
    assert "Recorded 1 " in result.stdout
    assert result.stderr.endswith("not applied: 0, 1\n")
    assert learn("cancel s x.csv", x="decision\n3\n").stderr.endswith("not applied: 3\n")
    assert "too old" in refusal("correct s o.csv", o="decision,chosen\n2,a\n")


def test_buyers_alone_teach_the_shop_and_a_change_in_taste_is_reported():
    learn("start s -k 3 --features price --seed 0 --window 300")
    prices, rng, notes = CATALOG.set_index("item")["price"], np.random.default_rng(0), ""
    for price_effect in (-0.5, 0.0):
        assert "Tastes changed" not in learn("status s").stdout + notes
        for _ in range(5):
            result = learn("offer s c.csv -n 300")
            offers, notes = pd.read_csv(io.StringIO(result.stdout)), notes + result.stderr
            learn("record s o.csv", o=purchases(offers, price_effect * offers["item"].map(prices), rng))
        assert estimates()["price"] == pytest.approx(price_effect, abs=0.15)
    first_change = int(re.findall(r"Tastes changed.*: (\d+)", learn("status s").stdout)[0])
    assert 1300 <= first_change <= 2200  # the change came at 1500
    assert str(first_change) in notes


def test_times_and_windows_are_read_only_where_they_are_plain():
    assert parse_time("2025-03-31T14:00:00+02:00") == parse_time("2025-03-31 12:00z") == NOON
    assert [parse_window(text) for text in ("500", "90s", "30 min", "1.5H", "2 days")] == [
        500,
        *(timedelta(seconds=seconds) for seconds in (90, 1800, 5400, 172_800)),
    ]
    for parse, text in [(parse_time, "1701011200000"), (parse_window, "5ms"), (parse_window, "3 months")]:
        with pytest.raises(ao.InputError, match=text):
            parse(text)
    start_with_offers()
    assert "Recorded 1 " in learn("record s o.csv", o="decision,chosen,time\n0,a,at noon\n").stdout


def test_a_new_item_keeps_the_traits_with_which_it_came():
    traits = ItemFeatures(["a"], np.array([[0.5]]), ["price"], np.array([2.0]), np.array([0.25]), np.empty((1, 0), int))
    design = Design(["price"], [], item_features=traits)
    for price in (10.0, 6.0):
        items = read_table(pd.DataFrame({"item": ["a", "new"], "price": [4.0, price]}), [])
        features = ShopFeatures(design, [], 3, items, None).of(np.arange(2), slice(0))
        assert features.tolist() == [[4, 0.5, 1], [price, 2, 1]]


def test_a_visitor_of_a_new_category_starts_from_the_average_one():
    design, new_levels = Design([], [Factor("region", ["north", "south"], has_base=True)]), [None, None]
    visitors = Visitors(
        pd.DataFrame({"visitor": [1, 2, 3], "region": ["South", "east", "north"]}), CatalogRows(CATALOG)
    )
    features = ShopFeatures(design, new_levels, 3, visitors.items, visitors)
    assert [features.of(*visitors.rows(n))[0].tolist() for n in range(3)] == [[1, 0, 0], [0.5, 1, 0], [0, 0, 0]]
    assert new_levels == [("region", "east"), None]


def test_known_items_get_the_features_that_the_model_gives_them():
    model, catalog = ao.fit(ao.read_log(ROOT / "examples/visits.csv")), ROOT / "examples/catalog.csv"
    features = ShopFeatures(model.design, [], len(model.names), read_table(catalog, []), None)
    assert np.array_equal(features.of(np.arange(12), slice(0)), model.features(catalog))


def test_a_model_s_interactions_span_the_catalog_and_the_visitors():
    regions, items = Factor("region", ["north", "south"], True), Factor("item", list("abcd"), True, is_item=True)
    terms = [Interaction(["price", "age"], None), Interaction(["price"], regions), Interaction(["age"], items)]
    design = Design(["price"], [items], has_constant=True, interactions=terms)
    people = pd.DataFrame({"visitor": [1, 2], "age": [30, 50], "region": ["south", "north"]})
    visitors = Visitors(people, CatalogRows(CATALOG))
    features = ShopFeatures(design, [], len(design.names), visitors.items, visitors)
    joined = design.matrix(read_table(people.merge(CATALOG, how="cross"), []))
    assert np.array_equal(np.vstack([features.of(*visitors.rows(n)) for n in range(2)]), joined)
