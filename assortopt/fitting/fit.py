"""Maximum likelihood on a log."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.newton import Minimum, minimise
from assortopt.fitting import diagnostics
from assortopt.fitting.design import Design, Factor
from assortopt.fitting.model import Model
from assortopt.io.log import Log
from assortopt.io.tables import column_key
from oracles.checks import as_positive
from oracles.compiled import Floats, Ints
from oracles.errors import InputError

MOST_COEFFICIENTS = 10_000


def fit(
    log: Log, features: Iterable[str] | None = None, *, item_effects: bool = False, constant: bool = False,
    categorical: Iterable[str] = (),
    weights: str | None = None, ridge: float = 0.0, robust: bool = False, cluster: str | None = None,
) -> Model:  # fmt: skip
    """Fit the MNL model. Raises `InputError`, naming the column or item, if the log cannot identify it.

    Parameters
    ----------
    features
        The columns that utilities are linear in. None takes every column with no other use. Text is categorical.
    item_effects
        Give each item its own constant.
    constant
        Give all items one more constant, which sets how often visitors buy at all. Any categorical feature does too.
    categorical
        Further features, whose numbers are codes for categories.
    weights
        A column that says how many visits each one stands for.
    ridge
        A penalty of ridge/2 × (coefficient × its column's spread within visits)², so that units do not matter.
    robust, cluster
        Sandwich standard errors: by visit, or by the column `cluster`, such as a customer id.
    """
    if not isinstance(log, Log):
        raise InputError(f"fit takes a log from read_log(...), not {type(log).__name__}")
    ridge = as_positive(ridge, "ridge", or_zero=True)
    columns = log.other_columns(weights, cluster) if features is None else _as_names(features)
    log, trials = _without_weightless(log, log.weights(weights))
    if not log.chosen.any():
        raise InputError(f"no visit of {log.table.name} chose an item")
    has_outside = not log.bought.all()
    design = _design(log, columns, _as_names(categorical), item_effects, has_outside, constant)
    try:
        matrix, levels = design.encode(log.table, log.item_column)
    except InputError as error:
        hint = (
            ". To leave the column out, name the features (--features); if it holds categories, say so (--categorical)"
        )
        raise InputError(f"{error}{hint * (features is None)}") from None
    visits = Visits(
        matrix, log.starts, np.repeat(trials, np.diff(log.starts)) * log.chosen, trials, levels, has_outside
    )

    best, penalty = _maximise(design, visits, ridge)
    covariance, errors = best.covariance, "clustered" if cluster else "robust" if robust else "plain"
    if errors != "plain":
        groups = None if cluster is None else log.per_visit(log.table.codes(cluster)[0], cluster)
        covariance = covariance @ _score_products(visits, best.theta, groups) @ covariance
    return Model(
        design, best.theta + best.step, covariance, best.data.hessian + penalty, -best.data.loss, float(trials.sum()),
        float(trials @ ~log.bought), errors, ridge,
    )  # fmt: skip


def _maximise(design: Design, visits: Visits, ridge: float) -> tuple[Minimum, Floats]:
    """The maximum of the penalised likelihood, if the log identifies it, and the penalty's matrix."""
    start, weight = np.zeros(len(design.names)), float(visits.trials.mean())
    # On a large log, a sample can show that the features are sound, and its fit saves passes over the rest.
    sample = visits.head(len(visits.trials) // 20) if len(visits.trials) > 2000 * len(start) else visits
    try:
        spreads = diagnostics.checked_spreads(design, visits if ridge else sample, not ridge)
    except InputError:
        spreads = diagnostics.checked_spreads(design, visits, not ridge)
    if not ridge:
        diagnostics.require_purchases(design, visits)
    if sample is not visits:
        start = minimise(sample.expand, start, np.diag(weight * spreads**2), 0.0, weight).theta
    best = minimise(visits.expand, start, penalty := np.diag(ridge * spreads**2), 0.0, 1e-12 * visits.trials.sum())
    if not (ridge and best.converged):
        diagnostics.require_maximum(design, visits, best, spreads)
    return best, penalty


def _as_names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _without_weightless(log: Log, trials: Floats) -> tuple[Log, Floats]:
    if trials.all():
        return log, trials
    sizes = np.diff(log.starts)
    rows, starts = np.repeat(trials > 0, sizes), np.append(0, sizes[trials > 0].cumsum())
    kept = replace(log, table=log.table.take(rows), starts=starts, chosen=log.chosen[rows])
    return kept, trials[trials > 0]


def _design(
    log: Log, columns: list[str], categorical: list[str], item_effects: bool, has_outside: bool, constant: bool
) -> Design:
    """With an outside option the first factor keeps all its levels, which sets how often visitors buy at all."""
    item, coded = column_key(log.item_column), {column_key(name): name for name in categorical}
    chosen = {column_key(name): name for name in [log.item_column] * item_effects + columns} | coded
    design = Design([], [], constant)
    for key, name in chosen.items():
        if key == item or key in coded or log.table.is_text(name):
            levels, has_base = log.table.codes(name)[1], bool(design.factors) or constant or not has_outside
            design.factors.append(Factor.of("item" if key == item else name, levels, has_base))
            if len(levels) > MOST_COEFFICIENTS:
                raise InputError(
                    f"{name!r} has {len(levels):,} categories, but fit takes {MOST_COEFFICIENTS:,} at most"
                )
        else:
            design.numeric.append(name)
    if not 0 < len(design.names) <= MOST_COEFFICIENTS:
        raise InputError(
            f"fit takes 1 to {MOST_COEFFICIENTS:,} coefficients, not {len(design.names):,}: "
            "name the features, or use item_effects=True (--item-effects)"
        )
    return design


def _score_products(visits: Visits, theta: Floats, groups: Ints | None) -> Floats:
    """Σ g g' over the gradients g of the clusters or, with none, of the visits, each counted as often as it weighs."""
    from scipy import sparse

    residuals, sizes = visits.expect(theta)[1] - visits.purchases, np.diff(visits.starts)
    if groups is None:
        groups, residuals = np.arange(len(sizes)), residuals / np.repeat(np.sqrt(visits.trials), sizes)
    elif groups.min() == groups.max():
        raise InputError("clustered standard errors need more than one cluster")
    rows = np.arange(len(residuals))
    summing = sparse.csr_array((residuals, (np.repeat(groups, sizes), rows)))
    scores = sparse.csr_array(summing @ visits.features)
    if visits.levels is not None:
        at, factor = np.nonzero(visits.levels >= 0)
        dummies = sparse.csr_array((np.ones(len(at)), (at, visits.levels[at, factor])), shape=(len(rows), len(theta)))
        scores = sparse.hstack([scores, (summing @ dummies)[:, visits.features.shape[1] :]])
    return (scores.T @ scores).toarray()
