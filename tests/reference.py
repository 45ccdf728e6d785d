"""Answers from exact arithmetic and brute force, sharing no code with the package."""

import itertools
import os
from decimal import Decimal, localcontext
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def outside_data(name):
    folder = os.environ.get("ASSORTOPT_DATA")
    if not folder:
        pytest.skip("ASSORTOPT_DATA does not name a folder of outside data")
    return Path(folder) / name


def subsets(n_items, max_items):
    for size in range(min(n_items, max_items) + 1):
        yield from itertools.combinations(range(n_items), size)


def exact_revenue(case, items):
    """The revenue of `items`, to 60 digits, for a dictionary of `Problem` arguments."""
    with localcontext(prec=60):
        if "weights" in case:
            weights = [Decimal(float(case["weights"][item])) for item in items]
        else:
            weights = [Decimal(float(case["utilities"][item])).exp() for item in items]
        earned = sum(Decimal(float(case["revenues"][item])) * w for item, w in zip(items, weights, strict=True))
        return float(earned / (Decimal(case.get("outside_weight", 1)) + sum(weights)))


def exact_optimum(case):
    return max(exact_revenue(case, items) for items in subsets(len(case["revenues"]), case["max_items"]))


def close(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=1e-300)
