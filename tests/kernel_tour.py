"""A short run through the kernels, to compare their compiled and their plain answers."""

import numpy as np
from reference import ROOT

import assortopt as ao
from oracles.compiled import kernel


@kernel
def _reciprocal(value):
    return 1 / value


def answers():
    rng = np.random.default_rng(0)
    revenues, weights, sizes = rng.uniform(1, 10, (3, 700))
    some = {"revenues": revenues[:25], "max_items": 5}
    problems = [
        ao.Problem(revenues, weights=weights, max_items=7),
        ao.Problem(revenues, weights=weights / 1e4, max_items=300),
        ao.Problem(revenues.round(), weights=weights.round(), max_items=70),
        ao.Problem(utilities=rng.normal(0, 300, 25), **some),
        ao.Problem(weights=weights[:25], rules=[ao.AtMost(1, per=np.arange(25) % 4)], **some),
        ao.Problem(weights=weights[:25] / 50, rules=[ao.Capacity(sizes[:25], 12), ao.Requires(3, 4)], **some),
        ao.Problem(weights=rng.lognormal(0, 2, (3, 25)), shares=[0.2, 0.3, 0.5], **some),
    ]
    found = [ao.solve(problem).revenue for problem in problems]
    found += [ao.solve(problems[3], ao.Staircase()).revenue, ao.solve(problems[-1], ao.LocalSearch()).revenue]
    found += [*ao.solve_batch(revenues[:25], weights=rng.random((2, 25)), max_items=3).revenue, _reciprocal(0.0)]
    found += [ao.solve_policy(problem).value for problem in ao.instances("policy", [20], 1).values()]
    found += [*ao.fit(ao.read_log(ROOT / "tests/data/inputs/base.csv"), item_effects=True).theta]
    learner = ao.FisherUCB(2, 3)
    for t in range(20):
        decision = learner.select(rng.normal(size=(9, 2)), revenues[:9])
        learner.update(decision, decision.items[0] if t % 2 else None)
    return [*found, *learner.theta]
