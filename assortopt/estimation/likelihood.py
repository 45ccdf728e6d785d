"""The MNL likelihood of ragged visits. Logistic regression is the case of one row per visit."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from assortopt.estimation.logit import add_gram, fisher_roots, to_expected
from oracles.compiled import Floats, Ints, lean_kernel
from oracles.threads import n_cores, one_blas_thread

_BLOCK = 65_536  # feature entries per step, so that the work stays in cache
_PARTS = 8
_FEW_FEATURES = 16  # under this, our loops along each column are faster than BLAS


class Expansion(NamedTuple):
    """A loss, with its gradient and Hessian."""

    loss: float
    gradient: Floats
    hessian: Floats


class _Block(NamedTuple):
    """Some visits' dummy features, and the purchases that their rows expect."""

    levels: Ints
    starts: Ints
    expected: Floats
    trials: Floats


@dataclass(frozen=True, eq=False)
class Visits:
    """Offers and choices. Visit t shows the rows `starts[t]` to `starts[t + 1]`.

    Attributes
    ----------
    features : (rows, d)
    starts : (visits + 1,)
    purchases : (rows,)
        How often each row was chosen.
    trials : (visits,)
        How often each visit happened. What its purchases leave of that went to the outside option.
    levels : (rows, c)
        Dummy features held as indices: a row's utility also has θ[k] for each k ≥ 0 here. They follow the d dense ones.
    has_outside
        Whether buying nothing, with utility 0, is among the choices.
    """

    features: Floats
    starts: Ints
    purchases: Floats
    trials: Floats
    levels: Ints | None = None
    has_outside: bool = True

    @property
    def shown(self) -> Floats:
        """How often each row was shown."""
        return self.trials.repeat(np.diff(self.starts))

    @property
    def no_purchases(self) -> Floats:
        """How often each visit bought nothing."""
        return (self.trials - np.add.reduceat(self.purchases, self.starts[:-1])).clip(0) * self.has_outside

    def log_likelihoods(self, bought: Floats, left: Floats) -> Floats:
        """Each visit's log-likelihood, from the log-probabilities of each row and of no purchase at each visit."""
        return np.add.reduceat(self.purchases * bought, self.starts[:-1]) + self.no_purchases * left

    def gradient(self, slopes: Floats, size: int) -> Floats:
        """The gradient in θ of a function that has these `slopes` in the rows' utilities."""
        gradient = np.zeros(size)
        gradient[: self.features.shape[1]] = slopes @ self.features
        for levels in () if self.levels is None else self.levels.T:
            gradient += np.bincount(levels + 1, slopes, size + 1)[1:]
        return gradient

    def utilities(self, theta: Floats, rows: slice = slice(None)) -> Floats:
        utilities = self.features[rows] @ theta[: self.features.shape[1]]
        return utilities if self.levels is None else utilities + np.append(theta, 0.0)[self.levels[rows]].sum(axis=1)

    def expect(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood at `theta`, and each row's expected purchases."""
        expected = self.utilities(theta)
        return to_expected(expected, self.starts, self.purchases, self.trials, self.has_outside), expected

    def expand(self, theta: Floats) -> Expansion:
        """The negative log-likelihood around `theta`."""
        blocks = self._blocks()
        if len(blocks) < 16 or len(theta) > 2000:  # too quick for threads, or too large for a Hessian each
            return self._expand(theta, blocks)
        with one_blas_thread(), ThreadPoolExecutor(n_cores()) as pool:  # fixed parts give the same sums anywhere
            parts = list(pool.map(lambda first: self._expand(theta, blocks[first::_PARTS]), range(_PARTS)))
        return Expansion(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]

    def every(self, step: int) -> "Visits":
        """A sample of one visit in `step`."""
        if step == 1:
            return self
        rows, starts = self.rows_of_every(step), np.append(0, np.diff(self.starts)[::step].cumsum())
        levels = None if self.levels is None else self.levels[rows]
        trials = self.trials[::step].copy()
        return Visits(self.features.take(rows, axis=0), starts, self.purchases[rows], trials, levels, self.has_outside)

    def times(self, factor: float) -> "Visits":
        return replace(self, purchases=self.purchases * factor, trials=self.trials * factor)

    def rows_of_every(self, step: int) -> Ints:
        firsts, sizes = self.starts[:-1:step], np.diff(self.starts)[::step]
        return np.arange(sizes.sum()) + (firsts - (sizes.cumsum() - sizes)).repeat(sizes)

    def with_features(self, more: Floats) -> "Visits":
        """These visits with `more` dense features, (rows, k), after their own."""
        levels = None if self.levels is None else np.where(self.levels < 0, -1, self.levels + more.shape[1])
        return replace(self, features=np.hstack([self.features, more]), levels=levels)

    def sum_features(self, groups: Ints, weights: Floats, size: int) -> Any:
        """The weighted sum of each group of rows, dummy features included: a sparse (groups, size) array."""
        from scipy import sparse

        summing = sparse.csr_array((weights, (groups, np.arange(len(groups)))))
        sums = sparse.csr_array(summing @ self.features)
        if self.levels is None:
            return sums
        rows, factors = np.nonzero(self.levels >= 0)
        dummies = sparse.csr_array((np.ones(len(rows)), (rows, self.levels[rows, factors])), shape=(len(groups), size))
        return sparse.csr_array(sparse.hstack([sums, (summing @ dummies)[:, self.features.shape[1] :]]))

    def _expand(self, theta: Floats, blocks: list[tuple[slice, slice]]) -> Expansion:
        loss, gradient, hessian = 0.0, np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        dense = self.features.shape[1]
        for visits, rows in blocks:
            features, starts = self.features[rows], self.starts[visits.start : visits.stop + 1] - rows.start
            purchases, trials, expected = self.purchases[rows], self.trials[visits], self.utilities(theta, rows)
            loss += to_expected(expected, starts, purchases, trials, self.has_outside)
            gradient[:dense] += (expected - purchases) @ features
            roots = np.empty((len(features) + len(trials), dense), order="F" if dense < _FEW_FEATURES else "C")
            fisher_roots(features, starts, expected, trials, roots)
            n_roots = len(roots) if self.has_outside else len(features)
            if dense < _FEW_FEATURES:
                add_gram(roots.T, n_roots, hessian)
            else:
                hessian[:dense, :dense] += roots[:n_roots].T @ roots[:n_roots]
            if self.levels is not None:
                block = _Block(self.levels[rows], starts, expected, trials)
                _add_levels(block, purchases, roots, gradient, hessian)
                if len(features) > len(trials) * max(32, len(theta) // 16):  # offers so wide that BLAS is quicker
                    means = _level_means(block, len(theta))
                    hessian -= means.T @ means
                else:
                    _subtract_level_means(block, np.zeros(len(theta)), np.empty(len(theta), np.intp), hessian)
        hessian[:dense, dense:] = hessian[dense:, :dense].T
        return Expansion(loss, gradient, hessian)

    def _blocks(self) -> list[tuple[slice, slice]]:
        step = max(256, _BLOCK // max(1, self.features.shape[1]))
        if 0 < len(self.purchases) <= step:
            return [(slice(0, len(self.trials)), slice(0, len(self.purchases)))]
        edges = sorted({0, *self.starts.searchsorted(range(0, self.starts[-1], step)).tolist(), len(self.trials)})
        return [(slice(a, b), slice(self.starts[a], self.starts[b])) for a, b in itertools.pairwise(edges)]


@lean_kernel
def _add_levels(block: _Block, purchases: Floats, roots: Floats, gradient: Floats, hessian: Floats) -> None:
    """Add the dummy features' entries of the gradient and their rows of the Hessian, but for the visits' means."""
    levels, expected = block.levels, block.expected
    for row in range(len(levels)):
        for column in range(levels.shape[1]):
            level = levels[row, column]
            if level < 0:
                continue
            gradient[level] += expected[row] - purchases[row]
            for dense in range(roots.shape[1]):
                hessian[level, dense] += np.sqrt(expected[row]) * roots[row, dense]
            for other in range(levels.shape[1]):
                if levels[row, other] >= 0:
                    hessian[level, levels[row, other]] += expected[row]


def _level_means(block: _Block, size: int) -> Floats:
    """√n x̄ for each visit's dummy features x: (visits, size)."""
    visits = np.arange(len(block.trials)).repeat(np.diff(block.starts))
    rows, columns = np.nonzero(block.levels >= 0)
    places = visits[rows] * size + block.levels[rows, columns]
    sums = np.bincount(places, block.expected[rows], len(block.trials) * size)
    return sums.reshape(-1, size) / np.sqrt(block.trials)[:, None]


@lean_kernel
def _subtract_level_means(block: _Block, sums: Floats, present: Ints, hessian: Floats) -> None:
    """Subtract n x̄x̄' for each visit's dummy features x. `sums`, all 0, and `present` are scratch space."""
    for visit in range(len(block.trials)):
        count = 0
        for row in range(block.starts[visit], block.starts[visit + 1]):
            for column in range(block.levels.shape[1]):
                level = block.levels[row, column]
                if level >= 0 and block.expected[row] > 0:
                    if sums[level] == 0:
                        present[count] = level
                        count += 1
                    sums[level] += block.expected[row]
        for at in range(count):
            share = sums[present[at]] / block.trials[visit]
            for other in range(count):
                hessian[present[at], present[other]] -= share * sums[present[other]]
        for at in range(count):
            sums[present[at]] = 0.0
