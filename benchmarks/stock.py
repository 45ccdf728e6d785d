"""What minding stock earns, as a share of the choice-based LP's bound."""

from collections.abc import Iterator

from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.simulation.runner import simulate
from assortopt.simulation.stock import LimitedStock, stock_aware_fisher_ucb
from benchmarks.race import Row


def rows() -> Iterator[Row]:
    learners = {"StockAware(FisherUCB)": stock_aware_fisher_ucb, "FisherUCB": FisherUCB}
    summary = simulate(LimitedStock(), learners, horizon=10_000, seeds=range(2027, 2037), n_jobs=-1).summary()
    for name, share in (summary["reward"] / (summary["reward"] + summary["regret"])).items():
        yield {"learner": name, "share of the bound": f"{share:.1%}"}
