"""Solve one problem with every oracle."""

import numpy as np

import assortopt as ao

rng = np.random.default_rng(0)
problem = ao.Problem(rng.uniform(1, 10, 30), weights=rng.random(30), max_items=4)

for oracle in [
    ao.FixedPoint(),
    ao.Staircase(),
    ao.Enumerate(),
    ao.LP("highs"),
    ao.LP("cvxpy"),
    ao.MIP("pulp"),
]:
    print(f"{type(oracle).__name__:10}", ao.solve(problem, oracle))
