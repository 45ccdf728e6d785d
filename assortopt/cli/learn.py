"""`assortopt learn`."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import assortopt as ao
from assortopt.cli.options import echo_frame, names
from assortopt.io.atomic import undone_on_error

if TYPE_CHECKING:
    from assortopt.learners.shop import Receipt, Shop

_LEARNERS = {"fisher-ucb": "FisherUCB", "thompson": "ThompsonMNL", "ucb-mnl": "UCBMNL"}
_state = click.argument("state", type=click.Path(dir_okay=False, path_type=Path))


def _time(text: str) -> datetime:
    from assortopt.io.times import parse_time

    return parse_time(text)


_at = click.option("--at", type=_time, metavar="TIME", help="The time of rows that have none.  [default: now]")


@click.group()
def learn() -> None:
    """Make offers and record outcomes against a state file."""


@learn.command()
@_state
@click.option("-k", "--max-items", type=click.IntRange(min=1), help="The most items to offer.")
@click.option("--slots", multiple=True, help="How well each slot is seen, such as 1,0.6,0.4.")
@click.option("--model", type=click.Path(), help="Start from an MNL model that 'assortopt fit' saved.")
@click.option("--features", multiple=True, help="Or start from nothing, with these numeric columns and a constant.")
@click.option("--window", help="How long a purchase is waited for: a time such as 30min or 2d, or a number of offers.")
@click.option(
    "--new-items",
    default=30,
    show_default=True,
    type=click.IntRange(0, 1000),
    help="How many items and categories that the model lacks can get an effect of their own.",
)
@click.option(
    "--max-pending",
    default=100_000,
    show_default=True,
    type=click.IntRange(min=1),
    help="How many offers may await an outcome, and so the most that one call makes.",
)
@click.option("--learner", type=click.Choice(list(_LEARNERS)), default="fisher-ucb", show_default=True)
@click.option("--seed", type=click.IntRange(min=0), help="Fixes the learner's random choices.")
def start(
    state: Path,
    max_items: int | None,
    slots: tuple[str, ...],
    model: str | None,
    features: tuple[str, ...],
    window: str | None,
    new_items: int,
    learner: str,
    **options: Any,
) -> None:
    """Create the STATE file. An existing one is never overwritten."""
    from assortopt.io.times import parse_window
    from assortopt.learners.shop import Shop

    if bool(model) == bool(features):
        raise click.UsageError("give either --model or --features")
    visibilities = [click.FLOAT(slot) for slot in names(slots)]
    if max_items is None and not visibilities:
        raise click.UsageError("give --max-items or --slots")
    make = partial(
        getattr(ao, _LEARNERS[learner]),
        max_items=max_items or len(visibilities),
        slots=visibilities or None,
        window=None if window is None else parse_window(window),
        **options,
    )
    if not model:
        shop = Shop.from_columns(make, names(features))
    elif type(fitted := ao.load(model)) is ao.Model:
        shop = Shop.from_model(make, fitted, new_items)
    else:
        raise click.UsageError(f"{model} does not hold a fitted model of the plain MNL, which is what a learner needs")
    with _lock(state):
        if state.exists():
            raise click.UsageError(f"{state} already exists: remove it to start again")
        ao.save(shop, state)


@learn.command()
@_state
@click.argument("catalog", type=click.Path(), required=False)
@click.option("--visitors", type=click.Path(), help="A table of visitors, each of whom gets an offer.")
@click.option("-n", "--count", type=click.IntRange(1, 100_000), help="Or how many offers to make.  [default: 1]")
@click.option("--rules", type=click.Path(), help="A TOML file of business rules for these offers.")
@_at
def offer(
    state: Path, catalog: str | None, visitors: str | None, count: int | None, rules: str | None, at: datetime | None
) -> None:
    """Print offers as CSV in UTF-8, with a row per decision and item, first slot first.

    CATALOG has the columns item, revenue and the features, and may have a column 'available'. The table of
    --visitors has the column visitor and their own features, or a row for each visitor and item.
    """
    from assortopt.io.export import to_csv

    if visitors is not None and count is not None:
        raise click.UsageError("give either --visitors or --count")
    with _locked_shop(state) as shop:
        offers, notes = shop.offer(catalog, count or 1, rules, visitors=visitors, at=at)
        # Saving comes first: if an offer went out unsaved, the next run would give its id to another.
        with undone_on_error(state):
            ao.save(shop, state)
            _deliver(to_csv(offers).encode())
    for note in notes:
        click.echo(note, err=True)


@learn.command()
@_state
@click.argument("outcomes", type=click.Path())
@_at
def record(state: Path, outcomes: str, at: datetime | None) -> None:
    """Apply OUTCOMES, whole or not at all. Sending them again changes nothing.

    OUTCOMES has the columns decision and chosen: the item bought, or a blank for no purchase.
    Only buyers need be listed.
    """
    _apply(state, lambda shop: shop.record(outcomes, at), "Recorded {} outcomes.")


@learn.command()
@_state
@click.argument("outcomes", type=click.Path())
@_at
def correct(state: Path, outcomes: str, at: datetime | None) -> None:
    """As 'record', but each of OUTCOMES replaces any that its decision already has."""
    _apply(state, lambda shop: shop.record(outcomes, at, replacing=True), "Corrected {} outcomes.")


@learn.command()
@_state
@click.argument("offers", type=click.Path())
def cancel(state: Path, offers: str) -> None:
    """Withdraw OFFERS that were never shown, so that their silence is not learnt from.

    OFFERS has the column decision. What 'offer' printed will do.
    """
    _apply(state, lambda shop: shop.cancel(offers), "Cancelled {} offers.")


@learn.command()
@_state
def status(state: Path) -> None:
    """Show the estimate, how many decisions await feedback, and when tastes were seen to change."""
    from assortopt.learners.shop import CHANGED

    try:
        with _locked_shop(state) as locked_shop:
            shop = locked_shop
    except OSError:  # a read-only folder has no room for the lock
        shop = _load(state)
    learner = shop.learner
    echo_frame(shop.estimates())
    ledger = learner.ledger
    n_lapsed = sum(map(ledger.has_lapsed, ledger.pending))
    lapsed = f" Another {n_lapsed} are past the window, and count as no purchase." if n_lapsed else ""
    click.echo(
        f"\n{ledger.n_decisions} offers, {shop.n_outcomes} outcomes, {len(ledger.pending) - n_lapsed} waiting.{lapsed}"
    )
    for key in learner.changes:
        click.echo(f"{CHANGED}: {key}")


def _apply(state: Path, change: Callable[["Shop"], "Receipt"], summary: str) -> None:
    with _locked_shop(state) as shop:
        receipt = change(shop)
        ao.save(shop, state)
    click.echo(
        f"{summary.format(receipt.n_applied)} Skipped {receipt.n_skipped} that were already settled or had expired."
    )
    if receipt.forgotten:
        keys = ", ".join(map(str, receipt.forgotten))
        click.echo(f"These decisions are too old to be remembered, so their rows were not applied: {keys}", err=True)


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
