"""The saved state of the learners' estimates. D is the number of features."""

from types import SimpleNamespace

import numpy as np

from assortopt.storage.schema import Field, bools, declare, either, floats, ints, many, maybe
from assortopt.storage.states.feedback import private


def _visits_fit(history: SimpleNamespace) -> bool:
    starts = history.starts[: history.n_visits + 1]
    return (
        len(starts) == history.n_visits + 1 > 0
        and starts[0] == 0
        and len(history.starts) == len(history.withdrawn) + 1
        and starts[-1] == history.n_rows <= len(history.purchases)
        and bool((np.diff(starts) > 0).all())
    )


_HISTORY = declare(
    "history",
    "assortopt.estimation.history:History",
    {
        "n_rows": int,
        "n_visits": int,
        "features": Field("_features", floats("rows D")),
        "purchases": Field("_purchases", floats("rows")),
        "starts": Field("_starts", ints("*")),
        **private(keys=ints("2 visits"), withdrawn=bools("visits")),
    },
    _visits_fit,
)
_ANTICIPATION = declare(
    "anticipation",
    "assortopt.estimation.anticipation:Anticipation",
    {"n_offers": int, "covariance": maybe(floats("D D"))} | private(information=maybe(floats("D D"))),
)
CENTRING = declare("centring", "assortopt.estimation.centring:Centring", {"ones": floats("D"), "offsets": floats("D")})
MIRROR_DESCENT = declare(
    "mirror-descent",
    "assortopt.estimation.mirror_descent:MirrorDescent",
    {
        "theta": floats("D"),
        "information": floats("D D"),
        "step_size": float,
        "norm_bound": float,
        "offsets": floats("*"),
    }
    | private(inverse=floats("D D"), anticipation=_ANTICIPATION, outward_pull=float),
)
ONLINE_MNL = declare(
    "online-mnl",
    "assortopt.estimation.online:OnlineMNL",
    {
        "theta": floats("D"),
        "covariance": floats("D D"),
        "gram_inverse": maybe(floats("D D")),
        "ridge": float,
        "refit_growth": float,
        "n_visits": int,
        "adapts": Field("_adapts", bool),
        "next_refit": Field("_next_refit", float),
        "history": Field("_history", _HISTORY),
        "centre": Field("_centre", floats("D")),
        "squares": Field("_squares", floats("3 D")),
        "precision": Field("_precision", floats("D D")),
        "pull": Field("_pull", floats("D")),
        "gram": Field("_gram", floats("D D")),
        "offsets": floats("*"),
        "changes": many(int),
        **private(anticipation=_ANTICIPATION, n_tested=int, n_reviewed=int, item_effects=floats("D")),
    },
)
CONVERSION_MODEL = declare(
    "conversion-model",
    "assortopt.estimation.conversion:ConversionModel",
    {
        "features": floats("CELLS D"),
        "trials": floats("CELLS"),
        "successes": floats("CELLS"),
        "theta": floats("D"),
        "horizon": int,
        "bonus": maybe(either(str, float)),
        "exploration": float,
        "norm_bound": maybe(float),
        "ridge": float,
        "mle": Field("_mle", floats("D")),
        "scales": Field("_scales", floats("D")),
    },
)
