"""The measurements quoted in the docs. Each module here makes the rows of one table, and perhaps a picture."""

import compileall
import importlib
import re
from pathlib import Path

from tabulate import tabulate

import assortopt
import oracles
from assortopt.benchmarking.machine import describe_machine
from assortopt.io.atomic import replacing
from oracles.errors import InputError

TABLES = (
    "assortment", "rules", "mixtures", "nested", "markov", "learners", "policy", "fit", "substitution", "prices",
    "others", "start_up", "regret", "rates", "round_cost", "loans", "budgets", "observed", "stock", "live_shop",
    "planning", "growth",
)  # fmt: skip


def measure(name: str, page: Path | None = None) -> str:
    """One table, as Markdown. In `page` it replaces what stands between its markers, and its picture goes beside."""
    if name not in TABLES:
        raise InputError(f"there is no table of figures named {name!r}: choose from {', '.join(TABLES)}, or all")
    pattern = re.compile(rf"(<!-- figures: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    if page and not pattern.search(page.read_text(encoding="utf-8")):
        raise InputError(f"{page} has no '<!-- figures: {name} -->' followed by '<!-- end -->'")
    for package in (assortopt, oracles):  # as an install does, so that timed commands do not compile our source
        compileall.compile_dir(package.__path__[0], quiet=1)
    module = importlib.import_module(f"{__name__}.{name}")
    table = tabulate(list(module.rows()), headers="keys", tablefmt="github", disable_numparse=True)
    if page:
        text = pattern.sub(lambda match: f"{match[1]}{table}\n{match[2]}", page.read_text(encoding="utf-8"))
        with replacing(page) as file:
            file.write(re.sub(r"(?m)^Measured on .*$", describe_machine(), text).encode())
        if hasattr(module, "picture"):
            with replacing(page.with_name(f"{name}.png"), inputs=[page]) as file:
                module.picture().savefig(file, format="png", dpi=90)
    return f"{table}\n\n{describe_machine()}"
