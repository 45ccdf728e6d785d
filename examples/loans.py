"""The loan experiment, reconstructed on synthetic clients. Give Loans a path= to use the UCI table."""

from functools import partial

import assortopt as ao

paper = partial(ao.ConversionCBwK, bonus=0.025, fixed_budget=True, refresh_every=50)
traces = ao.simulate(ao.Loans(), {"default": ao.ConversionCBwK, "paper": paper}, horizon=5000, seeds=3)
print(traces.summary())
traces.plot().savefig("loans.png")
