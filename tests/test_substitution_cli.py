"""The models of substitution, from `assortopt fit` to `assortopt solve`."""

import json

import pytest
from click.testing import CliRunner
from worlds import CATALOG, NESTS, REVENUES, TRUTHS, weekly_sales

import assortopt as ao
from assortopt.cli import main

FIT = "fit sales.csv --visit week --chosen units --traffic traffic "


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "options"),
    [("nested", "--nests low=a,b,c --nests high=d,e,f"), ("classes", "--classes 2 --starts 2"), ("Markov", "--markov")],
)
def test_two_commands_give_the_true_best_set(name, options):
    weekly_sales(name).to_csv("sales.csv", index=False)
    CATALOG.to_csv("catalog.csv", index=False)
    for _ in range(2):  # the second overwrites the first
        assert json.loads(run(f"{FIT}{options} -o fit.ao --json").stdout)["doubts"] == []
    answer = json.loads(run("solve catalog.csv --model fit.ao -k 3 --json").stdout)
    best = ao.solve(ao.Problem(REVENUES, model=TRUTHS[name], max_items=3))
    assert answer["items"] == CATALOG["item"][best.items].tolist()


def test_compare_saves_its_pick_and_makes_no_feature_of_the_nests():
    frame = weekly_sales("nested")
    frame["aisle"] = frame["item"].map({item: nest for nest, items in NESTS.items() for item in items})
    frame.to_csv("sales.csv", index=False)
    output = run(f"{FIT}--nests aisle --markov --compare -o fit.ao").stdout
    assert "Picked nested" in output
    assert "Failed" not in output
    assert ao.load("fit.ao").dissimilarities == pytest.approx({"low": 0.3, "high": 0.5}, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--markov --classes 2", "add --compare"),
        ("--person week", "--person goes with --classes"),
        ("--markov --features price", "takes no --features"),
        ("--nests x=a,b --nests y", "not 'y'"),
        ("--compare", "beside the MNL"),
    ],
)
def test_options_that_do_not_go_together(options, message):
    weekly_sales("MNL", 5).to_csv("sales.csv", index=False)
    result = run(FIT + options)
    assert result.exit_code == 2
    assert message in result.output
