"""The runner, the environments and `assortopt simulate`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import assortopt as ao
from assortopt.cli import main
from assortopt.simulation.mnl import choose

SMALL = ao.FreshFeatures(n_items=12, n_features=3, max_items=3)


class Always:
    def __init__(self, items):
        self.items = np.array(items)

    def select(self, features, revenues):
        return ao.Decision(self.items)

    def update(self, decision, chosen):
        pass


class TwoItems(ao.MNLEnvironment):
    def draw_theta(self, rng):
        return np.zeros(1)

    def rounds(self, rng):
        while True:
            yield np.zeros((2, 1)), np.array([10.0, 1.0])


def test_regret_and_reward_of_a_users_learner_in_a_users_environment():
    summary = ao.simulate(TwoItems(), {"best": Always([0]), "both": Always([0, 1])}, horizon=3000, seeds=3).summary()
    assert summary["regret"].tolist() == pytest.approx([0, 3000 * (5 - 11 / 3)])
    assert summary["reward"].tolist() == pytest.approx([15_000, 11_000], rel=0.04)


def test_customers_choose_with_mnl_probabilities():
    rng, utilities = np.random.default_rng(0), np.log([2.0, 9.0, 5.0])
    choices = [choose(ao.MNL(utilities=utilities), np.array([0, 2]), rng) for _ in range(20_000)]
    assert [choices.count(item) / 20_000 for item in (None, 0, 2)] == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.01)


def test_seeds_matter_and_workers_do_not():
    run = partial(ao.simulate, SMALL, [lambda: ao.ThompsonMNL(3, 3), ao.UCBMNL(3, 3)], horizon=40, seeds=[3, 4])
    frame = run().to_frame()
    pd.testing.assert_frame_equal(frame, run(n_jobs=2).to_frame())
    assert list(frame) == ["learner", "seed", "round", "regret", "reward", "repairs"]
    assert frame.query("round == 40")["regret"].nunique() == 4


def test_learners_meet_the_same_customers():
    one, two = ao.simulate(SMALL, {"one": Always([0]), "two": Always([0, 1])}, horizon=300, seeds=1).runs
    bought_first = one.amounts["reward"] > 0
    assert bought_first.any()
    assert (two.amounts["reward"][bought_first] > 0).all()  # whoever buys item 0 alone buys something from both


@pytest.mark.parametrize(
    "environment", [ao.FreshFeatures(), ao.FixedCatalog(), ao.OneHotItems(), ao.RarePurchases(), ao.UserItemFeatures()]
)
def test_fisher_ucb_learns_in_every_environment(environment):
    frame = ao.simulate(environment, [ao.FisherUCB], horizon=4000, seeds=3).to_frame(every=1000)
    first, _, third, last = frame.groupby("round")["regret"].mean()
    assert last - third < 0.6 * first


def test_default_regrets_on_the_benchmark():
    learners = [ao.FisherUCB, ao.UCBMNL, ao.ThompsonMNL, ao.OFUMNLPlus, ao.CBMNL]
    regret = ao.simulate(ao.FreshFeatures(), learners, horizon=3000, seeds=2).summary()["regret"]
    assert (regret < [5, 6, 12, 25, 60]).all()  # random play loses 1,205


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"environment": ao.FreshFeatures}, "instance"),
        ({"learners": [ao.FisherUCB, ao.FisherUCB]}, "distinct names"),
        ({"learners": {"x": lambda size: None}}, "'size'"),
        ({"learners": {"x": Always([0, 1, 2, 3])}}, "max_items=3"),
        ({"environment": TwoItems(), "learners": "fisher-ucb"}, "must be a learner"),
        ({"seeds": 0}, "one seed"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(ao.AssortoptError, match=message):
        ao.simulate(**{"environment": SMALL, "learners": [ao.FisherUCB], "horizon": 5} | change)


def test_names_stay_text_in_plots():
    figure = ao.simulate(SMALL, {r"$\oops$": ao.FisherUCB, "_b": ao.UCBMNL}, horizon=5, seeds=1).plot()
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [r"$\oops$", "_b"]


def test_the_command_writes_the_table_and_the_plot(tmp_path):
    arguments = f"simulate one-hot,n_items=6 -l ucb-mnl,radius=3 -l epoch-ucb --horizon 30 --jobs 1 --out {tmp_path}"
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    expected = ao.simulate(ao.OneHotItems(n_items=6), [partial(ao.UCBMNL, radius=3), ao.EpochUCB], horizon=30)
    assert pd.read_csv(tmp_path / "summary.csv")["regret"].tolist() == pytest.approx(
        expected.summary()["regret"].tolist()
    )
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("arguments", ["nope", "benchmark,nope=1", "-l nope", "-l greedy,nope=1", "-l nope:x"])
def test_the_command_names_what_it_does_not_know(arguments):
    result = CliRunner().invoke(main, f"simulate {arguments}", catch_exceptions=False)
    assert (result.exit_code, "nope" in result.stderr) == (2, True)
