"""The Markov chain choice model, fitted to a log.

A missing item's buyers move by the arrivals' logits plus deviations of its own, which have the prior N(0, τ²). With no
deviations the chain is an MNL. τ maximises Laplace's approximate evidence, so the chain departs from the MNL only as
far as the log supports.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.markov import ChainLikelihood, Walks, distinct_offers, moves_of, offer_chances, possible_moves
from assortopt.estimation.newton import Minimum, minimise
from assortopt.estimation.store_rates import StoreChainLikelihood
from assortopt.fitting import substitution
from assortopt.fitting.base import Builder, MarketShare
from assortopt.fitting.design import Design, Factor
from assortopt.fitting.diagnostics import listed
from assortopt.fitting.estimate import Penalty
from assortopt.fitting.fixed_ranges import only_differ_between_stores
from assortopt.fitting.prepare import Prepared, prepare
from assortopt.fitting.ranges import Ranges
from assortopt.fitting.score import share_utilities
from assortopt.fitting.shrinkage import next_spread
from assortopt.fitting.totals import Totals
from assortopt.io.catalog_rows import NEW_ITEM
from assortopt.io.log import Log
from assortopt.io.tables import Table
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.models.markov.model import MarkovChain
from oracles.threads import one_blas_thread

MOST_ITEMS = 50  # time grows with the sixth power of this

_ARRIVAL_SPREAD = 3.0  # a wide prior around the MNL, which keeps the logit of an item that never sold finite
_WIDEST = 4.0  # past this τ a move is all or nothing, and the evidence can go on rising without end
_HELD = 1e-3  # the τ of moves that are held at the MNL's
_MOST_ROUNDS = 20


@dataclass(eq=False, repr=False, kw_only=True)
class MarkovFit(substitution.SubstitutionFit):
    """A fitted Markov chain. θ holds the logits of its moves, and `spread` is τ."""

    spread: float

    @property
    def items(self) -> list[str]:
        return self.design.factors[0].levels

    @property
    def arrivals(self) -> pd.Series:
        """The chance that a visitor first wants each item."""
        return pd.Series(self._moves(self.theta)[-1, : len(self.items)], pd.Index(self.items, name="item"))

    @property
    def transitions(self) -> pd.DataFrame:
        """The chance of moving from the row's item, if it is missing, to the column's. The rest leave."""
        return pd.DataFrame(self._moves(self.theta)[:-1, : len(self.items)], self.arrivals.index, self.items)

    @property
    def names(self) -> list[str]:
        sources, targets = [*self.items, "(arrival)"], [*self.items, "(no purchase)"]
        moves = np.argwhere(possible_moves(len(self.items), self.has_outside))
        return [f"{sources[source]} -> {targets[target]}" for source, target in moves]

    def _summary_table(self) -> str:
        from tabulate import tabulate

        moves = self.transitions
        columns = {"arrival": self.arrivals, "first substitute": moves.idxmax(axis=1), "its share": moves.max(axis=1)}
        columns |= {"share that leaves": 1 - moves.sum(axis=1)} if self.has_outside else {}
        return tabulate(pd.DataFrame(columns), headers="keys", floatfmt=".3f", disable_numparse=[0, 2])

    def _is_shrunk(self) -> Bools:
        return possible_moves(len(self.items), self.has_outside).nonzero()[0] < len(self.items)  # all but the arrivals

    def _moves(self, theta: Floats) -> Floats:
        return moves_of(theta, possible_moves(len(self.items), self.has_outside))

    def _states(self, table: Table) -> tuple[Ints, Ints]:
        """Each row's state, and the item that each further state copies: a new item gets a state of its own."""
        items, originals = _places(self.design, table, self.design.item_column), np.empty(0, np.intp)
        if NEW_ITEM in table:
            ids = table.text(NEW_ITEM)
            new = np.flatnonzero(ids != "")
            _, firsts, codes = np.unique(ids[new], return_index=True, return_inverse=True)
            originals, items[new] = items[new[firsts]], len(self.items) + codes
        return items, originals

    def _builder(self, offer: Visits, table: Table, rows: Ints) -> Builder:
        column, (items, originals) = self.design.item_column, self._states(table)
        table, items = table.take(rows), items[rows]
        problem = "stands on two rows, but a Markov chain takes no price menus"
        table.require(~pd.Index(items).duplicated(), column, problem)

        def build(theta: Floats, effects: Floats | float, market_share: MarketShare | None) -> MarkovChain:
            moves = _with_copies(self._moves(theta), originals)
            if market_share is not None:
                moves = _with_share(moves, market_share[0], items[market_share[1]])
            elif not self.has_outside:
                raise InputError("every visit of the chain's log bought, so it needs a market share")
            # The chain as it is seen at the catalog's items: a walk passes through the others.
            kept = moves @ Walks.of(moves, _as_offer(items, moves)).ends[0][:, items]
            return MarkovChain(kept[-1].clip(0), kept[items].clip(0))

        return build

    def _chances(self, offer: Table) -> Floats:
        if NEW_ITEM not in offer:
            return super()._chances(offer)
        items, originals = self._states(offer)
        moves = _with_copies(self._moves(self.theta), originals)
        offer.require(items >= 0, self.design.item_column, "is not in the fitted log")
        return offer_chances(moves, _as_offer(items, moves))[0, items]

    def _log_chances(self, visits: Visits, table: Table, item_column: str) -> tuple[Floats, Floats]:
        """An item that the chain lacks draws from all others alike, as the median item would in an MNL."""
        moves, items, n_items = self._moves(self.theta), _places(self.design, table, item_column), len(self.items)
        offers, offer_of = distinct_offers(visits.starts, items, n_items)
        known = offers @ moves[-1, :n_items] + moves[-1, n_items:].sum()
        offers[known == 0] = True  # so that the walk ends; its chances count for nothing
        chances = offer_chances(moves, offers) * known[:, None]
        sizes, median = np.diff(visits.starts), np.median(moves[-1, :n_items])
        weights = np.where(items < 0, median, chances[offer_of.repeat(sizes), items])
        totals = known[offer_of] + median * np.add.reduceat(items < 0, visits.starts[:-1], dtype=float)
        left = np.log(chances[offer_of, -1] / totals) if self.has_outside else np.zeros(len(totals))
        return np.log(weights / totals.repeat(sizes)), left


