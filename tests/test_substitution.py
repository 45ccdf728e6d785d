"""Nested, latent-class and Markov fits: against published fits, finite differences and the models behind sales."""

import functools

import numpy as np
import pandas as pd
import pytest
from reference import outside_data
from scipy.optimize import approx_fprime
from worlds import CATALOG, FITTERS, ITEMS, NESTS, REVENUES, TRUTHS, weekly_log, weekly_sales

import assortopt as ao
from assortopt.estimation import markov
from assortopt.estimation.classes import Choices, ClassLikelihood
from assortopt.estimation.likelihood import Visits
from assortopt.estimation.nested import NestedLikelihood
from assortopt.io.formats import read_table

pytestmark = pytest.mark.filterwarnings("error::assortopt.FitWarning")
TABLE, BEYOND_MNL = read_table(CATALOG, []), ["nested", "classes", "Markov"]


@functools.cache
def fitted(name, traffic="traffic"):
    log = weekly_log(weekly_sales(name), traffic)
    return log, FITTERS[name](log)


def published(name):
    return pd.read_csv(outside_data(f"choice_logs/{name}.csv"))


def test_swissmetro_matches_biogeme():
    fit = ao.fit_nested(ao.read_log(published("swissmetro")), {"existing": ["train", "car"]}, item_effects=False)
    assert fit.log_likelihood == pytest.approx(-5236.900, abs=1e-3)
    assert fit.dissimilarities["existing"] == pytest.approx(0.4868, abs=1e-4)
    assert [fit.coefficients["time"], fit.coefficients["cost"]] == pytest.approx([-0.899, -0.857], abs=1e-3)


def test_heating_and_cooling_matches_mlogit():
    frame = published("hc")
    frame["kind"] = np.where(frame["item"].isin(["gcc", "ecc", "erc", "hpc"]), "cooling", "other")
    fit = ao.fit_nested(ao.read_log(frame), "kind", shared=True, item_effects=False)
    assert fit.log_likelihood == pytest.approx(-178.1247, abs=1e-4)
    assert fit.dissimilarities == pytest.approx({"cooling": 0.5859, "other": 0.5859}, abs=1e-4)


@pytest.mark.parametrize(
    ("n_visits", "n_classes", "seed", "best"),
    [
        (750, 2, 0, -790.916),
        (750, 2, 1, -790.916),
        (750, 2, 2, -790.916),
        (5000, 2, 3, -4526.829),
        (5000, 3, 4, -4298.028),
    ],
)
def test_classes_reach_the_best_known_likelihood(n_visits, n_classes, seed, best):
    log = ao.read_log(published("electricity").merge(published("electricity_person")).query(f"visit <= {n_visits}"))
    starts = 15
    fit = ao.fit_classes(log, n_classes, person="person", seed=seed, starts=starts, item_effects=False)
    assert fit.log_likelihood >= best - 1e-3
    assert fit.score(log).log_likelihood * log.n_visits == pytest.approx(fit.log_likelihood)


