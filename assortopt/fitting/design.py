"""How a table's columns become a model's features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from assortopt.io.tables import Table, category_key, column_key
from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats, Ints


@dataclass
class Factor:
    """A column of categories. Each of `levels` has an effect, except that the first is the base if `has_base`."""

    column: str
    levels: list[str]
    has_base: bool

    @classmethod
    def of(cls, column: str, labels: list[str], has_base: bool) -> "Factor":
        factor = cls(column, [], has_base)
        factor.levels = list({factor.key(label): label for label in sorted(labels, reverse=True)}.values())[::-1]
        return factor

    def key(self, label: str) -> str:
        """What a level is matched by. Item labels must match exactly."""
        return label if self.column == "item" else category_key(label)


@dataclass
class Design:
    """The numeric columns, perhaps a constant, then the factors. The factor of item effects has the column "item"."""

    numeric: list[str]
    factors: list[Factor]
    has_constant: bool = False

    @property
    def n_dense(self) -> int:
        return len(self.numeric) + self.has_constant

    @property
    def names(self) -> list[str]:
        effects = (f"{factor.column}[{level}]" for factor in self.factors for level in factor.levels[factor.has_base :])
        return [*self.numeric, *["constant"] * self.has_constant, *effects]

    def encode(self, table: Table, item_column: str = "item") -> tuple[Floats, Ints | None]:
        """The numeric features (rows, d), and for each factor the position of each row's effect in θ, or −1."""
        columns, features = [table.numbers(name) for name in self.numeric], np.empty((len(table), self.n_dense))
        for name, values in zip(self.numeric, columns, strict=True):
            if len(values) and max(values.max(), -values.min()) > LARGEST_AMOUNT:
                table.require(np.abs(values) <= LARGEST_AMOUNT, name, "is too large")
        for start in range(0, len(table), 4096):  # in blocks that stay in cache
            for at, values in enumerate(columns):
                features[start : start + 4096, at] = values[start : start + 4096]
        features[:, len(columns) :] = 1.0
        levels, offset = np.empty((len(table), len(self.factors)), np.intp), self.n_dense
        for at, factor in enumerate(self.factors):
            column = item_column if factor.column == "item" else factor.column
            codes, labels = table.codes(column)
            places = pd.Index(map(factor.key, factor.levels)).get_indexer(list(map(factor.key, labels)))[codes]
            table.require(places >= 0, column, "is not in the fitted log, so the model has no effect for it")
            levels[:, at] = np.where(places < factor.has_base, -1, offset + places - factor.has_base)
            offset += len(factor.levels) - factor.has_base
        return features, levels if self.factors else None

    def matrix(self, table: Table) -> Floats:
        """Every feature as a dense column, (rows, len(names))."""
        features, levels = self.encode(table)
        matrix = np.pad(features, ((0, 0), (0, len(self.names) - self.n_dense + 1)))
        if levels is not None:
            np.put_along_axis(matrix, levels, 1.0, axis=1)  # the spare last column takes the base levels
        return np.ascontiguousarray(matrix[:, :-1])


class ByName(dict[str, float]):
    """Numbers by feature name, found whatever the name's case and spaces."""

    def __missing__(self, key: str) -> float:
        for name, value in self.items():
            if column_key(name) == column_key(key):
                return value
        raise KeyError(key)
