"""Catalogs: a row per item, with its revenue and its weight or utility."""

from assortopt.io.tables import Source, Table, column_key, read_table
from oracles.assortment.problem import Problem
from oracles.compiled import Floats
from oracles.errors import InputError


def read_catalog(source: Source, *, max_items: int | None = None, outside_weight: float = 1.0) -> Problem:
    """The problem for a file or data frame with the columns `item`, `revenue`, and `weight` or `utility`."""
    table = _without_total(read_table(source, required=["item", "revenue"]))
    labels = table.labels("item")
    if (repeated := labels.duplicated().to_numpy()).any():
        label = labels.iloc[row := int(repeated.argmax())]
        raise table.error(row, "item", f"duplicate label {label!r}, first seen in row {(labels == label).idxmax()}")
    if ("weight" in table) == ("utility" in table):
        raise InputError(
            f"{table.name} must have exactly one of the columns 'weight' and 'utility': it has {table.columns}"
        )
    return Problem(
        table.numbers("revenue"),
        weights=_weights(table, "weight") if "weight" in table else None,
        utilities=table.numbers("utility") if "utility" in table else None,
        max_items=max_items,
        outside_weight=outside_weight,
        labels=labels,
    )


def _weights(table: Table, column: str) -> Floats:
    weights = table.numbers(column)
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise table.error(row, column, f"{weights[row]:g} is negative, but a weight cannot be")
    return weights


def _without_total(table: Table) -> Table:
    """The table less a last row of column sums. An item that is merely named "Total" stays."""
    last = len(table) - 1
    if last < 2 or column_key(table.text("item").iloc[last]).strip(":") not in (
        "total",
        "totals",
        "grand_total",
        "sum",
    ):
        return table
    columns = [table.numbers(name) for name in ("revenue", "weight", "utility") if name in table]
    # Cells are often shown rounded while their sum is not.
    adds_up = [abs(values[:last].sum() - values[last]) <= 0.03 * abs(values[:last]).sum() for values in columns]
    if any(adds_up) and not all(adds_up):
        raise table.error(last, "item", "this looks like a row of totals: remove it, or rename the item")
    return table.head(last) if all(adds_up) else table
