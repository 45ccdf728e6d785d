"""The saved state of fitted models. P is the number of coefficients."""

from assortopt.storage import packed
from assortopt.storage.schema import Field, Kind, declare, either, floats, ints, many, mapping, maybe, small_ints

_PACKED = declare(
    "packed-covariance",
    "assortopt.storage.packed:Packed",
    {
        "variances": floats("P"),
        "diagonal": floats("P"),
        "steps": floats("P"),
        "codes": small_ints("*"),
        "exact_at": ints("k"),
        "exact": floats("P k"),
    },
    lambda held: (
        len(held.codes) == len(held.steps) * (len(held.steps) - 1) // 2
        and ((held.exact_at >= 0) & (held.exact_at < len(held.steps))).all()
    ),
)
_MATRIX = either(_PACKED, floats("P P"))
COVARIANCE = Field("covariance", _MATRIX, packed.unpack, packed.pack)
_FACTOR = declare(
    "factor",
    "assortopt.fitting.design:Factor",
    {
        "column": str,
        "levels": many(str),
        "has_base": bool,
        "is_item": bool,
        "spread": maybe(float),
        "is_store": bool,
    },
)
_ITEM_FEATURES = declare(
    "item-features",
    "assortopt.fitting.design:ItemFeatures",
    {
        "items": many(str, "n"),
        "values": floats("n *"),
        "columns": many(str, "k"),
        "centres": floats("k"),
        "slopes": floats("k"),
        "categories": ints("n *"),
    },
)
_INTERACTION = declare(
    "interaction", "assortopt.fitting.design:Interaction", {"numeric": many(str), "factor": maybe(_FACTOR)}
)
_TASTES = declare(
    "store-tastes",
    "assortopt.fitting.tastes:Tastes",
    {
        "stores": _FACTOR,
        "items": many(str),
        "pairs": ints("n"),
        "effects": floats("n"),
        "shapes": floats("n"),
        "means": floats("*"),
        "spread": float,
    },
    lambda held: (
        held.spread > 0
        and len(held.means) == len(held.stores.fields["levels"])
        and (held.shapes > 0).all()
        and (held.pairs[1:] > held.pairs[:-1]).all()
    ),
)
TOTALS = declare(
    "sales-totals",
    "assortopt.fitting.totals:Totals",
    {
        "items": many(str, "n"),
        "by_item": floats("n 2"),
        "store_column": maybe(str),
        "stores": many(str, "s"),
        "by_store": floats("s 5"),
        "n_periods": maybe(int),
        "period": str,
        "sold": ints("* 2"),
        "variances": floats("n"),
        "dispersion": float,
        "may_miss_effects": bool,
        "unsold": mapping(str, many(str)),
        "tastes": maybe(_TASTES),
    },
)
DESIGN = declare(
    "design",
    "assortopt.fitting.design:Design",
    {
        "numeric": many(str),
        "factors": many(_FACTOR),
        "has_constant": bool,
        "item_column": str,
        "item_features": maybe(_ITEM_FEATURES),
        "interactions": many(_INTERACTION),
    },
)
RANGES = declare(
    "feature-ranges",
    "assortopt.fitting.ranges:Ranges",
    {"items": many(str, "n"), "lowest": floats("n d"), "highest": floats("n d")},
)
#: What every kind of fit saves.
FIT: dict[str, Kind | Field] = {
    "design": DESIGN,
    "theta": floats("P"),
    "covariance": COVARIANCE,
    "log_likelihood": float,
    "n_visits": float,
    "n_no_purchase": float,
    "errors": str,
    "ridge": float,
    "ranges": maybe(RANGES),
    "notes": many(str),
    "totals": maybe(TOTALS),
}
declare(
    "mnl-fit",
    "assortopt.fitting.model:Model",
    FIT | {"information": Field("information", _MATRIX, packed.unpack_inverse, packed.pack_inverse)},
)
