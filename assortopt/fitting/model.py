"""A fitted MNL model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import ByName, Design
from assortopt.fitting.ranges import Ranges
from assortopt.io.formats import Source, read_table
from assortopt.io.log import Log
from assortopt.io.tables import Table
from oracles.compiled import Floats
from oracles.errors import InputError


class Score(NamedTuple):
    """How well a model predicts a log: the mean log-likelihood of a visit, and that of guessing uniformly."""

    n_visits: float
    log_likelihood: float
    uniform: float


@dataclass(eq=False, repr=False)
class Model:
    """Utilities that are linear in a table's columns. Make one with `fit`.

    Attributes
    ----------
    theta, covariance
        The estimate and its covariance, in the order of `names`.
    information
        The Hessian of the penalised loss at the estimate.
    n_visits, n_no_purchase
        How many visits the log had, and how many bought nothing. If none did, the model predicts
        only which item a buyer picks.
    errors
        The kind of standard errors: "plain", "robust" or "clustered".
    ranges
        The values that the log held for each item's numeric features. None for a model saved in format 1.
    notes
        What the summary says about the log's columns.

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"))
    >>> offer = pd.DataFrame({"item": ["gift-box", "decaf-250g"], "price": [25, 7]})
    >>> model.predict(offer).index.tolist()
    ['gift-box', 'decaf-250g']
    """

    design: Design
    theta: Floats
    covariance: Floats
    information: Floats
    log_likelihood: float
    n_visits: float
    n_no_purchase: float
    errors: str
    ridge: float
    ranges: Ranges | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def has_outside(self) -> bool:
        return self.n_no_purchase > 0

    @property
    def names(self) -> list[str]:
        return self.design.names

    @property
    def coefficients(self) -> ByName:
        return ByName(zip(self.names, self.theta.tolist(), strict=True))

    @property
    def standard_errors(self) -> ByName:
        return ByName(zip(self.names, np.sqrt(self.covariance.diagonal()).tolist(), strict=True))

    def utilities(self, table: Table) -> Floats:
        """The utility of each row of a table."""
        return self._as_visit(table).utilities(self.theta)

    def unseen_spreads(self, table: Table) -> Floats:
        """For each row, the prior's standard deviation if its item effect has no coefficient, or else 0."""
        spreads = np.array([factor.spread or 0.0 for factor in self.design.factors])
        levels = self.design.encode(table)[1]
        return np.zeros(len(table)) if levels is None else (levels < 0) @ spreads

    def _as_visit(self, table: Table) -> Visits:
        features, levels = self.design.encode(table)
        return Visits(features, np.array([0, len(table)]), np.zeros(len(table)), np.ones(1), levels, self.has_outside)

    def features(self, offer: Source | Iterable[str]) -> pd.DataFrame:
        """The features of a table's items, with a column per coefficient: what a learner's `select` takes."""
        table, labels = _read_offer(offer, self.design.item_column)
        return pd.DataFrame(self.design.matrix(table), index=labels, columns=self.names)

    def predict(self, offer: Source | Iterable[str]) -> pd.Series:
        """The purchase probability of each item of an offer, by label. What they leave of 1 is no purchase.

        `offer` is a table with `item` and the features, or just the labels if the model has no features.
        """
        table, labels = _read_offer(offer, self.design.item_column)
        table.require(~labels.duplicated(), self.design.item_column, "is listed twice")
        _, chances = self._as_visit(table).expect(self.theta)
        return pd.Series(chances, index=labels, name="probability")

    def score(self, log: Log, weights: str | None = None) -> Score:
        """Score a held-out log. A model of purchases only is scored on the visits that bought."""
        counted = log.weights(weights) * (self.has_outside | log.bought)
        if not counted.any():
            raise InputError("this model predicts which item a buyer picks, but no visit of the log bought")
        features, levels = self.design.encode(log.table, log.item_column)
        loss, _ = Visits(
            features, log.starts, log.chosen * counted.repeat(np.diff(log.starts)), counted, levels, self.has_outside
        ).expect(self.theta)
        choices = np.log(np.diff(log.starts) + self.has_outside)
        return Score(float(counted.sum()), float(-loss / counted.sum()), float(-counted @ choices / counted.sum()))

    def to_frame(self) -> pd.DataFrame:
        """A row per coefficient: its estimate, its standard error, and their ratio."""
        frame = pd.DataFrame({"estimate": self.coefficients, "standard error": self.standard_errors})
        return frame.assign(z=frame["estimate"] / frame["standard error"]).rename_axis("feature")

    def summary(self) -> str:
        from tabulate import tabulate

        table = tabulate(self.to_frame(), headers="keys", floatfmt=("", ".5g", ".3g", ".1f"), disable_numparse=[0])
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
        return "\n".join([table, "", " ".join(notes), *self.notes])

    __repr__ = summary


def _read_offer(offer: Source | Iterable[str], column: str) -> tuple[Table, pd.Index]:
    """An offer's table, and its ids in their own type, so that a result joins back to the user's frame."""
    is_labels = isinstance(offer, Iterable) and not isinstance(offer, str | pd.DataFrame)
    table = read_table(pd.DataFrame({column: list(offer)}) if is_labels else offer, required=[column])  # type: ignore[arg-type]
    return table, pd.Index(np.asarray(table.labels(column)).tolist(), name=column)
