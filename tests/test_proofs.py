"""An answer is "optimal" only with a proof, and it is the answer of the oracle that was named."""

import json
from dataclasses import replace

import numpy as np
import pytest
from reference import ROOT, close, subsets

import assortopt as ao
from oracles.binary.through_backend import as_program
from oracles.conflicts import any_feasible
from oracles.models.mixture import exact, relaxation, searches

BACKENDS = ["highs", "cvxpy", "pulp"]


def brute_force(problem):
    weights, shares = np.atleast_2d(problem.weights), np.ones(1) if problem.shares is None else problem.shares
    sets = [list(items) for items in subsets(problem.n_items, problem.max_items) if problem.is_feasible(items)]
    return max(shares @ (weights[:, s] @ problem.revenues[s] / (1 + weights[:, s].sum(axis=1))) for s in sets)


def assert_honest(solution, best):
    assert solution.bound >= best * (1 - 1e-10)
    assert solution.status == "feasible" or solution.revenue == close(best)
    assert solution.gap == pytest.approx(solution.bound / solution.revenue - 1 if solution.revenue else solution.gap)


def shelf(seed, n_items=30, n_segments=1):
    """Two capacities that leave a solver something to branch on."""
    rng = np.random.default_rng(seed)
    sizes, weights = rng.uniform(1, 10, (2, n_items)), rng.uniform(0.5, 1, (n_segments, n_items)) / 30
    model = (
        {"weights": weights[0]} if n_segments == 1 else {"weights": weights, "shares": [1 / n_segments] * n_segments}
    )
    return ao.Problem(sizes.sum(axis=0), rules=[ao.Capacity(row, row.sum() / 3) for row in sizes], **model)


@pytest.fixture
def unaided(monkeypatch):
    """Mixtures start from a poor set, and no compiled search helps, so the LP and the MIP must do the work."""

    def poor_start(run, general=None):
        run.offer(any_feasible(run.problem), "poor start")
        run.bound = run.problem.revenues.max()

    for module in (exact, searches):
        monkeypatch.setattr(module, "local_search", poor_start)
        monkeypatch.setattr(module, "search_by_revenue", lambda *arguments: None)
    monkeypatch.setattr(searches, "_MOST_ENTRIES", -1)
    monkeypatch.setattr(exact, "improve", lambda *arguments: None)
    monkeypatch.setattr(relaxation.Node, "_round", lambda *arguments: None)


def badly_scaled_case():
    case = json.loads((ROOT / "tests/data/inputs/false_optimal.json").read_text())
    rules = [ao.Capacity(**case["capacity"]), ao.AtLeast(**case["at_least"])]
    return ao.Problem(**{key: case[key] for key in ("revenues", "weights", "shares", "max_items")}, rules=rules)


@pytest.mark.parametrize("oracle", [ao.Auto(), *map(ao.MIP, BACKENDS), ao.MIP(ao.HighsBackend(presolve="on"))])
def test_the_case_on_which_presolve_cuts_off_the_optimum(oracle):
    solution = ao.solve(badly_scaled_case(), oracle)
    assert_honest(solution, 2.99599558046667)
    assert solution.status == "optimal" or oracle.backend.options


@pytest.mark.parametrize("oracle", [ao.Auto(), ao.MIP(ao.HighsBackend(presolve="on"))])
def test_a_badly_scaled_program_is_no_proof(oracle, unaided):
    assert_honest(ao.solve(badly_scaled_case(), oracle), 2.99599558046667)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("is_unaided", [False, True])
def test_the_mip_against_brute_force_with_weights_over_16_orders_of_magnitude(backend, is_unaided, request):
    if is_unaided:
        request.getfixturevalue("unaided")
    n_proved = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        weights = 10 ** rng.uniform(*[(-12, 4), (-3, 1)][seed % 2], (1 + seed % 3, 8))
        model = {"weights": weights, "shares": rng.dirichlet(np.ones(len(weights)))}
        rules = [ao.Capacity(rng.integers(1, 18, 8), 30), ao.AtLeast(1, among=rng.permutation(8)[:4])]
        problem = ao.Problem(
            rng.uniform(0, 5, 8), max_items=4, rules=rules, **(model if seed % 3 else {"weights": weights[0]})
        )
        try:
            solution = ao.solve(problem, ao.MIP(backend))
        except ao.SolverError as error:  # on the widest weights, PuLP 4's solver can return a point that is refused
            if (backend, seed % 2) != ("pulp", 0) or "breaks a row" not in str(error):
                raise
            continue
        assert_honest(solution, brute_force(problem))
        assert solution.solved_by == backend
        n_proved += solution.status == "optimal"
    assert n_proved >= (20 if is_unaided else 28)


