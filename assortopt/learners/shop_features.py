"""A shop's features, from the columns of its catalog and of its visitors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from assortopt.fitting.design import Design, Factor, Interaction, ItemFeatures
from assortopt.io.tables import Table
from assortopt.io.visitors import Visitors
from oracles.compiled import Floats, Ints
from oracles.errors import InputError

#: The column and the label of an item or category that the design lacks, or None for a place that is still spare.
NewLevel = tuple[str, str] | None


class ShopFeatures:
    """The features of each visitor and item, as the item's row of one matrix times the visitor's row of another.

    Each matrix has ones where the other gives the feature, so no matrix has a row for every pair.

    The features are the design's, then an effect for each of `new_levels`, then any constant. A level that is met
    here for the first time takes a spare place in that list. If there is none, it is named in `unlisted`.
    """

    def __init__(
        self, design: Design, new_levels: list[NewLevel], n_features: int, items: Table, visitors: Visitors | None
    ) -> None:
        self._items, self._visitors, self._new_levels = items, visitors, new_levels
        self._new_positions = len(design.names) + np.arange(len(new_levels))
        self.unlisted: list[str] = []
        self._blocks: list[tuple[Table, Ints, Floats]] = []  # some features' positions, and their values for a table
        for position, name in enumerate(design.numeric):  # price:member is a product, unless a column has that name
            self._add_product(np.array([position]), name.split(":") if self._find(name) is None else [name])
        position = len(design.numeric)
        for term in design.interactions:
            self._add_interaction(position + np.arange(len(term.names)), term)
            position += len(term.names)
        if design.item_features is not None:
            self._add_traits(position + design.has_constant, design.item_features, design.item_column, design.factors)
        position = design.n_dense
        for factor in design.factors:
            self._add_factor(position, factor)
            position += len(factor.levels) - factor.has_base

        self._by_item = np.ones((len(items), n_features))
        self._by_item[:, self._new_positions] = [level is not None for level in new_levels]
        for table, positions, values in self._blocks:
            if table is items:
                self._by_item[:, positions] *= values
        self._blocks = [block for block in self._blocks if block[0] is not items]

    def of(self, item_rows: Ints, visitor_rows: slice) -> Floats:
        """(items, d), for rows as `Visitors.rows` gives them."""
        features = self._by_item[item_rows]
        for _, positions, values in self._blocks:
            features[:, positions] *= values[visitor_rows]
        return features

    def _find(self, column: str) -> Table | None:
        if self._visitors is not None:
            return self._visitors.holder(column)
        return self._items if column in self._items else None

    def _holder(self, column: str) -> Table:
        if (table := self._find(column)) is None:
            tables = [self._items] if self._visitors is None else [self._items, self._visitors.table]
            lacks = dict.fromkeys(
                f"{table.name} has no column {column!r}: its columns are {table.columns}" for table in tables
            )
            raise InputError(", and ".join(lacks))
        return table

    def _add_product(self, positions: Ints, columns: list[str]) -> None:
        for column in columns:
            table = self._holder(column)
            self._blocks.append((table, positions, Interaction([column], None).of(table, None)))

    def _add_interaction(self, positions: Ints, term: Interaction) -> None:
        self._add_product(positions, term.numeric)
        if (factor := term.factor) is not None:
            table, places = self._places(factor)
            self._blocks.append((table, positions, _indicators(places, len(factor.levels), average=True)[:, 1:]))

    def _add_traits(self, position: int, traits: ItemFeatures, column: str, factors: list[Factor]) -> None:
        """A new item's traits are kept as they are first seen, so that a later discount does not change them."""
        table = self._holder(column)
        if not set(table.codes(column)[1]) <= set(traits.items):
            priced = (
                self._items if all(name in self._items for name in traits.columns) else self._holder(traits.columns[0])
            )
            codes, labels = priced.codes(column)
            is_new = ~pd.Index(labels).isin(traits.items)
            new_rows = np.unique(codes, return_index=True)[1][is_new]
            places = np.full((len(priced), traits.categories.shape[1]), -1)
            for known, factor in zip(places.T, factors, strict=False):
                if factor.column in priced:
                    known[:] = factor.row_places(priced, column, may_be_new=True)
            values = traits.of(priced, column, list(places.T))[new_rows]
            traits.items = traits.items + [label for label, new in zip(labels, is_new, strict=True) if new]
            traits.values = np.vstack([traits.values, values])
            traits.categories = np.vstack([traits.categories, places[new_rows]])
        codes, labels = table.codes(column)
        # An item that is still unknown, at −1, is one that no visitor can be offered.
        values = traits.values[pd.Index(traits.items).get_indexer(labels)[codes]]
        self._blocks.append((table, position + np.arange(values.shape[1]), values))

    def _add_factor(self, position: int, factor: Factor) -> None:
        """A new level has the average effect of the fitted ones, plus its own, which starts at 0."""
        table, places = self._places(factor)
        n_levels = len(factor.levels)
        if factor.column in table and (places < 0).any():
            self._enrol(factor, table.take(places < 0).codes(factor.column)[1])
            table, places = self._places(factor)
        is_centred = factor.spread is not None or factor.is_store  # then the average effect is 0
        effects = _indicators(places, n_levels, average=not is_centred)[:, factor.has_base :]
        self._blocks.append((table, position + np.arange(effects.shape[1]), effects))
        own = self._new_positions[list(self._own_levels(factor))]
        self._blocks.append((table, own, places[:, None] == n_levels + np.arange(len(own))))

    def _places(self, factor: Factor) -> tuple[Table, Ints]:
        """The factor's table, and each row's place among the fitted levels and then the new ones, or −1."""
        table = self._items if factor.is_store and self._find(factor.column) is None else self._holder(factor.column)
        known = replace(factor, levels=[*factor.levels, *self._own_levels(factor).values()])
        return table, known.row_places(table, None, may_be_new=True)

    def _own_levels(self, factor: Factor) -> dict[int, str]:
        """The labels of the factor's new levels, by their places in `new_levels`."""
        return {at: level[1] for at, level in enumerate(self._new_levels) if level and level[0] == factor.column}

    def _enrol(self, factor: Factor, labels: list[str]) -> None:
        for label in {factor.key(label): label for label in labels}.values():
            if None in self._new_levels:
                self._new_levels[self._new_levels.index(None)] = factor.column, label
            else:
                self.unlisted.append(f"{factor.column}[{label}]")


def _indicators(places: Ints, n_levels: int, average: bool) -> Floats:
    """(rows, levels). A row whose place is none of the levels has their `average`, or else zeros."""
    is_new = (places < 0) | (places >= n_levels)
    return np.where(is_new[:, None], average / n_levels, places[:, None] == np.arange(n_levels))
