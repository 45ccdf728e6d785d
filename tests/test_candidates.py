"""The pruning oracle against a family that is listed and pruned set by set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, exact_revenue, subsets

import assortopt as ao
from oracles.binary import branch_and_bound


def check_against_listing(solver, seed, size, limit, kind):
    rng = np.random.default_rng(seed)
    unit = 10.0 ** rng.choice([-9, 0, 9])
    revenues = unit * (rng.integers(-1, 4, size) if kind == "tied" else rng.uniform(-0.2, 1, size))
    centre, span = rng.uniform(-1, 1, size), {"plain": 1, "tied": 0, "wide": 30, "extreme": 400}[kind]
    sets, listed = ao.Candidates(size, limit, solver), list(subsets(size, limit))
    for _ in range(4):
        case = {"revenues": revenues, "utilities": span * (centre + rng.uniform(-1, 1, size))}
        earned = {items: exact_revenue(case, items) for items in listed}
        best, widths = sets.best(**case), rng.integers(0, 3, size) if kind == "tied" else rng.random(size)
        assert (best.revenue, best.status) == (close(max(earned.values())), "optimal")
        assert tuple(best.items) in listed
        assert tuple(sets.widest(widths)) in listed
        assert widths[sets.widest(widths)].sum() == close(max(widths[list(items)].sum() for items in listed))
        largest = max((widths[item] for items in listed for item in items), default=0)
        assert sets.max_width(widths) == largest
        assert [sets.any_wider(widths, than) for than in (0.9 * largest, largest)] == [largest > 0, False]

        margin = unit * rng.choice([0.37, 0.11, 0.013] + [0] * (kind in ("plain", "tied")))
        sets = sets.prune(**case, margin=margin)
        listed = [items for items in listed if earned[items] >= max(earned.values()) - margin - 1e-14 * unit]
        assert [items for items in subsets(size, limit + 1) if items in sets] == listed


shapes = {"seed": st.integers(0, 10**6), "size": st.integers(0, 8), "limit": st.integers(0, 5)}


@pytest.mark.parametrize("solver", [None, "enumerate"])
@settings(max_examples=150)
@given(**shapes, kind=st.sampled_from(["plain", "tied", "wide", "extreme"]))
def test_every_query_matches_the_listed_family(solver, seed, size, limit, kind):
    check_against_listing(solver, seed, size, limit, kind)


@pytest.mark.parametrize("solver", ["highs", "cvxpy", "pulp"])
@settings(max_examples=25)
@given(**shapes, kind=st.sampled_from(["plain", "tied", "wide", "extreme"]))
def test_every_back_end_matches_the_listed_family(solver, seed, size, limit, kind):
    check_against_listing(solver, seed, size, limit, kind)


@pytest.mark.parametrize("work", [branch_and_bound.MOST_WORK, 3000])
def test_large_families_match_highs_whether_or_not_the_search_hands_over(work, monkeypatch):
    monkeypatch.setattr(branch_and_bound, "MOST_WORK", work)
    rng = np.random.default_rng(0)
    for _ in range(5):
        revenues, utilities, widths = rng.random(150), rng.normal(size=150), rng.random(150)
        ours, highs = ao.Candidates(150, 7), ao.Candidates(150, 7, "highs")
        for level in range(1, 7):
            case = {"revenues": revenues, "utilities": utilities + rng.normal(size=150) / level}
            assert ours.best(**case).revenue == close(highs.best(**case).revenue)
            ours, highs = (sets.prune(**case, margin=2 * 2.0**-level) for sets in (ours, highs))
        assert ours.widest(widths).tolist() == highs.widest(widths).tolist()
        assert ours.max_width(widths) == highs.max_width(widths)


def test_labels_carry_from_one_call_to_the_next():
    revenues = pd.Series([1.0, 2, 3], index=list("abc"))
    sets = ao.Candidates(3, 1).prune(revenues, utilities=revenues * 0, margin=0)
    assert (sets.best(revenues[::-1], utilities=revenues * 0).labels, ["c"] in sets) == (["c"], True)


def test_pruning_leaves_the_original_alone():
    sets = ao.Candidates(2, 1)
    pruned = sets.prune([1, 5], weights=[1, 1], margin=0)
    assert ([0] in sets, [0] in pruned, [1] in pruned) == (True, False, True)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda sets: sets.prune([1, 1], weights=[1, 1], margin=-1), "margin"),
        (lambda sets: sets.prune([1, 1], utilities=[0, 1e4], margin=1), r"utilities\[1\]"),
        (lambda sets: sets.best([1], weights=[1]), "2 items"),
        (lambda sets: sets.widest([1, np.nan]), r"widths\[1\] is nan"),
        (lambda sets: sets.max_width([1]), "shape"),
        (lambda sets: [5] in sets, "position 5"),
    ],
)
def test_bad_input_names_its_cause(query, message):
    with pytest.raises(ao.InputError, match=message):
        query(ao.Candidates(2, 1))
