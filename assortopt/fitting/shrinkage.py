"""Item effects that are shrunk towards what the features predict, by a spread estimated from the log.

The effects have the prior N(0, τ² I + s² Z Z'), where Z holds the items' means of the features that vary within items.
The second term lets effects follow, say, the items' usual prices. The price coefficient then rests on changes of
price, and not on dear items being better liked (Mundlak's device). τ maximises Laplace's approximation of the evidence.
"""

from dataclasses import replace

import numpy as np

from assortopt.estimation.newton import minimise
from assortopt.fitting.design import Factor
from assortopt.fitting.estimate import Estimate, Penalty, tolerance, unsold_prior
from assortopt.fitting.minor_items import update_own_parts, with_item_features
from assortopt.fitting.needs import Sales
from assortopt.fitting.ranges import Ranges
from oracles.compiled import Bools, Floats, Ints

MOST_EFFECTS = 1_000  # the items that get a coefficient each: time grows with the cube of this

_TRAIT_SPREAD = 2.0  # s: wide, since a trait that moves utilities by 2 multiplies sales by 7
_USUAL_SPREAD = 0.5  # a guess at τ that counts as much as one item, for logs with too few items to tell
_LOOSE_PRECISION = 0.01  # keeps an effect apart from a category that holds only that item
_MOST_ROUNDS = 30


def item_traits(ranges: Ranges, means: Floats) -> Floats:
    """Z: the standardised item means of the features that vary both within items and between them."""
    spreads = means.std(axis=0)
    varies = (ranges.highest > ranges.lowest).any(axis=0) & (spreads > 1e-9 * np.abs(means).max(axis=0))
    return (means[:, varies] - means[:, varies].mean(axis=0)) / spreads[varies]


def with_item_effects(pooled: Estimate, sales: Sales, items: Ints, labels: list[str], traits: Floats) -> Estimate:
    """Add shrunk effects to a fit that has none. `items` gives each row's position in `labels`."""
    busiest = np.argsort(-sales.expected, kind="stable")[:MOST_EFFECTS]  # picking by sales would bias the effects
    kept = np.array(sorted(busiest, key=labels.__getitem__))
    if (is_minor := ~np.isin(np.arange(len(labels)), kept)).any():
        pooled = with_item_features(pooled, items, labels, is_minor, traits, _TRAIT_SPREAD)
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
    shrunk = kept[~is_dud[kept]]
    block = np.ix_(positions[shrunk], positions[shrunk])

    theta, spread = np.pad(pooled.theta, (0, len(kept))), _first_spread(sales)
    for _ in range(_MOST_ROUNDS):
        if (minor := pooled.design.item_features) is not None:
            update_own_parts(minor.values[:, -1], visits, theta, items, is_minor, spread)
        penalty = Penalty(precision.copy(), pull)
        penalty.precision[block] += (own := _precision(spread, traits[shrunk]))
        best = minimise(visits.expand, theta, *penalty, 1.0)  # a standard error is close enough to judge τ by
        theta, last = best.theta + best.step, theta
        has_settled = minor is None or np.abs(visits.utilities(theta - last)).max() < 0.05
        better = _next_spread(spread, own, theta[positions[shrunk]], best.covariance[block])
        if has_settled and abs(better / spread - 1) < 0.02:
            break
        spread = better
    best = minimise(visits.expand, theta, *penalty, tolerance(visits))
    factor = Factor(pooled.design.item_column, [labels[item] for item in kept], False, True, spread)
    return Estimate(replace(pooled.design, factors=[*pooled.design.factors, factor]), visits, penalty, best)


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


def _precision(spread: float, traits: Floats) -> Floats:
    """The inverse of τ² I + s² Z Z', by Woodbury's identity."""
    inner = traits.T @ traits + (spread / _TRAIT_SPREAD) ** 2 * np.eye(traits.shape[1])
    return (np.eye(len(traits)) - traits @ np.linalg.solve(inner, traits.T)) / spread**2


def _next_spread(spread: float, precision: Floats, effects: Floats, covariance: Floats) -> float:
    """MacKay's update: τ² is the effects' own sum of squares, over the number of them that the log determines."""
    own_parts = spread**2 * precision @ effects
    n_determined = spread**2 * (precision.trace() - (precision @ covariance * precision).sum())
    return float(np.sqrt((own_parts @ own_parts + _USUAL_SPREAD**2) / (n_determined + 1)))
