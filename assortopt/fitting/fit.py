"""Maximum likelihood on a log."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial

import numpy as np

from assortopt.fitting import needs
from assortopt.fitting.design import Design
from assortopt.fitting.dispersion import dispersions
from assortopt.fitting.estimate import Estimate, maximise, sandwich
from assortopt.fitting.model import Model
from assortopt.fitting.prepare import Prepared, prepare
from assortopt.fitting.ranges import Ranges, summarise
from assortopt.fitting.sales import Sales
from assortopt.fitting.shrinkage import item_traits, with_item_effects
from assortopt.fitting.totals import Totals
from assortopt.io.log import Log
from oracles.checks import as_positive
from oracles.threads import one_blas_thread

_MANY_COEFFICIENTS = 500
_FEWEST_CLUSTERS = 30  # with fewer periods, clustered errors are too small and too noisy


def fit(
    log: Log, features: Iterable[str] | None = None, *, item_effects: bool | None = None, constant: bool | None = None,
    categorical: Iterable[str] = (), weights: str | None = None, ridge: float = 0.0, robust: bool = False,
    cluster: str | None = None,
) -> Model:  # fmt: skip
    """Fit the MNL model. Raises `InputError`, naming the column or item, if the log cannot identify it.

    Parameters
    ----------
    features
        The columns that utilities are linear in. Text is categorical, and "price:brand" is an interaction.
        None takes every column with no other use, except ids and others that cannot be features, which the summary
        names.
    item_effects
        None adds item effects, shrunk towards the features, if the log shows that they are needed. True gives each
        item a free constant. False is the plain maximum likelihood on the features, with nothing added.
    constant
        One constant for all items, which sets how often visitors buy at all. Any categorical feature does too.
        None adds it if some visits bought nothing and the features hold none, unless `item_effects` is False.
    categorical
        Further features, whose numbers are codes for categories.
    weights
        A column that says how many visits each one stands for. If any is not whole they are survey weights, whose
        scale does not matter.
    ridge
        A penalty of ridge/2 × (coefficient × its column's spread within visits)², so that units do not matter.
    robust, cluster
        Sandwich standard errors: by visit, or by the column `cluster`, such as a customer id.
        Counts are clustered by period or basket by default. With no `cluster`, errors allow for stores' tastes.

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"), features=["price"])
    >>> model.coefficients["price"] < 0
    True
    """
    ridge = as_positive(ridge, "ridge", or_zero=True)
    data = prepare(
        log,
        features,
        item_effects=item_effects,
        constant=constant,
        categorical=categorical,
        weights=weights,
        cluster=cluster,
    )
    estimate, ranges = estimate_mnl(data, item_effects, ridge)
    best, errors, dispersion = estimate.best, kind_of_errors(data, robust, cluster), estimate.dispersion
    if errors in ("robust", "clustered"):
        repeats = data.weights if data.are_counts and cluster is None else None
        covariance = sandwich(estimate, data.clusters, data.are_counts, repeats)
    else:
        covariance = best.covariance * dispersion
    notes = [f"Sales vary {dispersion:.3g} times as much as a multinomial's."] if data.log.has_counts else []
    model = Model(
        design=estimate.design,
        theta=estimate.theta,
        covariance=covariance,
        information=(best.data.hessian + estimate.penalty.precision) / dispersion,
        log_likelihood=-best.data.loss * data.scale,
        n_visits=data.n_visits,
        n_no_purchase=data.n_no_purchase,
        errors=errors,
        ridge=ridge,
        ranges=ranges,
        notes=data.notes + notes,
        totals=Totals.of(data, estimate.expected, dispersion, lacks_effects(estimate.design, item_effects)),
    )
    if item_effects is not False:
        model._add_tastes(data, estimate.visits, best.covariance, cluster)
    return model


def estimate_mnl(data: Prepared, item_effects: bool | None, ridge: float) -> tuple[Estimate, Ranges]:
    """The MNL's estimate, which the other models start from, and the values that the log holds."""
    # Idle BLAS threads spin, which halves the speed of our own. Only a large Hessian gains from them.
    with one_blas_thread() if len(data.design.names) < _MANY_COEFFICIENTS else nullcontext():
        return _estimate_mnl(data, item_effects, ridge)


def _estimate_mnl(data: Prepared, item_effects: bool | None, ridge: float) -> tuple[Estimate, Ranges]:
    design, visits = data.design, data.visits
    items, labels = data.log.table.codes(data.log.item_column)
    solve = partial(maximise, design, items=None if item_effects is False else items)
    estimate, dispersion, excess = solve(visits, ridge), 1.0, np.ones(len(labels))
    if data.log.has_counts:
        dispersion, excess = dispersions(visits, estimate.expected, items, data.weights)
    if dispersion != 1:
        # A quasi-likelihood: the tests and priors then give the sales no more weight than their noise allows.
        estimate = solve(visits.times(1 / dispersion), ridge / dispersion)

    ranges, means = summarise(visits.features, items, list(labels), visits.shown, len(design.numeric))
    if lacks_effects(design, item_effects):
        sales, traits = Sales.of(estimate.visits, estimate.expected, items), item_traits(ranges, means, design.numeric)
        sales = sales._replace(variance=sales.variance * excess)
        if needs.needs_item_effects(estimate, sales, items, traits):
            estimate = with_item_effects(estimate, sales, items, traits)
    if len(design.amounts) > len(design.numeric):
        amounts = np.ascontiguousarray(design.read_amounts(data.log.table))
        ranges, _ = summarise(amounts, items, list(labels), visits.shown, len(design.amounts))
    return estimate if dispersion == 1 else estimate.dispersed(dispersion), ranges


def lacks_effects(design: Design, item_effects: bool | None) -> bool:
    """Whether the design has no item effects, though the user has not ruled them out."""
    return item_effects is None and not any(factor.is_item for factor in design.factors)


def kind_of_errors(data: Prepared, robust: bool, cluster: str | None) -> str:
    if data.clusters is not None and (cluster or robust or data.log.n_visits >= _FEWEST_CLUSTERS):
        return "clustered"
    return "robust" if robust else "scaled" if data.log.has_counts else "plain"
