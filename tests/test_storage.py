"""Saving and loading, and `assortopt learn`."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main

WORLD = np.random.default_rng(0).random((6, 3, 5))
MENU = {
    "features": WORLD[..., :2],
    "rewards": WORLD[..., 2],
    "costs": WORLD[..., 3:],
    "budgets": [9, 12],
    "horizon": 200,
}
RULES = [ao.AtMost(1, per=list("aabbcc")), ao.Capacity(pd.Series(np.arange(6)), 7), ao.Requires(0, 2), ao.Exclude([5])]


def learners():
    return {
        "fisher": ao.FisherUCB(2, 2, rules=RULES, seed=0),
        "ucb": ao.UCBMNL(2, 2, ao.FixedPoint(), seed=np.random.Generator(np.random.MT19937(0)), pilot=45),
        "cb": ao.CBMNL(2, 2, horizon=200, seed=0),
        "thompson": ao.ThompsonMNL(2, 2, ao.LP(ao.HighsBackend(presolve="off")), seed=0),
        "ofu": ao.OFUMNLPlus(2, 2, ao.Auto(gap=0.01), seed=0),
        "epoch-ucb": ao.EpochUCB(6, 2, seed=0),
        "epoch-thompson": ao.EpochThompson(6, 2, seed=0),
        "stock": ao.StockAware(ao.ThompsonMNL(2, 2, seed=0), stock=[9] * 5 + [np.inf], horizon=200),
        "conversion": ao.ConversionCBwK(**MENU, seed=0),
        "linear": ao.LinearCBwK(**MENU),
        "dual": ao.DualPacing(2, budgets=[9, 12], horizon=200),
    }


def play(learner, rounds):
    """Each round's feedback is for the decision made three rounds before, so some always wait."""
    made = []
    for t in rounds:
        rng = np.random.default_rng(t)
        if isinstance(learner, ao.DualPacing):
            decision = learner.select(*(MENU[name][t % 6] for name in ("features", "rewards", "costs")))
        elif hasattr(learner, "menu"):
            decision = learner.select(t % 6)
        else:
            decision = learner.select(rng.normal(size=(6, 2)), rng.uniform(1, 2, 6))
        made.append(decision.action if hasattr(decision, "action") else decision.items.tolist())
        if t >= 3:
            late = learner.ledger.pending[t - 3][0]
            choices = [True, False] if hasattr(late, "action") else [*late.items, None]
            learner.update(t - 3, choices[rng.integers(len(choices))])
    return made


@pytest.mark.parametrize("name", learners())
def test_a_reloaded_learner_goes_on_identically(name, tmp_path):
    play(learner := learners()[name], range(40))
    ao.save(learner, tmp_path / "state")
    assert play(ao.load(tmp_path / "state"), range(40, 120)) == play(learner, range(40, 120))


def test_a_file_of_format_1_opens_whole():
    """It holds each learner after 40 rounds, the decisions that followed, a model, and the state of `learn`."""
    stored = ao.load(ROOT / "tests/data/format-1.ao")
    assert stored["learners"].keys() == learners().keys()
    for name, learner in stored["learners"].items():
        assert vars(learner).keys() == vars(learners()[name]).keys()
        assert play(learner, range(40, 60)) == stored["next"][name]
    model = ao.fit(ao.read_log(ROOT / "examples/visits.csv"), item_effects=True)
    assert stored["model"].summary() == model.summary()
    assert stored["shop"].record(pd.DataFrame({"decision": [0, 1], "chosen": ["", ""]})) == (1, 1)


def test_your_own_oracle_is_asked_for_again(tmp_path):
    def first(problem):
        return problem.solution([0])

    ao.save(ao.StockAware(ao.FisherUCB(2, 2, first), stock=[99] * 6, horizon=9), tmp_path / "state")
    with pytest.raises(ao.InputError, match="oracle="):
        ao.load(tmp_path / "state")
    assert play(ao.load(tmp_path / "state", oracle=first), range(2)) == [[0], [0]]


def archive(document):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr("state.json", json.dumps(document))
        file.writestr("arrays.bin", b"")
    return content.getvalue()


