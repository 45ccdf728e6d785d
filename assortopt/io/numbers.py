"""Numbers as people type them: either decimal mark, thousands marks, and a currency sign."""

import contextlib

import numpy as np
import pandas as pd

from oracles.compiled import Floats

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f"


def shown_mark(cells: pd.Series) -> str | None:
    """The decimal mark of the first cell that is a number under one mark only."""
    cells = _bare(cells)
    point, comma = _matches(cells, "."), _matches(cells, ",")
    if not (telling := point != comma).any():
        return None
    return "." if point[telling.argmax()] else ","


def share_of_numbers(cells: pd.Series) -> float:
    cells = _bare(cells)
    return float((_matches(cells, ".") | _matches(cells, ",")).mean())


def share_like_numbers(cells: pd.Series) -> float:
    return float(_bare(cells).str.match(r"[+-]?[.,]?\d").mean())


def parse(cells: pd.Series, mark: str) -> Floats:
    """The value of each cell under this decimal mark, or NaN."""
    if not cells.str.contains(_OTHER_MARK[mark], regex=False).any():
        with contextlib.suppress(ValueError):  # plain numbers need none of the patterns
            return _as_floats(cells.str.replace(",", "."))
    cells = _bare(cells)
    plain = cells.str.replace(f"[{_OTHER_MARK[mark]}{_SPACES}'\u2019]", "", regex=True).str.replace(",", ".")
    return _as_floats(plain.where(_matches(cells, mark)))


def _as_floats(cells: pd.Series) -> Floats:
    return cells.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)


def _bare(cells: pd.Series) -> pd.Series:
    cells = cells.str.replace("(?i)^true$", "1", regex=True).str.replace("(?i)^false$", "0", regex=True)
    return cells.str.replace(f"[{_SPACES}]*[$€£¥][{_SPACES}]*", "", regex=True).str.replace("−", "-").str.strip()


def _matches(cells: pd.Series, mark: str) -> np.ndarray:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]}{_SPACES}'" + "\u2019" + r"]\d{3})+"
    pattern = rf"[+-]?(?:{grouped}(?:[{mark}]\d*)?|(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?)"
    return cells.str.fullmatch(pattern).to_numpy(dtype=bool, na_value=False)
