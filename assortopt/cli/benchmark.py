"""`assortopt benchmark`."""

from pathlib import Path

import click


@click.command()
@click.option("--figures", metavar="TABLE", required=True, help="Measure a table of the docs' figures, or 'all'.")
@click.option(
    "--write",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The page to update with them.",
)
def benchmark(figures: str, write: Path | None) -> None:
    """Time the oracles against baselines."""
    from assortopt.benchmarking import figures as tables

    for name in tables.TABLES if figures == "all" else [figures]:
        click.echo(table := tables.measure(name))
        if write:
            tables.write(name, table, write)
