"""`assortopt benchmark`."""

from pathlib import Path
from typing import Any

import click

import assortopt as ao
from assortopt.cli.options import cluster, dask_option, echo_frame, import_object

_QUICK = ("easy", "badly-scaled", "policy")


@click.command(epilog="Families: easy, tied, badly-scaled, recorded, rules, mixtures, candidates, policy.")
@click.argument("sources", nargs=-1)
@click.option("--oracle", "oracles", multiple=True, help="A built-in name, or module:callable. Repeat it to compare.")
@click.option(
    "--size", "sizes", multiple=True, type=click.IntRange(min=1), help="Items or contexts. Repeat it for several."
)
@click.option("--count", default=2, show_default=True, type=click.IntRange(min=1), help="Instances per size.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(min=0))
@click.option("--repeats", default=3, show_default=True, type=click.IntRange(min=1), help="Timings per instance.")
@click.option("--time-limit", default=10.0, show_default=True, help="Seconds per call.")
@click.option("--jobs", type=int, help="Parallel workers. On one machine they disturb each other's timings.")
@dask_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for results.csv, summary.csv and plot.png.",
)
@click.option("--figures", metavar="TABLE", help="Instead, measure a table of the docs, or 'all'.")
@click.option(
    "--write", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The page to update with --figures."
)
def benchmark(
    sources: tuple[str, ...], oracles: tuple[str, ...], sizes: tuple[int, ...], count: int, seed: int, repeats: int,
    time_limit: float, jobs: int | None, dask: str | None, out: Path | None, figures: str | None, write: Path | None,
) -> None:  # fmt: skip
    """Time oracles against baselines, and recheck their answers.

    SOURCES are families of instances, catalogs, or .jsonl files with a problem on each line.
    """
    if figures:
        from assortopt.benchmarking.figures import TABLES, measure

        for name in TABLES if figures == "all" else [figures]:
            click.echo(measure(name, write))
        return
    if write:
        raise click.UsageError("--write goes with --figures")
    from assortopt.benchmarking.timing import format_seconds, three_digits
    from assortopt.io.export import to_csv

    problems = {
        name: problem
        for source in sources or _QUICK
        for name, problem in ao.instances(source, sizes or None, count, seed).items()
    }
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with cluster(dask):
        report = ao.benchmark(
            problems, lambda problem: _oracles(problem, oracles), repeats=repeats, time_limit=time_limit,
            out=out and out / "results.csv", n_jobs=jobs,
        )  # fmt: skip
    summary, rows = report.summary().reset_index(), report.to_frame()
    times = summary["seconds"].map(format_seconds, na_action="ignore")
    ratios = summary["ratio"].map(three_digits, na_action="ignore")
    echo_frame(summary.assign(seconds=times, ratio=ratios + "×").rename(columns={"seconds": "time"}))
    click.echo(
        f"\nTimes are shifted geometric means. An unsolved problem counts as {time_limit:g} s.\n{rows['machine'][0]}"
    )
    for row in rows[rows["reason"] != ""].drop_duplicates(["family", "oracle", "status"]).itertuples():
        click.echo(f"{row.oracle} on {row.problem}: {row.status} ({row.reason})")
    if out:
        (out / "summary.csv").write_text(to_csv(summary), encoding="utf-8")
        report.plot().savefig(out / "plot.png")


def _oracles(problem: Any, wanted: tuple[str, ...]) -> dict[str, Any]:
    """Your own oracles join the usual contenders, unless some built-in ones are named."""
    known = ao.contenders(problem, everything=True)
    chosen = {name: known[name] if name in known else import_object(name, known) for name in wanted}
    return chosen if known.keys() & chosen.keys() else ao.contenders(problem) | chosen