@pytest.mark.parametrize("oracle", [ao.Auto(), ao.MIP()])
def test_the_strengthened_program_finds_the_optimum_from_a_poor_start(oracle, unaided):
    for seed in range(9):
        rng = np.random.default_rng(seed)
        weights, limit = np.exp(rng.normal(-1, 1.5, (4, 14))), [3, 6, 14][seed % 3]
        problem = ao.Problem(rng.uniform(1, 9, 14), weights=weights, shares=[0.25] * 4, max_items=limit)
        solution = ao.solve(problem, oracle)
        assert (solution.revenue, solution.status) == (close(ao.solve(problem, ao.Enumerate()).revenue), "optimal")
        assert not solution.repaired


@pytest.mark.parametrize(("seed", "sign", "gap"), [(51, 1, 0.1), (129, 1, 0.1), (0, 1, 0), (0, -1, 0), (0, 0, 0.1)])
def test_the_mip_on_a_mixture_that_the_lp_narrows_first(seed, sign, gap):
    rng = np.random.default_rng(seed)
    revenues, weights = sign * rng.uniform(1, 9, 40), rng.lognormal(0, 2, (5, 40))
    problem = ao.Problem(revenues, weights=weights, shares=[0.2] * 5, max_items=5)
    solution, best = ao.solve(problem, ao.MIP(gap=gap)), ao.solve(problem).revenue
    assert (solution.status, solution.solved_by) == ("optimal", "highs")
    assert solution.revenue * (1 + gap + 1e-9) >= solution.bound >= best * (1 - 1e-10)


@pytest.mark.parametrize("kind", [ao.HighsBackend, ao.CvxpyBackend, ao.PulpBackend])
def test_a_back_ends_bound_allows_for_the_gap_that_it_ran_with(kind):
    program = as_program(shelf(0).family, shelf(0).revenues)
    result = kind(**{"gapRel" if kind is ao.PulpBackend else "mip_rel_gap": 0.05}).solve(program)
    assert result.bound >= 1.05 * program.objective @ result.values


def test_a_bound_under_the_solvers_own_point_is_an_error():
    class Modest:
        def solve(self, program, **limits):
            return replace(ao.HighsBackend().solve(program, **limits), bound=0.0)

    with pytest.raises(ao.SolverError, match="under its own point"):
        ao.solve(shelf(0), ao.MIP(Modest()))


def test_splitting_alone_proves_the_optimum(unaided, monkeypatch):
    monkeypatch.setattr(relaxation.Formulation, "is_well_scaled", False)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        problem = ao.Problem(rng.uniform(1, 3, 10), weights=rng.random((3, 10)), shares=[1 / 3] * 3, max_items=3)
        solution = ao.solve(problem)
        assert (solution.revenue, solution.status) == (close(brute_force(problem)), "optimal")


@pytest.mark.parametrize("n_segments", [1, 2])
@pytest.mark.parametrize(
    "backend",
    [
        ao.CvxpyBackend("SCIPY"),
        ao.CvxpyBackend("SCIPY", scipy_options={"mip_rel_gap": 0.05}),
        ao.CvxpyBackend(mip_rel_gap=0.05),
        ao.HighsBackend(mip_rel_gap=0.05),
        ao.HighsBackend(mip_abs_gap=3e4),
        ao.HighsBackend(mip_max_nodes=1),
        ao.HighsBackend(mip_max_improving_sols=1),
        ao.HighsBackend(time_limit=1e-9),
        ao.PulpBackend(gapRel=0.05),
        ao.PulpBackend(options=["ratio 0.05"], gapRel=None),
        ao.PulpBackend(maxNodes=1),
        ao.PulpBackend(timeLimit=0.005),
    ],
    ids=lambda backend: f"{backend.name} {backend.options}",
)
def test_a_back_end_with_a_gap_or_a_limit_of_its_own(backend, n_segments, unaided, monkeypatch):
    monkeypatch.setattr("oracles.named.quick_run", lambda problem: None)
    problem = shelf(0, 30 if n_segments == 1 else 14, n_segments)
    assert_honest(ao.solve(problem, ao.MIP(backend)), ao.solve(problem).revenue)


