"""The saved state of the fits that go beyond the MNL. P is the number of parameters."""

from types import SimpleNamespace

from assortopt.storage.schema import declare, ints, many, maybe
from assortopt.storage.states.fits import FIT

_COMMON = FIT | {"converged": bool, "doubts": many(str)}


def _has_a_place_per_nest(fit: SimpleNamespace) -> bool:
    are_in_theta = ((fit.places >= -1) & (fit.places < len(fit.theta))).all()
    return are_in_theta and len(fit.places) == len(fit.nests.fields["names"]) + 1


_NESTS = declare(
    "nests",
    "assortopt.fitting.nests:Nests",
    {"names": many(str), "items": many(str, "n"), "homes": ints("n"), "column": str},
    lambda nests: ((nests.homes >= 0) & (nests.homes <= len(nests.names))).all(),
)
declare(
    "nested-fit",
    "assortopt.fitting.nested:NestedFit",
    _COMMON | {"nests": _NESTS, "places": ints("*"), "shared": bool},
    _has_a_place_per_nest,
)
declare(
    "class-fit",
    "assortopt.fitting.classes:ClassFit",
    _COMMON | {"n_classes": int, "person": maybe(str)},
    lambda fit: fit.n_classes > 0 and (len(fit.theta) + 1) % fit.n_classes == 0,
)
declare("markov-fit", "assortopt.fitting.markov:MarkovFit", _COMMON | {"spread": float})
