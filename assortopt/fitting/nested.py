"""The nested logit, fitted to a log."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from assortopt.estimation.descent import Descent
from assortopt.estimation.likelihood import Visits
from assortopt.estimation.nested import NestedLikelihood, dissimilarities_of, nested_terms
from assortopt.fitting import substitution
from assortopt.fitting.base import Builder, MarketShare, covariance_root, outside_utility
from assortopt.fitting.design import ByName
from assortopt.fitting.diagnostics import listed
from assortopt.fitting.estimate import Penalty
from assortopt.fitting.fit import estimate_mnl, lacks_effects
from assortopt.fitting.fixed_features import fixed_price_doubts
from assortopt.fitting.nests import GivenNests, Nests
from assortopt.fitting.prepare import prepare
from assortopt.io.log import Log
from assortopt.io.tables import Table
from oracles.checks import as_positive
from oracles.compiled import Bools, Floats, Ints
from oracles.models.nested.model import NestedLogit
from oracles.threads import one_blas_thread

_LOWEST = 0.01  # the dissimilarity of near-perfect substitutes
_VAGUE = 0.5  # the standard error at which a dissimilarity may be anywhere from 0 to 1


@dataclass(eq=False, repr=False, kw_only=True)
class NestedFit(substitution.SubstitutionFit):
    """A fitted nested logit. θ holds the coefficients, and then the free dissimilarities.

    Attributes
    ----------
    places : (nests + 1,)
        The position of each nest's dissimilarity in θ, or −1 if it is held at 1, as for the items that stand alone.
    """

    nests: Nests
    places: Ints
    shared: bool

    @property
    def dissimilarities(self) -> ByName:
        """Each nest's γ. At 1 its items compete as in an MNL, and the lower it is the more alike they are."""
        return ByName(zip(self.nests.names, dissimilarities_of(self.theta, self.places[:-1]).tolist(), strict=True))

    @property
    def names(self) -> list[str]:
        free = [name for name, place in zip(self.nests.names, self.places, strict=False) if place >= 0]
        own = ["dissimilarity"] * bool(free) if self.shared else [f"dissimilarity[{name}]" for name in free]
        return [*self.design.names, *own]

    def _builder(self, offer: Visits, table: Table, rows: Ints) -> Builder:
        homes = self.nests.of(table.take(rows), self.design.item_column)

        def build(theta: Floats, effects: Floats | float, market_share: MarketShare | None) -> NestedLogit:
            utilities, gammas = (
                offer.utilities(theta) + effects,
                dissimilarities_of(theta, self.places).clip(_LOWEST, 1),
            )
            if market_share is not None:
                share, current = market_share
                inclusive = np.full(len(gammas), -np.inf)
                np.logaddexp.at(inclusive, homes[current], utilities[current] / gammas[homes[current]])
                utilities -= outside_utility(gammas * inclusive, share)
            return NestedLogit(utilities=utilities, nests=homes, dissimilarities=gammas)

        return build

    def _taste_scales(self, table: Table, item_column: str) -> Floats:
        return dissimilarities_of(self.theta, self.places)[self.nests.of(table, item_column, must_know=False)]

    def _log_chances(self, visits: Visits, table: Table, item_column: str) -> tuple[Floats, Floats]:
        # Only a held-out log has purchases, and a new item must not abort its score.
        homes = self.nests.of(table, item_column, must_know=not visits.purchases.any())
        return nested_terms(visits, visits.utilities(self.theta), homes, dissimilarities_of(self.theta, self.places))[
            :2
        ]


