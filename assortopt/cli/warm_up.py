"""`assortopt warm-up`."""

import click

import assortopt as ao


@click.command("warm-up")
def warm_up() -> None:
    """Compile every kernel into the cache, so that no later call waits for that. Run it once after installing."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    revenues, weights = rng.uniform(1, 3, 12), rng.random((3, 12))
    problem = ao.Problem(revenues, weights=weights[0], max_items=4)
    ao.solve(problem, ao.Staircase())
    ao.solve_batch(revenues, weights=weights)
    ao.solve_stock(problem, np.full(12, 5), horizon=100, oracle=ao.FixedPoint())
    payoffs, law = rng.random((30_000, 2, 2)), np.full(30_000, 1 / 30_000)
    ao.solve_policy(
        ao.PolicyProblem(rewards=payoffs[..., 0], costs=payoffs[..., 1:], context_probs=law, budgets=[0.1], horizon=1)
    )
    ao.solve_prices(revenues, 1, rules=[ao.AtMost(1)])
    for rule in (ao.AtMost(1), ao.Capacity(revenues, 5)):
        ao.solve(ao.Problem(revenues, weights=weights, shares=[0.2, 0.3, 0.5], rules=[rule]))
    ao.solve(ao.Problem(revenues, weights=weights[0], slots=[1, 0.5]))
    ao.solve(ao.Problem(revenues, weights=weights[0], fixed_costs=0.01))
    ao.solve(ao.Problem(revenues, model=ao.NestedLogit(weights[0], np.arange(12) % 2, [0.5, 2]), max_items=1))
    ao.solve(ao.Problem(revenues, weights=np.tile(weights**9, (3, 1)), shares=[1 / 9] * 9, max_items=2))
    chain = ao.MarkovChain(weights[0] / 12, np.full((12, 12), 0.08))
    ao.solve(ao.Problem(revenues, model=chain, max_items=2))
    ao.simulate(ao.FreshFeatures(n_items=12), [ao.CBMNL, ao.OFUMNLPlus], horizon=20, seeds=1)
    ao.simulate(ao.FreshFeatures(n_items=12), [ao.FisherUCB], horizon=500, seeds=1)  # long enough to test for drift
    ao.simulate(ao.FreshFeatures(n_items=12), [ao.MLEUCB], horizon=5, seeds=1)
    ao.simulate(ao.OneHotShop(n_items=16), [ao.FisherUCB, ao.ThompsonMNL], horizon=4, seeds=1, batch=2)
    ao.simulate(ao.HiddenGems(), [ao.ConversionCBwK], horizon=20, seeds=1)
    log = {"visit": np.arange(90) // 3, "item": np.arange(90) % 3, "chosen": np.arange(90) % 4 == 0}
    sales = ao.read_log(pd.DataFrame(log | {"price": rng.random(90)}))
    ao.fit(sales, item_effects=True).score(sales)
    ao.fit_nested(sales, {"pair": [0, 1]})
    click.echo("The kernels are compiled.")
