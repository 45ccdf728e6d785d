"""A plan for each store, and their summary."""

import os
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import delayed, effective_n_jobs

from assortopt.io.catalog_rows import read_rows
from assortopt.io.formats import Source
from assortopt.io.tables import Table
from assortopt.parallel import in_parallel
from assortopt.planning import history
from assortopt.planning.allowance import Allowance
from assortopt.planning.result import Plan
from assortopt.planning.search import Search
from oracles.clock import now
from oracles.errors import AssortoptError

_WORTH_WORKERS = 10.0  # seconds of work; a worker takes a few to start and to load its libraries


@dataclass(eq=False, repr=False)
class Plans(Mapping[Hashable, Plan]):
    """The `Plan` of each value of the column `by`. `failures` says why any other has none."""

    by: str
    plans: dict[Hashable, Plan]
    failures: dict[Hashable, str]

    def __getitem__(self, store: Hashable) -> Plan:
        """A text file has no types, so 7 and "7" are the same store."""
        return self.plans[store if store in self.plans else {str(key): key for key in self}.get(str(store), store)]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.plans)

    def __len__(self) -> int:
        return len(self.plans)

    def summary(self) -> pd.DataFrame:
        """A row for each store, with amounts per visit. One that failed has the status "failed", and its `error`."""
        rows = [_summarise(plan) for plan in self.values()]
        rows += [{"status": "failed", "error": reason} for reason in self.failures.values()]
        frame = pd.DataFrame(rows, index=pd.Index([*self, *self.failures], name=self.by))
        return frame.astype({name: "Int64" for name in ("items", "adds", "drops", "price_changes") if name in frame})

    @property
    def limits_note(self) -> str:
        """Why the plans may earn less than today, if they may."""
        count = sum(plan.current_breaks_limits for plan in self.values())
        return (
            f"In {count:,} of the {len(self):,} plans, today's range breaks the limits that the plan must meet."
            if count
            else ""
        )

    @property
    def notes(self) -> dict[str, list[Hashable]]:
        """Each of the plans' notes, once, and the stores that it holds for."""
        stores: dict[str, list[Hashable]] = {}
        for store, plan in self.items():
            for note in plan.notes:
                stores.setdefault(note, []).append(store)
        return stores

    def write_report(
        self,
        path: str | os.PathLike[str],
        *,
        currency: str = "",
        visits: float | None = None,
        period: str | None = None,
    ) -> None:
        """Write one HTML page for all. See `Plan.write_report`; by default, each store has its own traffic."""
        from assortopt.planning import page  # Jinja and Matplotlib are slow to import

        page.write_stores(self, path, currency, visits, period)

    def __repr__(self) -> str:
        return repr(self.summary())


def plan_each(source: Source, by: str, search: Search, n_jobs: int | None) -> Plans:
    """Plan each store's rows of the catalog. Raises if none of them can be planned."""
    Allowance(search.time_limit)  # refuses a bad limit before any store is tried
    tables = _split(read_rows(source), by, search)
    results = dict(zip(tables, _run(list(tables.values()), search, n_jobs, by), strict=True))
    plans = {store: result for store, result in results.items() if isinstance(result, Plan)}
    errors = {store: result for store, result in results.items() if not isinstance(result, Plan)}
    if not plans:
        store, error = next(iter(errors.items()))
        error.args = (f"no {by} could be planned. For {by} {store}: {error}",)
        raise error
    for plan in plans.values():
        plan.demand.fit, plan.sources = search.fit, (source, search.rules)
    return Plans(by, plans, {store: str(error) for store, error in errors.items()})


def _split(table: Table, by: str, search: Search) -> dict[Any, Table]:
    """Each store's rows."""
    if by not in table:
        return history.catalogs_by(table, by, search.fit)
    codes, labels = table.codes(by)[0], table.labels(by)
    groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return {labels[rows[:1]].tolist()[0]: table.take(rows) for rows in groups}


def _run(tables: list[Table], search: Search, n_jobs: int | None, unit: str) -> Iterator[Plan | AssortoptError]:
    """Unless workers were asked for, plan here until the stores that are left look slow enough to repay them."""
    done = 0
    if n_jobs is None and effective_n_jobs(None) == 1:
        n_jobs, start = -1, now()
        while done < len(tables) and not _repays_workers(now() - start, done, len(tables) - done):
            yield _plan_one(tables[done], search)
            done += 1
    if tasks := [delayed(_plan_one)(table, search) for table in tables[done:]]:
        yield from in_parallel(tasks, n_jobs, None, unit)


def _repays_workers(seconds: float, n_done: int, n_left: int) -> bool:
    """The first second is no guide to the pace, as libraries load in it."""
    return seconds > 1 and n_left > 1 and seconds / n_done * n_left > _WORTH_WORKERS


def _plan_one(table: Table, search: Search) -> Plan | AssortoptError:
    try:
        plan = search.run(table)
        _summarise(plan)  # the interval and the market shares are most of the work
    except AssortoptError as error:
        return error
    plan.demand.fit = None  # or each worker would send back a copy
    return plan


def _summarise(plan: Plan) -> dict[str, Any]:
    row: dict[str, Any] = {
        "status": plan.solution.status,
        "items": len(plan.solution.items),
        "profit": plan.solution.profit,
    }
    if (changes := plan.changes) is not None:
        row |= {"adds": len(changes.adds), "drops": len(changes.drops), "price_changes": len(changes.new_prices)}
        row |= {"current_profit": plan.current_profit, "uplift": plan.uplift}
    if plan.uplift_interval is not None:
        row |= {"optimism": plan.optimism, "low": plan.uplift_interval[0], "high": plan.uplift_interval[1]}
    if uplifts := [case.uplift for case in plan.share_cases]:
        row |= {"lowest_by_share": min(uplifts), "highest_by_share": max(uplifts)}
    return row
