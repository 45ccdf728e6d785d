"""Saving and loading, and `assortopt learn`."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT
from stored import EXAMPLES, answer, facts, first_week, learners, oracles, play, rules

import assortopt as ao
from assortopt.cli import main
from assortopt.storage import format_1
from assortopt.storage.records import capture
from assortopt.storage.schema import STATES

FORMATS = sorted((ROOT / "tests/data").glob("format-*"))
each_format = pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def assert_facts(learner, wanted):
    assert facts(learner) == {name: pytest.approx(values, abs=1e-9) for name, values in wanted.items()}


def attribute_names(value, path=""):
    """The paths of all the attributes of one of our objects, and of those that it holds."""
    if not type(value).__module__.startswith(("assortopt", "oracles")) or not hasattr(value, "__dict__"):
        return {path}
    return set().union({path}, *(attribute_names(entry, f"{path}.{name}") for name, entry in vars(value).items()))


@pytest.mark.parametrize("name", learners())
def test_a_reloaded_learner_goes_on_identically(name, tmp_path):
    made = play(name, learner := learners()[name], [], 40)
    ao.save(learner, tmp_path / "state")
    reloaded = ao.load(tmp_path / "state")
    assert attribute_names(reloaded) == attribute_names(learner)
    assert play(name, reloaded, made, 80) == play(name, learner, made, 80)
    assert facts(reloaded) == facts(learner)


@each_format
def test_a_stored_learner_keeps_what_it_learnt_owes_and_awaits(folder):
    for name, wanted in expected(folder).items():
        if "made" in wanted:
            assert_facts(learner := ao.load(folder / f"{name}.ao"), wanted["saved"])
            with pytest.raises(ao.InputError, match="already"):
                answer(learner, 36, wanted["made"][36])
            for t in range(37, 40):
                answer(learner, t, wanted["made"][t])
            assert_facts(learner, wanted["answered"])
            assert len(play(name, ao.load(folder / f"{name}.ao"), wanted["made"], 20)) == 60


@each_format
def test_a_stored_model_predicts_and_plans_as_it_did(folder):
    catalog = EXAMPLES / "catalog.csv"
    models = {name: ao.load(folder / f"{name}.ao") for name in expected(folder) if name.startswith("model")}
    assert len(models) >= 3
    for name, model in models.items():
        wanted = expected(folder)[name]
        assert model.coefficients == wanted["coefficients"]
        assert model.standard_errors == pytest.approx(wanted["standard_errors"], rel=0, abs=0, nan_ok=True)
        assert model.predict(catalog).tolist() == pytest.approx(wanted["predicted"])
        plan = ao.plan(catalog, model, max_items=4, market_share=None if model.has_outside else 0.3)
        assert plan.solution.labels == wanted["planned"]


@pytest.mark.parametrize("folder", FORMATS[1:], ids=lambda folder: folder.name)
def test_a_stored_fit_keeps_its_stores_own_tastes(folder):
    predicted = ao.load(folder / "stores.ao").predict(first_week(pd.read_csv(EXAMPLES / "weekly.csv")))
    assert predicted.tolist() == pytest.approx(expected(folder)["stores"]["predicted"])


@each_format
def test_stored_rules_and_oracles_are_as_they_were_made(folder):
    stored = ao.load(folder / "parts.ao")
    assert list(map(repr, stored["rules"])) == list(map(repr, rules()))
    assert [vars(capture(oracle)) for oracle in stored["oracles"][:7]] == [vars(capture(own)) for own in oracles()[:7]]
    assert stored["oracles"][8].backend.options == {"presolve": "off"}


@each_format
@pytest.mark.parametrize("name", ["shop-model", "shop-features"])
def test_a_stored_shop_takes_the_outcomes_that_it_awaits(folder, name, learn, tmp_path):
    shutil.copyfile(folder / f"{name}.ao", tmp_path / "old")
    assert_facts(ao.load(tmp_path / "old").learner, expected(folder)[name])
    assert "Recorded 1 " in learn("record old o.csv", "0,decaf-250g\n4,decaf-250g\n").stdout
    assert "5 offers, 3 outcomes, 2 waiting" in learn("status old").stdout
    assert learn(f"offer old {EXAMPLES / 'catalog.csv'}").stdout.startswith("decision,item\n5,")


@each_format
def test_the_fixtures_hold_every_class_that_their_format_could_save(folder):
    texts = [zipfile.ZipFile(path).read("state.json").decode() for path in folder.glob("*.ao")]
    tags = set(re.findall(r'"object": \["([^"]+)"', "".join(texts)))
    assert tags == set(format_1._TAGS if folder.name == "format-1" else STATES)


def damaged(change, tmp_path):
    """A saved learner, after `change` has edited the fields of its estimate."""
    play("fisher", learner := learners()["fisher"], [], 9)
    ao.save(learner, path := tmp_path / "state")
    with zipfile.ZipFile(path) as file:
        document, data = json.loads(file.read("state.json")), file.read("arrays.bin")
    change(document["value"]["object"][1]["estimate"]["object"][1])
    path.write_bytes(archive(document, data))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fields: fields.pop("covariance"), "online-mnl lacks the field 'covariance'"),
        (lambda fields: fields.update(extra=1), "unknown field 'extra'"),
        (lambda fields: fields.update(ridge="1"), "online-mnl.ridge: must be of type float"),
        (lambda fields: fields.update(theta={"array": ["<f8", [1], 0]}), "online-mnl.theta: has the size 1"),
        (lambda fields: fields["history"]["object"][1].update(n_rows=10**6), "history contradict"),
    ],
)
def test_a_file_with_a_wrong_field_fails_on_loading(change, message, tmp_path):
    with pytest.raises(ao.InputError, match=message):
        ao.load(damaged(change, tmp_path))


def test_your_own_oracle_is_asked_for_again(tmp_path):
    def first(problem):
        return problem.solution([0])

    ao.save(ao.StockAware(ao.FisherUCB(2, 2, first), stock=[99] * 6, horizon=9), tmp_path / "state")
    with pytest.raises(ao.InputError, match="oracle="):
        ao.load(tmp_path / "state")
    assert play("stock", ao.load(tmp_path / "state", oracle=first), [], 2) == [[0], [0]]


def archive(document, data=b""):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr("state.json", json.dumps(document))
        file.writestr("arrays.bin", data)
    return content.getvalue()


GOOD = (ROOT / "tests/data/format-1/conversion.ao").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD[:-100], "truncated"),
        (GOOD[:-500] + bytes([GOOD[-500] ^ 1]) + GOOD[-499:], "damaged"),
        (b"item,revenue\n", "not a file that assortopt saved"),
        (archive({"format": "assortopt", "version": 1, "value": {"object": ["Popen", {}]}}), "not a file that"),
        (archive({"format": "assortopt", "version": 3}), "version 3, newer than 2"),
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
