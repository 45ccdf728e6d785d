"""One of everything that can be saved. As a script, it writes the fixtures of the installed release's saved format:

python tests/stored.py tests/data/format-N
"""

import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import assortopt as ao
from assortopt.cli import main
from assortopt.storage import packed

EXAMPLES = Path(__file__).parent.parent / "examples"
WORLD = np.random.default_rng(0).random((6, 3, 5))
TABLES = {"features": WORLD[..., :2], "rewards": WORLD[..., 2], "costs": WORLD[..., 3:]}
BUDGETS = {"budgets": [9, 12], "horizon": 200}
LABELS = list("abcdef")


def rules():
    return [
        ao.AtMost(1, per=list("aabbcc")),
        ao.AtLeast(1, among=[0, 1, 2], name="staples"),
        ao.Capacity(pd.Series(np.arange(6)), 7),
        ao.Linear([1, -1, 0, 0, 1, 0], lower=-1, upper=2),
        ao.Requires(0, 2),
        ao.Include([2]),
        ao.Exclude([5]),
    ]


def oracles():
    return [
        ao.Auto(gap=0.01, time_limit=5),
        ao.FixedPoint(),
        ao.Staircase(),
        ao.Enumerate(),
        ao.LocalSearch(),
        ao.LP(ao.CvxpyBackend("CLARABEL")),
        ao.MIP(ao.PulpBackend(cuts=False), gap=0.001),
        ao.ColumnGeneration(),
        ao.PolicyLP(ao.HighsBackend(presolve="off")),
    ]


def learners():
    stock = pd.Series([30.0, 40.0], index=["x", "y"])
    uses = pd.DataFrame(np.eye(2)[[0, 1] * 3], index=LABELS, columns=stock.index)
    available = WORLD[..., 0] > 0.2
    return {
        "fisher": ao.FisherUCB(2, 2, rules=rules(), seed=0),
        "fisher-years": ao.FisherUCB(2, 2, seed=0, rules=[ao.MaxChanges(2, current=[0])], slots=[1, 0.5], window=9),
        "fisher-expiring": ao.FisherUCB(2, 2, seed=0, max_pending=4),
        "ucb": ao.UCBMNL(2, 2, ao.FixedPoint(), seed=np.random.Generator(np.random.MT19937(0)), pilot=45),
        "ucb-theory": ao.UCBMNL(2, 2, seed=0, radius="theory", refit_growth=0),
        "cb": ao.CBMNL(2, 2, horizon=200, seed=0),
        "cb-listing": ao.CBMNL(2, 2, horizon=200, seed=0, solver="enumerate", radius=0.02),
        "thompson": ao.ThompsonMNL(2, 2, ao.LP(ao.HighsBackend(presolve="off")), seed=0, samples=3),
        "ofu": ao.OFUMNLPlus(2, 2, ao.Auto(gap=0.01), seed=0),
        "mle": ao.MLEUCB(2, 2, seed=0),
        "explore-then-commit": ao.ExploreThenCommit(2, 2, seed=0, horizon=200, pilot=39),
        "epoch-ucb": ao.EpochUCB(6, 2, seed=0),
        "epoch-thompson": ao.EpochThompson(6, 2, seed=0),
        "stock": ao.StockAware(ao.ThompsonMNL(2, 2, seed=0), stock=[9] * 5 + [np.inf], horizon=200),
        "stock-shared": ao.StockAware(ao.FisherUCB(2, 2, seed=0), stock=stock, uses=uses, horizon=200),
        "conversion": ao.ConversionCBwK(**TABLES, **BUDGETS, seed=0, available=available),
        "conversion-paper": ao.ConversionCBwK(
            **TABLES, **BUDGETS, seed=0, bonus=0.025, fixed_budget=True, refresh_every=5, context_probs=[1 / 6] * 6
        ),
        "conversion-theory": ao.ConversionCBwK(**TABLES, **BUDGETS, seed=0, bonus="theory", oracle=ao.PolicyLP()),
        "linear": ao.LinearCBwK(**TABLES, **BUDGETS),
        "observed-policies": ao.PolicyCBwK(6, 3, **BUDGETS, max_costs=[0.2, 0.2], seed=0),
        "observed-linear": ao.LinearCBwK(2, **BUDGETS, max_costs=[0.2, 0.2], seed=0),
        "observed-dual": ao.LinearCBwK(2, **BUDGETS, max_costs=[0.2, 0.2], dual_update=True),
        "dual": ao.DualPacing(2, **BUDGETS),
    }


def select(name, learner, t):
    """Round t's decision: its items, or its action."""
    if name == "observed-policies":
        return learner.select(np.random.default_rng(t).integers(3, size=6)).action
    if name.startswith("observed"):
        return learner.select(TABLES["features"][t % 6]).action
    if name == "dual":
        return learner.select(*(table[t % 6] for table in TABLES.values())).action
    if name.startswith(("conversion", "linear")):
        return learner.select(t % 6).action
    rng = np.random.default_rng(t)
    features, revenues = rng.normal(size=(6, 2)), rng.uniform(1, 2, 6)
    if name == "fisher-years":
        features = features * [0, 3] + [1, 2020]
    if name == "stock-shared":
        features, revenues = pd.DataFrame(features, LABELS, ["u", "v"]), pd.Series(revenues, LABELS)
    return learner.select(features, revenues).items.tolist()


