"""Time stamps and lengths of time, as people and programs write them."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from assortopt.io.tables import Table
from oracles.errors import InputError

_COLUMNS = ("time", "timestamp")
_UNITS = ("seconds", "minutes", "hours", "days", "weeks")


def parse_time(text: str) -> datetime:
    """An ISO 8601 time, in UTC. One with no zone is this machine's local time."""
    try:
        if re.match(r"\d{4}-\d\d-\d\d", text):  # or a count of milliseconds could pass for a date without dashes
            return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f"{text!r} is not a time such as 2025-03-31 14:05:00 or 2025-03-31T14:05:00+02:00")


def read_times(table: Table) -> np.ndarray | None:
    """The time of each row, from the column `time` or `timestamp`, if there is one."""
    columns = [name for name in _COLUMNS if name in table]
    if not columns:
        return None
    if len(columns) > 1:
        raise InputError(f"{table.name} has both the columns 'time' and 'timestamp': rename one")
    codes, texts = table.codes(columns[0])
    times = np.empty(len(texts), object)
    for code, text in enumerate(texts):
        try:
            times[code] = parse_time(text)
        except InputError as error:
            raise table.error(int((codes == code).argmax()), columns[0], str(error)) from None
    return times[codes]


def parse_window(text: str) -> int | timedelta:
    """A number of later decisions, such as 500, or a length of time, such as 30min or 2 days."""
    if text.strip().isdecimal():
        return int(text)
    if match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([a-z]+)", text.strip().lower()):
        for unit in _UNITS:
            if match[2] in (unit, unit[:-1], unit[:3], unit[0]):
                return timedelta(**{unit: float(match[1])})
    raise InputError(f"the window {text!r} must be a number of offers, or a time such as 90s, 30min, 2h or 7d")
