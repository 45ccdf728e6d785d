"""How a table's columns become a model's features."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from assortopt.io.tables import Table, category_key, column_key, number_key
from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats, Ints


@dataclass
class Factor:
    """A column of categories. Each of `levels` has an effect, except that the first is the base if `has_base`.

    If the effects are shrunk towards 0, `spread` is their standard deviation, and any other level has an effect of 0.
    Stores' effects are measured from the typical store, which stands for a new store, or for none.
    """

    column: str
    levels: list[str]
    has_base: bool
    is_item: bool = False
    spread: float | None = None
    is_store: bool = False

    @classmethod
    def of(cls, column: str, labels: list[str], chosen: list[str], has_base: bool, is_item: bool) -> "Factor":
        """Levels in alphabetical order, except that the base is the first of those in `chosen`."""
        factor = cls(column, [], has_base, is_item)
        factor.levels = list({factor.key(label): label for label in sorted(labels, reverse=True)}.values())[::-1]
        if has_base:
            keys = set(map(factor.key, chosen))
            base = next(at for at, level in enumerate(factor.levels) if factor.key(level) in keys)
            factor.levels.insert(0, factor.levels.pop(base))
        return factor

    def key(self, label: str) -> str:
        """What a level is matched by. Item labels must match exactly."""
        return label if self.is_item else category_key(label)

    def places(self, labels: list[str]) -> Ints:
        """The place of each label among the levels, or −1."""
        places = pd.Index(map(self.key, self.levels)).get_indexer(list(map(self.key, labels)))
        # A table of numbers holds 1.10 as 1.1. The two match, as long as neither side has both.
        for at in np.flatnonzero(places < 0) if not self.is_item else ():
            alike = [place for place, level in enumerate(self.levels) if number_key(level) == number_key(labels[at])]
            if len(alike) == 1 and alike[0] not in places:
                places[at] = alike[0]
        return places

    def row_places(self, table: Table, item_column: str | None, may_be_new: bool) -> Ints:
        """The place of each row's level, or −1 for one that `may_be_new`."""
        column = item_column if item_column and self.is_item else self.column
        if self.is_store and column not in table:
            return np.full(len(table), -1)
        codes, labels = table.codes(column)
        places = self.places(labels)[codes]
        if self.is_item and self.spread is None and (places < 0).any():
            require_same_ids(table, column, self.levels)
        if not may_be_new:
            table.require(places >= 0, column, "is not in the fitted log, so the model has no effect for it")
        return places


@dataclass
class Interaction:
    """The product of the `numeric` columns. With a `factor`, it is a feature for each level but the base."""

    numeric: list[str]
    factor: Factor | None

    @property
    def key(self) -> tuple[list[str], str | None]:
        return sorted(map(column_key, self.numeric)), None if self.factor is None else column_key(self.factor.column)

    @property
    def names(self) -> list[str]:
        product = ":".join(self.numeric)
        if self.factor is None:
            return [product]
        return [f"{product}:{self.factor.column}[{level}]" for level in self.factor.levels[1:]]

    def of(self, table: Table, item_column: str | None) -> Floats:
        """A row for each of the table's. A new item gets the mean of the others' slopes."""
        product = np.prod([_amounts(table, name) for name in self.numeric], axis=0)[:, None]
        if self.factor is None:
            return product
        may_be_new = self.factor.is_item or self.factor.spread is not None
        places, size = self.factor.row_places(table, item_column, may_be_new), len(self.factor.levels)
        return product * np.where(places[:, None] < 0, 1 / size, places[:, None] == np.arange(1, size))


