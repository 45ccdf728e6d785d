"""The saved state behind `assortopt learn`."""

from collections import OrderedDict
from itertools import chain, islice

import numpy as np

from assortopt.storage.schema import Field, declare, entries, ints, many, mapping, maybe
from assortopt.storage.states.fits import DESIGN
from assortopt.storage.states.learners import ASSORTMENT_LEARNER
from oracles.compiled import Ints

Offers = dict[int, dict[str, int]]
#: Each offer's id and size; each of their items' label, as a place in the list of labels, and position; and that list.
PackedOffers = tuple[Ints, Ints, list[str]]


def pack_offers(offers: Offers) -> PackedOffers:
    places: dict[str, int] = {}
    codes = [places.setdefault(label, len(places)) for label in chain.from_iterable(offers.values())]
    positions = list(chain.from_iterable(map(dict.values, offers.values())))
    heads = [list(offers), list(map(len, offers.values()))]
    return np.array(heads, np.intp), np.array([codes, positions], np.intp), list(places)


def _unpack_offers(packed: PackedOffers) -> Offers:
    (keys, sizes), (codes, positions), labels = packed[0].tolist(), packed[1].tolist(), packed[2]
    items = zip(map(labels.__getitem__, codes), positions, strict=True)
    return {key: dict(islice(items, size)) for key, size in zip(keys, sizes, strict=True)}


declare(
    "shop",
    "assortopt.learners.shop:Shop",
    {
        "learner": ASSORTMENT_LEARNER,
        "design": DESIGN,
        "new_levels": many(maybe(entries(str, str))),
        "n_outcomes": int,
        "offers": Field("_offers", entries(ints("2 *"), ints("2 *"), many(str)), _unpack_offers, pack_offers),
        "outcomes": Field("_outcomes", mapping(int, maybe(str)), OrderedDict),
    },
    lambda shop: shop.offers[0][1].sum() == shop.offers[1].shape[1],
)
