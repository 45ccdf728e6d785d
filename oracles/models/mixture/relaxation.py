"""Bounding a mixture by its LP, fixing items by reduced cost, and cutting."""

import copy
from dataclasses import replace

import numpy as np

from oracles.backends import Backend, HighsBackend, Program, ask
from oracles.binary.program import Family, Goal
from oracles.binary.searches import fastest_search
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError
from oracles.models.mixture.formulation import Cuts, Formulation
from oracles.models.mixture.local_search import improve
from oracles.models.mixture.segments import Segments, predecessors
from oracles.run import SOLVER_TOLERANCE, Run

#: Past this sum of a segment's weights, y spans more than a solver's tolerances can resolve.
MOST_WEIGHT = 1e6
MOST_PAIRS = 500_000
TOO_LARGE = (
    f"the MIP for segments or fixed costs takes up to {MOST_PAIRS:,} items × segments, and weights that sum to "
    f"{MOST_WEIGHT:g} times the outside weight: use Auto(time_limit=...) or LocalSearch()"
)


class Node:
    """A family of sets that may still beat a run's incumbent, with a bound on their revenue and the cuts so far."""

    def __init__(self, run: Run) -> None:
        self.run, self.family, self.bound = run, run.family, run.bound
        self.mixture = Segments.of(run.problem)
        self.before, self.cuts = predecessors(run.problem, self.mixture), list[Cuts]()
        self._gains = self.mixture.marginal_gains(self.run.incumbent)
        #: From the last LP's duals: a row c and a number b such that each set here earns at most b − c·x.
        self._dual_row: tuple[Floats, float] | None = None

    @property
    def is_over(self) -> bool:
        return self.bound <= self.run.cutoff or self.run.is_late

    @property
    def free(self) -> Ints:
        return np.flatnonzero(self.family.allowed > self.family.forced)

    @property
    def hopeful_sets(self) -> Family:
        """`family`, less the sets that the last LP's duals show cannot beat the incumbent."""
        if self._dual_row is None:
            return self.family
        return self.family.with_row(self._dual_row[0], self._dual_row[1] - self.run.cutoff)

    def suits_solvers(self) -> bool:
        weights = self.mixture.weights
        return weights.size <= MOST_PAIRS and weights[self.family.allowed].sum(axis=0).max(initial=0.0) <= MOST_WEIGHT

    def tighten(self, bound: float) -> None:
        self.bound = min(self.bound, max(bound, self.run.cutoff))

    def formulation(self) -> Formulation:
        return Formulation(self.mixture, self.family, self.before, self.run.incumbent)

    def split(self) -> list["Node"]:
        """The halves without and with the item that the last LP was least sure of."""
        doubt = np.abs(self.cuts[-1].x - 0.5) if self.cuts else -self._gains
        item, halves = self.free[doubt[self.free].argmin()], [copy.copy(self), copy.copy(self)]
        for offered, half in enumerate(halves):
            half.cuts, half._gains = self.cuts[-3:], self._gains.copy()
            half.family = replace(self.family, forced=self.family.forced.copy(), allowed=self.family.allowed.copy())
            half.family.forced[item] = half.family.allowed[item] = offered
        return halves

    def solve_and_fix(self, backend: Backend, keep_incumbent: bool = False) -> bool:
        """Solve the LP, fix items by reduced cost, and add cuts. Return whether that was worth it."""
        run, free, earlier_gap = self.run, self.free, self.bound - self.run.cutoff
        if not len(free) or self.family.forced.sum() > self.family.max_items:
            return False
        formulation, unit = self.formulation(), (max(abs(self.bound), abs(run.value)) or 1.0) / 1e3
        program = formulation.program(self.cuts, unit, integer=False)
        if (point := self._solve_on_core(formulation, program, backend)) is None:
            return False
        values, duals = point
        bound, gains = formulation.dual_bound(program, duals)
        self._round(free, values)
        self.tighten(bound * unit)
        self._gains[free] = gains + 1e-9 * values[: len(free)]
        losses = np.bincount(free, -gains * unit, len(self.before)).astype(float)
        self._dual_row = losses, (bound - gains.clip(min=0).sum()) * unit
        floor = run.value - SOLVER_TOLERANCE * abs(run.value) if keep_incumbent else run.cutoff
        settled = (bound - np.abs(gains)) * unit <= floor
        forced, allowed = self.family.forced.copy(), self.family.allowed.copy()
        forced[free[settled & (gains > 0)]], allowed[free[settled & (gains <= 0)]] = True, False
        self.family = replace(self.family, forced=forced, allowed=allowed)
        self.cuts.append(formulation.separate(values))
        return len(self.cuts) <= 2 or settled.mean() > 0.1 or 0 < self.bound - run.cutoff < 0.7 * earlier_gap

    def _solve_on_core(
        self, formulation: Formulation, program: Program, backend: Backend
    ) -> tuple[Floats, Floats] | None:
        """The LP's values and duals when only the likeliest items go to the solver. Its duals then price the others."""
        if type(backend) is HighsBackend and not backend.options:
            backend = HighsBackend(solver="ipm", run_crossover="off")
        core = np.isin(self.free, self.run.incumbent)
        size = int(1.2 * core.sum()) + 25 * (1 + len(self.cuts) // 3)
        if self.cuts:  # the items that the last duals call underpriced
            size = max(size, min(3 * size, int((self._gains[self.free] > 0).sum()) + 10))
        core[np.argsort(-self._gains[self.free])[:size]] = True
        restricted, rows, columns = formulation.restrict(program, core)
        try:
            result = ask(backend, restricted, deadline=self.run.deadline)
        except SolverError:  # the search that follows does not need this bound
            return None
        if result.status != "optimal" or result.values is None or result.duals is None:
            return None
        values, duals = np.zeros(len(program.objective)), np.zeros(len(program.row_upper))
        values[columns], duals[rows] = result.values, result.duals
        return values, duals

    def _round(self, free: Ints, values: Floats) -> None:
        """Offer the run good sets near an LP point."""
        scores, deadline = np.zeros(len(self.before)), self.run.deadline
        scores[free] = values[: len(free)] - 0.3
        found = fastest_search(self.family)(self.family, Goal(scores, deadline=deadline)).items
        if found is not None:
            improve(self.run, self.mixture, found)
