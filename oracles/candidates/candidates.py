"""The pruning oracle of CB-MNL."""

import copy
import math
from collections.abc import Hashable, Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from oracles.backends import BACKENDS, Backend, as_backend
from oracles.binary.listing import listing
from oracles.binary.program import Goal, Search
from oracles.binary.searches import general_search
from oracles.binary.through_backend import through_backend
from oracles.checks import as_count, as_floats, as_oracle, as_positive, require, require_sizes
from oracles.compiled import Floats, Ints
from oracles.conflicts import any_feasible, conflict_error
from oracles.errors import InputError
from oracles.labels import Items, align
from oracles.models.mnl.ascent import ascend
from oracles.problem import Oracle, Problem
from oracles.rules.kinds import Rule
from oracles.run import Run
from oracles.solution import Solution
from oracles.solve import solve

_LARGEST_UTILITY = 900.0


class Candidates:
    """An immutable family of assortments that is never listed. It starts as all sets of at most `max_items` items.

    R(S) ≥ c exactly when Σ_S v_i (r_i − c) ≥ c, so each pruning adds one linear row, and each query is a 0/1 program.

    Parameters
    ----------
    solver
        None for the compiled branch and bound, which passes a hard instance on to HiGHS; "highs", "cvxpy", "pulp"
        or a `Backend` for that MIP solver alone; or "enumerate" to list the sets.
    oracle
        The assortment oracle that `best` asks. Its set is the answer if it survives. Otherwise `solver` finds
        the best set that does.
    rules, labels
        As in `Problem`. Labels also come from the first pruning on Series.

    References
    ----------
    Oh and Iyengar, "Multinomial Logit Contextual Bandits": the sets A_ℓ of Algorithm 3.

    Examples
    --------
    >>> sets = ao.Candidates(n_items=3, max_items=2).prune([3, 8, 6], utilities=[0, 0, 0], margin=0.1)
    >>> sets.widest([5, 1, 1])
    array([1, 2])
    """

    def __init__(
        self,
        n_items: int,
        max_items: int,
        solver: str | Backend | None = None,
        oracle: Oracle | None = None,
        *,
        rules: Iterable[Rule] = (),
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        self.n_items, self.max_items = as_count(n_items, "n_items"), as_count(max_items, "max_items")
        ones = np.ones(self.n_items)
        self._shelf = Problem(ones, weights=ones, max_items=self.max_items, rules=rules, labels=labels)
        self.family, self.labels = self._shelf.family, self._shelf.labels
        self._search = as_search(solver)
        #: How `best` asks the oracle.
        self.solve: Oracle = partial(solve, oracle=as_oracle(oracle))
        if (member := any_feasible(self._shelf)) is None:
            raise conflict_error(self._shelf)
        self._member = member  # pruning never empties the family: this set is in it

    def prune(
        self, revenues: ArrayLike, *, utilities: ArrayLike | None = None, weights: ArrayLike | None = None,
        margin: float,
    ) -> "Candidates":  # fmt: skip
        """The sets whose revenue is within `margin` of the best surviving one."""
        margin = as_positive(margin, "margin", or_zero=True)
        best = self.best(revenues, utilities=utilities, weights=weights)
        prices, logs = best.problem.revenues, best.problem.utilities
        require(logs <= _LARGEST_UTILITY, logs, "utilities", f"at most {_LARGEST_UTILITY:g} to prune on")
        # The slack keeps the best set, and its exact ties, on the right side of rounding.
        gross = best.revenue if prices.min(initial=0.0) == 0 else best.probabilities @ np.abs(prices[best.items])
        slack = 1e-12 * float(gross + margin)
        level, shift = best.revenue - margin - slack, max(logs.max(initial=0.0) - 300, 0.0)
        pruned = copy.copy(self)
        pruned._member, pruned.labels = best.items, best.problem.labels
        if level > min(prices.min(initial=0.0), 0.0) or not margin:
            pruned.family = self.family.with_row(np.exp(logs - shift) * (level - prices), -level * math.exp(-shift))
        return pruned

    def best(
        self, revenues: ArrayLike, *, utilities: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Solution:
        """The surviving set with the highest revenue. Its bound and status refer to the surviving sets."""
        revenues, utilities, weights = (
            align(array, self.labels, "a Series") for array in (revenues, utilities, weights)
        )
        problem = Problem(revenues, utilities=utilities, weights=weights, max_items=self.max_items, labels=self.labels)
        if problem.n_items != self.n_items:
            raise InputError(f"revenues has {problem.n_items} entries, but there are {self.n_items} items")
        if self._shelf.rules:
            problem = self._shelf.with_demand(revenues=problem.revenues, model=problem.model)
        unpruned = self.solve(problem)
        if unpruned.items in self.family:
            return unpruned
        run = Run(problem)
        run.offer(self._member, "pruning")
        ascend(run, self.family, self._search, "pruning")
        return run.solution()

    def widest(self, widths: ArrayLike) -> Ints:
        """The sorted items of the surviving set with the largest total of `widths` (N,)."""
        widths = self._widths(widths)
        top = np.sort(np.argsort(-widths, kind="stable")[: self.max_items])
        if top in self.family:
            return top
        found = self._search(self.family, Goal(widths, widths[self._member].sum(), known=self._member)).items
        return self._member.copy() if found is None else found

    def max_width(self, widths: ArrayLike) -> float:
        """The largest of `widths` (N,) among the items that are in some surviving set; 0 if there is none."""
        widths, known = self._widths(widths), 0.0
        while (member := self._member_wider_than(widths, known)) is not None:
            known = float(widths[member].max())
        return known

    def any_wider(self, widths: ArrayLike, than: float) -> bool:
        """Whether `max_width(widths)` is above `than`. It takes one search at most, and mostly none."""
        return self._member_wider_than(self._widths(widths), as_positive(than, "than", or_zero=True)) is not None

    def _member_wider_than(self, widths: Floats, than: float) -> Ints | None:
        """Some surviving set with an item whose width is above `than`."""
        family, member, hopeful = self.family, self._member, widths > than
        if hopeful[member].any():
            return member
        if not hopeful.any() or not (hopeful := hopeful & family.may_hold()).any():
            return None
        top = (widths * hopeful).argmax()
        if (swapped := np.append(member[: self.max_items - 1], top)) in family:
            return swapped
        # The high power steers the search to the widest items.
        goal = Goal((widths * hopeful / widths[top]) ** 8, any_will_do=True)
        return self._search(family.with_row(-hopeful.astype(float), -1.0), goal).items

    def __contains__(self, items: Items) -> bool:
        return (
            Problem(np.ones(self.n_items), weights=np.ones(self.n_items), labels=self.labels).positions(items)
            in self.family
        )

    def __repr__(self) -> str:
        return f"Candidates({self.n_items} items, max_items={self.max_items}, {len(self.family.limits)} rows)"

    def _widths(self, widths: ArrayLike) -> Floats:
        widths = as_floats(align(widths, self.labels, "widths"), "widths")
        if widths.shape != (self.n_items,):
            raise InputError(f"widths has shape {widths.shape}, but there are {self.n_items} items")
        require_sizes(widths, "widths")
        return widths


def as_search(solver: str | Backend | None) -> Search:
    if solver is None:
        return general_search
    if isinstance(solver, str) and solver.lower() not in (*BACKENDS, "enumerate"):
        raise InputError(f"solver must be None, 'enumerate', one of {list(BACKENDS)} or a Backend, not {solver!r}")
    return listing if solver == "enumerate" else partial(through_backend, backend=as_backend(solver))
