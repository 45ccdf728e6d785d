"""Sales simulated from each choice model, over one small catalog."""

import numpy as np
import pandas as pd

import assortopt as ao

ITEMS = np.array(list("abcdefgh"))
REVENUES = np.array([9.0, 4, 3, 7, 8, 5, 2, 6])
NESTS = {"low": list("abc"), "high": list("def")}
UTILITIES = np.array([-1.6, -1.0, -0.8, -1.2, -1.5, -0.9, -1.1, -2.0])
_TASTES = 1.2 * np.array([1, 1, 1, 1, -1, -1, -1, -1])
_MOVES = 0.6 * np.roll(np.eye(8), 3, axis=1) + 0.02 * (1 - np.eye(8))

TRUTHS = {
    "MNL": ao.MNL(utilities=UTILITIES),
    "nested": ao.NestedLogit(utilities=UTILITIES, nests=[0, 0, 0, 1, 1, 1, 2, 2], dissimilarities=[0.3, 0.5, 1]),
    "classes": ao.Mixture(utilities=[UTILITIES + _TASTES, UTILITIES - _TASTES], shares=[0.6, 0.4]),
    "Markov": ao.MarkovChain(np.exp(UTILITIES) / (1 + np.exp(UTILITIES).sum()), _MOVES),
}
FITTERS = {
    "MNL": lambda log, **options: ao.fit(log, [], **options),
    "nested": lambda log, **options: ao.fit_nested(log, NESTS, [], **options),
    "classes": lambda log, **options: ao.fit_classes(log, 2, [], starts=2, **options),
    "Markov": ao.fit_markov,
}
CATALOG = pd.DataFrame({"item": ITEMS, "revenue": REVENUES})


def weekly_sales(name, n_weeks=120, traffic=1000, seed=0):
    """Each week offers two to six of the items."""
    rng, weeks = np.random.default_rng(seed), []
    for week in range(n_weeks):
        offer = rng.choice(8, rng.integers(2, 7), replace=False)
        chances = TRUTHS[name].probabilities(offer)
        units = rng.multinomial(traffic, [*chances, 1 - chances.sum()])[:-1]
        weeks += [(week, item, sold, traffic) for item, sold in zip(ITEMS[offer], units, strict=True)]
    return pd.DataFrame(weeks, columns=["week", "item", "units", "traffic"])


def weekly_log(frame, traffic="traffic"):
    return ao.read_log(frame, visit="week", chosen="units", traffic=traffic)
