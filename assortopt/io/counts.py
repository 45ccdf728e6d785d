"""Logs whose visits hold more than one choice: periods, and baskets."""

from dataclasses import replace

import numpy as np

from assortopt.io.stores import items_by_store, store_column, unstocked
from assortopt.io.traffic import no_purchases, read_traffic
from assortopt.io.units import are_periods, names_shopper
from assortopt.io.visits import Log
from oracles.compiled import Bools
from oracles.errors import InputError

_MOST_NAMED = 10


def with_traffic(log: Log, traffic: str | int | None) -> Log:
    """`log`, whose visits each have one visitor so far, as `read_log` returns it for this `traffic`."""
    if (is_return := log.units < 0).any():
        first = log.table.row_numbers[int(is_return.argmax())]
        note = f"Rows with negative units count as selling none: {is_return.sum():,}, such as row {first}."
        log = _noting(replace(log, units=log.units.clip(0)), note)
    if traffic == "" or (traffic is None and are_periods(log.keys, log.units, log.totals)):
        note = (
            "Visits are read as periods with unknown traffic, so the fit is of which item a buyer picks. "
            "Name a column of visitors with traffic= (--traffic), or say traffic=1 if each visit is one shopper."
        )
        return _stocked(_noting(replace(log, traffic=None, has_periods=True), note))
    if isinstance(traffic, str):
        return _noting_excess(_stocked(_with_column(log, traffic)))
    return _as_baskets(log) if log.has_counts else log


def _with_column(log: Log, column: str) -> Log:
    traffic = read_traffic(log.table, column, log.starts)
    log = replace(log, traffic=traffic, traffic_column=column, has_periods=True)
    if (is_unknown := np.isnan(traffic)).any():
        note = f"Left out the periods with no {column!r}: {_named(log, is_unknown)}."
        log, traffic = _noting(log.take(~is_unknown), note), traffic[~is_unknown]
    is_over = log.totals > traffic
    if is_over.mean() > 0.5 and traffic.max() > 1:
        raise InputError(
            f"{log.table.name}: units exceed {column!r} in most periods ({_named(log, is_over)}). It should count all "
            "of a period's visitors. If it does, and they buy several units each, leave out traffic= (--traffic)"
        )
    return log


def _as_baskets(log: Log) -> Log:
    for name in filter(names_shopper, log.other_columns()):
        codes = log.table[name].encoded[0]
        if (differs := codes != codes[log.starts[:-1]].repeat(np.diff(log.starts))).any():
            row = int(differs.argmax())
            advice = "If visit numbers start again, as for each customer, give all the columns that identify a visit"
            raise log.table.error(row, name, f"it changes within visit {log.visit_name(row)}. {advice}")
    note = "Visits are read as baskets: each unit is one choice."
    if log.has_outside:
        note += ' If they are periods, name their visitors with traffic= (--traffic), or say traffic="".'
    return _noting(log, note, *_on_choices(log))


def _stocked(log: Log) -> Log:
    """The log with its column of stores, less the rows of what they did not stock."""
    log = replace(log, store_column=store_column(log.table, log.keys, log.starts))
    if log.units.all():
        return _noting(log, "No row has 0 units. An item with no row in a period counts as not offered then.")
    if "available" in log.table:
        return log
    if not (rows := unstocked(log.table, log.item_column, log.store_column, log.units)).any():
        return log
    row = int(rows.argmax())
    place = f" in {log.store_column} {log.table.cell(row, log.store_column)}" if log.store_column else ""
    note = (
        f"Left out {rows.sum():,} rows of items that a store never sold and seems not to stock, such as "
        f"{log.table.cell(row, log.item_column)}{place}. A column 'available' overrides this."
    )
    unsold = items_by_store(log.table, log.item_column, log.store_column, rows)
    return _noting(replace(log.take_rows(~rows), unsold=unsold), note)


def _noting_excess(log: Log) -> Log:
    if log.traffic is None or not (is_over := log.totals > log.traffic).any():
        return log
    note = f"Units exceed traffic in {is_over.sum():,} of the periods, and all count as sold: {_named(log, is_over)}."
    return _noting(log, note, *_on_choices(log))


def _on_choices(log: Log) -> list[str]:
    """What a probability is per, where visitors may buy several units."""
    if log.traffic is None or not log.has_outside:
        return []
    choices = (log.totals + no_purchases(log.traffic, log.totals, np.ones(log.n_visits))).sum() / log.traffic.sum()
    if np.isclose(choices, 1):
        return ["A purchase probability is the units sold per visitor."]
    return [f"A visitor makes {choices:.4g} choices on average. Visits and probabilities are counted per choice."]


def _named(log: Log, visits: Bools) -> str:
    rows = log.starts[:-1][visits]
    names = (", ".join(f"{key} {log.table.cell(row, key)}" for key in log.keys) for row in rows[:_MOST_NAMED])
    return "; ".join(names) + (f"; and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else "")


def _noting(log: Log, *notes: str) -> Log:
    return replace(log, notes=(*log.notes, *notes))
