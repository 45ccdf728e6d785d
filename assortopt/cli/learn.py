"""`assortopt learn`."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import assortopt as ao
from assortopt.cli.options import echo_frame, names
from assortopt.io.atomic import undone_on_error

if TYPE_CHECKING:
    from assortopt.learners.shop import Shop

_LEARNERS = {"fisher-ucb": "FisherUCB", "thompson": "ThompsonMNL", "ucb-mnl": "UCBMNL"}
_state = click.argument("state", type=click.Path(dir_okay=False, path_type=Path))


@click.group()
def learn() -> None:
    """Make offers and record outcomes against a state file."""


@learn.command()
@_state
@click.option("-k", "--max-items", required=True, type=click.IntRange(min=1), help="The most items to offer.")
@click.option("--model", type=click.Path(), help="Start from a model that 'assortopt fit' saved.")
@click.option("--features", multiple=True, help="Or start from nothing, with these numeric columns and a constant.")
@click.option("--learner", type=click.Choice(list(_LEARNERS)), default="fisher-ucb", show_default=True)
@click.option("--seed", type=click.IntRange(min=0), help="Fixes the learner's random choices.")
def start(
    state: Path, max_items: int, model: str | None, features: tuple[str, ...], learner: str, seed: int | None
) -> None:
    """Create the STATE file. An existing one is never overwritten."""
    from assortopt.fitting.design import Design
    from assortopt.learners.shop import Shop

    if bool(model) == bool(features):
        raise click.UsageError("give either --model or --features")
    fitted = ao.load(model) if model else None
    if model and not isinstance(fitted, ao.Model):
        raise click.UsageError(f"{model} does not hold a fitted model")
    design = Design(names(features), []) if fitted is None else fitted.design
    size = len(design.names) + (fitted is None or not fitted.has_outside)
    new = getattr(ao, _LEARNERS[learner])(size, max_items, seed=seed)
    with _lock(state):
        if state.exists():
            raise click.UsageError(f"{state} already exists: remove it to start again")
        ao.save(Shop(new if fitted is None else ao.warm_start(new, fitted), design), state)


@learn.command()
@_state
@click.argument("catalog", type=click.Path())
@click.option("-n", "--count", default=1, show_default=True, type=click.IntRange(1, 100_000), help="How many offers.")
@click.option("--rules", type=click.Path(), help="A TOML file of business rules for these offers.")
def offer(state: Path, catalog: str, count: int, rules: str | None) -> None:
    """Print offers as CSV in UTF-8, with a row per decision and item.

    CATALOG has the columns item, revenue and the features, and may have a column 'available'.
    """
    from assortopt.io.export import to_csv

    with _locked_shop(state) as shop:
        offers = to_csv(shop.offer(catalog, count, rules)).encode()
        # Saving comes first: if an offer went out unsaved, the next run would give its id to another.
        with undone_on_error(state):
            ao.save(shop, state)
            _deliver(offers)


@learn.command()
@_state
@click.argument("outcomes", type=click.Path())
def record(state: Path, outcomes: str) -> None:
    """Apply OUTCOMES, whole or not at all. Sending them again changes nothing.

    OUTCOMES has the columns decision and chosen: the item bought, or a blank for no purchase.
    """
    with _locked_shop(state) as shop:
        new, skipped = shop.record(outcomes)
        ao.save(shop, state)
    click.echo(f"Recorded {new} outcomes. Skipped {skipped} that were already recorded or had expired.")


@learn.command()
@_state
def status(state: Path) -> None:
    """Show the estimate, and how many decisions await feedback."""
    import pandas as pd

    try:
        with _locked_shop(state) as shop:
            learner: Any = shop.learner
    except OSError:  # a read-only folder has no room for the lock
        shop = _load(state)
        learner = shop.learner
    echo_frame(pd.DataFrame({"feature": shop.names, "estimate": learner.theta}))
    click.echo(
        f"\n{learner.ledger.n_decisions} offers, {shop.n_outcomes} outcomes, {len(learner.ledger.pending)} waiting."
    )


def _load(state: Path) -> "Shop":
    from assortopt.learners.shop import Shop

    if not isinstance(shop := ao.load(state), Shop):
        raise click.UsageError(f"{state} was not made by 'assortopt learn start'")
    return shop


def _lock(state: Path) -> Any:
    from filelock import FileLock

    return FileLock(f"{state.resolve()}.lock", mode=0o666)  # it stays behind, and every account must be able to take it


@contextmanager
def _locked_shop(state: Path) -> Iterator["Shop"]:
    """The state, which no other run can touch until the block ends."""
    if not state.is_file():  # checked first, so that a typing mistake leaves no lock file
        raise click.ClickException(f"cannot load {state}: there is no such file")
    with _lock(state):
        yield _load(state)


def _deliver(offers: bytes) -> None:
    """Write all of `offers` to the standard output, or fail with none of them left in a buffer."""
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "the standard output is closed")
        stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        while offers:
            offers = offers[stream.write(offers) :]
    except OSError as error:
        raise click.ClickException(
            f"cannot print the offers: {error.strerror}. None was saved, so discard any that you received"
        ) from None
