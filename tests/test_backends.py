"""One suite, run on every back end."""

import tempfile

import numpy as np
import pytest
from scipy import sparse

import assortopt as ao

inf = np.inf


@pytest.fixture(params=[ao.HighsBackend, ao.CvxpyBackend, ao.PulpBackend])
def backend(request):
    return request.param()


def program(objective, rows, row_lower, row_upper, upper=inf, integer=None):
    size = len(objective)
    return ao.Program(
        np.array(objective, float), sparse.csr_array(np.array(rows, float)), np.array(row_lower, float),
        np.array(row_upper, float), np.zeros(size), np.full(size, float(upper)),
        None if integer is None else np.array(integer),
    )  # fmt: skip


def test_values_and_dual_signs_for_every_kind_of_row(backend):
    rows = np.vstack([np.eye(5)[:4], np.zeros(5), np.ones(5)])  # then an empty row and a free one
    result = backend.solve(program([2, -3, 5, -7, 0], rows, [-inf, 1, 4, 2, -inf, -inf], [6, inf, 4, 9, 1, inf]))
    assert result.values[:4] == pytest.approx([6, 1, 4, 2])
    assert result.duals == pytest.approx([2, -3, 5, -7, 0, 0])
    assert result.bound == pytest.approx(15)


def test_only_marked_variables_are_whole(backend):
    result = backend.solve(program([3, 1], [[2, 2]], [-inf], [3], integer=[True, False]))
    assert (result.status, result.values.tolist()) == ("optimal", pytest.approx([1, 0.5]))


@pytest.mark.parametrize("row", [[2, 2], [0, 0]])
def test_infeasible_programs_have_no_values(backend, row):
    result = backend.solve(program([1, 1], [row], [1], [1], upper=1, integer=[True, True]))
    assert (result.status, result.values) == ("infeasible", None)


def test_a_time_out_is_never_called_optimal(backend):
    rows = np.random.default_rng(0).integers(0, 100, (6, 60))  # a market-split problem: hopeless to prove
    halves = rows.sum(axis=1) // 2
    result = backend.solve(program([1] * 60, rows, halves, halves, 1, [True] * 60), time_limit=0.2)
    assert (result.status, result.values) == ("stopped", None)


def test_a_row_that_highs_refuses_is_an_error_not_an_optimum():
    with pytest.raises(ao.SolverError, match="out of its range"):
        ao.HighsBackend().solve(program([1], [[1e16]], [-inf], [1], upper=1))


def test_a_nan_cost_is_refused():
    with pytest.raises(ao.InputError, match="objective"):
        program([np.nan], [[1]], [0], [1])


def test_cbc_runs_with_no_path_and_a_space_in_the_temporary_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "my files").mkdir()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    assert ao.PulpBackend().solve(program([1], [[1]], [0], [2])).values.tolist() == [2]


@pytest.mark.parametrize(
    "backend", ["gurobi", ao.CvxpyBackend("nope"), ao.PulpBackend("nope"), ao.HighsBackend(nope=1)]
)
def test_an_unknown_solver_is_named(backend):
    with pytest.raises(ao.InputError, match=r"(?i)gurobi|nope"):
        ao.solve(ao.Problem([1], weights=[1]), ao.LP(backend))


@pytest.mark.parametrize("kind", [ao.LP, ao.MIP])
def test_ordinary_answers_are_the_solvers_own(kind, backend):
    rng = np.random.default_rng(1)
    for _ in range(5):
        problem = ao.Problem(rng.uniform(1, 10, 40), weights=rng.random(40), max_items=5)
        solution = ao.solve(problem, kind(backend))
        assert (solution.solved_by, solution.repaired, solution.status) == (backend.name, False, "optimal")


@pytest.mark.parametrize("kind", [ao.LP, ao.MIP])
def test_a_back_end_that_cannot_run_is_an_error(kind):
    class Broken:
        def solve(self, program, **limits):
            raise ao.SolverError("no licence")

    with pytest.raises(ao.SolverError, match="no licence"):
        ao.solve(ao.Problem([1], weights=[1]), kind(Broken()))
