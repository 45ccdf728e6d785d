"""The nested logit's likelihood of ragged visits, and its gradient."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Floats, Ints, inner, kernel


class Terms(NamedTuple):
    """The log-probability of each row and of no purchase at each visit, and each row's part of the loss's slopes."""

    bought: Floats
    left: Floats
    utility_slopes: Floats
    dissimilarity_slopes: Floats


def nested_terms(visits: Visits, utilities: Floats, nests: Ints, dissimilarities: Floats) -> Terms:
    """`nests` has each row's position in `dissimilarities`."""
    bought, utility_slopes, dissimilarity_slopes = np.empty((3, len(utilities)))
    terms = Terms(bought, np.empty(len(visits.trials)), utility_slopes, dissimilarity_slopes)
    sales = visits.starts, visits.purchases, visits.trials, visits.has_outside
    _write_terms(utilities / dissimilarities[nests], nests, dissimilarities, sales, terms)
    return terms


def dissimilarities_of(theta: Floats, places: Ints) -> Floats:
    """Each nest's γ, given its position in θ. At −1 it is 1."""
    return np.append(theta, 1.0)[places]


@dataclass(frozen=True, eq=False)
class NestedLikelihood:
    """θ holds the coefficients and then the free dissimilarities.

    Attributes
    ----------
    nests : (rows,)
    places : (nests,)
        The position of each nest's dissimilarity in θ, or −1.
    """

    visits: Visits
    nests: Ints
    places: Ints

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood and its gradient."""
        terms = self.terms(theta)
        by_nest = np.bincount(self.nests, terms.dissimilarity_slopes, len(self.places))
        gradient = self.visits.gradient(terms.utility_slopes, len(theta))
        gradient += np.bincount(self.places + 1, by_nest, len(theta) + 1)[1:]
        return self.loss(terms), gradient

    def loss(self, terms: Terms) -> float:
        left = self.visits.no_purchases @ terms.left if self.visits.has_outside else 0.0
        return -float(self.visits.purchases @ terms.bought + left)

    def gradients(self, theta: Floats, clusters: Ints, n_coefficients: int) -> Any:
        """Each cluster's part of the gradient: a sparse (clusters, parameters) array."""
        from scipy import sparse

        terms, groups = self.terms(theta), clusters.repeat(np.diff(self.visits.starts))
        columns = self.places[self.nests] - n_coefficients
        is_free, shape = columns >= 0, (clusters.max() + 1, len(theta) - n_coefficients)
        own = sparse.csr_array((terms.dissimilarity_slopes[is_free], (groups[is_free], columns[is_free])), shape)
        return sparse.hstack([self.visits.sum_features(groups, terms.utility_slopes, n_coefficients), own])

    def terms(self, theta: Floats) -> Terms:
        return nested_terms(
            self.visits, self.visits.utilities(theta), self.nests, dissimilarities_of(theta, self.places)
        )


@inner
def _exp(value: float) -> float:
    """The largest term of each sum is exp(0), which is a good part of them all where offers are small."""
    return 1.0 if value == 0 else np.exp(value)


@kernel
def _write_terms(
    log_weights: Floats, nests: Ints, gammas: Floats, sales: tuple[Ints, Floats, Floats, bool], terms: Terms
) -> None:
    """With w = u / γ, nest m has the inclusive value I = log Σ exp(w), and the visit has D = log(1 + Σ exp(γ I)).

    A row's log-probability is w + (γ − 1) I − D.
    """
    starts, purchases, trials, has_outside = sales
    largest, totals, sold, inclusive, drawn = np.zeros((5, len(gammas)))
    offered, last_visit = np.empty(len(gammas), np.intp), np.full(len(gammas), -1)
    weights = terms.bought  # the log-probabilities overwrite them at the end of each visit
    for visit in range(len(trials)):
        rows, n_offered = range(starts[visit], starts[visit + 1]), 0
        for row in rows:
            nest = nests[row]
            if last_visit[nest] != visit:
                last_visit[nest], offered[n_offered] = visit, nest
                largest[nest], totals[nest], sold[nest] = -np.inf, 0.0, 0.0
                n_offered += 1
            largest[nest] = max(largest[nest], log_weights[row])
            sold[nest] += purchases[row]
        for row in rows:
            weights[row] = _exp(log_weights[row] - largest[nests[row]])
            totals[nests[row]] += weights[row]

        shift = 0.0 if has_outside else -np.inf
        for at in range(n_offered):
            nest = offered[at]
            inclusive[nest] = largest[nest] + (0.0 if totals[nest] == 1 else np.log(totals[nest]))
            shift = max(shift, gammas[nest] * inclusive[nest])
        total = np.exp(-shift) if has_outside else 0.0
        for at in range(n_offered):
            nest = offered[at]
            drawn[nest] = _exp(gammas[nest] * inclusive[nest] - shift)
            total += drawn[nest]
        log_total = shift + np.log(total)
        terms.left[visit] = -log_total if has_outside else 0.0

        for row in rows:
            nest = nests[row]
            gamma, share = gammas[nest], weights[row] / totals[nest]
            excess = trials[visit] * drawn[nest] / total - sold[nest]  # the nest's expected sales, less its actual
            slope = ((gamma * excess + sold[nest]) * share - purchases[row]) / gamma
            terms.utility_slopes[row] = slope
            terms.dissimilarity_slopes[row] = excess * share * inclusive[nest] - slope * log_weights[row]
            terms.bought[row] = log_weights[row] + (gamma - 1) * inclusive[nest] - log_total