@pytest.mark.parametrize("seconds", [0.002, 0.005, 0.01, 0.02])
def test_cbc_with_almost_no_time_left(seconds):
    problem = shelf(1, 60)
    best = ao.solve(problem).revenue
    assert_honest(ao.solve(problem, ao.MIP("pulp", time_limit=seconds)), best)


class Faulty:
    """HiGHS, with `fault` between it and the caller."""

    def __init__(self, fault):
        self.fault, self.rng = fault, np.random.default_rng(0)

    def solve(self, program, **limits):
        size, highs = len(program.objective), ao.HighsBackend()
        if self.fault == "reversed":
            return highs.solve(replace(program, objective=-program.objective), **limits)
        if self.fault == "infeasible":
            return ao.Result("infeasible")
        values = {"zeros": np.zeros(size), "ones": np.ones(size), "noise": self.rng.random(size)}[self.fault]
        return ao.Result("optimal", values, program.objective @ values)


@pytest.mark.parametrize("fault", ["zeros", "ones", "noise", "reversed", "infeasible"])
@pytest.mark.parametrize(
    ("oracle", "limits"),
    [
        (ao.LP, {}),
        (ao.MIP, {}),
        (lambda backend: ao.MIP(backend, gap=0.01), {}),
        (ao.MIP, {"rules": [ao.AtMost(1, range(10))]}),
        (ao.MIP, {"shares": [0.5, 0.5]}),
    ],
)
def test_a_back_end_at_fault_is_an_error(fault, oracle, limits):
    rng = np.random.default_rng(0)
    weights = rng.random((2, 20)) if "shares" in limits else rng.random(20)
    with pytest.raises(ao.SolverError):
        ao.solve(ao.Problem(rng.uniform(1, 9, 20), weights=weights, max_items=4, **limits), oracle(Faulty(fault)))


def test_a_status_with_no_bound_proves_nothing(monkeypatch):
    class Unbounded:
        def solve(self, program, **limits):
            return replace(ao.HighsBackend().solve(program, **limits), bound=np.inf)

    assert ao.solve(shelf(0), ao.MIP(Unbounded())).status == "optimal"  # by the compiled search
    monkeypatch.setattr("oracles.named.quick_run", lambda problem: None)
    assert ao.solve(shelf(0), ao.MIP(Unbounded())).status == "feasible"


@pytest.mark.parametrize("n_segments", [1, 2])
def test_a_back_end_that_stops_with_nothing_gets_no_credit_for_another_methods_set(n_segments):
    class Stops:
        def solve(self, program, **limits):
            return ao.Result("stopped")

    solution = ao.solve(problem := shelf(0, 10, n_segments), ao.MIP(Stops()))
    assert (solution.revenue, solution.status) == (close(brute_force(problem)), "feasible")
    assert solution.solved_by != "Stops"


def test_a_repair_asks_the_same_back_end_again():
    class FailsOnce:
        n_calls = 0

        def solve(self, program, **limits):
            self.n_calls += 1
            return ao.Result("infeasible") if self.n_calls == 1 else ao.HighsBackend().solve(program, **limits)

    solution = ao.solve(ao.Problem([3, 8, 6], weights=[0.2, 0.2, 0.8], max_items=1), ao.LP(backend := FailsOnce()))
    assert (solution.items.tolist(), solution.repaired, solution.solved_by) == ([2], True, "FailsOnce")
    assert backend.n_calls > 1


@pytest.mark.parametrize("n_segments", [1, 2])
def test_your_own_oracles_bound_is_tested_under_rules_and_segments(n_segments):
    with pytest.raises(ao.SolverError, match="no set earns over"):
        ao.solve(shelf(0, 14, n_segments), lambda problem: problem.solution([0], bound=problem.revenue([0])))


def test_a_figure_that_was_not_proved_says_so():
    problem = shelf(0, 14, 2)
    exact_costs, rough = ao.rule_costs(problem), ao.rule_costs(problem, ao.LocalSearch())
    assert (exact_costs.unproved, list(rough.unproved)) == ({}, list(exact_costs))
    assert all(low <= exact_costs[name] <= high for name, (low, high) in rough.unproved.items())
