"""Proving a mixture's best set: local search, then rounds of LP bounds and fixing, then a MIP on what is left."""

import time
from dataclasses import replace

import numpy as np

from oracles.assortment.problem import Problem
from oracles.assortment.solution import TOLERANCE, Solution
from oracles.backends import Backend, HighsBackend, Program
from oracles.binary.program import Goal
from oracles.binary.routes import fastest_search
from oracles.binary.through_backend import seconds_left
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError, UnsupportedError
from oracles.mixture.formulation import Cuts, Formulation
from oracles.mixture.local_search import improve, local_search
from oracles.mixture.segments import Mixture, predecessors
from oracles.mixture.tree import Tree
from oracles.progress import Progress

_TREE_WORK = 15_000_000  # a few hundredths of a second
_MOST_SPLITS = 6
#: Past this sum of a segment's weights, y spans more than a solver's tolerances can resolve.
_MOST_WEIGHT = 1e6
_MOST_PAIRS = 500_000


def solve_mixture(
    problem: Problem, backend: Backend | None, gap: float, deadline: float, progress: Progress
) -> Solution:
    """With no `backend`, the compiled tree search gets a turn before and after each of HiGHS's bounds."""
    proof = _Proof(problem, gap, deadline, progress)
    has_few_chains = 4 * np.count_nonzero(proof.before < 0) <= problem.n_items
    if backend is None or has_few_chains:
        proof.search_tree(turns=30 if has_few_chains else 1)
    if proof.suits_solvers():
        proof.close(backend, splits=0 if backend else _MOST_SPLITS)
    elif backend is None and (deadline < np.inf or Tree.fits(proof.mixture, proof.family)):
        proof.search_tree(turns=10**18)
    elif not proof.is_over:
        raise UnsupportedError(
            f"the MIP for segments takes up to {_MOST_PAIRS:,} items × segments, and weights that sum to "
            f"{_MOST_WEIGHT:g} times the outside weight: use Auto(time_limit=...) or LocalSearch()"
        )
    return problem.solution(proof.items, bound=max(proof.bound, proof.revenue), gap=gap)


