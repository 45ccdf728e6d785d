"""The routes for a nested logit."""

import math
import sys

from oracles.models.nested import lp
from oracles.models.nested.model import NestedLogit
from oracles.models.nested.tree import Tree
from oracles.route import QUICK_CHECK, Route
from oracles.run import Run
from oracles.search.any_model import solve_as_any_model

#: Rules that bind on a few items close within the first nodes. Past the rest, a tree with no time limit doubles
#: for as long as that leaves at most this share of its gap.
_FIRST_NODES, _MORE_NODES, _WORTH_DOUBLING = 50, 1000, 0.85


def _solve(run: Run) -> None:
    """The tree, helped by the first of the routes for any model that `Auto` would take."""
    (tree := Tree(run)).grow(_FIRST_NODES)
    if run.is_over:
        return
    solve_as_any_model(run, "Auto")
    n_nodes, last_gap = _MORE_NODES, math.inf
    tree.grow(sys.maxsize if run.has_stated_limit else n_nodes)
    while not run.is_over and (gap := run.bound - run.value) < _WORTH_DOUBLING * last_gap:
        tree.grow(n_nodes)
        n_nodes, last_gap = 2 * n_nodes, gap


def _solve_briefly(run: Run) -> None:
    Tree(run, is_brief=True).grow(10)


ROUTES = [
    Route(("Auto",), _solve, (NestedLogit,), {"rules", "fixed costs"}),
    Route((QUICK_CHECK,), _solve_briefly, (NestedLogit,), {"rules", "fixed costs"}),
    Route(("LP",), lp.solve, (NestedLogit,), {"rules"}, lp.refusal),
]
