"""`assortopt fit`."""

import json
from pathlib import Path
from typing import Any

import click

import assortopt as ao
from assortopt.cli.options import names
from assortopt.cli.substitution import describe_comparison, fit_model, model_options
from assortopt.io.atomic import check_output


@click.command()
@click.argument("log", type=click.Path())
@click.option("-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the model to this file.")
@click.option(
    "--features",
    multiple=True,
    help="Columns, or interactions as price:brand, with commas between.  [default: every other column]",
)
@click.option(
    "--item-effects/--no-item-effects",
    default=None,
    help="A free constant for each item, or the plain fit of the features.  [default: shrunk effects, if needed]",
)
@click.option(
    "--constant/--no-constant",
    default=None,
    help="A constant for all items, which sets how often visitors buy.  [default: if needed]",
)
@click.option("--categorical", multiple=True, help="Columns whose numbers are codes for categories.")
@click.option("--weights", metavar="COLUMN", help="How many visits each one stands for, or survey weights.")
@click.option("--ridge", default=0.0, help="A penalty that keeps the estimates finite.")
@click.option("--robust", is_flag=True, help="Sandwich standard errors.")
@click.option("--cluster", metavar="COLUMN", help="Sandwich standard errors, clustered by this column.")
@click.option("--holdout", type=click.Path(), help="Another log, to score the model on.")
@click.option("--visit", multiple=True, help="The columns that name a visit, with commas between.  [default: visit]")
@click.option("--item", default="item", show_default=True, help="The column of item labels.")
@click.option(
    "--chosen", default="chosen", show_default=True, help="The column that marks the choice, or has the units."
)
@click.option("--traffic", metavar="COLUMN", help="Each period's visitors. Say 1 for baskets, or '' if unknown.")
@click.option("--no-purchase", metavar="LABEL", help="The item label of rows that stand for buying nothing.")
@model_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
def fit(
    log: str, out: Path | None, features: tuple[str, ...], categorical: tuple[str, ...], holdout: str | None,
    as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Fit a choice model to a sales log.

    LOG is a table with a row per item shown: its visit, the item, whether it was chosen, and its features.
    For weekly sales: --visit store,week --chosen units --traffic visitors.
    """
    _require_free(out, log, holdout)
    columns = {key: options.pop(key) for key in ("item", "chosen", "no_purchase")}
    columns["traffic"] = 1 if (traffic := options.pop("traffic")) == "1" else traffic
    visit = names(options.pop("visit")) or ["visit"]
    columns["visit"] = visit[0] if len(visit) == 1 else visit
    options |= {"features": names(features) if features else None, "categorical": names(categorical)}
    model, comparison = fit_model(ao.read_log(log, **columns), **options)
    answer = {
        name: getattr(model, name) for name in ("coefficients", "standard_errors", "log_likelihood", "has_outside")
    }
    answer["doubts"] = list(model.doubts)
    text = model.summary()
    if comparison is not None:
        answer["comparison"] = json.loads(comparison.to_json(orient="index", double_precision=15))
        text = f"{describe_comparison(comparison)}\n\n{text}"
    if holdout:
        score = model.score(ao.read_log(holdout, **columns), options["weights"])
        answer["holdout"] = score._asdict()
        yardstick = f"guessing by overall shares: {score.by_share:.4f}"
        text += f"\nHeld-out log-likelihood per visit: {score.log_likelihood:.4f} ({yardstick})."
    if out is not None:
        _require_free(out, log, holdout)  # a learner may have been started there during the fit
        ao.save(model, out)
    click.echo(json.dumps(answer) if as_json else text)


def _require_free(out: Path | None, *inputs: str | None) -> None:
    """Only an earlier model may be overwritten."""
    if out is None or not out.exists():
        return
    check_output(out, inputs, is_state=True)
    try:
        held = ao.load(out)
    except ao.InputError as error:
        raise click.UsageError(f"--out would overwrite a file that is not a model ({error})") from None
    if not isinstance(held, ao.Fit):
        raise click.UsageError(f"--out would overwrite {out}, which holds a learner: save the model under another name")
