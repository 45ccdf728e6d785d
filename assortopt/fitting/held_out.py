"""A held-out log as a fit sees it, though it may have items and categories that the fit has not met."""

from dataclasses import replace

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import Design, require_same_ids
from assortopt.fitting.encoding import encode
from assortopt.fitting.summary import FitSummary
from assortopt.io.log import Log


def encode_held_out(log: Log, fit: FitSummary, weights: str | None) -> Visits:
    """`encode`, where an item or a category with no effect of its own takes the median one."""
    visits = encode(log, _lenient(fit.design), log.weights(weights), fit.has_outside)
    for at, (factor, effects, _) in enumerate(fit.design.level_places(visits.levels)):
        if factor.is_store or factor.spread is not None or not len(effects):
            continue  # an effect of 0 is already the typical one
        column = log.item_column if factor.is_item else factor.column
        codes, labels = log.table.codes(column)
        if (is_new := factor.places(labels) < 0).any():
            if factor.is_item:
                require_same_ids(log.table, column, factor.levels)
            assert visits.levels is not None
            visits.levels[is_new[codes], at] = effects[fit.theta[effects].argsort()[len(effects) // 2]]
    return visits


def _lenient(design: Design) -> Design:
    """The design that takes any category. One that it lacks gets no effect, and the mean of the others' slopes."""
    factors = [replace(factor, spread=0.0) for factor in design.factors]
    terms = [replace(term, factor=term.factor and replace(term.factor, spread=0.0)) for term in design.interactions]
    return replace(design, factors=factors, interactions=terms)
