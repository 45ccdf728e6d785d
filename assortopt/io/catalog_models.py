"""The choice model that a catalog's own columns state."""

import numpy as np

from assortopt.io.catalog_rows import CatalogRows
from assortopt.io.tables import Table, column_key
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.models.base import BuiltInModel
from oracles.models.markov.model import MarkovChain
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.model import MNL
from oracles.models.nested.model import NestedLogit

_TO = ("to:", "to_")
#: A dissimilarity or a visibility above this was meant as a percentage.
LARGEST_FACTOR = 10


def own_model(catalog: CatalogRows, outside_weight: float) -> BuiltInModel:
    """The model of the catalog's entries: a Markov chain, a nested logit, a mixture, or else one MNL."""
    table = catalog.table
    has_weights = "weight" in table or "utility" in table
    is_chain = "arrival" in table and (
        not has_weights or any(column_key(name).startswith("to:") for name in table.columns)
    )
    if is_chain and has_weights:
        raise InputError(f"{table.name} has a Markov chain's columns, and weights or utilities too: remove one kind")
    is_nested = "dissimilarity" in table or "nest_outside_weight" in table
    if is_chain + is_nested + catalog.has_segments > 1:
        raise InputError(f"{table.name} may have only one of the columns 'arrival', 'dissimilarity' and 'segment'")
    if is_chain:
        return _chain(catalog, outside_weight)
    kind, values = _weights_or_utilities(table)
    if catalog.has_segments:
        given = {kind: catalog.by_segment(values)}
        return Mixture(
            given.get("weights"), catalog.shares(), utilities=given.get("utilities"), outside_weight=outside_weight
        )
    given = {kind: values[catalog.entry_rows]}
    if not is_nested:
        return MNL(given.get("weights"), utilities=given.get("utilities"), outside_weight=outside_weight)
    nests, rows = catalog.groups("nest")[0], catalog.entry_rows
    dissimilarities = catalog.per_group(nests, "dissimilarity")
    table.require(dissimilarities[nests] > 0, "dissimilarity", "must be above 0")
    table.require(dissimilarities[nests] <= LARGEST_FACTOR, "dissimilarity", "is too large: write 70% as 0.7")
    leaving = catalog.per_group(nests, "nest_outside_weight") if "nest_outside_weight" in table else None
    if leaving is not None:
        table.require(leaving[nests] >= 0, "nest_outside_weight", "is negative, but a weight cannot be")
    return NestedLogit(
        weights=given.get("weights"),
        utilities=given.get("utilities"),
        nests=nests[rows],
        dissimilarities=dissimilarities,
        outside_weight=outside_weight,
        nest_outside_weights=leaving,
    )


def _weights_or_utilities(table: Table) -> tuple[str, Floats]:
    if ("weight" in table) == ("utility" in table):
        raise InputError(
            f"{table.name} must have exactly one of the columns 'weight' and 'utility', or come with a fitted "
            f"model: it has {table.columns}"
        )
    if "utility" in table:
        return "utilities", table.numbers("utility")
    weights = table.numbers("weight")
    table.require(weights >= 0, "weight", "is negative, but a weight cannot be")
    return "weights", weights


def _chain(catalog: CatalogRows, outside_weight: float) -> MarkovChain:
    """The column `to:ITEM` has each row's chance of moving on to that item. A blank, or no column, is 0."""
    table = catalog.table
    if len(table) > catalog.n_items or outside_weight != 1:
        raise InputError(f"{table.name} states a Markov chain, which takes neither price menus nor an outside weight")
    places = {column_key(item): place for place, item in enumerate(table.text("item"))}
    transitions = np.zeros((len(table), len(table)))
    columns = [column for column in table.columns if column_key(column).startswith(_TO)]
    if not columns:
        raise InputError(
            f"{table.name} has the column 'arrival', so it needs some such as 'to:{table.cell(0, 'item')}'"
        )
    if len(places) < len(table):
        raise InputError(f"{table.name} states a Markov chain, whose ids must differ in more than case and spaces")
    for column in columns:
        if (place := places.get(column_key(column.strip()[len("to:") :]))) is None:
            raise InputError(f"{table.name} has the column {column!r}, but no such item")
        if transitions[:, place].any():
            raise InputError(f"{table.name} has two columns for moves to the item of {column!r}: remove one")
        if (is_given := ~table.is_blank(column)).any():
            transitions[is_given, place] = table.take(is_given).numbers(column)
    try:
        return MarkovChain(table.numbers("arrival"), transitions, labels=catalog.ids)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
