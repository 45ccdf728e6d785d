"""Time limits, Ctrl-C, and solves in other processes."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")

HARD = """
import numpy as np, assortopt as ao
rng = np.random.default_rng(0)
utilities = rng.normal(-6, 3, (150, 400))
problem = ao.Problem(rng.uniform(1, 9, 400), utilities=utilities, shares=[1/150] * 150, max_items=30)
"""


@pytest.mark.parametrize("oracle", [ao.Auto(time_limit=0.5), ao.MIP("cvxpy", time_limit=0.5), ao.MIP(time_limit=1e-6)])
def test_a_time_out_gives_a_feasible_set_and_a_valid_bound(oracle):
    exec(HARD, names := {})
    solution = ao.solve(problem := names["problem"], oracle)
    assert solution.status == "feasible"
    assert problem.is_feasible(solution.items)
    assert ao.solve(problem, ao.LocalSearch()).revenue <= solution.bound < 9


def test_with_no_oracle_named_a_hard_solve_ends_with_a_warning(monkeypatch):
    monkeypatch.setattr("oracles.named.DEFAULT_SECONDS", 0.2)
    exec(HARD, names := {})
    with pytest.warns(UserWarning, match=r"within 0.2 s.*ao.Auto\(\)") as caught:
        solution = ao.solve(problem := names["problem"])
    assert (solution.status, caught[0].filename) == ("feasible", __file__)
    assert ao.solve(problem, ao.LocalSearch()).revenue <= solution.bound < 9


def test_a_frontier_that_is_not_proved_says_so():
    class Uniform:
        n_items = 300

        def probabilities(self, items):
            return np.full(len(items), 1 / (len(items) + 1))

    with pytest.warns(UserWarning, match=r"not proved at the sizes \[3\]"):
        ao.frontier(ao.Problem(np.linspace(1, 2, 300), model=Uniform(), max_items=3))


def interrupted(arguments):
    """The exit code and the output of a Python process that gets Ctrl-C once its status line shows a set."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        shown = b""
        while shown.count(b"bound") - shown.count(b"bound inf") < 8 and child.poll() is None:
            shown += child.stderr.read1()
        child.send_signal(signal.SIGINT)
        try:
            output, errors = child.communicate(timeout=60)
        finally:
            child.kill()
    return child.returncode, output.decode(), errors.decode()


@posix_only
@pytest.mark.parametrize("oracle", ["Auto(progress=True)", "MIP('cvxpy', progress=True)"])
def test_ctrl_c_stops_a_long_solve_and_gives_the_best_set_so_far(oracle):
    code = f"""{HARD}
try:
    ao.solve(problem, ao.{oracle})
except KeyboardInterrupt as interrupt:
    print(len(interrupt.solution.items), interrupt.solution.status, flush=True)
    raise"""
    _, output, errors = interrupted(["-c", code])
    assert output.split() == ["30", "feasible"]
    assert "the best so far" in errors


@pytest.fixture
def hard_catalog(tmp_path):
    exec(HARD, names := {})
    problem, rows = names["problem"], ["item,revenue,segment,share,utility"]
    for (segment, item), utility in np.ndenumerate(problem.utilities):
        rows.append(f"sku-{item},{problem.revenues[item]},{segment},{1 / 150},{utility}")
    (tmp_path / "catalog.csv").write_text("\n".join(rows))
    return str(tmp_path / "catalog.csv")


def test_one_time_limit_covers_the_rule_costs_and_the_report_and_marks_what_is_open(hard_catalog, tmp_path):
    page = tmp_path / "plan.html"
    arguments = ["solve", hard_catalog, "-k", "30", "--time-limit", "1", "--rule-costs", "--report", str(page)]
    output = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout
    assert "(feasible; no set earns over" in output
    assert "max_items=30" in output.partition("not proved: ")[0].splitlines()[-1]
    assert page.read_text(encoding="utf-8").lower().count("not proved") == 2


def test_a_plan_has_a_time_limit_by_default():
    class Recording(ao.Auto):
        def __call__(self, problem):
            limits.append(self.time_limit)
            return super().__call__(problem)

    limits, catalog = [], ROOT / "examples/catalog.csv"
    plan = ao.plan(catalog, max_items=3, oracle=Recording())
    assert (plan.rule_costs.unproved, plan.frontier_is_proved.all()) == ({}, True)
    assert len(limits) > 2
    assert max(limits) <= 60
    ao.plan(catalog, oracle=Recording(), time_limit=None)
    ao.plan(catalog, oracle=Recording(time_limit=600))
    assert limits[-2:] == [None, 600]


@posix_only
def test_ctrl_c_on_the_command_line_prints_the_best_set_so_far(hard_catalog):
    code = "import sys; sys.stderr.isatty = lambda: True; from assortopt.cli import main; main()"
    exit_code, output, _ = interrupted(["-c", code, "solve", hard_catalog, "-k", "30"])
    assert (exit_code, output.count("sku-")) == (130, 30)


@posix_only
@pytest.mark.parametrize("backend", ["'highs'", "'cvxpy'", "ao.CvxpyBackend('SCIPY')"])
def test_a_forked_child_can_solve(backend):
    code = f"""if True:
        import multiprocessing, numpy as np, assortopt as ao
        def work(seed):
            sizes = np.random.default_rng(seed).uniform(1, 10, (2, 40))
            problem = ao.Problem(sizes.sum(axis=0), weights=[0.02] * 40, rules=[ao.Capacity(s, 50) for s in sizes])
            return ao.solve(problem, ao.MIP({backend})).revenue
        first = work(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map_async(work, [0]).get(timeout=60) == [first]"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_highs_takes_any_number_of_threads_after_another_solve():
    problem = ao.Problem([3, 8, 6], weights=[0.2, 0.2, 0.8], max_items=1)
    for backend in (ao.HighsBackend(), ao.HighsBackend(threads=1), ao.HighsBackend(threads=2)):
        assert ao.solve(problem, ao.MIP(backend)).items.tolist() == [2]
