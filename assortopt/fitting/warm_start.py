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
    """
    model = fit(source, ridge=0.1) if isinstance(source, Log) else source
    if not isinstance(model, Model) or not isinstance(learner, MNLLearner) or learner.ledger.n_decisions:
        raise InputError("warm_start takes a contextual MNL learner that has made no decision, then a model or a log")
    size, extra = len(model.theta), int(not model.has_outside)
    if learner.n_features != size + extra:
        reason = ", and a last column of ones because every visit of its log bought" * extra
        raise InputError(f"the learner needs n_features={size + extra}: the model's {size}{reason}")
    learner.prime(np.pad(model.theta, (0, extra)), np.pad(model.information, (0, extra)), round(model.n_visits))
    learner.feature_names = model.names + ["constant"] * extra
    return learner
