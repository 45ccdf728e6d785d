"""Compare three learners on the field's benchmark, and plot their regret to regret.png."""

import assortopt as ao

traces = ao.simulate(ao.FreshFeatures(), [ao.FisherUCB, ao.UCBMNL, ao.ThompsonMNL], horizon=2000, seeds=5)
print(traces.summary())
traces.plot().savefig("regret.png")
