"""Tables that report on decisions: what was bought, and which offers were never shown."""

import re
from collections.abc import Collection

from assortopt.io.tables import Table, category_key

_CUT_OFF = "the file may be cut off here: if it is whole, end it with a line break"


def decision_ids(table: Table, n_decisions: int) -> list[int]:
    """The column `decision`, for a learner that has made `n_decisions`."""
    keys = table.numbers("decision")
    is_known = (keys == keys.round()) & (keys >= 0) & (keys < n_decisions)
    table.require(is_known, "decision", "is not a decision that this learner has made")
    return keys.astype(int).tolist()


def require_whole_id(table: Table, keys: list[int], n_decisions: int) -> None:
    """Refuse a file that ends in the middle of what could be a longer id."""
    if keys and _may_end_in(table, len(table) - 1, "decision") and 0 < 10 * keys[-1] < n_decisions:
        raise table.error(len(table) - 1, "decision", _CUT_OFF)


def chosen_label(table: Table, row: int, typed: str, labels: Collection[str]) -> str:
    """The one of `labels` that the cell `typed` of the column `chosen` stands for, or else the cell."""
    if typed in labels:
        label = typed
    elif re.fullmatch(r"-?\d{1,15}[.,]0+", typed):  # pandas writes 1002.0 beside a blank; a longer id may be rounded
        alike = [label for label in labels if category_key(label) == category_key(typed)]
        label = alike[0] if len(alike) == 1 else typed
    else:
        label = typed.removeprefix("'")  # as exported, to stay text
    if _may_end_in(table, row, "chosen") and any(
        other != label and other.startswith((label, typed)) for other in labels
    ):
        raise table.error(row, "chosen", _CUT_OFF)
    return label


def _may_end_in(table: Table, row: int, column: str) -> bool:
    return table.may_be_cut_off and row == len(table) - 1 and table[column] is table.cells[-1]
