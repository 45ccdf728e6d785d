"""`assortopt benchmark`."""

from pathlib import Path
from typing import Any

import click

import assortopt as ao
from assortopt.cli.options import cluster, dask_option, echo_frame, import_object, prepare_folder, write_results

_QUICK = ("easy", "badly-scaled", "policy")


@click.command(
    epilog="Families: easy, tied, badly-scaled, recorded, rules, mixtures, favourites, random-tastes, few-classes, "
    "fixed-costs, slots, nested, markov, candidates, policy."
)
@click.argument("sources", nargs=-1)
@click.option("--oracle", "oracles", multiple=True, help="A built-in name, or module:callable. Repeat it to compare.")
@click.option(
    "--size", "sizes", multiple=True, type=click.IntRange(min=1), help="Items or contexts. Repeat it for several."
)
@click.option("--count", default=2, show_default=True, type=click.IntRange(min=1), help="Instances per size.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(min=0))
@click.option("--repeats", default=3, show_default=True, type=click.IntRange(min=1), help="Timings per instance.")
@click.option("--time-limit", default=10.0, show_default=True, help="Seconds per call.")
@click.option("--solved-gap", default=1e-6, show_default=True, help="The share under the best that still counts.")
@click.option("--jobs", type=int, help="Parallel workers. On one machine they disturb each other's timings.")
@dask_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for results.csv, summary.csv and plot.png.",
)
@click.option("--figures", metavar="TABLE", help="In a clone: measure a table of the docs, or 'all'.")
@click.option(
    "--write", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The page to update with --figures."
)
def benchmark(
    sources: tuple[str, ...], oracles: tuple[str, ...], sizes: tuple[int, ...], count: int, seed: int, repeats: int,
    time_limit: float, solved_gap: float,
    jobs: int | None, dask: str | None, out: Path | None, figures: str | None, write: Path | None,
) -> None:  # fmt: skip
    """Time oracles against baselines, and recheck their answers.

    SOURCES are families of instances, catalogs, or .jsonl files with a problem on each line.
    """
    if figures:
        if not Path("benchmarks/__init__.py").exists():
            raise click.UsageError("--figures runs the scripts in benchmarks/: use it from the root of a clone")
        measure = import_object("benchmarks:measure", ())
        for name in import_object("benchmarks:TABLES", ()) if figures == "all" else [figures]:
            click.echo(measure(name, write))
        return
    if write:
        raise click.UsageError("--write goes with --figures")
    from assortopt.benchmarking.timing import format_seconds, three_digits

    problems = {
        name: problem
        for source in sources or _QUICK
        for name, problem in ao.instances(source, sizes or None, count, seed).items()
    }
    built_in = dict.fromkeys(name for problem in problems.values() for name in ao.contenders(problem, True))
    if out:
        prepare_folder(out, ["results.csv", "summary.csv", "plot.png"], inputs=sources)
    with cluster(dask):
        report = ao.benchmark(
            problems, lambda problem: _oracles(problem, oracles, built_in), repeats=repeats, time_limit=time_limit,
            out=out and out / "results.csv", n_jobs=jobs,
        )  # fmt: skip
    summary, rows = report.summary(solved_gap=solved_gap).reset_index(), report.to_frame()
    times = summary["seconds"].map(format_seconds, na_action="ignore")
    ratios = summary["ratio"].map(three_digits, na_action="ignore")
    echo_frame(summary.assign(seconds=times, ratio=ratios + "×").rename(columns={"seconds": "time"}))
    click.echo(
        f"\nTimes are shifted geometric means. An unsolved problem counts as {time_limit:g} s.\n{rows['machine'][0]}"
    )
    for row in rows[rows["reason"] != ""].drop_duplicates(["family", "oracle", "status"]).itertuples():
        click.echo(f"{row.oracle} on {row.problem}: {row.status} ({row.reason})")
    for (family, oracle), gap in rows[rows["gap"] > solved_gap].groupby(["family", "oracle"])["gap"].max().items():
        click.echo(f"{oracle} on {family}: up to {three_digits(100 * gap)}% under the best answer")
    if out:
        write_results(out, {"summary.csv": summary}, report.plot(solved_gap))


def _oracles(problem: Any, wanted: tuple[str, ...], built_in: dict[str, None]) -> dict[str, Any]:
    """Your own oracles join the usual contenders, unless some built-in ones are named."""
    known = dict.fromkeys(built_in, _other_kind) | ao.contenders(problem, everything=True)
    chosen = {name: known[name] if name in known else import_object(name, known) for name in wanted}
    return chosen if known.keys() & chosen.keys() else ao.contenders(problem) | chosen


def _other_kind(problem: Any) -> Any:
    raise ao.UnsupportedError(f"it does not solve a {type(problem).__name__}: use auto")
