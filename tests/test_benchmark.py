"""The benchmark harness, its families and baselines, and running on a cluster."""

import dataclasses
import os
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
import benchmarks
from assortopt.benchmarking import harness
from assortopt.benchmarking.families import FAMILIES
from assortopt.benchmarking.report import Report
from assortopt.cli import main

PROBLEM = ao.Problem([10, 8, 1], weights=[1, 1, 1], max_items=2)


def test_every_kind_of_failure_is_a_row_and_the_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "_IMPORT_SECONDS", 1)
    lock = threading.Lock()
    oracles = {
        "lies": (lambda p: dataclasses.replace(p.solution([0]), revenue=9.0), "wrong", "claims a revenue of 9"),
        "too big": (lambda p: p.solution([0, 1, 2]), "wrong", "max_items=2"),
        "boasts": (lambda p: p.solution([0], bound=5), "wrong", "no set earns over 5"),
        "garbled": (lambda p: dataclasses.replace(p.solution([0]), revenue=np.ones(2)), "wrong", ""),
        "raises": (lambda p: 1 / 0, "error", "ZeroDivisionError"),
        "hangs": (lambda p: time.sleep(600), "timeout", "1 s"),
        "dies": (lambda p: os._exit(3), "error", "exit code 3"),
        "unpicklable": (lambda p: lock, "error", "cannot be sent"),
        "declines": (lambda p: ao.Staircase()(p.with_limits(rules=[ao.Include(2)])), "unsupported", "Auto()"),
        "repairs": (lambda p: dataclasses.replace(ao.solve(p), repaired=True), "repaired", "solver's own"),
        "=chatty": (lambda p: print("hello") or p.solution([0]), "feasible", ""),
        "auto": (ao.Auto(), "optimal", ""),
    }
    report = ao.benchmark(
        [PROBLEM], {name: row[0] for name, row in oracles.items()}, time_limit=1, out=tmp_path / "r.csv"
    )
    frame = report.to_frame()
    for row in frame.itertuples():
        assert (row.status, oracles[row.oracle][2] in row.reason) == (oracles[row.oracle][1], True), row
    assert frame["gap"].tolist() == pytest.approx([np.nan] * 9 + [0, 1 / 6, 0], nan_ok=True)
    written = pd.read_csv(tmp_path / "r.csv")
    assert (written["oracle"][10], "numba" in written["machine"][0]) == ("'=chatty", True)
    assert report.summary()["solved"].tolist() == [0] * 9 + [1, 0, 1]
    report.plot().draw_without_rendering()


def test_a_false_proof_is_caught_by_another_oracles_answer():
    problem = PROBLEM.with_limits(rules=[ao.Exclude(2)])
    frame = ao.benchmark(
        [problem], {"boasts": lambda p: p.solution([0], bound=5), "auto": ao.Auto()}, repeats=1
    ).to_frame()
    assert frame["status"].tolist() == ["wrong", "optimal"]


def test_the_summary_is_a_shifted_geometric_mean_with_failures_at_the_limit():
    rows = pd.DataFrame({
        "family": "f", "oracle": ["a", "a", "b", "b"], "status": ["optimal"] * 3 + ["timeout"],
        "seconds": [1, 7, 1, np.nan], "gap": [0, 0, 0, np.nan],
    })  # fmt: skip
    summary = Report(rows, time_limit=49).summary(shift=1)
    assert summary[["solved", "seconds", "ratio"]].to_numpy().ravel() == pytest.approx([2, 3, 1, 1, 9, 3])


def test_the_baselines_agree_with_the_default_on_every_well_scaled_family():
    problems = {name: problem for family in FAMILIES for name, problem in ao.instances(family, [14], count=1).items()}
    frame = ao.benchmark(problems, ao.contenders, repeats=1).to_frame()
    assert set(frame["family"]) == set(FAMILIES)
    assert frame.query("oracle == 'auto'")["gap"].max(skipna=False) < 1e-9
    assert frame.query("family != 'badly-scaled' and oracle != 'local-search'")["gap"].max(skipna=False) < 1e-4


def test_the_command_takes_your_files_and_your_oracle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_solver.py").write_text("def nothing(problem): return problem.solution([])")
    arguments = [str(ROOT / "tests/data/hard_cardinality.jsonl"), "--oracle", "auto", "--oracle", "my_solver:nothing"]
    result = CliRunner().invoke(
        main, ["benchmark", *arguments, "--repeats", "1", "--out", "out"], catch_exceptions=False
    )
    assert result.exit_code == 0
    assert pd.read_csv("out/summary.csv")["solved"].tolist() == [17, 3]
    (tmp_path / "typo.jsonl").write_text('{"revenues": [1], "weights": [1], "max_item": 0}')
    with pytest.raises(ao.InputError, match="line 1: unknown key 'max_item'"):
        ao.instances("typo.jsonl")
    assert "up to 100% under the best" in result.stdout
    for mistake in (["nope"], ["easy", "--oracle", "nope"], ["--figures", "nope"]):
        monkeypatch.chdir(ROOT)
        assert "'nope'" in CliRunner().invoke(main, ["benchmark", *mistake], catch_exceptions=False).stderr


def test_the_docs_hold_every_table_and_one_command_rewrites_it(tmp_path, monkeypatch):
    from benchmarks import stock

    (page := tmp_path / "page.md").write_text(text := (ROOT / "docs/benchmarks.md").read_text("utf-8"), "utf-8")
    assert [name for name in benchmarks.TABLES if f"<!-- figures: {name} -->\n|" not in text] == []
    monkeypatch.setattr(stock, "rows", lambda: [{"a": "1"}])
    CliRunner().invoke(main, ["benchmark", "--figures", "stock", "--write", str(page)], catch_exceptions=False)
    assert "stock -->\n| a   |\n|-----|\n| 1   |\n<!-- end" in page.read_text("utf-8")


def test_a_dask_cluster_gives_the_results_of_a_serial_run():
    distributed = pytest.importorskip("distributed")

    def run():
        traces = ao.simulate(ao.FreshFeatures(n_items=9), [ao.ThompsonMNL, ao.FisherUCB], horizon=30, seeds=2)
        report = ao.benchmark(
            ao.instances("easy", [9], 2), {"auto": ao.Auto(), "first": lambda p: p.solution([0])}, repeats=1
        )
        return traces.to_frame(), report.to_frame().drop(columns="seconds")

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask", n_jobs=-1):
            remote = run()
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 2
    for serial, parallel in zip(run(), remote, strict=True):
        pd.testing.assert_frame_equal(serial, parallel)
