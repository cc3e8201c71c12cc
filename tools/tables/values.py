"""What a column holds: numbers or dates, however they are spelt, or else text."""

import contextlib
import re
import unicodedata
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from dateutil.parser import parse

from agent.support.text import clip, listed

MISSING = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none"}
_AMOUNT = re.compile(
    r"""(?x) (?P<minus>[-−–]|\((?=.*\)))? \+? (?P<before>[A-Z]{0,2}[$€£¥₹₩₽]|[A-Z]{3}\ )? \ ?
    (?P<inner>[-−])? (?P<digits>\.?\d(?:[\d.,'’ ]*\d)?) (?P<power>[eE][-+]?\d\d?)? (?P<last>-)?
    \ ? (?P<after>[%$€£¥₹₩₽]|(?<=\ )[^\W\d]{1,3})? \)?"""
)
# By the decimal mark. Digits with a leading zero, or more than a float can hold, are an id.
_DIGITS = {
    ".": re.compile(r"(0|[1-9]\d{0,14}|[1-9]\d{0,2}([,'’ ]\d{2,3})*[,'’ ]\d{3})?(\.\d+)?"),
    ",": re.compile(r"(0|[1-9]\d{0,14}|[1-9]\d{0,2}([.'’ ]\d{3})+)(,\d+)?"),
}
_plain = partial(unicodedata.normalize, "NFKC")
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d[-+\d.:Z]*)?"
_DATE = re.compile(
    r"""(?x) (?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*\.?,?\ )?
    ( \d{4}[-/.]\d\d?[-/.]\d\d?
    | (\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|(?<=/)\d\d|(?<=.{6})\d\d)
    | \d\d?\w{0,2}[-. ]+[A-Za-z]{3,9}[-., ]+(\d\d){1,2} | [A-Za-z]{3,9}\.?\ \d\d?\w{0,2},?\ \d{4} )
    ([T, ]+\d\d?:\d\d.*)?"""
)


class Column(NamedTuple):
    name: str
    type: str  # DuckDB's
    values: Sequence[str]  # as DuckDB reads them; "" is NULL
    note: str = ""  # for whoever uses the column


def is_number(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(cell))


def decimal_marks(cells: Collection[str]) -> set[str]:
    """Those that some number proves: 1,250 proves none, and 1,25 the comma."""
    digits = {amount["digits"] for cell in cells if (amount := _AMOUNT.fullmatch(_plain(cell)))}
    fits = ([mark for mark in ".," if _DIGITS[mark].fullmatch(each)] for each in digits)
    return {marks[0] for marks in fits if len(marks) == 1}


def columns_of(name: str, cells: Sequence[str], marks: set[str]) -> list[Column]:
    """One column, or two if only most cells are of its type. `marks` are the file's likely ones."""
    cells = [unicodedata.normalize("NFC", cell) for cell in cells]
    distinct = [cell for cell in dict.fromkeys(cells) if cell.lower() not in MISSING]
    # Two codes may differ in nothing but their letter case.
    codes = any(re.fullmatch(r"(?=.*\d)(?=.*[a-z])(?=.+[A-Z])[\w+/=-]+", cell) for cell in distinct)
    text = Column(name, "VARCHAR" + " COLLATE NOCASE" * (not codes), cells)
    try:
        kind, read, note = _numbers(distinct, marks) or _dates(distinct)
    except ValueError as doubt:
        return [text._replace(note=f"is left as text: {doubt}")]
    odd = [cell for cell in distinct if cell not in read]
    values = [read.get(cell, "") for cell in cells]
    if odd and (count := sum(map(set(odd).__contains__, cells))) >= sum(map(bool, values)):
        return [text]
    if not odd:
        return [Column(name, kind, values, note) if read else text]
    examples = listed((repr(clip(cell, 20)) for cell in odd), 3)
    note = f'is NULL in {count:,} of the rows ({examples}). "{name} as written" has that text.'
    return [Column(name, kind, values, note), text._replace(name=f"{name} as written")]


def _numbers(cells: list[str], marks: set[str]) -> tuple[str, dict[str, str], str] | None:
    amounts = {cell: found for cell in cells if (found := _AMOUNT.fullmatch(_plain(cell)))}
    if len(amounts) * 2 < len(cells) or any(re.fullmatch(r"0\d+|\d{16,}", c) for c in amounts):
        return None
    units = {(found["before"] or found["after"] or "").strip() for found in amounts.values()} - {""}
    if len(units) > 1:
        raise ValueError(f"it mixes {listed(sorted(units), 3)}.")
    marks = decimal_marks(amounts) or marks
    if len(marks) > 1 and (cell := next((c for c in amounts if re.search("[.,]", c)), None)):
        raise ValueError(f"in {cell!r} the decimal mark is not clear. Ask, then use replace().")
    mark, read = max(marks), {}
    for cell, amount in amounts.items():
        if _DIGITS[mark].fullmatch(digits := amount["digits"]):
            sign = "-" * bool(amount["minus"] or amount["inner"] or amount["last"])
            digits = re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
            read[cell] = sign + digits + (amount["power"] or "")
    whole = all(re.fullmatch(r"-?\d{1,15}", value) for value in read.values())
    note = "".join(f"is in {unit}." for unit in units)
    return ("BIGINT" if whole else "DOUBLE", read, note) if read else None


def _dates(cells: list[str]) -> tuple[str, dict[str, str], str]:
    dates = {cell: found for cell in cells if (found := _DATE.fullmatch(_plain(cell)))}
    pairs = {cell: (int(d[2]), int(d[3])) for cell, d in dates.items() if d[2]}
    day_first = any(first > 12 or "." in cell[:3] for cell, (first, _) in pairs.items())
    month_first = any(second > 12 for _, second in pairs.values())
    cell = next((cell for cell, (first, second) in pairs.items() if first != second), "")
    if cell and day_first == month_first:
        raise ValueError(f"{cell!r} may be day first or month first. Ask, then use strptime().")
    read, timed = {}, any(found[5] for found in dates.values())
    for cell in dates:
        with contextlib.suppress(ValueError, OverflowError):
            if re.fullmatch(_ISO, cell) and datetime.fromisoformat(cell):  # the library is slow
                read[cell] = cell
            else:
                time = parse(_plain(cell), dayfirst=day_first and cell in pairs)
                read[cell] = str(time if timed else time.date())
    zoned = any(re.search(r":.*[-+Z]", time) for time in read.values())
    return "TIMESTAMP" + "TZ" * zoned if timed else "DATE", read, ""
