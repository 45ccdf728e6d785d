"""`assortopt simulate`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import assortopt as ao
from assortopt.cli.options import (
    cluster,
    dask_option,
    echo_frame,
    import_object,
    parse_settings,
    prepare_folder,
    with_settings,
    write_results,
)

_MNL = ["fisher-ucb", "ucb-mnl", "cb-mnl", "thompson", "greedy"]
_BUDGETED = ["conversion", "conversion-paper", "dual-pacing"]
#: name: (class, the learners to compare by default)
ENVIRONMENTS = {
    "benchmark": ("FreshFeatures", _MNL),
    "fixed-catalog": ("FixedCatalog", _MNL),
    "one-hot": ("OneHotItems", [*_MNL, "epoch-ucb", "epoch-thompson"]),
    "rare-purchases": ("RarePurchases", _MNL),
    "user-item": ("UserItemFeatures", _MNL),
    "shop": ("ShopWorld", ["fisher-ucb", "thompson", "greedy"]),
    "one-hot-shop": ("OneHotShop", ["fisher-ucb", "thompson", "greedy"]),
    "stocked-shop": ("StockedShop", ["stock-aware", "fisher-ucb"]),
    "limited-stock": ("LimitedStock", ["stock-aware", "fisher-ucb"]),
    "loans": ("Loans", _BUDGETED),
    "several-budgets": ("SeveralBudgets", _BUDGETED),
    "scarce-budget": ("ScarceBudget", _BUDGETED),
    "hidden-gems": ("HiddenGems", [*_BUDGETED, "conversion-greedy"]),
    "policy-world": ("PolicyWorld", ["policy"]),
    "linear-world": ("LinearWorld", ["linear", "linear-dual"]),
}
#: name: (class, its settings)
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "fisher-ucb": ("FisherUCB", {}),
    "ucb-mnl": ("UCBMNL", {}),
    "cb-mnl": ("CBMNL", {}),
    "mle-ucb": ("MLEUCB", {}),
    "explore-then-commit": ("ExploreThenCommit", {}),
    "thompson": ("ThompsonMNL", {}),
    "ofu-mnl-plus": ("OFUMNLPlus", {}),
    "greedy": ("FisherUCB", {"exploration": 0}),
    "epoch-ucb": ("EpochUCB", {}),
    "epoch-thompson": ("EpochThompson", {}),
    "stock-aware": ("assortopt.simulation.stock:stock_aware_fisher_ucb", {}),
    "conversion": ("ConversionCBwK", {}),
    "conversion-paper": ("ConversionCBwK", {"bonus": 0.025, "fixed_budget": True, "refresh_every": 50}),
    "conversion-greedy": ("ConversionCBwK", {"exploration": 0}),
    "policy": ("PolicyCBwK", {}),
    "linear": ("LinearCBwK", {}),
    "linear-dual": ("LinearCBwK", {"dual_update": True}),
    "linear-conversion": ("LinearConversion", {}),
    "dual-pacing": ("DualPacing", {}),
}


@click.command(epilog=f"Environments: {', '.join(ENVIRONMENTS)}.\n\nLearners: {', '.join(LEARNERS)}.")
@click.argument("environment", default="benchmark")
@click.option("-l", "--learner", "learners", multiple=True, help="A learner to play. Repeat it to compare several.")
@click.option("--horizon", default=3000, show_default=True, type=click.IntRange(min=1), help="Rounds per run.")
@click.option("--seeds", default=10, show_default=True, type=click.IntRange(min=1), help="Runs per learner.")
@click.option("--delay", type=click.IntRange(min=0), help="Every outcome arrives this many rounds late.")
@click.option("--mean-delay", type=click.FloatRange(min=0), help="Outcomes arrive after exponential delays.")
@click.option("--only-buyers", is_flag=True, help="Only purchases are reported.")
@click.option("--batch", default=1, show_default=True, type=click.IntRange(min=1), help="Decisions made at once.")
@click.option("--jobs", default=-1, show_default=True, help="Parallel workers; -1 is one per core.")
@dask_option
@click.option(
    "--out", default="simulation", show_default=True, type=click.Path(file_okay=False, path_type=Path),
    help="The folder for summary.csv, traces.csv and plot.png.",
)  # fmt: skip
def simulate(
    environment: str,
    learners: tuple[str, ...],
    horizon: int,
    seeds: int,
    delay: int | None,
    mean_delay: float | None,
    only_buyers: bool,
    batch: int,
    jobs: int,
    dask: str | None,
    out: Path,
) -> None:
    """Compare learners in a simulated environment.

    An ENVIRONMENT or learner is one of the names below, or your own as module:name. Settings follow after commas,
    as in "benchmark,n_features=20" or "ucb-mnl,radius=3".
    """
    from assortopt.simulation.runner import MisfitError

    if delay is not None and mean_delay is not None:
        raise click.UsageError("give --delay or --mean-delay, not both")
    lateness = (delay or 0) if mean_delay is None else ao.ExponentialDelay(mean_delay)
    name, settings = parse_settings(environment)
    kind = getattr(ao, ENVIRONMENTS[name][0]) if name in ENVIRONMENTS else import_object(name, ENVIRONMENTS)
    world = with_settings(kind, settings)() if callable(kind) else kind
    recipes = {text: _learner(text) for text in learners or ENVIRONMENTS.get(name, ("", _MNL))[1]}
    prepare_folder(out, ["summary.csv", "traces.csv", "plot.png"], inputs=settings.values())
    with cluster(dask):
        try:
            traces = ao.simulate(
                world,
                recipes,
                horizon=horizon,
                seeds=seeds,
                delay=lateness,
                only_buyers=only_buyers,
                batch=batch,
                n_jobs=jobs,
            )
        except MisfitError as error:
            raise ao.InputError(". ".join([str(error), *_homes(learners, name)])) from None

    summary = traces.summary().assign(**{"share lost": traces.share_lost().mean()}).reset_index()
    echo_frame(summary)
    tables = {"summary.csv": summary, "traces.csv": traces.to_frame(every=max(1, horizon // 500))}
    write_results(out, tables, traces.plot())
    click.echo(f"Wrote summary.csv, traces.csv and plot.png to {out}", err=True)


def _homes(learners: tuple[str, ...], environment: str) -> list[str]:
    """Where to play each of the learners that `environment` does not compare by default."""
    hints = []
    for name, _ in map(parse_settings, learners):
        homes = [home for home, (_, defaults) in ENVIRONMENTS.items() if name in defaults]
        if homes and environment not in homes:
            hints.append(f"The learner {name} plays {', '.join(homes)}")
    return hints


def _learner(text: str) -> partial[Any]:
    name, settings = parse_settings(text)
    target, presets = LEARNERS.get(name, (name, {}))
    kind = getattr(ao, target) if name in LEARNERS and ":" not in target else import_object(target, LEARNERS)
    return with_settings(kind, presets | settings)
