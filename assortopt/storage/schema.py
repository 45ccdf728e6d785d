"""The words in which a class's saved state is declared.

A field's kind is a type, or one of the checks below. A check takes a value and the sizes met so far, and raises
`Mismatch`. Sizes have names: a capital one is shared by all the parts of a model or learner, a lower-case one by the
fields of one record, and "*" is any size. Kernels do not check indices, so they rely on these shapes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from assortopt.storage.values import Record

Sizes = dict[str, int]
Kind = type | Callable[[Any, Sizes], None]


class Mismatch(ValueError):
    """A value is not what its declaration says."""


class Field(NamedTuple):
    """A field that the class keeps in an `attribute` of another name, or as another type than the file does.

    `convert` makes the attribute from what the file holds, and `pack` does the reverse.
    """

    attribute: str
    kind: Kind
    convert: Callable[[Any], Any] | None = None
    pack: Callable[[Any], Any] | None = None


@dataclass(frozen=True)
class State:
    """The saved state of a class. As a check, it takes a `Record` of that class."""

    tag: str
    home: str
    fields: dict[str, Field]
    consistent: Callable[[SimpleNamespace], Any] | None
    pluggable: tuple[str, ...]

    def __call__(self, record: Any, sizes: Sizes) -> None:
        if not isinstance(record, Record) or record.tag != self.tag:
            raise Mismatch(f"must be of the kind {self.tag!r}")
        for name in sorted(self.fields.keys() ^ record.fields.keys()):
            raise Mismatch(f"{self.tag} {'lacks the' if name in self.fields else 'has the unknown'} field {name!r}")
        own_sizes = _shared(sizes)
        for name, field in self.fields.items():
            try:
                check(field.kind, record.fields[name], own_sizes)
            except Mismatch as mismatch:
                raise Mismatch(f"{self.tag}.{name}: {mismatch}") from None
        if self.consistent is not None and not self.consistent(SimpleNamespace(**record.fields)):
            raise Mismatch(f"the fields of {self.tag} contradict each other")
        sizes |= _shared(own_sizes)


#: Every class that can be saved, by its tag.
STATES: dict[str, State] = {}


def declare(
    tag: str,
    home: str,
    fields: Mapping[str, Kind | Field],
    consistent: Callable[[SimpleNamespace], Any] | None = None,
    pluggable: tuple[str, ...] = (),
) -> State:
    """Make the class at `home`, "module:name", saveable.

    `consistent` tests what the fields' kinds cannot. The `pluggable` fields may hold a user's own code.
    """
    named = {name: field if isinstance(field, Field) else Field(name, field) for name, field in fields.items()}
    STATES[tag] = State(tag, home, named, consistent, pluggable)
    return STATES[tag]


def _shared(sizes: Sizes) -> Sizes:
    return {name: value for name, value in sizes.items() if name.isupper()}


def check(kind: Kind, value: Any, sizes: Sizes) -> None:
    if not isinstance(kind, type):
        kind(value, sizes)
    elif not isinstance(value, _ALSO.get(kind, kind)):
        raise Mismatch(f"must be of type {kind.__name__}, not {type(value).__name__}")


_ALSO: dict[type, Any] = {int: (int, np.integer), float: (int, float, np.number), bool: (bool, np.bool_)}


def size(name: str) -> Kind:
    """A whole number that is also the size `name`."""

    def check_size(value: Any, sizes: Sizes) -> None:
        check(int, value, sizes)
        if name != "*" and sizes.setdefault(name, value) != value:
            raise Mismatch(f"has the size {value}, where another field has {sizes[name]}")

    return check_size


def _array(dtype: type, shape: str) -> Kind:
    axes = [int(axis) if axis.isdigit() else size(axis) for axis in shape.split()]

    def check_array(value: Any, sizes: Sizes) -> None:
        if not isinstance(value, np.ndarray) or value.dtype != dtype or value.ndim != len(axes):
            raise Mismatch(f"must be an array of {dtype.__name__} with {len(axes)} axes")
        for axis, length in zip(axes, value.shape, strict=True):
            if not isinstance(axis, int):
                check(axis, length, sizes)
            elif axis != length:
                raise Mismatch(f"has the size {length}, not {axis}")

    return check_array


def floats(shape: str) -> Kind:
    return _array(np.float64, shape)


def ints(shape: str) -> Kind:
    return _array(np.intp, shape)


def small_ints(shape: str) -> Kind:
    return _array(np.int8, shape)


def bools(shape: str) -> Kind:
    return _array(np.bool_, shape)


def either(*kinds: Kind) -> Kind:
    def check_either(value: Any, sizes: Sizes) -> None:
        for kind in kinds[:-1]:
            if isinstance(kind, State) and kind.tag == getattr(value, "tag", None):
                return kind(value, sizes)  # its own mismatch says more than the last kind's would
            try:
                return check(kind, value, sizes)
            except Mismatch:
                continue
        return check(kinds[-1], value, sizes)

    return check_either


def maybe(kind: Kind) -> Kind:
    return lambda value, sizes: None if value is None else check(kind, value, sizes)


def many(kind: Kind, length: str = "*") -> Kind:
    """A list or a tuple of one kind."""

    def check_many(value: Any, sizes: Sizes) -> None:
        check(tuple if isinstance(value, tuple) else list, value, sizes)
        check(size(length), len(value), sizes)
        for entry in value:
            check(kind, entry, sizes)

    return check_many


def entries(*kinds: Kind) -> Kind:
    """A tuple with an entry of each kind."""

    def check_entries(value: Any, sizes: Sizes) -> None:
        if not isinstance(value, tuple) or len(value) != len(kinds):
            raise Mismatch(f"must have {len(kinds)} entries")
        for kind, entry in zip(kinds, value, strict=True):
            check(kind, entry, sizes)

    return check_entries


def mapping(keys: Kind, values: Kind) -> Kind:
    def check_mapping(value: Any, sizes: Sizes) -> None:
        check(dict, value, sizes)
        for key, entry in value.items():
            check(keys, key, sizes)
            check(values, entry, sizes)

    return check_mapping
