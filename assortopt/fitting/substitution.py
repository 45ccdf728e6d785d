"""What the fits that go beyond the MNL share: their fields, their standard errors and their doubts."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from assortopt.estimation.descent import Curvature, Objective
from assortopt.estimation.likelihood import Visits
from assortopt.fitting.base import Fit
from assortopt.fitting.diagnostics import listed
from assortopt.fitting.dispersion import dispersions
from assortopt.fitting.estimate import Penalty
from assortopt.fitting.fit import kind_of_errors
from assortopt.fitting.prepare import Prepared
from assortopt.fitting.totals import Totals
from oracles.compiled import Floats, Ints
from oracles.errors import InputError

MOST_PARAMETERS = 3_100  # the standard errors take a pass over the log for each
_NOT_CONVERGED = "The fit did not converge, so its estimates and standard errors cannot be trusted."


class FitWarning(UserWarning):
    """A fit did not converge, or its log does not identify it. The fit's `doubts` and summary say the same."""


@dataclass(eq=False, repr=False, kw_only=True)
class SubstitutionFit(Fit):
    """A fit whose likelihood is not concave, and so may not have `converged`."""

    converged: bool
    doubts: list[str]

    def warn(self) -> None:
        if self.doubts:
            warnings.warn(" ".join(self.doubts), FitWarning, stacklevel=4)  # past the fit and its decorator


class Optimum(NamedTuple):
    """Where a fit ended.

    Attributes
    ----------
    bought : (rows,)
        The log-probability of each row of the log.
    covariance, precision
        The inverse Hessian of the loss plus the penalty, and the penalty's own Hessian.
    gradients
        Takes each visit's cluster, and yields the clusters' parts of the loss's gradient, in blocks of rows.
    """

    theta: Floats
    loss: float
    bought: Floats
    covariance: Floats
    precision: Floats
    gradients: Callable[[Ints], Iterable[Any]]
    converged: bool


def common_fields(
    data: Prepared, optimum: Optimum, robust: bool, cluster: str | None, may_miss_effects: bool = False
) -> dict[str, Any]:
    """The fields of a `SubstitutionFit`, but for its design, ridge and ranges."""
    expected, errors = np.exp(optimum.bought) * data.visits.shown, kind_of_errors(data, robust, cluster)
    dispersion = dispersion_of(data, expected)
    if errors in ("robust", "clustered"):
        variance = _gradient_variance(data, optimum, cluster) + dispersion * optimum.precision
        covariance = optimum.covariance @ variance @ optimum.covariance
    else:
        covariance = optimum.covariance * dispersion
    return {
        "theta": optimum.theta,
        "covariance": covariance,
        "log_likelihood": -optimum.loss * data.scale,
        "n_visits": data.n_visits,
        "n_no_purchase": data.n_no_purchase,
        "errors": errors,
        "notes": list(data.notes),
        "totals": Totals.of(data, expected, dispersion, may_miss_effects),
        "converged": optimum.converged,
        "doubts": [] if optimum.converged else [_NOT_CONVERGED],
    }


def dispersion_of(data: Prepared, expected: Floats) -> float:
    items = data.log.table.codes(data.log.item_column)[0]
    return dispersions(data.visits, expected, items, data.weights)[0] if data.log.has_counts else 1.0


def _gradient_variance(data: Prepared, optimum: Optimum, cluster: str | None) -> Floats:
    from scipy import sparse

    clusters = np.arange(data.log.n_visits) if data.clusters is None else data.clusters
    clusters = np.unique(clusters, return_inverse=True)[1]
    if not clusters.any():
        raise InputError("clustered standard errors need more than one cluster")
    # A visit whose weight is a count stands for that many independent visits.
    repeats = data.weights if data.are_counts and cluster is None else np.ones(len(clusters))
    variance, done = np.zeros_like(optimum.covariance), 0
    for block in optimum.gradients(clusters):
        if size := block.shape[0]:
            variance = variance + block.T @ (sparse.diags_array(1 / repeats[done : done + size]) @ block)
        done += size
    return variance


def require_few_parameters(n_parameters: int) -> None:
    if n_parameters > MOST_PARAMETERS:
        raise InputError(
            f"this model would have {n_parameters:,} parameters, but it takes {MOST_PARAMETERS:,} at most: "
            "use fewer features or classes, or item_effects=False (--no-item-effects)"
        )


def penalised(likelihood: Objective, penalty: Penalty) -> Objective:
    def objective(theta: Floats) -> tuple[float, Floats]:
        (loss, gradient), push = likelihood(theta), penalty.precision @ theta
        return loss + float(theta @ (push / 2 - penalty.pull)), gradient + push - penalty.pull

    return objective


def doubts_of(found: Curvature, names: list[str], root: Floats) -> list[str]:
    """The parameters along which the likelihood is flat. `root` is that of the descent."""
    if not found.flat.size:
        return []
    sizes = np.linalg.norm(found.flat, axis=1) / np.linalg.norm(root, axis=1)
    culprits = [names[at] for at in np.argsort(-sizes) if sizes[at] > 0.2 * sizes.max()]
    return [f"Not identified: the log fits as well with other values of {listed(culprits)}."]


def offers_vary(visits: Visits, items: Ints) -> bool:
    """Whether any two visits differ in their items, or in those items' features."""
    showings = np.bincount(items)
    if (showings[items] < len(visits.trials)).any():
        return True
    example = np.empty(len(showings), np.intp)
    example[items] = np.arange(len(items))
    return any(part is not None and (part != part[example[items]]).any() for part in (visits.features, visits.levels))


def shift_for_share(share_at: Callable[[float], Any], share: float) -> float:
    """The rise in the outside option's utility at which `share_at`, which falls with it, is `share`."""
    from scipy.optimize import brentq

    return float(brentq(lambda shift: share_at(shift) - share, -200, 200, xtol=1e-12))