def answer(learner, t, made):
    """Send the outcome of round t's decision."""
    if type(learner) in (ao.PolicyCBwK, ao.LinearCBwK):
        amounts = np.random.default_rng([1, t]).random(3) * (made is not None)
        learner.update(t, reward=amounts[0], costs=0.2 * amounts[1:])
        return
    choices = [*made, None] if isinstance(made, list) else [True, False]
    learner.update(t, choices[np.random.default_rng([1, t]).integers(len(choices))])


def play(name, learner, made, n_rounds):
    """The decisions `made` and those of further rounds. Feedback comes three rounds late, so some always wait."""
    made = list(made)
    for t in range(len(made), len(made) + n_rounds):
        made.append(select(name, learner, t))
        if t >= 3:
            answer(learner, t - 3, made[t - 3])
    return made


def facts(learner):
    """What a learner has learnt and what it owes."""
    inner = getattr(learner, "learner", learner)
    found = {name: getattr(inner, name, None) for name in ("theta", "epochs", "purchases")}
    found |= {name: getattr(learner, name, None) for name in ("remaining", "bid_prices")}
    if isinstance(learner, ao.CBMNL):
        found["levels"] = np.ravel([level.theta for level in learner.levels])
    return {name: np.minimum(values, 1e300).tolist() for name, values in found.items() if values is not None}


def first_week(weekly):
    """The first store's first offer."""
    return weekly[(weekly[["store", "week"]] == weekly[["store", "week"]].iloc[0]).all(axis=1)]


def write_fixtures(folder):
    folder.mkdir(exist_ok=True)
    expected = {}
    for name, learner in learners().items():
        made = play(name, learner, [], 40)
        ao.save(learner, folder / f"{name}.ao")
        expected[name] = {"made": made, "saved": facts(learner)}
        for t in range(37, 40):
            answer(learner, t, made[t])
        expected[name]["answered"] = facts(learner)
    ao.save({"rules": rules(), "oracles": oracles()}, folder / "parts.ao")

    visits, catalog = pd.read_csv(EXAMPLES / "visits.csv"), pd.read_csv(EXAMPLES / "catalog.csv")
    visits = visits.merge(catalog[["item", "brand"]])
    buyers = visits[visits.groupby("visit")["chosen"].transform("any")]
    models = {
        "model-items": ao.fit(ao.read_log(visits), ["price"], item_effects=True, robust=True),
        "model-brands": ao.fit(ao.read_log(visits), ["price", "brand"], constant=True, ridge=0.5),
        "model-buyers": ao.fit(ao.read_log(buyers), ["price"], item_effects=True),
        "model-packed": ao.fit(ao.read_log(visits), ["price", "price:brand"], item_effects=True),
        "model-nested": ao.fit_nested(ao.read_log(visits), "brand", ["price"], shared=True),
        "model-classes": ao.fit_classes(ao.read_log(visits), 2, ["price"], item_effects=False, constant=True, starts=3),
        "model-markov": ao.fit_markov(ao.read_log(visits)),
    }
    for name, model in models.items():
        with mock.patch.object(packed, "LARGEST_WHOLE", 3 if name == "model-packed" else packed.LARGEST_WHOLE):
            ao.save(model, folder / f"{name}.ao")
        plan = ao.plan(catalog, model, max_items=4, market_share=None if model.has_outside else 0.3)
        expected[name] = {
            "coefficients": model.coefficients,
            "standard_errors": model.standard_errors,
            "predicted": model.predict(catalog).tolist(),
            "planned": plan.solution.labels,
        }

    weekly = pd.read_csv(EXAMPLES / "weekly.csv")
    weekly.loc[weekly.groupby("store").ngroup() == weekly.groupby("item").ngroup(), "units"] *= 3  # local favourites
    stores = ao.fit(ao.read_log(weekly, visit=["store", "week"], chosen="units", traffic="visitors"))
    ao.save(stores, folder / "stores.ao")
    expected["stores"] = {"predicted": stores.predict(first_week(weekly)).tolist()}

    starts = {"shop-model": ["--model", folder / "model-buyers.ao"], "shop-features": ["--features", "price,width"]}
    for name, start in starts.items():
        state = folder / f"{name}.ao"
        for command in (
            ["start", state, "-k", 6, "--seed", 0, *start],
            ["offer", state, EXAMPLES / "catalog.csv", "--rules", EXAMPLES / "rules.toml", "-n", 5],
            ["record", state, EXAMPLES / "outcomes.csv"],
        ):
            main(["learn", *map(str, command)], standalone_mode=False)
        expected[name] = facts(ao.load(state))
    for lock in folder.glob("*.lock"):
        lock.unlink()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]))
