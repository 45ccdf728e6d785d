"""Run UCB-MNL on simulated customers, with the exact oracle and with a rule of thumb."""

import numpy as np

import assortopt as ao


def dearest_items(problem):
    return problem.solution(np.argsort(-problem.revenues)[: problem.max_items])


theta = np.array([0.9, -0.6, 0.3])
for name, oracle in {"exact": ao.FixedPoint(), "dearest items": dearest_items}.items():
    rng = np.random.default_rng(0)
    learner = ao.UCBMNL(n_features=3, max_items=4, oracle=oracle, seed=0)
    regret = 0.0
    for _ in range(1000):
        features, revenues = rng.normal(size=(30, 3)), rng.uniform(1, 2, 30)
        decision = learner.select(features, revenues)

        truth = ao.Problem(revenues, utilities=features @ theta, max_items=4)
        probabilities, no_purchase = truth.probabilities(decision.items)
        learner.update(decision, rng.choice([*decision.items, None], p=[*probabilities, no_purchase]))
        regret += ao.solve(truth).revenue - truth.revenue(decision.items)
    print(f"{name}: regret {regret:.1f}, estimate {learner.theta.round(2)}")
