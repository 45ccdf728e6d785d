"""The models of substitution, from `assortopt fit` to `assortopt solve`."""

import pytest
from click.testing import CliRunner
from worlds import NESTS, weekly_sales

import assortopt as ao
from assortopt.cli import main

FIT = "fit sales.csv --visit week --chosen units --traffic traffic "


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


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
