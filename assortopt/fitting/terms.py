"""From the names of features to a design."""

import numpy as np

from assortopt.fitting.columns import is_per_visit
from assortopt.fitting.design import Design, Factor, Interaction
from assortopt.io.log import Log
from assortopt.io.tables import column_key
from oracles.errors import InputError

MOST_COEFFICIENTS = 10_000
MOST_STORES = 1_000
_MOST_PRODUCTS = 200_000_000  # rows × the columns of interactions, which are dense


def design_of(log: Log, features: list[str], categorical: list[str], item_effects: bool, constant: bool) -> Design:
    """With an outside option the first factor keeps all its levels, which sets how often visitors buy at all."""
    products = [name for name in features if ":" in name and name not in log.table]
    columns = [name for name in features if name not in products]
    item, coded = column_key(log.item_column), {column_key(name): name for name in categorical}
    store = log.store_column and column_key(log.store_column)
    used = {column_key(name): name for name in [log.item_column] * item_effects + columns} | coded
    design = Design([], [], constant, log.item_column if item != "item" and "item" in used else "item")

    def factor_of(name: str, has_base: bool) -> Factor | None:
        """None for a column of numbers."""
        key = column_key(name)
        if not (key in (item, store) or key in coded or log.table.is_text(name)):
            return None
        codes, labels = log.table.codes(name)
        if len(labels) > MOST_COEFFICIENTS:
            raise InputError(f"{name!r} has {len(labels):,} categories, but fit takes {MOST_COEFFICIENTS:,} at most")
        chosen = [labels[code] for code in np.unique(codes[log.chosen])]
        return Factor.of(design.item_column if key == item else name, list(labels), chosen, has_base, key == item)

    for name in used.values():
        if factor := factor_of(name, bool(design.factors or constant or not log.has_outside)):
            design.factors.append(factor)
        else:
            design.numeric.append(name)
    for product in products:
        parts = [name.strip() for name in product.split(":")]
        _add_interaction(design, log, parts, [factor_of(name, True) for name in parts])

    if len(design.names) > MOST_COEFFICIENTS:
        raise InputError(
            f"fit takes {MOST_COEFFICIENTS:,} coefficients at most, not {len(design.names):,}: name fewer features"
        )
    if (width := sum(len(term.names) for term in design.interactions)) * len(log.table) > _MOST_PRODUCTS:
        raise InputError(
            f"{width:,} interaction terms on {len(log.table):,} rows pass the limit of {_MOST_PRODUCTS:,} values: "
            "use a column with fewer categories"
        )
    return design


def _add_interaction(design: Design, log: Log, parts: list[str], factors: list[Factor | None]) -> None:
    """A slope for each category is held as the base category's slope, and the others' differences from it."""
    numeric = [name for name, factor in zip(parts, factors, strict=True) if factor is None]
    categories = [factor for factor in factors if factor is not None]
    if not numeric or len(categories) > 1:
        raise InputError(
            f"{':'.join(parts)!r} joins several columns of categories, but an interaction takes one at most, "
            "beside numbers: add a column that holds their combinations"
        )
    terms = [Interaction(numeric, categories[0])] if categories else []
    if not categories or log.has_outside or not all(is_per_visit(log, name) for name in numeric):
        if len(numeric) > 1:
            terms.insert(0, Interaction(numeric, None))
        elif column_key(numeric[0]) not in map(column_key, design.numeric):
            design.numeric.append(numeric[0])
    for term in terms:
        if term.key not in (other.key for other in design.interactions):
            design.interactions.append(term)


def store_factor(log: Log, design: Design) -> Factor | None:
    """An effect for each store, if the log has several and the design does not already tell them apart."""
    column = log.store_column
    named = [*design.numeric, *(factor.column for factor in design.factors)]
    if column is None or column_key(column) in map(column_key, named):
        return None
    factor = Factor.of(column, log.table.codes(column)[1], [], False, False)
    factor.is_store = True
    return factor if len(factor.levels) > 1 else None
