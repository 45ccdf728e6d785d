"""Time three oracles and two baselines on the same problems, with every answer rechecked."""

import assortopt as ao

problems = ao.instances("easy", sizes=[30, 300], count=1)
baselines = ao.contenders(problems["easy/30-0"])
oracles = {"fixed point": ao.FixedPoint(), "staircase": ao.Staircase(), "lp": ao.LP("highs")}
print(ao.benchmark(problems, oracles | {name: baselines[name] for name in ["numpy", "textbook-highs"]}).summary())
