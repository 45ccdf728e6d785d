"""Reasons why a log cannot identify a model, each naming the columns or items at fault."""

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.newton import Minimum
from assortopt.fitting.design import Design
from oracles.compiled import Floats
from oracles.errors import InputError

_REMEDY = "or add a penalty with ridge=1 (--ridge 1)"
_RENAME = ". If it says which items were in stock, rename it to 'available' instead, with 1 for those that were"


def checked_spreads(design: Design, visits: Visits, hessian: Floats, independent: bool) -> Floats:
    """Each numeric feature's spread within visits, and 1 for the others. Raises if one has none, or is redundant.

    `hessian` is taken at θ = 0.
    """
    _require_variation(design, visits, hessian)
    if independent:
        _require_independence(design, hessian)
    return np.where(np.arange(len(hessian)) < design.n_dense, np.sqrt(hessian.diagonal() / visits.trials.sum()), 1.0)


def _require_variation(design: Design, visits: Visits, hessian: Floats) -> None:
    """Each feature must differ between the choices of some visit."""
    sizes = np.ones(len(hessian))
    sizes[: design.n_dense] = (
        1e-12 * np.abs(visits.features[visits.starts[: -1 : 1 + len(visits.trials) // 1000]]).max(axis=0) ** 2
    )
    if (flat := hessian.diagonal() <= 1e-13 * sizes * visits.trials.sum()).any():
        name = design.names[flat.argmax()]
        if visits.has_outside:
            raise InputError(f"{name!r} is 0 in every row, so it has no effect to estimate: leave it out")
        raise InputError(
            f"{name!r} is constant within each visit, so it cannot explain which item was chosen: "
            "leave it out, or use its interaction with an item or a feature, such as its product with the price"
        )


def _require_independence(design: Design, hessian: Floats) -> None:
    """Stores' effects come last, and are left out: their prior keeps them apart from the rest."""
    size = len(hessian) - sum(len(factor.levels) for factor in design.factors if factor.is_store)
    hessian = hessian[:size, :size]
    scale = hessian.diagonal() ** -0.5
    correlations = hessian * scale * scale[:, None]
    try:
        np.linalg.cholesky(correlations - 1e-11 * np.eye(size))  # far quicker than finding the least eigenvalue
    except np.linalg.LinAlgError:
        names = _largest(design, np.abs(np.linalg.eigh(correlations)[1][:, 0]), 1e-4)
        problem = f"{names} are collinear, so their effects cannot be told apart"
        raise InputError(f"{problem}: leave one out, {_REMEDY}") from None


def require_purchases(design: Design, visits: Visits) -> None:
    """A level that is never chosen has an effect of −∞."""
    for factor, _, places in design.level_places(visits.levels):
        if factor.is_store:
            continue
        sold = np.bincount(places, visits.purchases, len(factor.levels))
        if never := [factor.levels[at] for at in np.flatnonzero(sold == 0)]:
            is_flag = len(factor.levels) == 2 and not factor.is_item
            raise InputError(
                f"separation: {factor.column} {listed(never)} is never chosen, so its effect has no finite estimate: "
                f"remove those rows, {_REMEDY}{_RENAME * is_flag}"
            )


def require_maximum(design: Design, visits: Visits, fit: Minimum, spreads: Floats) -> None:
    """Under separation the likelihood flattens out, but Newton's steps go on moving utilities by about 1."""
    moves = np.abs(fit.step if fit.converged else fit.theta) * spreads
    if fit.converged and moves.max() < 1e-5:
        return
    changes = visits.utilities(fit.step)
    if not visits.has_outside:  # only differences within a visit matter
        changes -= changes[visits.starts[:-1]].repeat(np.diff(visits.starts))
    if not fit.converged or np.abs(changes).max() > 0.1:
        if design.has_constant and design.n_numeric:  # it only moves to offset the column at fault
            moves[design.n_numeric] = 0
        suspects = visits.features[:, (moves >= 0.2 * moves.max())[: design.n_dense]].T
        is_flag = any(np.isin(values, [0, 1]).all() and not np.ptp(values[visits.purchases > 0]) for values in suspects)
        raise InputError(
            f"separation: {_largest(design, moves, 0.2)} predicts some choices perfectly, so the estimate is not "
            f"finite: leave it out, {_REMEDY}{_RENAME * is_flag}"
        )


def _largest(design: Design, sizes: Floats, share: float) -> str:
    names = design.names
    return listed([names[at] for at in np.argsort(-sizes.round(9), kind="stable") if sizes[at] >= share * sizes.max()])


def listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:6])) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
