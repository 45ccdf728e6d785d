"""The measurements quoted in the docs. Each module here makes the rows of one table."""

import importlib
import re
from pathlib import Path

from tabulate import tabulate

from assortopt.benchmarking.machine import describe_machine
from oracles.errors import InputError

TABLES = (
    "assortment",
    "learners",
    "regret",
    "rates",
    "policy",
    "loans",
    "budgets",
    "rules",
    "mixtures",
    "stock",
    "fit",
)


def measure(name: str) -> str:
    """Run the measurements of one table, and return it as Markdown."""
    if name not in TABLES:
        raise InputError(f"there is no table of figures named {name!r}: choose from {', '.join(TABLES)}, or all")
    rows = list(importlib.import_module(f"{__name__}.{name}").rows())
    return f"{tabulate(rows, headers='keys', tablefmt='github', disable_numparse=True)}\n\n{describe_machine()}"


def write(name: str, table: str, page: Path) -> None:
    """Replace what stands between the table's markers in a Markdown page."""
    pattern = re.compile(rf"(<!-- figures: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, count = pattern.subn(lambda match: f"{match[1]}{table}\n{match[2]}", page.read_text(encoding="utf-8"))
    if not count:
        raise InputError(f"{page} has no '<!-- figures: {name} -->' followed by '<!-- end -->'")
    page.write_text(text, encoding="utf-8")
