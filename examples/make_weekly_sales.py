"""Make up half a year of a juice shelf's sales in four stores, and print them. This is the source of weekly.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
catalog = pd.read_csv(Path(__file__).with_name("juices.csv"))
shelf = catalog[catalog["like"].isna()]
shelf = shelf.assign(quality=-1 + 0.6 * shelf["price"] + rng.normal(0, 0.4, len(shelf)))

weeks = []
for store, usual_visitors in {"Airport": 900, "Harbour": 1500, "Market": 2400, "Station": 1200}.items():
    stocked, thirst = shelf.iloc[np.sort(rng.permutation(len(shelf))[:7])], rng.normal(0, 0.3)
    for week in range(1, 27):
        prices = (stocked["price"] * rng.choice([0.8, 0.9, 1, 1, 1.1], len(stocked))).round(2)
        weights, visitors = np.exp(thirst + stocked["quality"] - 0.9 * prices), rng.poisson(usual_visitors)
        units = rng.multinomial(visitors, np.append(weights, 1) / (1 + weights.sum()))[:-1]
        rows = {"store": store, "week": week, "visitors": visitors, "item": stocked["item"], "price": prices}
        weeks.append(pd.DataFrame(rows | {"units": units}))

print(pd.concat(weeks).to_csv(index=False, lineterminator="\n"), end="")
