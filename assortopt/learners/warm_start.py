"""Starting a learner from what a log has already shown."""

from typing import TypeVar

import numpy as np

from assortopt.fitting.fit import fit
from assortopt.fitting.model import Model
from assortopt.io.log import Log
from assortopt.learners.base import MNLLearner
from oracles.errors import InputError

Learner = TypeVar("Learner", bound=MNLLearner)


def warm_start(learner: Learner, source: Model | Log) -> Learner:
    """Give a new contextual learner the knowledge in a fitted model, or in a log, which is fitted with a small ridge.

    The learner's features are the model's, as `Model.features` makes them. A log of purchases only says nothing
    about how often visitors buy, so then the learner needs one more: a last column of ones. Returns `learner`.

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"))
    >>> learner = ao.warm_start(ao.FisherUCB(len(model.names), max_items=6), model)
    """
    model = _fit_for(learner, source) if isinstance(source, Log) else source
    if not isinstance(model, Model) or not isinstance(learner, MNLLearner) or learner.ledger.n_decisions:
        raise InputError("warm_start takes a contextual MNL learner that has made no decision, then a model or a log")
    size, extra = len(model.theta), int(not model.has_outside)
    if learner.n_features != size + extra:
        reason = ", and a last column of ones because every visit of its log bought" * extra
        raise InputError(f"the learner needs n_features={size + extra}: the model's {size}{reason}")
    learner.prime(np.pad(model.theta, (0, extra)), np.pad(model.information, (0, extra)), round(model.n_visits))
    learner.feature_names = model.names + [model.design.constant_name] * extra
    return learner


def _fit_for(learner: MNLLearner, log: Log) -> Model:
    """The default fit, or the fit of the log's own columns if the learner has no room for what the default adds."""
    model = fit(log, ridge=0.1)
    has_room = getattr(learner, "n_features", 0) >= len(model.theta) + (not model.has_outside)
    return model if has_room or not log.other_columns() else fit(log, item_effects=False, ridge=0.1)
