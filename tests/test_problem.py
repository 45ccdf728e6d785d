"""What a Problem accepts and refuses, and what `solve` checks of a user's oracle."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

import assortopt as ao

GOOD = {"revenues": [3.0, 2.0, 1.0], "weights": [1.0, 1.0, 1.0]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": [1, np.nan, 1]}, r"weights\[1\] is nan"),
        ({"weights": [1, 1, np.inf]}, r"weights\[2\] is inf"),
        ({"weights": [-1, 1, 1], "labels": list("abc")}, r"weights\[0\] \(item 'a'\) is -1"),
        ({"weights": None, "utilities": [0, np.inf, 0]}, r"utilities\[1\] is inf"),
        ({"weights": None, "utilities": [0, 0, np.nan]}, r"utilities\[2\] is nan"),
        ({"revenues": [1, 1, np.nan]}, r"revenues\[2\] is nan"),
        ({"revenues": [1, 1e200, 1]}, r"revenues\[1\].*1e100"),
        ({"revenues": ["a", "b", "c"]}, "revenues must be an array of real numbers"),
        ({"revenues": np.array([1j, 1, 1])}, "complex"),
        ({"revenues": np.ma.array([1, 2, 3], mask=[0, 1, 0])}, "masked"),
        ({"revenues": 3.0}, r"revenues has shape \(\)"),
        ({"weights": [1, 1]}, r"shape \(3,\).*shape \(2,\)"),
        ({"weights": None}, "exactly one"),
        ({"utilities": [0, 0, 0]}, "exactly one"),
        ({"max_items": -1}, "max_items.*-1"),
        ({"max_items": 1.5}, "max_items.*1.5"),
        ({"max_items": True}, "max_items.*True"),
        ({"outside_weight": 0}, "outside_weight"),
        ({"labels": list("aba")}, "duplicate label 'a', at positions 0 and 2"),
        ({"labels": set("abc")}, "a set was given"),
        ({"labels": list("ab")}, "labels has 2 entries"),
        (
            {"revenues": pd.Series([1, 2, 3], list("abc")), "weights": pd.Series([1, 2, 3], list("abd"))},
            "'d'",
        ),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ao.InputError, match=message):
        ao.Problem(**GOOD | change)


def test_series_are_matched_by_label():
    revenues, weights = pd.Series({"a": 10, "b": 5}), pd.Series({"b": 1, "a": 0.01})
    problem = ao.Problem(revenues, weights=weights, max_items=1)
    solution = ao.solve(problem)
    assert (solution.labels, solution.revenue, problem.revenue(["b"])) == (["b"], 2.5, 2.5)
    assert (solution.probabilities.tolist(), solution.no_purchase) == ([0.5], 0.5)


def test_integer_labels_of_a_solution_stay_labels():
    problem = ao.Problem(pd.Series([3, 8, 6], index=[2, 0, 1]), weights=[0.2, 0.2, 0.8], max_items=1)
    solution = ao.solve(problem)
    assert (solution.labels, problem.revenue(solution.labels)) == ([1], solution.revenue)


def test_batch_frames_are_matched_by_row_and_column():
    revenues = pd.DataFrame([[1, 2], [20, 10]], index=["a", "b"], columns=["x", "y"])
    weights = pd.DataFrame([[0, 1], [1, 0]], index=["b", "a"], columns=["y", "x"])
    assert ao.solve_batch(revenues, weights=weights).revenue.tolist() == [10, 1]


def test_any_array_layout_gives_the_same_answer():
    table = np.array([[3, 1], [8, 1], [6, 4]])
    for revenues, weights in (table.T, table.astype(np.float32).T, table.astype(">f8").T, table.T.tolist()):
        assert ao.solve(ao.Problem(revenues, weights=weights, max_items=np.int64(1))).revenue == 4.8


def test_a_problem_keeps_its_own_data():
    revenues, weights = np.array([10.0, 1.0]), np.ones(2)
    problem = ao.Problem(revenues, weights=weights)
    revenues[:], weights[:] = 0, 7
    assert ao.solve(pickle.loads(pickle.dumps(problem))).revenue == 5
    with pytest.raises(ValueError, match="read-only"):
        problem.weights[0] = 3


@pytest.mark.parametrize(
    ("items", "message"), [([3], "position 3"), ([-1], "position -1"), ([1, 1], "twice"), (["x"], "'x'"),
                           ([0.5], "0.5"), ([True, False, True], "True"), (1, "list")],
)  # fmt: skip
def test_items_must_exist_and_be_distinct(items, message):
    with pytest.raises(ao.InputError, match=message):
        ao.Problem(**GOOD).revenue(items)


def test_a_heuristic_oracle_is_feasible_with_a_valid_bound():
    solution = ao.solve(ao.Problem(**GOOD), lambda problem: problem.solution([2, 0]))
    assert (solution.items.tolist(), solution.status) == ([0, 2], "feasible")
    assert solution.bound >= 5 / 3


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (lambda p: [0], "returned list"),
        (lambda p: dataclasses.replace(p.solution([0]), revenue=2.0), "claims a revenue"),
        (lambda p: dataclasses.replace(p.solution([0]), items=np.arange(3)), "max_items=2"),
        (lambda p: dataclasses.replace(p.solution([0]), items=np.array([7])), "position 7"),
        (lambda p: p.solution([2], bound=0.5), "no set earns over 0.5"),
        (lambda p: p.solution([0, 1, 2]), "max_items=2"),
    ],
)
def test_a_wrong_oracle_is_caught(oracle, message):
    with pytest.raises((ao.SolverError, ao.InfeasibleError), match=message):
        ao.solve(ao.Problem(**GOOD, max_items=2), oracle)


def test_a_bare_claim_of_optimality_is_not_repeated():
    def boastful(problem):
        return dataclasses.replace(problem.solution([2]), status="optimal")

    assert ao.solve(ao.Problem(**GOOD), boastful).status == "feasible"


@pytest.mark.parametrize(("oracle", "message"), [(ao.LP, r"LP\(\)"), ("lp", "callable")])
def test_a_non_oracle_is_refused(oracle, message):
    with pytest.raises(ao.InputError, match=message):
        ao.solve(ao.Problem(**GOOD), oracle)
