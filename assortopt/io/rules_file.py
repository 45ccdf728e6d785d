"""Rules files: TOML that speaks in a catalog's columns."""

import os
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from assortopt.io.catalog_rows import CatalogRows
from assortopt.io.tables import Table, category_key, column_key, number_key
from oracles.checks import as_count, as_floats
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.rules.kinds import AtLeast, AtMost, Capacity, Exclude, Include, Linear, MaxChanges, Requires, Rule

#: For each kind of table: its required keys, then its optional ones.
_KEYS = {
    "at_most": (["count"], ["per", "where", "items"]),
    "at_least": (["count"], ["per", "where", "items"]),
    "capacity": (["column", "limit"], []),
    "linear": (["column"], ["lower", "upper"]),
    "requires": (["item", "other"], []),
}
_TOP_KEYS = ("max_items", "max_changes", "slots", "include", "exclude")
_TOO_DEEP = "its lists or tables are nested too deeply"


class RulesFile(NamedTuple):
    max_items: int | None
    rules: list[Rule]
    slots: Floats | None


def read_rules(path: str | os.PathLike[str], catalog: CatalogRows) -> RulesFile:
    """What a rules file says of this catalog."""
    items = catalog.items
    try:
        document = _lower_keys(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    place = str(path)
    try:
        _require_keys(document, [], [*_TOP_KEYS, *_KEYS])
        limit = as_count(document["max_items"], "max_items") if "max_items" in document else None
        rules: list[Rule] = [
            Include([item], name=f"include {item}") for item in _named(document.get("include", []), items)
        ]
        rules += [Exclude([item], name=f"exclude {item}") for item in _named(document.get("exclude", []), items)]
        if "max_changes" in document:
            count, current = document["max_changes"], catalog.labels[catalog.item_of[catalog.current_rows]]
            rules.append(MaxChanges(as_count(count, "max_changes"), current.tolist(), name=f"at most {count} changes"))
        slots = as_floats(_as_list(document["slots"]), "slots") if "slots" in document else None
        for kind, number, entry in _entries(document):
            place = f"{path}, [[{kind}]] number {number}"
            _require_keys(entry, _KEYS[kind][0], [*_KEYS[kind][1], "name"])
            rules.append(_rule(kind, entry, items))
            rules[-1].name = str(entry.get("name", rules[-1].name))
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except RecursionError:
        raise InputError(f"{place}: {_TOO_DEEP}") from None
    return RulesFile(limit, rules, slots)


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    result = {column_key(key).replace("-", "_"): value for key, value in table.items()}
    if len(result) < len(table):
        raise InputError(f"a key is given twice among {list(table)}")
    return result


def _entries(document: dict[str, Any]) -> Iterator[tuple[str, int, dict[str, Any]]]:
    for kind in filter(_KEYS.__contains__, document):
        for number, entry in enumerate(_as_list(document[kind]), start=1):
            if not isinstance(entry, dict):
                raise InputError(f"{kind} must be a table: start it with [[{kind}]] on a line of its own")
            yield kind, number, _lower_keys(entry)


def _require_keys(table: dict[str, Any], required: list[str], optional: list[str]) -> None:
    for key in table:
        if key not in required + optional:
            hint = " (it belongs above the first [[table]])" if key in _TOP_KEYS else ""
            raise InputError(f"unknown key {key!r}{hint}: the keys here are {', '.join(required + optional)}")
    for key in required:
        if key not in table:
            raise InputError(f"the key {key!r} is missing")


def _rule(kind: str, entry: dict[str, Any], items: Callable[[str], Table]) -> Rule:
    if kind == "requires":
        if isinstance(entry["item"], list) or isinstance(entry["other"], list):
            raise InputError("item and other are one item each: write a [[requires]] for each pair")
        item, other = _named([entry["item"], entry["other"]], items)
        return Requires(item, other, name=f"{item} only with {other}")
    if kind in ("capacity", "linear"):
        values = items(column := str(entry["column"])).numbers(column)
        if kind == "capacity":
            return Capacity(values, entry["limit"], name=f"total {column} up to {entry['limit']}")
        sides = [f"{words} {entry[key]}" for key, words in (("lower", "from"), ("upper", "up to")) if key in entry]
        return Linear(values, entry.get("lower"), entry.get("upper"), name=f"total {column} {' '.join(sides)}")

    labels, words = items("item").labels("item"), [kind.replace("_", " "), str(entry["count"])]
    among, groups = np.ones(len(labels), dtype=bool), None
    if "items" in entry:
        named = dict.fromkeys(_named(entry["items"], items))
        among &= [label in named for label in labels]
        words.append(f"of {', '.join(map(str, named))}")
    if not isinstance(conditions := entry.get("where", {}), dict):
        raise InputError('where must be a table, as in where = { brand = "Acme" }')
    for column, wanted in conditions.items():
        among &= _matching(items(column), column, _as_list(wanted))
        words.append(f"with {column} {' or '.join(map(str, _as_list(wanted)))}")
    if "per" in entry:
        table = items(column := str(entry["per"]))
        groups = table.categories(column).astype(str)
        table.require((groups != "") | ~among, column, "the value is missing")
        words.append(f"per {column}")
    return (AtMost if kind == "at_most" else AtLeast)(
        entry["count"], labels[among].tolist(), per=groups, name=" ".join(words)
    )


def _matching(table: Table, column: str, wanted: list[Any]) -> np.ndarray:
    cells, matches = table.categories(column), np.zeros(len(table), dtype=bool)
    for value in wanted:
        keys = sorted(key for key in set(cells) if number_key(key) == number_key(value))
        if isinstance(value, str) and category_key(value) in keys:
            keys = [category_key(value)]
        if not keys:
            raise InputError(f"no item has {column} {value!r}")
        if len(keys) > 1:
            raise InputError(f"{column} {value!r} could be any of {keys}: list those that you mean, in quotes")
        matches |= cells == keys[0]
    return matches


def _named(values: Any, items: Callable[[str], Table]) -> list[Any]:
    """The catalog's own labels for the items that a rule names."""
    if not (values := _as_list(values)):
        return []
    table = items("item")
    labels = dict(zip(table.text("item"), table.labels("item").tolist(), strict=True))
    for value in values:
        if isinstance(value, float):  # 1.10 has become 1.1
            raise InputError(f"put the item {value} in quotes, as the catalog spells it")
        if str(value).strip() not in labels:
            raise InputError(f"the catalog has no item {str(value).strip()!r}")
    return [labels[str(value).strip()] for value in values]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
