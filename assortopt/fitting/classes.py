"""Latent classes, fitted to a log: a mixture of MNL models."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from assortopt.estimation.classes import Choices, ClassLikelihood, join, log_chances, split
from assortopt.estimation.descent import Curvature, Descent
from assortopt.estimation.likelihood import Visits
from assortopt.fitting import diagnostics, substitution
from assortopt.fitting.base import Builder, MarketShare, covariance_root, outside_utility
from assortopt.fitting.class_prior import ClassPrior
from assortopt.fitting.estimate import Estimate
from assortopt.fitting.fit import estimate_mnl, lacks_effects
from assortopt.fitting.fixed_features import fixed_price_doubts
from assortopt.fitting.prepare import Prepared, prepare
from assortopt.io.log import Log
from assortopt.io.tables import Table, column_key
from oracles.checks import as_count, as_positive
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.model import logit
from oracles.threads import one_blas_thread

_MOST_ROUNDS = 6
_VAGUE = 5.0  # a standard error of a utility, or of a log odds, that says nothing of it
_FEWEST_STARTS, _MOST_STARTS, _ROWS_IN_ALL = 8, 40, 1_000_000


@dataclass(eq=False, repr=False, kw_only=True)
class ClassFit(substitution.SubstitutionFit):
    """Fitted latent classes, the largest first. θ holds each one's coefficients, and then the log odds of the shares.

    `person` is the column that ties visits together, if any.
    """

    n_classes: int
    person: str | None

    @property
    def shares(self) -> Floats:
        """Each class's share of the people or, if they are unknown, of the visits."""
        return np.exp(split(self.theta, self.n_classes)[1])

    @property
    def names(self) -> list[str]:
        classes = [f"class {number + 1}" for number in range(self.n_classes)]
        coefficients = [f"{name} ({label})" for label in classes for name in self.design.names]
        return [*coefficients, *(f"log odds of {label} to class 1" for label in classes[1:])]

    def _builder(self, offer: Visits, table: Table, rows: Ints) -> Builder:
        def build(theta: Floats, effects: Floats | float, market_share: MarketShare | None) -> Mixture:
            coefficients, log_shares = split(theta, self.n_classes)
            utilities, shares = np.array([offer.utilities(own) + effects for own in coefficients]), np.exp(log_shares)
            if market_share is not None:
                share, current = market_share
                if self.has_outside:
                    shown = utilities[:, current]
                    utilities -= substitution.shift_for_share(lambda shift: 1 - shares @ logit(shown, shift)[1], share)
                else:  # the shares are of buyers, and they stay so if every class buys as often
                    utilities -= outside_utility(utilities[:, current], share)[:, None]
            return Mixture(utilities=utilities, shares=shares)

        return build

    def _by_parameter(self, marks: Bools) -> Bools:
        return np.append(np.tile(marks, self.n_classes), np.zeros(self.n_classes - 1, bool))

    def _log_chances(self, visits: Visits, table: Table, item_column: str) -> tuple[Floats, Floats]:
        return log_chances(visits, self.theta, self.n_classes)

    def _log_likelihoods(self, visits: Visits, log: Log, weights: str | None) -> Floats:
        """In a log that names the people, each visit is predicted from the person's earlier ones.

        If they are stores with tastes of their own, those already hold what the class would say.
        """
        tastes = self._tastes_for(log.table)
        is_store = tastes is not None and column_key(tastes.stores.column) == column_key(self.person or "")
        if self.person is None or self.person not in log.table or is_store:
            return super()._log_likelihoods(visits, log, weights)
        choices = _choices(log, visits, self.person, log.weights(weights))
        return ClassLikelihood(visits, choices, self.n_classes).by_visit(self.theta)


