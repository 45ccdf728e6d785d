"""Which nest each item is in."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from assortopt.fitting.diagnostics import listed
from assortopt.io.cells import as_text
from assortopt.io.log import Log
from assortopt.io.tables import Table, category_key
from oracles.compiled import Ints
from oracles.errors import InputError

GivenNests = str | Mapping[Hashable, Iterable[Hashable]]


@dataclass(eq=False)
class Nests:
    """The nests' `names`, and the `homes` of the known `items` among them. Any other item's is named in `column`.

    The home `len(names)` holds the items that stand alone.
    """

    names: list[str]
    items: list[str]
    homes: Ints
    column: str

    @classmethod
    def read(cls, log: Log, given: GivenNests) -> "Nests":
        if isinstance(given, str):
            return cls._of_column(log, given)
        if not isinstance(given, Mapping) or not given:
            raise InputError('nests must be the name of a column, or a dict such as {"rail": ["train", "tram"]}')
        names, logged, homes = list(map(as_text, given)), log.table.codes(log.item_column)[1], dict[str, int]()
        for nest, members in enumerate(given.values()):
            is_one = isinstance(members, str) or not isinstance(members, Iterable)
            for item in map(as_text, [members] if is_one else members):
                if homes.setdefault(item, nest) != nest:
                    raise InputError(f"the item {item!r} is in two nests, {names[homes[item]]!r} and {names[nest]!r}")
        if homes.keys().isdisjoint(logged):
            raise InputError(f"no item of the nests is in the log, which has {listed(list(logged))}")
        homes = dict.fromkeys(logged, len(names)) | homes
        return cls(names, list(homes), np.array(list(homes.values()), np.intp), "nest")

    @classmethod
    def _of_column(cls, log: Log, column: str) -> "Nests":
        cells = sorted(set(log.table.text(column)) - {""}, reverse=True)
        nests = cls(sorted({category_key(cell): cell for cell in cells}.values()), [], np.zeros(0, np.intp), column)
        (items, labels), homes = log.table.codes(log.item_column), nests._named_in(log.table)
        nests.items, nests.homes = list(labels), np.zeros(len(labels), np.intp)
        nests.homes[items[::-1]] = homes[::-1]
        log.table.require(homes == nests.homes[items], column, "differs from the item's first row, but it has one nest")
        return nests

    def of(self, table: Table, item_column: str, must_know: bool = True) -> Ints:
        """The home of each row. An item whose home nothing states is an error if `must_know`, or else stands alone."""
        codes, labels = table.codes(item_column)
        places = pd.Index(self.items).get_indexer(labels)[codes]
        if self.column in table and (places < 0).any():
            return np.where(places < 0, self._named_in(table), self.homes[places])
        if must_know:
            remedy = f"name its nest in a column {self.column!r}, or leave that cell empty if it stands alone"
            table.require(places >= 0, item_column, f"is not in the fitted log: {remedy}")
        return np.where(places < 0, len(self.names), self.homes[places])

    def _named_in(self, table: Table) -> Ints:
        """The home that each row's cell names. One that is empty, or no known nest, stands alone."""
        codes, cells = pd.factorize(table.text(self.column))
        homes = {category_key(name): home for home, name in enumerate(self.names)}
        return np.array([homes.get(category_key(cell), len(self.names)) for cell in cells], np.intp)[codes]
