"""The saved state of fitted models. P is the number of coefficients."""

from assortopt.storage.schema import declare, floats, many, maybe

_FACTOR = declare(
    "factor",
    "assortopt.fitting.design:Factor",
    {"column": str, "levels": many(str), "has_base": bool, "is_item": bool, "spread": maybe(float)},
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
    },
)
_RANGES = declare(
    "feature-ranges",
    "assortopt.fitting.ranges:Ranges",
    {"items": many(str, "n"), "lowest": floats("n d"), "highest": floats("n d")},
)
declare(
    "mnl-fit",
    "assortopt.fitting.model:Model",
    {
        "design": DESIGN,
        "theta": floats("P"),
        "covariance": floats("P P"),
        "information": floats("P P"),
        "log_likelihood": float,
        "n_visits": float,
        "n_no_purchase": float,
        "errors": str,
        "ridge": float,
        "ranges": maybe(_RANGES),
        "notes": many(str),
    },
)
