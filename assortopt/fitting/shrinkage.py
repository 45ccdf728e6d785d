"""Item effects that are shrunk towards what the features predict, by a spread estimated from the log.

An item's effect is a slope times each of its traits, plus an effect of its own with the prior N(0, τ²). The traits are
its means of the features that vary within items, such as its usual price. The price coefficient then rests on changes
of price, and not on dear items being better liked (Mundlak's device). τ maximises Laplace's approximate evidence.
"""

from dataclasses import replace

import numpy as np

from assortopt.estimation.newton import minimise
from assortopt.fitting.design import Factor, ItemFeatures
from assortopt.fitting.estimate import Estimate, Penalty, tolerance, unsold_prior
from assortopt.fitting.minor_items import update_own_effects
from assortopt.fitting.ranges import Ranges
from assortopt.fitting.sales import Sales
from oracles.compiled import Bools, Floats, Ints

MOST_EFFECTS = 1_000  # the items that get a coefficient each: time grows with the cube of this

_TRAIT_SPREAD = 2.0  # wide, since a trait that moves utilities by 2 multiplies sales by 7
_USUAL_SPREAD = 0.5  # the median of τ's prior, for logs with too few items to tell
_LOOSE_PRECISION = 0.01  # keeps an effect apart from a category that holds only that item
_FIXED = 1e10  # the precision of a coefficient that must stay at 1
_MOST_ROUNDS = 30


def item_traits(ranges: Ranges, means: Floats, names: list[str]) -> ItemFeatures:
    """The standardised item means of the features that vary both within items and between them."""
    centres, between = means.mean(axis=0), means.var(axis=0)
    within = ((ranges.highest - ranges.lowest) ** 2).mean(axis=0) / 12  # as if spread evenly over the range
    kept = np.flatnonzero((within > 0) & (between > 1e-18 * (means**2).max(axis=0)))
    values = (means - centres)[:, kept] / np.sqrt(between[kept])
    # A regression of the trait on one value: a new item's price tells its usual price, but a promotion tells little.
    slopes = np.sqrt(between[kept]) / (between + within)[kept]
    categories = np.empty((len(values), 0), np.intp)
    return ItemFeatures(ranges.items, values, [names[at] for at in kept], centres[kept], slopes, categories)


def with_item_effects(pooled: Estimate, sales: Sales, items: Ints, traits: ItemFeatures) -> Estimate:
    """Add shrunk effects to a fit that has none. `items` gives each row's position in `traits.items`."""
    labels = traits.items
    busiest = np.argsort(-sales.expected, kind="stable")[:MOST_EFFECTS]  # picking by sales would bias the effects
    kept = np.array(sorted(busiest, key=labels.__getitem__))
    is_minor = ~np.isin(np.arange(len(labels)), kept)
    traits = replace(traits, values=np.pad(traits.values, ((0, 0), (0, int(is_minor.any())))))
    pooled = _with_traits(pooled, items, replace(traits, categories=_categories(pooled, items, len(labels))))
    n_pooled, size = len(pooled.theta), len(pooled.theta) + len(kept)
    positions = np.full(len(labels), -1)
    positions[kept] = np.arange(n_pooled, size)
    others = [] if pooled.visits.levels is None else [pooled.visits.levels]
    visits = replace(pooled.visits, levels=np.column_stack([*others, positions[items]]))

    precision, pull = (np.pad(part, (0, len(kept))) for part in pooled.penalty)
    is_dud = _is_dud(sales) & (positions >= 0)
    if is_dud.any():
        precision, pull = Penalty(precision, pull).plus(unsold_prior(visits, items, is_dud, size))
        precision[positions[is_dud], positions[is_dud]] += _LOOSE_PRECISION
    shrunk = positions[kept[~is_dud[kept]]]

    theta, spread = np.pad(pooled.theta, (0, len(kept))), _first_spread(sales)
    for _ in range(_MOST_ROUNDS):
        if is_minor.any():
            update_own_effects(traits.values[:, -1], visits, theta, items, is_minor, spread)
        penalty = Penalty(precision.copy(), pull)
        penalty.precision[shrunk, shrunk] += spread**-2
        best = minimise(visits.expand, theta, *penalty, 1.0)  # a standard error is close enough to judge τ by
        theta, last = best.theta + best.step, theta
        has_settled = not is_minor.any() or np.abs(visits.utilities(theta - last)).max() < 0.05
        better = next_spread(spread, theta[shrunk], best.covariance[shrunk, shrunk])
        if has_settled and abs(better / spread - 1) < 0.02:
            break
        spread = better
    best = minimise(visits.expand, theta, *penalty, tolerance(visits))
    factor = Factor(pooled.design.item_column, [labels[item] for item in kept], False, True, spread)
    return Estimate(replace(pooled.design, factors=[*pooled.design.factors, factor]), visits, penalty, best)


def _categories(pooled: Estimate, items: Ints, n_items: int) -> Ints:
    """See `ItemFeatures.categories`."""
    categories = np.zeros((n_items, len(pooled.design.factors)), np.intp)
    for column, (_, _, places) in zip(categories.T, pooled.design.level_places(pooled.visits.levels), strict=True):
        column[items] = places
        if (column[items] != places).any():
            column[:] = -1
    return categories


def _with_traits(pooled: Estimate, items: Ints, traits: ItemFeatures) -> Estimate:
    """The same fit with more dense features: the traits, then any column for the minor items' own effects."""
    is_own = np.arange(traits.values.shape[1]) == len(traits.columns)
    places, new = np.full(len(is_own), pooled.design.n_dense), pooled.design.n_dense + np.arange(len(is_own))
    precision = np.insert(np.insert(pooled.penalty.precision, places, 0, axis=0), places, 0, axis=1)
    precision[new, new] = np.where(is_own, _FIXED, _TRAIT_SPREAD**-2)
    theta = np.insert(pooled.theta, places, is_own)
    return Estimate(
        replace(pooled.design, item_features=traits),
        pooled.visits.with_features(traits.values[items]),
        Penalty(precision, np.insert(pooled.penalty.pull, places, _FIXED * is_own)),
        pooled.best._replace(theta=theta, step=0 * theta),
    )


def _is_dud(sales: Sales) -> Bools:
    """The items that never sold, where chance would probably leave none unsold of those shown at least as much.

    Shrinking such an item towards the others could lift it above one that does sell.
    """
    order = np.argsort(sales.expected)
    unsold_by_chance = np.exp(-sales.expected[order])[::-1].cumsum()[::-1]
    first_as_busy = sales.expected[order].searchsorted(sales.expected * (1 - 1e-9))
    return (sales.observed == 0) & (unsold_by_chance[first_as_busy] < 0.5)


def _first_spread(sales: Sales) -> float:
    log_ratios = np.log((sales.observed + 0.5) / (sales.expected + 0.5))
    return max(float(log_ratios.std()), 0.2)


def next_spread(spread: float, effects: Floats, variances: Floats) -> float:
    """MacKay's update: τ² is the effects' sum of squares, over the number of them that the log determines.

    A half-Cauchy prior on τ (Gelman, 2006) counts as one more effect. Its square shrinks with τ², for a fixed one would
    outweigh all the effects of similar items.
    """
    prior_square = 2 / (spread**-2 + _USUAL_SPREAD**-2)
    n_determined = len(effects) - variances.sum() / spread**2
    return float(np.sqrt((effects @ effects + prior_square) / (n_determined + 1)))