@one_blas_thread()
def fit_nested(
    log: Log,
    nests: GivenNests,
    features: Iterable[str] | None = None,
    *,
    shared: bool = False,
    item_effects: bool | None = None,
    constant: bool | None = None,
    categorical: Iterable[str] = (),
    weights: str | None = None,
    ridge: float = 0.0,
    robust: bool = False,
    cluster: str | None = None,
) -> NestedFit:
    """Fit a nested logit, in which the items of a nest are closer substitutes for each other than for the rest.

    The result is a `Fit` with `dissimilarities`, each between 0.01 and 1. See `fit` for the other parameters.

    Parameters
    ----------
    nests
        Each nest's items, by its name; or the column that names each item's nest. An item in no nest stands alone.
    shared
        Whether all the nests have one dissimilarity.

    Examples
    --------
    >>> log = ao.read_log("examples/visits.csv")
    >>> fit = ao.fit_nested(log, {"house": ["house-blend-250g", "house-blend-1kg"]})
    >>> 0 < fit.dissimilarities["house"] <= 1
    True
    """
    from scipy.linalg import block_diag

    ridge = as_positive(ridge, "ridge", or_zero=True)
    data = prepare(
        log,
        features,
        item_effects=item_effects,
        constant=constant,
        categorical=categorical,
        weights=weights,
        cluster=cluster,
        used=[nests] if isinstance(nests, str) else [],
    )
    layout, (items, logged) = Nests.read(data.log, nests), data.log.table.codes(data.log.item_column)
    mnl, ranges = estimate_mnl(data, item_effects, ridge)
    homes, size = layout.of(data.log.table, data.log.item_column), len(mnl.theta)
    is_free, doubts = _free_nests(layout, mnl.visits, items, homes)
    places = np.append(np.where(is_free, size if shared else size + is_free.cumsum() - 1, -1), -1)
    n_free = len(np.unique(places)) - 1
    substitution.require_few_parameters(size + n_free)

    likelihood = NestedLikelihood(mnl.visits, homes, places)
    penalty = Penalty(*(np.pad(part, (0, n_free)) for part in mnl.penalty))
    sales = np.bincount(places[homes] + 1, mnl.visits.purchases, size + n_free + 1)[size + 1 :]
    root = block_diag(covariance_root(mnl.best.covariance), np.diag((sales + 100) ** -0.5))
    lower, upper = np.repeat([[-np.inf, _LOWEST], [np.inf, 1]], [size, n_free], axis=1)
    descent = Descent(substitution.penalised(likelihood, penalty), root, lower, upper)
    found = descent.examine(descent.run(np.append(mnl.theta, np.ones(n_free)))[1])

    terms = likelihood.terms(found.theta)
    optimum = substitution.Optimum(
        theta=found.theta,
        loss=likelihood.loss(terms),
        bought=terms.bought,
        covariance=found.covariance,
        precision=penalty.precision,
        gradients=lambda clusters: [likelihood.gradients(found.theta, clusters, size)],
        converged=found.converged,
    )
    fields = substitution.common_fields(data, optimum, robust, cluster, lacks_effects(mnl.design, item_effects))
    fit = NestedFit(
        design=mnl.design, ridge=ridge, ranges=ranges, nests=layout, places=places, shared=bool(shared), **fields
    )
    if strays := sorted(set(layout.items) - set(logged)):
        fit.notes.append(f"In a nest, but not in the log: {listed(strays)}.")
    fit.doubts += doubts + substitution.doubts_of(found, fit.names, root) + fixed_price_doubts(fit)
    _judge_dissimilarities(fit, found.is_at_limit)
    if item_effects is not False:
        fit._add_tastes(data, mnl.visits, found.covariance, cluster)
    fit.warn()
    return fit


def _free_nests(nests: Nests, visits: Visits, items: Ints, homes: Ints) -> tuple[Bools, list[str]]:
    """Whether the log can tell each nest's dissimilarity, and why not."""
    names, n_nests, sizes = np.array(nests.names), len(nests.names), np.diff(visits.starts)
    if not substitution.offers_vary(visits, items):
        reason = "every visit has the same offer, so the log shows no substitution. Each dissimilarity is held at 1."
        return np.zeros(n_nests, bool), [f"Not identified: {reason}"]
    cells = np.arange(len(sizes)).repeat(sizes) * (n_nests + 1) + homes
    cells, n_shown = np.unique(cells, return_counts=True)
    visit, home = np.divmod(cells, n_nests + 1)
    has_pair = np.isin(np.arange(n_nests), home[n_shown > 1])
    has_rival = np.isin(np.arange(n_nests), home[n_shown < sizes[visit]]) | visits.has_outside
    reasons = {"no visit shows two of its items": ~has_pair, "no visit has a choice outside it": has_pair & ~has_rival}
    return has_pair & has_rival, [
        f"Not identified: the dissimilarity of {listed(names[holds].tolist())} is held at 1, as {reason}."
        for reason, holds in reasons.items()
        if holds.any()
    ]


def _judge_dissimilarities(fit: NestedFit, is_at_limit: Bools) -> None:
    names, errors = fit.names, np.sqrt(fit.covariance.diagonal())
    for at in range(len(fit.design.names), len(names)):
        if is_at_limit[at] and fit.theta[at] > 0.5:
            finding = "the log does not show these items to be closer substitutes than any others"
            fit.notes.append(f"{names[at]} is at its limit of 1: {finding}. The standard errors take it as known.")
        elif is_at_limit[at]:
            fit.doubts.append(f"{names[at]} is at its limit of {_LOWEST}: the likelihood has no maximum above it.")
        elif errors[at] > _VAGUE:
            fit.doubts.append(f"Barely identified: {names[at]} has a standard error of {errors[at]:.2g}.")
