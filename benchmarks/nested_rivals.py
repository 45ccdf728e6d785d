"""The nested fit of swissmetro in another library. It is a script, as each library needs an environment of its own.

python nested_rivals.py LIBRARY swissmetro.csv

It prints the version, the median seconds after a warm-up, and the log-likelihood, or else why it cannot run. Each fit
starts from a table in the library's own shape, and ends with standard errors.
"""

import importlib.metadata
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

ITEMS = {1: "train", 2: "sm", 3: "car"}


def wide_table(path: str) -> Any:
    import pandas as pd

    long = pd.read_csv(path).assign(available=1)
    wide = long.pivot(index="visit", columns="item", values=["time", "cost", "available", "chosen"]).fillna(0)
    wide.columns = [f"{column}_{item}" for column, item in wide.columns]
    return wide.assign(choice=wide[[f"chosen_{item}" for item in ITEMS.values()]].to_numpy().argmax(axis=1) + 1)


def larch_fitter(wide: Any) -> Callable[[], float]:
    """The model is built once, and only its estimation is timed."""
    import larch
    from larch import P, X

    model = larch.Model(larch.Dataset.construct.from_idco(wide, alts=ITEMS), compute_engine="numba")
    for code, item in ITEMS.items():
        utility = P("time") * X(f"time_{item}") + P("cost") * X(f"cost_{item}")
        model.utility_co[code] = utility if item == "sm" else utility + P(f"asc_{item}")
    model.availability_co_vars = {code: f"available_{item}" for code, item in ITEMS.items()}
    model.choice_co_code = "choice"
    model.graph.new_node(parameter="existing", children=[1, 3], name="existing")
    model.set_cap(15)
    start = model.pvals.copy()

    def fit() -> float:
        model.pvals = start
        result = model.maximize_loglike(method="slsqp", quiet=True)
        model.calculate_parameter_covariance()
        return float(result.loglike)

    return fit


def fit_biogeme(wide: Any) -> float:
    from biogeme import models
    from biogeme.biogeme import BIOGEME
    from biogeme.database import Database
    from biogeme.expressions import Beta, Variable
    from biogeme.nests import NestsForNestedLogit, OneNestForNestedLogit

    betas = {name: Beta(name, 0, None, None, 0) for name in ("time", "cost", "asc_train", "asc_car")}
    utilities, available = {}, {code: Variable(f"available_{item}") for code, item in ITEMS.items()}
    for code, item in ITEMS.items():
        utility = betas["time"] * Variable(f"time_{item}") + betas["cost"] * Variable(f"cost_{item}")
        utilities[code] = utility if item == "sm" else utility + betas[f"asc_{item}"]
    nests = NestsForNestedLogit(list(ITEMS), (OneNestForNestedLogit(Beta("mu", 1, 1, 10, 0), [1, 3], "existing"),))
    formula = models.lognested(utilities, available, nests, Variable("choice"))
    output = "generate_pickle" if importlib.metadata.version("biogeme").startswith("3.2.") else "generate_yaml"
    no_files = dict.fromkeys(["generate_html", "save_iterations", output], False)
    model = BIOGEME(Database("swissmetro", wide.copy()), formula, **no_files)
    result = model.estimate()
    return float(result.final_log_likelihood if hasattr(result, "final_log_likelihood") else result.data.logLike)


def measure(library: str, path: str) -> dict[str, Any]:
    try:
        version = importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return {"skipped": "it is not installed"}
    wide, seconds = wide_table(path), []
    fit = larch_fitter(wide) if library == "larch" else partial(fit_biogeme, wide)
    log_likelihood = fit()
    for _ in range(3):
        start = time.perf_counter()
        fit()
        seconds.append(time.perf_counter() - start)
    return {"version": version, "seconds": statistics.median(seconds), "log_likelihood": log_likelihood}


if __name__ == "__main__":
    print("\n" + json.dumps(measure(*sys.argv[1:])))