@one_blas_thread()
def fit_markov(log: Log, *, weights: str | None = None, robust: bool = False, cluster: str | None = None) -> MarkovFit:
    """Fit a Markov chain: where each item's buyers turn when it is missing. It takes up to 50 items, and no features.

    The result is a `Fit` with `arrivals` and `transitions`. See `fit` for the parameters.

    Examples
    --------
    >>> fit = ao.fit_markov(ao.read_log("examples/visits.csv"))
    >>> bool((fit.transitions.sum(axis=1) < 1).all())
    True
    """
    data = prepare(log, [], item_effects=True, constant=False, weights=weights, cluster=cluster)
    log, visits = data.log, data.visits
    labels = sorted(set(log.table.text(log.item_column)))
    if not 2 <= len(labels) <= MOST_ITEMS:
        raise InputError(f"a Markov chain is fitted to 2 to {MOST_ITEMS} items, but the log has {len(labels):,}")
    design = Design([], [Factor("item", labels, has_base=False, is_item=True)])
    items = _places(design, log.table, log.item_column)
    stores = np.zeros(log.n_visits, np.intp) if log.store_column is None else log.groups(log.store_column)
    likelihood = pooled = ChainLikelihood(visits, items, len(labels))
    if has_rates := visits.has_outside and stores.any():
        likelihood = StoreChainLikelihood(visits, items, len(labels), stores)
    mnl = np.append(share_utilities(visits, items), [0.0] * visits.has_outside)
    is_held = only_differ_between_stores(visits.starts, stores, items, len(labels)) & has_rates
    best, penalty, spread = _maximise(data, likelihood, mnl, is_held)

    optimum = substitution.Optimum(
        theta=best.theta,
        loss=best.data.loss,
        bought=np.log(likelihood.chances(best.theta)),
        covariance=best.covariance,
        precision=penalty.precision,
        gradients=lambda clusters: likelihood.gradients(best.theta, clusters),
        converged=best.converged,
    )
    ranges = Ranges(labels, *np.zeros((2, len(labels), 0)))
    fields = substitution.common_fields(data, optimum, robust, cluster)
    fit = MarkovFit(design=design, ridge=0.0, ranges=ranges, spread=spread, **fields)
    fit.notes.append(f"The moves are shrunk towards an MNL's, with a spread of {spread:.2g} in their logits.")
    if unused := log.other_columns(weights, cluster):
        fit.notes.append(f"A Markov chain has no features, so it does not use {listed(unused)}.")
    store = log.store_column
    if stores.any():
        fit.doubts.append(f"A Markov chain cannot tell one {store} from another: its forecasts are for all together.")
    if has_rates:
        _leave_out_rates(fit, data, pooled)
    if held := np.array(labels)[is_held].tolist():
        fit.doubts.append(
            f"Not identified: no {store} has visits both with and without {listed(held)}, "
            "whose buyers are taken to move as in an MNL."
        )
    if always := np.array(labels)[likelihood.offers.all(axis=0)].tolist():
        fit.doubts.append(
            f"Not identified: no visit lacks {listed(always)}, whose buyers are taken to move as in an MNL."
        )
    fit.warn()
    return fit


