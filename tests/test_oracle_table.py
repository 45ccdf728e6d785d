"""The table in docs/oracles.md says what each oracle takes."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import assortopt as ao

RNG = np.random.default_rng(0)
REVENUES, WEIGHTS = np.array([9.0, 8.5, 8, 7.5, 7, 6.5]), RNG.uniform(0.05, 0.15, (2, 6))
MODELS = {
    "MNL": ao.MNL(weights=WEIGHTS[0]),
    "Mixture": ao.Mixture(weights=WEIGHTS, shares=[0.5, 0.5]),
    "NestedLogit": ao.NestedLogit(weights=WEIGHTS[0], nests=[0, 0, 0, 1, 1, 1], dissimilarities=[0.5, 0.8]),
    "MarkovChain": ao.MarkovChain(WEIGHTS[0], RNG.uniform(0, 0.1, (6, 6)) * (1 - np.eye(6))),
    "your own": SimpleNamespace(n_items=6, probabilities=ao.MNL(weights=WEIGHTS[1]).probabilities),
}
FEATURES = {
    "N": {},
    "K": {"max_items": 2},
    "G": {"rules": [ao.AtMost(1, among=[0, 1, 2])]},
    "R": {"rules": [ao.Capacity([3, 2, 2, 3, 2, 2], 6.5), ao.AtLeast(1, among=[2, 5])]},
    "C": {"fixed_costs": np.full(6, 0.3)},
    "S": {"slots": [1, 0.5]},
}


def documented():
    page = (Path(__file__).parents[1] / "docs" / "oracles.md").read_text(encoding="utf-8")
    lines = page[page.index("| oracle | `MNL`") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines)
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def takes(oracle, model, arguments):
    try:
        problem = ao.Problem(REVENUES, model=model, **arguments)
        solution = ao.solve(problem, getattr(ao, oracle)())
    except ao.UnsupportedError:
        return False
    if oracle != "LocalSearch":
        assert solution.status == "optimal"
        assert solution.profit == pytest.approx(ao.solve(problem, ao.Enumerate()).profit)
    return True


@pytest.mark.parametrize("oracle", ["Auto", "FixedPoint", "Staircase", "LP", "MIP", "Enumerate", "LocalSearch"])
def test_an_oracle_solves_just_what_the_table_says(oracle):
    found = {
        name: " ".join(letter for letter, arguments in FEATURES.items() if takes(oracle, model, arguments))
        for name, model in MODELS.items()
    }
    assert found == documented()[oracle]
