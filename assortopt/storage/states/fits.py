"""The saved state of fitted models. P is the number of coefficients."""

from assortopt.storage.schema import declare, floats, many

_FACTOR = declare("factor", "assortopt.fitting.design:Factor", {"column": str, "levels": many(str), "has_base": bool})
DESIGN = declare(
    "design",
    "assortopt.fitting.design:Design",
    {"numeric": many(str), "factors": many(_FACTOR), "has_constant": bool},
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
    },
)