def _leave_out_rates(fit: MarkovFit, data: Prepared, pooled: ChainLikelihood) -> None:
    """The fit does not keep the stores' rates, so it must report the sales and the likelihood of what it forecasts."""
    assert fit.totals is not None
    fit.totals = Totals.of(data, pooled.chances(fit.theta) * data.visits.shown, fit.totals.dispersion, False)
    fit.log_likelihood = float(fit._log_likelihoods(data.visits, data.log, None).sum()) * data.scale
    fit.notes.append(f"The moves allow for each {data.log.store_column}'s purchase rate. The log-likelihood does not.")


def _maximise(
    data: Prepared, likelihood: ChainLikelihood, mnl: Floats, is_held: Bools
) -> tuple[Minimum, Penalty, float]:
    """Fisher scoring from the MNL's logits, with the prior that it ends at, and that prior's τ."""
    sources, targets = likelihood.is_possible.nonzero()
    moves = np.arange(len(targets) - len(mnl))
    arrivals = len(moves) + targets[moves]  # the position in θ of the arrival at each move's target
    contrasts = np.eye(len(moves), len(targets))
    contrasts[moves, arrivals] = -1
    is_free, anchoring = ~is_held[sources[moves]], (np.arange(len(targets)) >= len(moves)) / _ARRIVAL_SPREAD**2
    held, contrasts = contrasts[~is_free], contrasts[is_free]
    tying, fixed = contrasts.T @ contrasts, held.T @ held / _HELD**2 + np.diag(anchoring)
    theta, spread, dispersion = mnl[targets], 0.5, 1.0
    for _ in range(_MOST_ROUNDS):
        # Sales that vary more than a multinomial's count for that much less against the prior.
        last = spread**2 / dispersion
        penalty = Penalty(dispersion * (tying / spread**2 + fixed), dispersion * anchoring * mnl[targets])
        best = minimise(likelihood.expand, theta, *penalty, dispersion)  # a standard error is close enough for τ
        theta, own = best.theta, best.covariance.diagonal()
        variances = dispersion * (own[moves] + own[arrivals] - 2 * best.covariance[moves, arrivals])
        spread = min(next_spread(spread, contrasts @ (theta + best.step), variances[is_free]), _WIDEST)
        dispersion = substitution.dispersion_of(data, likelihood.chances(theta) * data.visits.shown)
        if abs(spread**2 / dispersion / last - 1) < 0.05:
            break
    return minimise(likelihood.expand, theta, *penalty, 1e-3 * dispersion), penalty, spread


def _places(design: Design, table: Table, column: str) -> Ints:
    """Each row's item among the chain's, or −1."""
    codes, labels = table.codes(column)
    return design.factors[0].places(labels)[codes]


def _as_offer(items: Ints, moves: Floats) -> Bools:
    return np.isin(np.arange(len(moves) - 1), items)[None]


def _with_copies(moves: Floats, originals: Ints) -> Floats:
    """The moves with one more item like each of the `originals`. If the chain is an MNL, so is the result."""
    if not len(originals):
        return moves
    n_items, arrivals = len(moves) - 1, moves[-1]
    items = np.append(np.arange(n_items), originals)
    weights = moves[np.ix_(np.append(items, n_items), np.append(items, np.arange(n_items, moves.shape[1])))]
    sources, targets = np.nonzero((items[:, None] == items) & ~np.eye(len(items), dtype=bool))
    weights[sources, targets] = arrivals[items[targets]] / (1 - arrivals[items[targets]])
    return weights / weights.sum(axis=1, keepdims=True)


def _with_share(moves: Floats, share: float, current: Ints) -> Floats:
    """The moves with the outside option's weight scaled so that the `current` items win this share of the visits."""
    n_items, offer = len(moves) - 1, _as_offer(current, moves)
    if moves.shape[1] == n_items:
        # As in an MNL: a weight of 1 beside the arrivals at all items but the one that is left behind.
        moves = np.column_stack([moves, 1 / np.append(1 - moves[-1], 1)])

    def shifted(shift: float) -> Floats:
        weights = moves * np.append(np.ones(n_items), np.exp(shift))
        return weights / weights.sum(axis=1, keepdims=True)

    return shifted(
        substitution.shift_for_share(lambda shift: 1 - Walks.of(shifted(shift), offer).chances[0, -1], share)
    )
