"""The assortment problem as a linear program."""

from typing import Any

import numpy as np

from oracles.backends.program import Program
from oracles.binary.program import Family
from oracles.binary.through_backend import COST_SCALE, as_program
from oracles.compiled import Floats


def choice_lp(table: Floats, family: Family) -> Program:
    """The LP of Davis, Gallego and Topaloglu, in y_i = x_i y_0 and then the no-purchase probability y_0.

    Maximise Σ r_i v_i y_i under y_0 + Σ v_i y_i = 1 and y_i ≤ y_0, with each rule a·x ≤ b as a·y ≤ b y_0.
    """
    from scipy import sparse

    (revenues, weights), n_items = table[:2], table.shape[1]
    gains, rules = revenues * weights, as_program(family, np.zeros(n_items))
    n_rules, entries = len(rules.row_upper), rules.matrix.tocoo()
    items, each_rule = np.arange(n_items), 1 + n_items + np.arange(n_rules)
    terms: list[Any] = [  # (rows, columns, values)
        (0, np.arange(n_items + 1), np.append(weights, 1.0)),
        (1 + items, items, 1.0),
        (1 + items, n_items, -1.0),
        (each_rule[entries.row], entries.col, entries.data),
        (each_rule, n_items, -rules.row_upper),
    ]
    rows, columns, values = map(np.concatenate, zip(*(np.broadcast_arrays(*term) for term in terms), strict=True))
    return Program(
        objective=np.append(gains / (np.abs(gains).max(initial=0.0) or 1.0) * COST_SCALE, 0.0),
        matrix=sparse.csr_array((values, (rows, columns))),
        row_lower=np.concatenate([[1.0], np.where(family.forced, 0.0, -np.inf), np.full(n_rules, -np.inf)]),
        row_upper=np.append(1.0, np.zeros(n_items + n_rules)),
        lower=np.zeros(n_items + 1),
        upper=np.append(np.where(family.allowed, np.inf, 0.0), np.inf),
    )
