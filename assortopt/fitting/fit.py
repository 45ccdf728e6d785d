"""Maximum likelihood on a log."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting import needs
from assortopt.fitting.columns import Columns, pick_columns
from assortopt.fitting.design import Design, Factor
from assortopt.fitting.estimate import maximise, sandwich
from assortopt.fitting.model import Model
from assortopt.fitting.ranges import summarise
from assortopt.fitting.shrinkage import item_traits, with_item_effects
from assortopt.io.log import Log
from assortopt.io.tables import column_key
from oracles.checks import as_positive
from oracles.compiled import Floats
from oracles.errors import InputError

MOST_COEFFICIENTS = 10_000


def fit(
    log: Log, features: Iterable[str] | None = None, *, item_effects: bool | None = None, constant: bool | None = None,
    categorical: Iterable[str] = (), weights: str | None = None, ridge: float = 0.0, robust: bool = False,
    cluster: str | None = None,
) -> Model:  # fmt: skip
    """Fit the MNL model. Raises `InputError`, naming the column or item, if the log cannot identify it.

    Parameters
    ----------
    features
        The columns that utilities are linear in. Text is categorical. None takes every column with no other use,
        except ids and others that cannot be features, which the summary names.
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

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"), features=["price"])
    >>> model.coefficients["price"] < 0
    True
    """
    if not isinstance(log, Log):
        raise InputError(f"fit takes a log from read_log(...), not {type(log).__name__}")
    ridge = as_positive(ridge, "ridge", or_zero=True)
    log, trials = _without_weightless(log, log.weights(weights))
    if not log.chosen.any():
        raise InputError(f"no visit of {log.table.name} chose an item")
    n_visits, are_counts = float(trials.sum()), bool((trials == trials.round()).all())
    if not are_counts:
        # Scaled to sum to Kish's effective number of visits, so that the likelihood is as sure as the sample allows.
        n_visits, trials = float(len(trials)), trials / trials.max()
        trials *= trials.sum() / (trials @ trials)

    coded = _as_names(categorical)
    columns = pick_columns(log, weights, cluster, *coded) if features is None else Columns(_as_names(features), [])
    design = _design(log, columns.features, coded, bool(item_effects), bool(constant))
    visits = _visits(log, design, trials, features is None)
    if visits.has_outside and not (design.has_constant or design.factors or needs.holds_constant(visits)):
        if constant is None and (item_effects is None or columns.had_constant):
            design.has_constant, visits = True, visits.with_features(np.ones((len(log.table), 1)))
        else:
            columns.notes.append("There is no constant to set how often visitors buy: see constant= (--constant).")
    if item_effects is not None and not design.names:
        raise InputError("there is nothing to fit: name the features, or use item_effects=True (--item-effects)")
    items, labels = log.table.codes(log.item_column)
    estimate = maximise(design, visits, ridge, None if item_effects is False else items)

    ranges, means = summarise(visits.features, items, list(labels), visits.shown, len(design.numeric))
    if item_effects is None and not any(factor.is_item for factor in design.factors):
        sales, traits = needs.Sales.of(visits, estimate.best.theta, items), item_traits(ranges, means, design.numeric)
        if not design.names or needs.needs_item_effects(estimate, sales, items, traits):
            estimate = with_item_effects(estimate, sales, items, traits)

    clusters = None if cluster is None else log.per_visit(log.table.codes(cluster)[0], cluster)
    best, scale = estimate.best, n_visits / float(trials.sum())
    return Model(
        design=estimate.design,
        theta=estimate.theta,
        covariance=sandwich(estimate, clusters, are_counts) if robust or cluster else best.covariance,
        information=best.data.hessian + estimate.penalty.precision,
        log_likelihood=-best.data.loss * scale,
        n_visits=n_visits,
        n_no_purchase=float(trials @ ~log.bought) * scale,
        errors="clustered" if cluster else "robust" if robust else "plain",
        ridge=ridge,
        ranges=ranges,
        notes=columns.notes,
    )


def _visits(log: Log, design: Design, trials: Floats, takes_all_columns: bool) -> Visits:
    try:
        matrix, levels = design.encode(log.table, log.item_column)
    except InputError as error:
        hint = (
            ". To leave the column out, name the features (--features); if it holds categories, say so (--categorical)"
        )
        raise InputError(f"{error}{hint * takes_all_columns}") from None
    purchases = trials.repeat(np.diff(log.starts)) * log.chosen
    return Visits(matrix, log.starts, purchases, trials, levels, not log.bought.all())


def _as_names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _without_weightless(log: Log, trials: Floats) -> tuple[Log, Floats]:
    if trials.all():
        return log, trials
    sizes = np.diff(log.starts)
    rows, starts = np.repeat(trials > 0, sizes), np.append(0, sizes[trials > 0].cumsum())
    kept = replace(log, table=log.table.take(rows), starts=starts, chosen=log.chosen[rows])
    return kept, trials[trials > 0]


def _design(log: Log, columns: list[str], categorical: list[str], item_effects: bool, constant: bool) -> Design:
    """With an outside option the first factor keeps all its levels, which sets how often visitors buy at all."""
    item, coded = column_key(log.item_column), {column_key(name): name for name in categorical}
    used = {column_key(name): name for name in [log.item_column] * item_effects + columns} | coded
    design = Design([], [], constant, log.item_column if item != "item" and "item" in used else "item")
    for key, name in used.items():
        if key == item or key in coded or log.table.is_text(name):
            codes, labels = log.table.codes(name)
            if len(labels) > MOST_COEFFICIENTS:
                raise InputError(
                    f"{name!r} has {len(labels):,} categories, but fit takes {MOST_COEFFICIENTS:,} at most"
                )
            chosen = [labels[code] for code in np.unique(codes[log.chosen])]
            has_base = bool(design.factors or constant or log.bought.all())
            column = design.item_column if key == item else name
            design.factors.append(Factor.of(column, list(labels), chosen, has_base, key == item))
        else:
            design.numeric.append(name)
    if len(design.names) > MOST_COEFFICIENTS:
        raise InputError(
            f"fit takes {MOST_COEFFICIENTS:,} coefficients at most, not {len(design.names):,}: name fewer features"
        )
    return design