GOOD = (ROOT / "tests/data/format-1.ao").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD[:-100], "truncated"),
        (GOOD[:-5000] + bytes([GOOD[-5000] ^ 1]) + GOOD[-4999:], "damaged"),
        (b"item,revenue\n", "not a file that assortopt saved"),
        (archive({"format": "assortopt", "version": 1, "value": {"object": ["Popen", {}]}}), "not a file that"),
        (archive({"format": "assortopt", "version": 2}), "version 2, newer than 1"),
    ],
    ids=["truncated", "flipped bit", "foreign", "unlisted class", "newer"],
)
def test_a_bad_file_is_refused_and_left_alone(content, message, tmp_path):
    (path := tmp_path / "state").write_bytes(content)
    for arguments in (["learn", "record", path, "x.csv"], ["fit", ROOT / "examples/visits.csv", "--out", path]):
        assert message in CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stderr
    assert path.read_bytes() == content


@pytest.mark.parametrize(("dies_in", "kept"), [("zipfile.ZipFile.close", 2), ("os.replace", 2), ("os.getcwd", 3)])
def test_a_process_killed_while_saving_leaves_the_old_state_or_the_new(dies_in, kept, tmp_path):
    ao.save(ao.EpochUCB(2, 1), path := tmp_path / "state")
    code = f"""if True:
        import os, sys, zipfile, assortopt as ao
        save, new = ao.save, ao.EpochUCB(3, 1)
        {dies_in} = lambda *_: os._exit(9)
        save(new, sys.argv[1])
        os.getcwd()"""
    assert subprocess.run([sys.executable, "-c", code, path], cwd=ROOT).returncode == 9
    assert ao.load(path).n_items == kept


@pytest.fixture
def learn(tmp_path, monkeypatch):
    def run(arguments, outcomes=None):
        if outcomes is not None:
            (tmp_path / "o.csv").write_text(f"decision,chosen\n{outcomes}")
        return CliRunner().invoke(main, f"learn {arguments}", catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.csv").write_text("item,revenue,price,available\n=1+1,5,1,yes\n007,5,2,yes\nc,9,3,no\n")
    run("start s -k 2 --features price")
    assert run("offer s c.csv -n 40").stdout.startswith("decision,item\n0,")
    return run


def test_a_batch_counts_once_and_whole_or_not_at_all(learn, tmp_path):
    (tmp_path / "r.toml").write_text('include = ["=1+1", "007"]')
    assert learn("offer s c.csv --rules r.toml").stdout == "decision,item\n40,'=1+1\n40,007\n"
    before = (tmp_path / "s").read_bytes()
    for batch, message in [
        ("0,\n1,c\n", "not 'c'"),
        ("0,\n99,\n", "99 is not a decision"),
        ("40,\n40,007\n", "already"),
    ]:
        assert message in learn("record s o.csv", batch).stderr
    assert "already exists" in learn("start s -k 1 --features price").stderr
    assert (tmp_path / "s").read_bytes() == before
    assert "Recorded 2 " in learn("record s o.csv", "40,'=1+1\n0,\n0,\n").stdout
    once = learn("status s").stdout
    assert "Recorded 0 " in learn("record s o.csv", "40,=1+1\n0,\n").stdout
    assert "Recorded 0 " in learn("record s o.csv", "").stdout
    assert learn("status s").stdout == once
    assert "41 offers, 2 outcomes, 39 waiting" in once


def test_runs_at_the_same_time_lose_no_update(learn, tmp_path):
    code = """if True:
        import sys
        from assortopt.cli import main
        for decision in range(int(sys.argv[1]), 40, 2):
            with open(name := f"{decision}.csv", "w") as file:
                file.write(f"decision,chosen\\n{decision},\\n")
            main(["learn", "record", "s", name], standalone_mode=False)"""
    runs = [subprocess.Popen([sys.executable, "-c", code, first], stdout=subprocess.DEVNULL) for first in "01"]
    assert [run.wait() for run in runs] == [0, 0]
    assert "40 outcomes, 0 waiting" in learn("status s").stdout