@one_blas_thread()
def fit_classes(
    log: Log,
    n_classes: int,
    features: Iterable[str] | None = None,
    *,
    person: str | None = None,
    starts: int | None = None,
    seed: int | np.random.Generator | None = 0,
    item_effects: bool | None = None,
    constant: bool | None = None,
    categorical: Iterable[str] = (),
    weights: str | None = None,
    ridge: float = 0.0,
    robust: bool = False,
    cluster: str | None = None,
) -> ClassFit:
    """Fit latent classes: kinds of customer, each with an MNL of its own.

    The result is a `Fit` with `shares`. See `fit` for the other parameters.

    Parameters
    ----------
    person
        The column that says who made each visit. A person is in one class on all their visits, which tells the
        classes apart far better. Robust standard errors are then clustered by person.
    starts, seed
        The likelihood has local maxima, so the best of this many random starts is kept. None takes from 40 on a small
        log to 8 on a large one.

    Examples
    --------
    >>> fit = ao.fit_classes(ao.read_log("examples/visits.csv"), 2, item_effects=False, constant=True, starts=3)
    >>> fit.shares.shape
    (2,)
    """
    from scipy.linalg import block_diag

    n_classes, ridge = as_count(n_classes, "n_classes", 1), as_positive(ridge, "ridge", or_zero=True)
    data = prepare(
        log,
        features,
        item_effects=item_effects,
        constant=constant,
        categorical=categorical,
        weights=weights,
        cluster=cluster,
        used=[person],
    )
    if person is not None and (cluster or robust or data.clusters is not None):
        data, cluster = _clustered_by_person(data, person, cluster or person), cluster or person
    if starts is None:
        starts = int(np.clip(_ROWS_IN_ALL / len(data.log.table), _FEWEST_STARTS, _MOST_STARTS)) if n_classes > 1 else 1
    starts, (mnl, ranges) = as_count(starts, "starts", 1), estimate_mnl(data, item_effects, ridge)
    substitution.require_few_parameters(n_classes * (len(mnl.theta) + 1))

    choices = _choices(data.log, mnl.visits, person, data.weights)
    likelihood = ClassLikelihood(mnl.visits, choices, n_classes)
    at_zero = mnl.visits.expand(np.zeros(len(mnl.theta)))
    spreads = diagnostics.checked_spreads(mnl.design, mnl.visits, at_zero.hessian, False)
    prior, own_root = ClassPrior.first(mnl, n_classes, spreads), covariance_root(mnl.best.covariance)
    odds_root = np.eye(n_classes - 1) * (n_classes / choices.weights.sum()) ** 0.5
    root = block_diag(*[own_root * n_classes**0.5] * n_classes, odds_root)
    descent, rng = Descent(substitution.penalised(likelihood, prior.penalty()), root), np.random.default_rng(seed)
    ends = [descent.run(_random_start(mnl, own_root, n_classes, rng), 0.03) for _ in range(starts)]
    lowest, best = min(ends, key=lambda end: end[0])
    found, prior = _polish(data, likelihood, prior, root, best)

    optimum = substitution.Optimum(
        theta=found.theta,
        loss=likelihood(found.theta)[0],
        bought=log_chances(mnl.visits, found.theta, n_classes)[0],
        covariance=found.covariance,
        precision=prior.penalty().precision,
        gradients=lambda clusters: [likelihood.gradients(found.theta, clusters)],
        converged=found.converged,
    )
    fields = substitution.common_fields(data, optimum, robust, cluster, lacks_effects(mnl.design, item_effects))
    fit = ClassFit(design=prior.design, ridge=ridge, ranges=ranges, n_classes=n_classes, person=person, **fields)
    n_best = sum(value < lowest + 0.1 for value, _ in ends)
    fit.notes.append(f"Shares of the classes: {', '.join(f'{share:.1%}' for share in fit.shares)}.")
    fit.notes.append(f"{n_best} of {starts} starts reached this maximum." + " More may find a better." * (n_best == 1))
    fit.doubts += substitution.doubts_of(found, fit.names, root) + fixed_price_doubts(fit)
    fit.doubts += _doubts(fit, data, choices, np.sqrt(found.covariance.diagonal()), spreads)
    if item_effects is not False:
        fit._add_tastes(data, mnl.visits, found.covariance, cluster)
    fit.warn()
    return fit


def _choices(log: Log, visits: Visits, person: str | None, weights: Floats) -> Choices:
    """A weight that is a count repeats a person's visit. Survey weights weigh the whole person, by their mean."""
    if person is None:
        return Choices.of(visits, None)
    people, are_counts = log.groups(person), (weights == weights.round()).all()
    return Choices.of(visits, people, None if are_counts else np.bincount(people, weights) / np.bincount(people))


def _clustered_by_person(data: Prepared, person: str, cluster: str) -> Prepared:
    people, clusters = data.log.groups(person), data.log.groups(cluster)
    if np.unique([people, clusters], axis=1).shape[1] > people.max() + 1:
        raise InputError(f"each {person!r} must be in one cluster, but some have several values of {cluster!r}")
    return data._replace(clusters=clusters)


def _polish(
    data: Prepared, likelihood: ClassLikelihood, prior: ClassPrior, root: Floats, theta: Floats
) -> tuple[Curvature, ClassPrior]:
    """From the best start to the maximum, with the largest class first, under a prior that is revised to suit it."""
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        descent = Descent(substitution.penalised(likelihood, prior.penalty()), root)
        coefficients, log_shares = split(descent.run(theta, 1e-5)[1], prior.n_classes)
        order = np.argsort(-log_shares, kind="stable")
        found = descent.examine(join(coefficients[order], log_shares[order]))
        expected = np.exp(log_chances(likelihood.visits, found.theta, prior.n_classes)[0]) * data.visits.shown
        revised = prior.revised(found.theta, found.covariance, substitution.dispersion_of(data, expected))
        if revised is None or not rounds_left:
            break
        prior, theta = revised, found.theta
    return found, prior


def _random_start(mnl: Estimate, root: Floats, n_classes: int, rng: np.random.Generator) -> Floats:
    """Classes around the MNL whose utilities differ from its own by about 0.3 to 3, and whose shares are uneven."""
    size = 10 ** rng.uniform(-0.5, 0.5) * np.sqrt(mnl.visits.purchases.sum() / max(len(root), 1))
    coefficients = mnl.theta + size * rng.standard_normal((n_classes, len(root))) @ root.T
    return join(coefficients, rng.standard_normal(n_classes))


def _doubts(fit: ClassFit, data: Prepared, choices: Choices, errors: Floats, spreads: Floats) -> list[str]:
    doubts, items = [], data.log.table.codes(data.log.item_column)[0]
    if fit.n_classes > 1 and fit.person is None and not substitution.offers_vary(data.visits, items):
        doubts.append("Not identified: every visit has the same offer, and no person= ties visits together.")
    if len(empty := np.flatnonzero(fit.shares * choices.weights.sum() < 2)):
        doubts.append(f"Class {empty[0] + 1} is all but empty: fit fewer classes.")
    is_vague = errors * np.append(np.tile(spreads, fit.n_classes), np.ones(fit.n_classes - 1)) > _VAGUE
    if is_vague.any():
        vague = diagnostics.listed(np.array(fit.names)[is_vague].tolist())
        doubts.append(f"Not identified: the log puts no useful bound on {vague}. Fit fewer classes, or add a ridge.")
    return doubts
