"""The likelihood of a mixture of MNL models, and its gradient."""

from typing import Any, NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.logit import log_logit, to_probabilities
from oracles.compiled import Floats, Ints


def split(theta: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """Each class's coefficients, (classes, P), and log share. θ ends with the log odds of classes 2, … to class 1."""
    n_coefficients = len(theta) - (n_classes - 1)
    odds = np.append(0.0, theta[n_coefficients:])
    return theta[:n_coefficients].reshape(n_classes, -1), odds - np.logaddexp.reduce(odds)


def join(coefficients: Floats, log_shares: Floats) -> Floats:
    return np.append(coefficients, log_shares[1:] - log_shares[0])


def log_chances(visits: Visits, theta: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """For a visitor of unknown class, the log-probability of each row, and of no purchase at each visit."""
    coefficients, log_shares = split(theta, n_classes)
    by_class = [log_logit(visits.utilities(own), visits.starts, visits.has_outside) for own in coefficients]
    bought, left = (np.logaddexp.reduce(log_shares[:, None] + part) for part in zip(*by_class, strict=True))
    return bought, left


class Choices(NamedTuple):
    """The choices that were made: first the `rows` that sold, then the visits at which someone left.

    All the choices of one chooser come from one class. A choice was made `counts` times, and a chooser stands for
    `weights` choosers.
    """

    rows: Ints
    visits: Ints
    choosers: Ints
    counts: Floats
    weights: Floats

    @classmethod
    def of(cls, visits: Visits, people: Ints | None, weights: Floats | None = None) -> "Choices":
        """Without each visit's person, every trial has a chooser of its own. `weights` are the people's."""
        rows, leavers = np.flatnonzero(visits.purchases), np.flatnonzero(visits.no_purchases)
        places = np.append(visits.starts.searchsorted(rows, "right") - 1, leavers)
        counts = np.append(visits.purchases[rows], visits.no_purchases[leavers])
        if people is None:
            return cls(rows, places, np.arange(len(counts)), np.ones(len(counts)), counts)
        weights = np.ones(people.max() + 1) if weights is None else weights
        return cls(rows, places, people[places], counts / weights[people[places]], weights)


class ClassLikelihood:
    """The likelihood of `choices` under `n_classes` classes. See `split` for θ."""

    def __init__(self, visits: Visits, choices: Choices, n_classes: int) -> None:
        self.visits, self.choices, self.n_classes, self._sizes = visits, choices, n_classes, np.diff(visits.starts)

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood and its gradient."""
        coefficients, _ = split(theta, self.n_classes)
        loss, slopes, share_slopes = self._slopes(theta)
        gradients = [self.visits.gradient(own, coefficients.shape[1]) for own in slopes]
        return loss, np.append(gradients, share_slopes[1:].sum(axis=1))

    def gradients(self, theta: Floats, clusters: Ints) -> Any:
        """Each cluster's part of the gradient: a sparse (clusters, parameters) array. A chooser is in one cluster."""
        from scipy import sparse

        size, (_, slopes, share_slopes) = split(theta, self.n_classes)[0].shape[1], self._slopes(theta)
        homes = np.zeros(len(self.choices.weights), np.intp)
        homes[self.choices.choosers] = clusters[self.choices.visits]
        parts = [self.visits.sum_features(clusters.repeat(self._sizes), own, size) for own in slopes]
        parts += [sparse.csr_array(np.bincount(homes, own, clusters.max() + 1)[:, None]) for own in share_slopes[1:]]
        return sparse.hstack(parts)

    def by_visit(self, theta: Floats) -> Floats:
        """Each visit's log-likelihood, given its chooser's earlier ones."""
        coefficients, log_shares = split(theta, self.n_classes)
        order = np.lexsort([self.choices.visits, self.choices.choosers])
        choosers = self.choices.choosers[order]
        terms = np.array([self._chances(own)[1] * self.choices.counts for own in coefficients])[:, order]
        before = terms.cumsum(axis=1) - terms
        before = log_shares[:, None] + before - before[:, choosers.searchsorted(choosers)]
        gains = np.logaddexp.reduce(before + terms) - np.logaddexp.reduce(before)
        gains *= self.choices.weights[choosers]
        return np.bincount(self.choices.visits[order], gains, len(self._sizes)).astype(float)

    def _chances(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """One class's probability of each row, and log-probability of each choice."""
        rows, log_totals = self.choices.rows, np.empty(len(self._sizes))
        chances, of_choices = self.visits.utilities(coefficients), np.zeros(len(self.choices.visits))
        of_choices[: len(rows)] = chances[rows]
        to_probabilities(chances, self.visits.starts, self.visits.has_outside, log_totals)
        return chances, of_choices - log_totals[self.choices.visits]

    def _slopes(self, theta: Floats) -> tuple[float, list[Floats], Floats]:
        """The loss, and each class's slopes: in the rows' utilities, and in its log odds for each chooser.

        By Fisher's identity they are an MNL's, on the choices weighted by their choosers' chances of being in it.
        """
        (coefficients, log_shares), choices = split(theta, self.n_classes), self.choices
        chances, of_choices = zip(*map(self._chances, coefficients), strict=True)
        by_class = [np.bincount(choices.choosers, choices.counts * own, len(choices.weights)) for own in of_choices]
        log_joint = log_shares[:, None] + by_class
        members = np.exp(log_joint - (shifts := log_joint.max(axis=0)))
        totals = members.sum(axis=0)
        members *= choices.weights / totals
        for slopes, own in zip(chances, members, strict=True):
            counts = choices.counts * own[choices.choosers]
            slopes *= np.bincount(choices.visits, counts, len(self._sizes)).repeat(self._sizes)
            slopes[choices.rows] -= counts[: len(choices.rows)]
        loss = -float(choices.weights @ (shifts + np.log(totals)))
        return loss, list(chances), np.outer(np.exp(log_shares), choices.weights) - members
