"""Numbers as people type them: either decimal mark, thousands marks, and a currency before or after."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assortopt.io import arrow
from oracles.compiled import Bools, Floats

_OTHER_MARK = {".": ",", ",": "."}
_GROUPING = r"\pZ'\x{2019}"
# A currency sign with a few letters, as in US$, or a word, as in Ksh and Rs.
_AFFIX = r"\pL{0,3}\p{Sc}\pL{0,3}|(?:[\pL\pM]+[./]{0,2})+"
_AMOUNT = rf"^([+-]?)({_AFFIX})?\pZ*([+-]?[.,]?\d(?:[\d.,{_GROUPING}]*\d)?(?:[eE][+-]?\d+)?)\pZ*({_AFFIX})?$"
# Affixes that change the value, as in 5k, 50p, 5 M€, kEUR 5 and 5 million.
_SCALE = (
    r"\d\pZ*\p{Sc}?[A-Za-z]\.?\p{Sc}?$|^-?[kKMT](?:\p{Sc}|[A-Z]{3})|\d\pZ*[kKMT][A-Z]{3}$|[¢千万萬億亿만]|тыс|млн|"
    r"(?i:(?:\d|\b)(?:m[mn]|mln|mio|mrd|[mb]il\pL*|bn|tsd|thousand|lakh|lac|crore|cr|rb|jt|cent|ct|pct|percent)s?\b)"
)


def split(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each text's number, and the affix around it in capitals. Any other text stays whole, and has no affix."""
    for pattern, replacement in (("(?i)^true$", "1"), ("(?i)^false$", "0"), ("−", "-")):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    has_affix = arrow.matches(texts, r"[\pL\p{Sc}]")
    if has_affix.any():  # the patterns below are slow, so they see only the texts that may need them
        worded = texts.take(arrow.from_numpy(rows := np.flatnonzero(has_affix)))
        has_affix[rows] = arrow.matches(worded, _AMOUNT) & ~arrow.matches(worded, _SCALE)
    blanks = pc.utf8_slice_codeunits(texts, 0, 0)
    if not has_affix.any():
        return texts, blanks
    mask = arrow.from_numpy(has_affix.view(np.uint8)).cast(pa.bool_())
    amounts = arrow.joined(texts.filter(mask))
    bare, affixes = (pc.replace_substring_regex(amounts, _AMOUNT, groups) for groups in (r"\1\3", r"\2\4"))
    affixes = pc.utf8_upper(pc.utf8_rtrim(affixes, "."))
    return pc.replace_with_mask(texts, mask, bare), pc.replace_with_mask(blanks, mask, affixes)


def parse(texts: pa.Array, mark: str) -> Floats:
    """The value of each bare number under this decimal mark, or NaN."""
    values, valid = np.full(len(texts), np.nan), _is_number(texts, mark)
    digits = texts.take(arrow.from_numpy(np.flatnonzero(valid)))
    digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[mark]}{_GROUPING}+]", "")
    values[valid] = arrow.to_numpy(pc.replace_substring(digits, ",", "."), np.float64)
    return values


def parse_plain(texts: pa.Array) -> Floats | None:
    """The values, quickly, if all are written as a program writes them and a point cannot mark thousands."""
    try:
        arrow.to_numpy(texts[:100], np.float64)  # Arrow is slow to refuse a long column
        values = arrow.to_numpy(texts, np.float64)
    except pa.ArrowInvalid:
        return None
    return values if shown_mark(texts[:100]) == "." or not arrow.matches(texts, r"\.").any() else None


def shown_mark(texts: pa.Array) -> str | None:
    """The decimal mark of the first bare number that can be read under one mark only."""
    point, comma = _is_number(texts, "."), _is_number(texts, ",")
    if not (telling := point != comma).any():
        return None
    return "." if point[telling.argmax()] else ","


def like_money(texts: pa.Array) -> Bools:
    """Which texts have a currency sign or cents. Codes such as v1.10, or ver 1.10 beside ver 1.1, have neither."""
    cents = arrow.matches(texts, r"\d[.,]\d\d\D*$") & ~arrow.matches(texts, r"^\pL\d")
    are_versions = arrow.matches(texts, r"\.\d0$").any() and arrow.matches(texts, r"\.\d$").any()
    return arrow.matches(texts, r"\p{Sc}") | (cents & (not are_versions))


def _is_number(texts: pa.Array, mark: str) -> Bools:
    group = f"[{_OTHER_MARK[mark]}{_GROUPING}]"
    thousands = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else thousands
    grouped = rf"(?:{thousands}|{lakhs})(?:[{mark}]\d*)?"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    return arrow.matches(texts, f"^[+-]?(?:{grouped}|{plain})$")
