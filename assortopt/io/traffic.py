"""How many visitors each period of a log had, and how many of them bought nothing."""

import numpy as np

from assortopt.io.tables import Table
from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats, Ints

_LEAST_KEPT = 0.1  # of the visitors who bought nothing


def read_traffic(table: Table, column: str, starts: Ints) -> Floats:
    """Each period's traffic, which any of its rows may give. NaN if none does."""
    values = np.full(len(table), np.nan)
    is_given = ~table.is_blank(column)
    values[is_given] = (table if is_given.all() else table.take(is_given)).numbers(column)
    table.require(~(values < 0), column, "is negative")
    table.require(~(values > LARGEST_AMOUNT), column, "is too large")
    table.require(is_given.any(), column, "the column is empty: for a log with no traffic, leave out traffic=")
    traffic = np.fmax.reduceat(values, starts[:-1])
    agrees = ~is_given | (values == traffic.repeat(np.diff(starts)))
    table.require(agrees, column, "differs from another row of its period, but traffic counts the period's visitors")
    return traffic


def no_purchases(traffic: Floats, units: Floats, weights: Floats) -> Floats:
    """How often the outside option was taken in each period, given its `traffic` and `units`, and its weight.

    Each unit sold is one choice. Units beyond a period's traffic are taken off the other periods' visitors who bought
    nothing, so that choices add up to visitors, and a purchase probability is the units sold per visitor. That cannot
    be done if nearly a unit is sold per visitor, or more: then there are more choices than visitors.
    """
    spare = np.maximum(traffic - units, 0)
    kept = weights @ (traffic - units) / (weights @ spare) if weights @ spare else 0.0
    return weights * spare * (kept if kept >= _LEAST_KEPT else 1.0)