class _Proof:
    """The best set so far, a bound, and the family that holds every set that could beat it by over the gap."""

    def __init__(self, problem: Problem, gap: float, deadline: float, progress: Progress) -> None:
        self.problem, self.deadline, self.progress = problem, deadline, progress
        self.gap = 0.999 * max(gap, TOLERANCE / 2)
        start = local_search(problem, deadline)
        self.items, self.revenue, self.bound = start.items, start.revenue, start.bound
        self.mixture, self.family = Mixture.of(problem), problem.family
        self.before, self.cuts = predecessors(problem, self.mixture), list[Cuts]()
        # A row c and a number b such that every set in the family earns at most b − c·x.
        self.budget: tuple[Floats, float] | None = None
        self.promise = self.mixture.marginal_gains(self.items)
        self._note()

    @property
    def cutoff(self) -> float:
        return self.revenue + self.gap * abs(self.revenue)

    @property
    def is_over(self) -> bool:
        return self.bound <= self.cutoff or time.monotonic() >= self.deadline

    @property
    def free(self) -> Ints:
        return np.flatnonzero(self.family.allowed > self.family.forced)

    def suits_solvers(self) -> bool:
        weights = self.mixture.weights
        return weights.size <= _MOST_PAIRS and weights[self.family.allowed].sum(axis=0).max() <= _MOST_WEIGHT

    def search_tree(self, turns: int) -> None:
        if self.bound <= self.cutoff or not Tree.fits(self.mixture, self.family):
            return
        family = self.family
        if self.budget is not None:
            family = family.with_row(self.budget[0], self.budget[1] - self.cutoff)
        tree = Tree(self.mixture, family, self.before)
        for _ in range(turns):
            found = tree.search(self.cutoff, self.gap, _TREE_WORK)
            if found is not None and not self._note(found):
                return  # on the very edge of a row, where the search's sums and ours differ
            if tree.finished:
                self._note(bound=-np.inf)
            if self.is_over:
                return

    def close(self, backend: Backend | None, splits: int) -> None:
        """Close the gap on the current family, by bounds while they help, and then by splitting or the MIP."""
        while not self.is_over and self.tighten(backend):
            if backend is None and len(self.free) <= 100:
                self.search_tree(turns=2)
        # When the bound is nearly there, splitting on one item lets it fix the rest far sooner than the MIP would.
        is_near = self.bound - self.cutoff < 2e-3 * abs(self.revenue)
        if self.is_over or not (splits and is_near and self.cuts and len(self.free)):
            self.branch(backend or HighsBackend())
            return
        item = self.free[np.abs(self.cuts[-1].x[self.free] - 0.5).argmin()]
        family, bound, cuts, budget, bounds = self.family, self.bound, self.cuts, self.budget, []
        for offered in (True, False):
            self.bound, self.cuts, self.budget = bound, cuts[-3:], budget
            self.family = replace(family, forced=family.forced.copy(), allowed=family.allowed.copy())
            self.family.forced[item] = self.family.allowed[item] = offered
            self.close(backend, splits - 1)
            bounds.append(self.bound)
        self.bound = max(bounds)

    def tighten(self, backend: Backend | None) -> bool:
        """Solve the relaxation, fix items by reduced cost, and add cuts. Return whether that was worth it."""
        free, earlier_gap = self.free, self.bound - self.cutoff
        if not len(free) or self.family.forced.sum() > self.family.max_items:
            return False
        formulation = Formulation(self.mixture, self.family, self.before, self.items)
        program = formulation.program(self.cuts, unit := self._unit(), integer=False)
        if (point := self._solve_on_core(formulation, program, backend)) is None:
            return False
        values, duals = point
        bound, gains = formulation.dual_bound(program, duals)
        self._note(self._rounded(free, values), bound * unit)
        self.promise[free] = gains + 1e-9 * values[: len(free)]
        self.budget = (
            np.bincount(free, -gains * unit, len(self.before)).astype(float),
            (bound - np.maximum(gains, 0).sum()) * unit,
        )
        settled = (bound - np.abs(gains)) * unit <= self.cutoff
        forced, allowed = self.family.forced.copy(), self.family.allowed.copy()
        forced[free[settled & (gains > 0)]], allowed[free[settled & (gains <= 0)]] = True, False
        self.family = replace(self.family, forced=forced, allowed=allowed)
        self.cuts.append(formulation.separate(values))
        return len(self.cuts) <= 2 or settled.mean() > 0.1 or self.bound - self.cutoff < 0.7 * earlier_gap

    def _solve_on_core(
        self, formulation: Formulation, program: Program, backend: Backend | None
    ) -> tuple[Floats, Floats] | None:
        """The LP's values and duals when only the likeliest items go to the solver. Its duals then price the others."""
        if backend is None or (isinstance(backend, HighsBackend) and not backend.options):
            backend = HighsBackend(solver="ipm", run_crossover="off")
        core = np.isin(self.free, self.items)
        size = int(1.2 * core.sum()) + 25 * (1 + len(self.cuts) // 3)
        if self.cuts:  # the items that the last duals call underpriced
            size = max(size, min(3 * size, int((self.promise[self.free] > 0).sum()) + 10))
        core[np.argsort(-self.promise[self.free])[:size]] = True
        restricted, rows, columns = formulation.restrict(program, core)
        try:
            result = backend.solve(restricted, time_limit=seconds_left(self.deadline))
        except SolverError:  # the MIP that follows does not need this bound
            return None
        if result.status != "optimal" or result.values is None or result.duals is None:
            return None
        values, duals = np.zeros(len(program.objective)), np.zeros(len(program.row_upper))
        values[columns], duals[rows] = result.values, result.duals
        return values, duals

    def branch(self, backend: Backend) -> None:
        """Finish with the MIP. A point whose objective is only rounding above its set's revenue is cut off."""
        if self.is_over:
            return
        free, forced = self.free, np.flatnonzero(self.family.forced)
        if not len(free):
            self._note(forced, -np.inf)
            return
        formulation = Formulation(self.mixture, self.family, self.before, self.items)
        program = formulation.program(self.cuts, unit := self._unit(), integer=True)
        while not self.is_over:
            result = backend.solve(program, gap=0.9 * self.gap / (1 + self.gap), time_limit=seconds_left(self.deadline))
            if result.values is None:
                self._note(bound=-np.inf if result.status == "infeasible" else result.bound * unit)
                return
            chosen = result.values[: len(free)] > 0.5
            self._note(np.sort(np.append(forced, free[chosen])), result.bound * unit)
            program = program.with_row(np.where(chosen, 1.0, -1.0), chosen.sum() - 1)

    def _unit(self) -> float:
        return max(abs(self.bound), abs(self.revenue)) / 1e3

    def _rounded(self, free: Ints, values: Floats) -> Ints | None:
        """A good set near an LP point."""
        scores = np.zeros(self.problem.n_items)
        scores[free] = values[: len(free)] - 0.3
        found = fastest_search(self.family)(self.family, Goal(scores, deadline=self.deadline)).items
        return None if found is None else improve(self.problem, self.mixture, found, self.deadline)

    def _note(self, items: Ints | None = None, bound: float = np.inf) -> bool:
        """Take in a set and a bound on the current family. Return whether the set is feasible."""
        feasible = items is not None and items in self.problem.family
        if items is not None and feasible and (revenue := self.problem.revenue(items)) > self.revenue:
            self.items, self.revenue = items, revenue
        self.bound = min(self.bound, max(bound, self.cutoff))
        self.progress.show(self.revenue, self.bound)
        return feasible
