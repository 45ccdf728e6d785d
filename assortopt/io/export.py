"""Tables for spreadsheets."""

import pandas as pd

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


def to_csv(frame: pd.DataFrame, *, header: bool = True) -> str:
    """`frame` as CSV text. A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.replace(_FORMULA, "'", regex=True)
    safe.columns = pd.Series(frame.columns, dtype=object).replace(_FORMULA, "'", regex=True)
    return safe.to_csv(index=False, header=header, lineterminator="\n")
