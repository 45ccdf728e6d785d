"""The benchmark problem for candidate sets."""

from dataclasses import dataclass
from functools import cached_property

from oracles.backends import Backend
from oracles.candidates.candidates import Candidates
from oracles.compiled import Floats, Ints


@dataclass(frozen=True, eq=False)
class PruningProblem:
    """Prune all sets of at most `max_items` items once per row of `utilities`, then find the widest that is left.

    Its oracle is any callable that returns that set's items. The set's total width counts as its revenue.

    Examples
    --------
    >>> revenues, widths = np.array([3.0, 8.0, 6.0]), np.array([5.0, 1.0, 1.0])
    >>> ao.PruningProblem(2, revenues, utilities=np.zeros((1, 3)), margins=np.array([0.1]), widths=widths).widest()
    array([1, 2])
    """

    max_items: int
    revenues: Floats
    utilities: Floats
    margins: Floats
    widths: Floats

    @property
    def n_items(self) -> int:
        return len(self.revenues)

    def pruned(self, solver: str | Backend | None = None) -> Candidates:
        sets = Candidates(self.n_items, self.max_items, solver)
        for utilities, margin in zip(self.utilities, self.margins, strict=True):
            sets = sets.prune(self.revenues, utilities=utilities, margin=margin)
        return sets

    def widest(self, solver: str | Backend | None = None) -> Ints:
        """The answer by `Candidates` with this `solver`."""
        return self.pruned(solver).widest(self.widths)

    @cached_property
    def survivors(self) -> Candidates:
        return self.pruned()
