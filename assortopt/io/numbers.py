"""Numbers as people type them: either decimal mark, thousands marks, and a currency before or after."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assortopt.io import arrow
from oracles.compiled import Bools, Floats

_OTHER_MARK = {".": ",", ",": "."}
_GROUPING = r"\pZ'\x{2019}"
# Codes are listed because not every three capitals are money: SKU 12 and TOP 10 are labels.
_CODES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|DZD|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JOD|JPY|KES|"
    "KRW|KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NZD|OMR|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|TZS|"
    "UAH|UGX|USD|UYU|VND|XAF|XOF|ZAR"
)
_SIGNS = r"[A-Z]{0,3}\p{Sc}|(?:Rs|Rp|RM|[Kk]r|Fr|Ft|TL|zł|Kč|lei|S/|руб|грн)\.?|R\pZ|[円元원]"  # noqa: RUF001
_CURRENCY = f"(?i:{_CODES})|{_SIGNS}"


def parse(texts: pa.Array, mark: str) -> Floats:
    """The value of each text under this decimal mark, or NaN."""
    texts = _bare(texts)
    values, valid = np.full(len(texts), np.nan), _is_number(texts, mark)
    digits = texts.take(arrow.from_numpy(np.flatnonzero(valid)))
    digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[mark]}{_GROUPING}+]", "")
    values[valid] = arrow.to_numpy(pc.replace_substring(digits, ",", "."), np.float64)
    return values


def parse_plain(texts: pa.Array) -> Floats | None:
    """The values, quickly, if all are written as a program writes them and a point cannot mark thousands."""
    try:
        values = arrow.to_numpy(texts, np.float64)
    except pa.ArrowInvalid:
        return None
    return values if shown_mark(texts[:100]) == "." or not arrow.matches(texts, r"\.").any() else None


def shown_mark(texts: pa.Array) -> str | None:
    """The decimal mark of the first text that is a number under one mark only."""
    texts = _bare(texts)
    point, comma = _is_number(texts, "."), _is_number(texts, ",")
    if not (telling := point != comma).any():
        return None
    return "." if point[telling.argmax()] else ","


def are_numbers(texts: pa.Array) -> bool:
    texts = _bare(texts)
    return bool(np.all(_is_number(texts, ".") | _is_number(texts, ",")))


def like_numbers(texts: pa.Array) -> Bools:
    """Which texts start with a number, as 10% and dates do, or are an amount in a currency that is not listed."""
    return arrow.matches(_bare(texts), r"^[^\pL\pN]*\pN|^\PN{1,5}\d[\d.,]*[.,]\d{2,3}$")


def in_first_currency(texts: pa.Array) -> Bools:
    """Which of these amounts name no currency, or the same one as the first that names any."""
    units = pc.utf8_upper(pc.replace_substring_regex(texts, rf"(?i)^true$|^false$|\de|[\d.,+−{_GROUPING}-]", ""))
    codes, named = arrow.factorize(units)[0], arrow.matches(texts, _CURRENCY)
    return ~named | (codes == codes[named.argmax()]) if named.any() else ~named


def _bare(texts: pa.Array) -> pa.Array:
    for pattern, replacement in (
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
        ("−", "-"),
        (rf"^([+-]?)(?:{_CURRENCY})\pZ*|\pZ*(?:{_CURRENCY})$", r"\1"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _is_number(texts: pa.Array, mark: str) -> Bools:
    group = f"[{_OTHER_MARK[mark]}{_GROUPING}]"
    thousands = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else thousands
    grouped = rf"(?:{thousands}|{lakhs})(?:[{mark}]\d*)?"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    return arrow.matches(texts, f"^[+-]?(?:{grouped}|{plain})$")