def _amounts(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    if len(values) and max(values.max(), -values.min()) > LARGEST_AMOUNT:
        table.require(np.abs(values) <= LARGEST_AMOUNT, column, "is too large")
    return values


@dataclass(eq=False)
class ItemFeatures:
    """Features that are looked up by item: its traits, which are its standardised usual values of `columns`.

    `values` has a row for each of the log's `items`, and one more column if there are minor items' own effects.
    Any other item's traits are `slopes` × (its usual values in the table at hand − `centres`).
    `categories` (items, factors) has each item's place among the levels of the design's first factors, or −1 throughout
    for a factor that varies within items.
    """

    items: list[str]
    values: Floats
    columns: list[str]
    centres: Floats
    slopes: Floats
    categories: Ints

    @property
    def names(self) -> list[str]:
        return [*(f"(usual {name})" for name in self.columns), "(minor items: own effect)"][: self.values.shape[1]]

    def of(self, table: Table, item_column: str, places_by_factor: list[Ints]) -> Floats:
        """A row for each of the table's. A new item's usual value is that of its current row, or else its median."""
        codes, labels = table.codes(item_column)
        places = pd.Index(self.items).get_indexer(labels)[codes]
        values, is_new = self.values[places], places < 0
        if is_new.any():
            require_same_ids(table, item_column, self.items)
            rows = pd.DataFrame({name: table.numbers(name) for name in self.columns}, index=codes)
            usual = rows.groupby(level=0).median()
            if "current" in table:
                usual.update(rows[table.flags("current")].groupby(level=0).median())
            values[is_new] = 0
            values[is_new, : len(self.columns)] = (usual.to_numpy()[codes[is_new]] - self.centres) * self.slopes
        for logged, wanted in zip(self.categories.T, places_by_factor, strict=False):
            if logged[0] >= 0 and (is_new | (logged[places] != wanted)).any():
                self._keep_within_category(values[:, : len(self.columns)], logged, wanted)
        return values

    def _keep_within_category(self, traits: Floats, logged: Ints, wanted: Ints) -> None:
        """Clip each row's traits to those of the logged items in its category.

        A category's effect offsets its items' traits, so an own brand at a premium's usual price would get both gains.
        """
        by_category = pd.DataFrame(self.values[:, : traits.shape[1]]).groupby(logged)
        lowest, highest = (ends.reindex(wanted).to_numpy() for ends in (by_category.min(), by_category.max()))
        traits[:] = np.fmin(np.fmax(traits, lowest), highest)


def require_same_ids(table: Table, column: str, logged: list[str]) -> None:
    """Ids that are written in another way than the log's must not pass for new items."""
    (codes, labels), known = table.codes(column), set(logged)
    alike = {number_key(label): label for label in logged}
    for code, label in enumerate(labels):
        if label not in known and (near := alike.get(number_key(label))):
            problem = f"{label!r} is not in the fitted log, but {near!r} is: write it so, or give a new item another id"
            raise table.error(int((codes == code).argmax()), column, problem)
    if len(labels) > 1 and known.isdisjoint(labels):
        raise table.error(0, column, f"{labels[0]} is not in the fitted log, nor is any other: it has {logged[:3]}")


@dataclass
class Design:
    """The numeric columns, their interactions, perhaps a constant, perhaps features that go by item, then the factors.

    An offer has its labels in `item_column`. That is "item", unless a feature has that name.
    """

    numeric: list[str]
    factors: list[Factor]
    has_constant: bool = False
    item_column: str = "item"
    item_features: ItemFeatures | None = None
    interactions: list[Interaction] = field(default_factory=list)

    @property
    def n_numeric(self) -> int:
        """How many features come before the constant."""
        return len(self.numeric) + sum(len(term.names) for term in self.interactions)

    @property
    def amounts(self) -> list[str]:
        """The columns of numbers: the `numeric` ones, then those that are only in interactions."""
        names = [*self.numeric, *(name for term in self.interactions for name in term.numeric)]
        return list({column_key(name): name for name in names}.values())

    def read_amounts(self, table: Table) -> Floats:
        """A column for each of `amounts`."""
        return np.reshape([_amounts(table, name) for name in self.amounts], (len(self.amounts), len(table))).T

    @property
    def constant_name(self) -> str:
        return "(constant)" if "constant" in map(column_key, self.numeric) else "constant"

    @property
    def n_dense(self) -> int:
        return len(self._dense_names)

    @property
    def _dense_names(self) -> list[str]:
        by_item = [] if self.item_features is None else self.item_features.names
        products = (name for term in self.interactions for name in term.names)
        return [*self.numeric, *products, *[self.constant_name] * self.has_constant, *by_item]

    @property
    def names(self) -> list[str]:
        effects = (f"{factor.column}[{level}]" for factor in self.factors for level in factor.levels[factor.has_base :])
        return [*self._dense_names, *effects]

    def level_places(self, levels: Ints | None) -> Iterator[tuple[Factor, Ints, Ints]]:
        """Each factor, the positions of its effects in θ, and the place of each encoded row among its levels."""
        offset = self.n_dense
        for factor, positions in zip(self.factors, () if levels is None else levels.T, strict=True):
            effects = offset + np.arange(len(factor.levels) - factor.has_base)
            yield factor, effects, np.where(positions < 0, 0, positions - offset + factor.has_base)
            offset += len(effects)

    def encode(self, table: Table, item_column: str | None = None) -> tuple[Floats, Ints | None]:
        """The numeric features (rows, d), and for each factor the position of each row's effect in θ, or −1."""
        columns, features = [_amounts(table, name) for name in self.numeric], np.empty((len(table), self.n_dense))
        for start in range(0, len(table), 4096):  # in blocks that stay in cache
            for at, values in enumerate(columns):
                features[start : start + 4096, at] = values[start : start + 4096]
        filled = len(columns)
        for term in self.interactions:
            features[:, filled : filled + len(term.names)] = term.of(table, item_column)
            filled += len(term.names)
        features[:, filled:] = 1.0
        by_factor = [
            factor.row_places(table, item_column, factor.is_store or factor.spread is not None)
            for factor in self.factors
        ]
        if self.item_features is not None:
            traits = self.item_features.of(table, item_column or self.item_column, by_factor)
            features[:, filled + self.has_constant :] = traits
        levels, offset = np.empty((len(table), len(self.factors)), np.intp), self.n_dense
        for at, (factor, places) in enumerate(zip(self.factors, by_factor, strict=True)):
            levels[:, at] = np.where(places < factor.has_base, -1, offset + places - factor.has_base)
            offset += len(factor.levels) - factor.has_base
        return features, levels if self.factors else None

    def matrix(self, table: Table, rows: Ints | slice = slice(None)) -> Floats:
        """Every feature as a dense column, for these rows of the table."""
        features, levels = self.encode(table)
        matrix = np.pad(features[rows], ((0, 0), (0, len(self.names) - self.n_dense + 1)))
        if levels is not None:
            np.put_along_axis(matrix, levels[rows], 1.0, axis=1)  # the spare last column takes the base levels
        return np.ascontiguousarray(matrix[:, :-1])


class ByName(dict[str, float]):
    """Numbers by feature name, found whatever the name's case and spaces."""

    def __missing__(self, key: str) -> float:
        for name, value in self.items():
            if column_key(name) == column_key(key):
                return value
        raise KeyError(key)
