"""The saved state behind `assortopt learn`."""

from collections import OrderedDict

from assortopt.storage.schema import Field, declare, entries, many, mapping, maybe
from assortopt.storage.states.fits import DESIGN
from assortopt.storage.states.learners import ASSORTMENT_LEARNER

declare(
    "shop",
    "assortopt.learners.shop:Shop",
    {
        "learner": ASSORTMENT_LEARNER,
        "design": DESIGN,
        "new_levels": many(maybe(entries(str, str))),
        "n_outcomes": int,
        "offers": Field("_offers", mapping(int, mapping(str, int))),
        "outcomes": Field("_outcomes", mapping(int, maybe(str)), OrderedDict),
    },
)
