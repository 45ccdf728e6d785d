"""What a fit found, as numbers, frames and text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from assortopt.fitting.design import ByName, Design
from assortopt.fitting.ranges import Ranges
from assortopt.fitting.totals import Totals
from oracles.compiled import Floats


@dataclass(eq=False, repr=False, kw_only=True)
class FitSummary:
    """The part of a `Fit` that needs no choice model. `Fit` describes the attributes."""

    design: Design
    theta: Floats
    covariance: Floats
    log_likelihood: float
    n_visits: float
    n_no_purchase: float
    errors: str
    ridge: float
    ranges: Ranges | None
    notes: list[str]
    totals: Totals | None
    doubts = cast(Sequence[str], ())  # not a field: each kind of fit finds its own

    @property
    def has_outside(self) -> bool:
        return self.n_no_purchase > 0

    @property
    def sales(self) -> pd.DataFrame | None:
        """Each item's `actual` and `fitted` units in the log. None for a model saved in format 1."""
        return None if self.totals is None else self.totals.item_frame()

    @property
    def stores(self) -> pd.DataFrame | None:
        """Each store's `actual` and `fitted` units, `periods` and `traffic`. None if the log had no stores.

        If the log had no traffic, a store's is its units.
        """
        return self.totals.store_frame() if self.totals is not None and self.totals.stores else None

    @property
    def n_periods(self) -> int | None:
        """How many periods, counting each store's, shared the `n_visits`. None if visits were single shoppers."""
        return None if self.totals is None else self.totals.n_periods

    @property
    def names(self) -> list[str]:
        return self.design.names

    @property
    def coefficients(self) -> ByName:
        return ByName(zip(self.names, self.theta.tolist(), strict=True))

    @property
    def standard_errors(self) -> ByName:
        return ByName(zip(self.names, np.sqrt(self.covariance.diagonal()).tolist(), strict=True))

    def to_frame(self) -> pd.DataFrame:
        """A row per coefficient: its estimate, its standard error, and their ratio."""
        frame = pd.DataFrame({"estimate": self.coefficients, "standard error": self.standard_errors})
        return frame.assign(z=frame["estimate"] / frame["standard error"].replace(0, np.nan)).rename_axis("feature")

    def _summary_table(self) -> str:
        from tabulate import tabulate

        frame = self.to_frame()  # an estimate that is held at a limit has no z
        return tabulate(
            frame.astype(object).where(frame.notna(), None),
            headers="keys",
            floatfmt=("", ".5g", ".3g", ".1f"),
            disable_numparse=[0],
        )

    def summary(self) -> str:
        notes = [f"{self.n_visits:,.10g} visits ({self.n_no_purchase:,.10g} with no purchase),"]
        notes += [f"log-likelihood {self.log_likelihood:.3f}, {self.errors} standard errors."]
        notes += [f"Ridge: {self.ridge:g}."] * bool(self.ridge)
        notes += [f"Base {factor.column}: {factor.levels[0]}." for factor in self.design.factors if factor.has_base]
        for factor in self.design.factors:
            if factor.spread is not None:
                notes.append(
                    f"\nItem effects are shrunk towards the features, with a spread of {factor.spread:.2g}. "
                    "An item that is not in the log is predicted from its features."
                )
        if not self.has_outside:
            notes.append("\nEvery visit bought, so a plan from this model needs a stated market share.")
        return "\n".join([*self.doubts, " ".join(notes), *self.notes, "", self._summary_table()])

    def __repr__(self) -> str:
        return self.summary()
