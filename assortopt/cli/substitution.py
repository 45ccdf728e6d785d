"""The options of `assortopt fit` that choose a model, or compare several."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import assortopt as ao
from assortopt.cli.options import names

if TYPE_CHECKING:
    import pandas as pd

    from assortopt.io.log import Log

_OPTIONS = [
    click.option(
        "--nests",
        multiple=True,
        metavar="COLUMN | NEST=ITEMS",
        help="Fit a nested logit. Give the column of nests, or repeat as in --nests rail=train,tram.",
    ),
    click.option("--shared", is_flag=True, help="With --nests: one dissimilarity for all the nests."),
    click.option("--classes", multiple=True, type=click.IntRange(1), metavar="N", help="Fit this many latent classes."),
    click.option("--person", metavar="COLUMN", help="With --classes: who made each visit."),
    click.option("--starts", type=click.IntRange(1), help="With --classes: random starts.  [default: 8 to 40]"),
    click.option("--markov", is_flag=True, help="Fit a Markov chain, which has no features."),
    click.option(
        "--compare", is_flag=True, help="Score the MNL and each model named on held-out visits. Fit the pick."
    ),
    click.option("--by", metavar="COLUMN", help="With --compare: hold out whole weeks or people.  [default: --person]"),
    click.option(
        "--seed", default=0, type=click.IntRange(0), help="For the starts of --classes, and --compare's folds."
    ),
]
_NEEDS = {"shared": "nests", "person": "classes", "starts": "classes", "by": "compare"}
_OWN = {*_NEEDS, *_NEEDS.values(), "markov", "seed"}
_FOR_A_CHAIN = ("weights", "robust", "cluster")


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def fit_model(log: "Log", **options: Any) -> tuple["ao.Fit", "pd.DataFrame | None"]:
    """The fit that the options ask for, and the table that picked it, if any. The other options are `fit`'s."""
    own = {key: options.pop(key) for key in _OWN}
    for option, needed in _NEEDS.items():
        if own[option] and not own[needed]:
            raise click.UsageError(f"--{option} goes with --{needed}")
    fitters, table = _fitters(log, own, options), None
    if own["compare"]:
        if len(fitters) == 1:
            raise click.UsageError("--compare needs a model to set beside the MNL: --nests, --classes or --markov")
        table = ao.compare(log, fitters, by=own["by"] or own["person"], weights=options["weights"], seed=own["seed"])
    elif len(fitters) > 2:
        raise click.UsageError("name one model, or add --compare to pick among them")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ao.FitWarning)  # the summary has them
        return fitters[list(fitters)[-1] if table is None else table.index[0]](log), table


def describe_comparison(table: "pd.DataFrame") -> str:
    from tabulate import tabulate

    figures = table[["log_likelihood", "gain", "behind_best", "standard_error", "parameters"]].dropna()
    headers = ["model", "held-out log-likelihood", "gain over shares", "behind best", "standard error", "parameters"]
    lines = [tabulate(figures, headers=headers, floatfmt=("", ".4f", ".4f", ".4f", ".4f", ".0f")), ""]
    lines += [f"{name}: {note}" for name, note in table["note"].items() if note]
    lines.append(f"Picked {table.index[0]}, the simplest within two standard errors of the best.")
    return "\n".join(lines)


def _fitters(log: "Log", own: dict[str, Any], options: dict[str, Any]) -> dict[str, Callable[["Log"], "ao.Fit"]]:
    """The MNL, and then each model that is named."""
    nests = _read_nests(own["nests"]) if own["nests"] else None
    if own["compare"] and options["features"] is None:
        from assortopt.fitting.columns import pick_columns

        # A column that only one model has a use for must not be a feature of the others.
        used = nests, own["person"], own["by"], options["weights"], options["cluster"], *options["categorical"]
        options = options | {"features": pick_columns(log, *(name for name in used if isinstance(name, str))).features}
    fitters: dict[str, Callable[[Log], ao.Fit]] = {"MNL": partial(ao.fit, **options)}
    if nests:
        fitters["nested"] = partial(ao.fit_nested, nests=nests, shared=own["shared"], **options)
    for n_classes in own["classes"]:
        settings = {key: own[key] for key in ("person", "starts", "seed")}
        fitters[f"{n_classes} classes"] = partial(ao.fit_classes, n_classes=n_classes, **settings, **options)
    if own["markov"]:
        for key, value in options.items() if not own["compare"] else ():
            if key not in _FOR_A_CHAIN and (value or (value is False)):
                raise click.UsageError(f"a Markov chain has no features, so it takes no --{key.replace('_', '-')}")
        fitters["Markov"] = partial(ao.fit_markov, **{key: options[key] for key in _FOR_A_CHAIN})
    return fitters


def _read_nests(given: tuple[str, ...]) -> str | dict[Any, Any]:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    nests: dict[str, list[str]] = {}
    for text in given:
        name, _, items = text.partition("=")
        if not (name.strip() and names([items])):
            raise click.UsageError(f"--nests takes one column, or nests such as rail=train,tram, not {text!r}")
        nests.setdefault(name.strip(), []).extend(names([items]))
    return nests