@pytest.mark.parametrize("has_outside", [True, False])
@pytest.mark.parametrize("model", ["nested", "classes", "people", "Markov"])
def test_gradients_match_finite_differences(model, has_outside, monkeypatch):
    rng = np.random.default_rng(0)
    items = np.concatenate([rng.choice(5, size, replace=False) for size in [1, 2, 3, 4, 5, 3] * 2])
    starts, purchases = np.append(0, np.cumsum([1, 2, 3, 4, 5, 3] * 2)), rng.integers(0, 3, 36).astype(float)
    trials = np.add.reduceat(purchases, starts[:-1]) + has_outside * rng.integers(0, 3, 12)
    levels = np.where(items < 2, -1, items)[:, None]
    visits, clusters = (
        Visits(rng.normal(size=(36, 2)), starts, purchases, trials, levels, has_outside),
        np.arange(12) % 4,
    )
    if model == "nested":
        theta, likelihood = rng.uniform(0.3, 1, 7), NestedLikelihood(visits, items // 2, np.array([5, 6, -1]))
        parts = likelihood.gradients(theta, clusters, 5).toarray()
    elif model == "Markov":
        monkeypatch.setattr(markov, "_BLOCK", 150)
        chain = markov.ChainLikelihood(visits, items, 5)
        theta, likelihood = rng.normal(size=chain.is_possible.sum()), chain.expand
        parts = np.vstack(list(chain.gradients(theta, clusters)))
    else:
        choices = (
            Choices.of(visits, clusters, np.array([1, 0.5, 2, 1])) if model == "people" else Choices.of(visits, None)
        )
        theta, likelihood = rng.normal(size=17), ClassLikelihood(visits, choices, 3)
        parts = likelihood.gradients(theta, clusters).toarray()
        assert likelihood.by_visit(theta).sum() == pytest.approx(-likelihood(theta)[0])
    gradient = likelihood(theta)[1]
    assert gradient == pytest.approx(approx_fprime(theta, lambda at: likelihood(at)[0], 1e-7), abs=1e-4)
    assert len(parts) == 4
    assert parts.sum(axis=0) == pytest.approx(gradient)


@pytest.mark.parametrize("name", TRUTHS)
def test_fit_then_plan_earns_nearly_the_true_best_and_compare_picks_the_model(name):
    log, fit = fitted(name)
    for max_items in (2, 4):
        truth, plan = (
            ao.Problem(REVENUES, model=TRUTHS[name], max_items=max_items),
            ao.plan(CATALOG, fit, max_items=max_items),
        )
        assert type(plan.problem.model) is type(TRUTHS[name])
        assert plan.solution.status == "optimal"
        assert truth.revenue(plan.solution.items) >= 0.98 * ao.solve(truth, ao.Enumerate()).revenue
    table = ao.compare(log, FITTERS, folds=3)
    assert table.index[table["picked"]].tolist() == [table.index[0]] == [name]


@pytest.mark.parametrize("name", BEYOND_MNL)
def test_every_view_of_a_fit_agrees_and_survives_saving(name, tmp_path):
    (log, original), offer = fitted(name), np.array([6, 0, 2, 4])
    ao.save(original, tmp_path / "fit.ao")
    fit = ao.load(tmp_path / "fit.ao")
    assert fit.summary() == original.summary()
    assert fit.errors == "clustered"
    assert fit.score(log).log_likelihood * fit.n_visits == pytest.approx(fit.log_likelihood)
    predicted = fit.predict(ITEMS[offer].tolist()).to_numpy()
    assert predicted == pytest.approx(TRUTHS[name].probabilities(offer), abs=0.01)
    assert predicted == pytest.approx(fit.choice_model(TABLE).probabilities(offer))
    assert predicted == pytest.approx(fit.choice_model(TABLE, np.append(offer, 1)).probabilities(range(4)))
    drawn = np.array([draw.probabilities(offer) for draw in fit.draws(TABLE, None, 200, np.random.default_rng(0))])
    misses = np.abs(drawn.mean(axis=0) - TRUTHS[name].probabilities(offer)) / drawn.std(axis=0)
    assert 0.2 < misses.max() < 3.5


@pytest.mark.filterwarnings("ignore::assortopt.FitWarning")
@pytest.mark.parametrize("traffic", ["traffic", None])
@pytest.mark.parametrize("name", BEYOND_MNL)
def test_a_market_share_sets_the_outside_option(name, traffic):
    fit, current = fitted(name, traffic)[1], np.array([0, 1, 5])
    chances = fit.choice_model(TABLE, None, (0.3, current)).probabilities(current)
    predicted = fit.predict(ITEMS[current].tolist()).to_numpy()
    assert chances.sum() == pytest.approx(0.3)
    own_share = min(predicted.sum(), 1 - 1e-9)  # at the log's own share, nothing changes
    assert fit.choice_model(TABLE, None, (own_share, current)).probabilities(current) == pytest.approx(predicted)


def test_standard_errors_match_the_spread_of_repeated_fits():
    fits = [
        FITTERS["nested"](weekly_log(weekly_sales("nested", 60, seed=seed)), item_effects=True) for seed in range(25)
    ]
    spreads = np.std([fit.theta for fit in fits], axis=0, ddof=1)
    errors = np.mean([list(fit.standard_errors.values()) for fit in fits], axis=0)
    assert errors == pytest.approx(spreads, rel=0.45)


@pytest.mark.parametrize(
    ("nests", "message"),
    [
        ({"solo": ["a"]}, "'solo' is held at 1, as no visit shows two"),
        ({"all": ITEMS}, "no visit has a choice outside"),
    ],
)
def test_a_nest_that_the_log_cannot_speak_for_is_named(nests, message):
    with pytest.warns(ao.FitWarning, match=message):
        fit = ao.fit_nested(weekly_log(weekly_sales("MNL", 30), None), nests, [])
    assert message in fit.summary()
    assert list(fit.dissimilarities.values()) == [1]


def test_a_dissimilarity_at_its_limit_is_noted():
    fit = ao.fit_nested(fitted("classes")[0], {"rivals": ["a", "h"]}, [])
    assert fit.dissimilarities["rivals"] == pytest.approx(1)
    assert "dissimilarity[rivals] is at its limit of 1" in fit.summary()


@pytest.mark.parametrize("name", BEYOND_MNL)
def test_offers_that_never_vary_identify_nothing(name):
    frame = pd.DataFrame({"week": np.arange(80) // 8, "item": np.tile(ITEMS, 10), "traffic": 900})
    frame["units"] = np.random.default_rng(0).poisson(np.tile(10 * REVENUES, 10))
    with pytest.warns(ao.FitWarning, match="Not identified: (every visit has the same offer|no visit lacks 'a')"):
        fit = FITTERS[name](weekly_log(frame))
    assert ao.plan(CATALOG, fit, max_items=1).notes == fit.doubts


def test_a_class_too_many_is_doubted():
    frame = pd.DataFrame({"visit": np.arange(400) // 2, "item": ["a", "b"] * 200, "person": np.arange(400) // 40})
    frame["chosen"] = [1, 0, 0, 1] * 100
    with pytest.warns(ao.FitWarning, match="no useful bound on 'log odds"):
        ao.fit_classes(ao.read_log(frame), 2, person="person", item_effects=True, starts=2)


def test_a_fit_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr("assortopt.estimation.descent._MOST_STEPS", 1)
    with pytest.warns(ao.FitWarning, match="did not converge"):
        assert not FITTERS["nested"](fitted("nested")[0]).converged


def test_a_new_item_is_planned_where_it_can_be_and_never_aborts_a_score():
    offer, renamed = pd.DataFrame({"item": ["a", "b", "new"]}), weekly_sales("MNL", 20).replace({"item": {"h": "new"}})
    for name in ("nested", "Markov"):
        with pytest.raises(ao.InputError, match=r"new.* is not in the fitted log"):
            fitted(name)[1].predict(offer)
    alone, nested = (fitted("nested")[1].predict(offer.assign(nest=nest)) for nest in ("", "LOW"))
    assert nested.sum() < alone.sum()
    for name in BEYOND_MNL:
        score = fitted(name)[1].score(weekly_log(renamed))
        assert score.by_share - 0.2 < score.log_likelihood < score.by_share


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda log: ao.fit_nested(log, {"x": ["a", "b"], "y": ["b"]}), "'b' is in two nests"),
        (lambda log: ao.fit_nested(log, {"x": ["A", "B"]}), "no item of the nests is in the log"),
        (lambda log: ao.fit_nested(log, "week"), "differs from the item's first row"),
        (lambda log: ao.fit_nested(log, list(NESTS)), "the name of a column, or a dict"),
        (lambda log: ao.fit_classes(log, 0), "n_classes must be a whole number, 1 or more"),
        (lambda log: ao.fit_classes(log, 2, person="household"), "household"),
        (lambda log: ao.fit_classes(log, 1000), "3,100 at most"),
        (lambda log: ao.compare(log, {"MNL": fitted("MNL")[1]}), "dict of functions"),
        (lambda log: ao.compare(log, FITTERS, by="traffic"), "two values of 'traffic'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ao.InputError, match=message):
        call(fitted("MNL")[0])


def test_compare_holds_groups_out_and_reports_a_failure():
    frame, seen = weekly_sales("MNL", 40), []
    frame["month"] = frame["week"] // 10
    frame.loc[0, "item"] = "once"

    def spy(log):
        seen.append(sorted(set(log.table.numbers("month"))))
        return ao.fit(log, [], item_effects=True)

    table = ao.compare(weekly_log(frame), {"broken": lambda log: ao.fit(log, ["colour"]), "spy": spy}, by="month")
    assert sorted(seen) == [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]
    assert table["picked"].to_dict() == {"spy": True, "broken": False}
    assert "colour" in table.loc["broken", "note"]
    assert table.loc["spy", "gain"] == pytest.approx(0, abs=2e-3)  # item effects alone know no more than shares


@pytest.mark.parametrize("name", BEYOND_MNL)
def test_a_large_covariance_is_saved_packed(name, tmp_path, monkeypatch):
    _, fit = fitted(name)
    monkeypatch.setattr("assortopt.storage.packed.LARGEST_WHOLE", 2)
    ao.save(fit, tmp_path / "fit")
    loaded = ao.load(tmp_path / "fit")
    errors = np.sqrt(fit.covariance.diagonal())
    assert loaded.standard_errors == fit.standard_errors
    assert 0 < (np.abs(loaded.covariance - fit.covariance) / np.outer(errors, errors).clip(1e-300)).max() < 0.02
    assert loaded.sales["fitted"].sum() == pytest.approx(fit.sales["actual"].sum(), rel=0.02)
