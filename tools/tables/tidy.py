"""From rows as people save them to a table: find the header, and leave out what is no data."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from agent.support.files import InputError
from agent.support.text import clip, listed
from tools.tables.values import MISSING, Column, columns_of, decimal_marks, is_number

TOP = 30  # rows in which the header is looked for
TOTAL = re.compile(
    r"(?i)((grand|sub)[- ]?)?(total[se]?|sum(me|a)?|gesamt(summe)?|totaal|итого|合計|合计)[:*]?"
)
Row = list[str]


class Table(NamedTuple):
    columns: list[Column]
    notes: list[str]


def delimiter_of(text: str) -> str:
    """The one that gives most lines the same number of cells."""

    def agreeing(delimiter: str) -> int:
        rows = itertools.islice(csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter), 200)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max("\t;,|", key=agreeing)
    return best if agreeing(best) * 4 >= len(text[:100_000].split("\n", 200)) else ","


def from_text(text: str) -> Table:
    delimiter = delimiter_of(text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in reader]
    if text.count('"') % 2 and any("\n" in cell for cell in rows[-1]):
        raise InputError(f"a quote in row {len(rows):,} is never closed. Close it in the file")
    # Where cells end with a semicolon, the comma may well be the decimal mark.
    return tidy(rows, {".", ","} if delimiter == ";" else {"."})


def tidy(rows: list[Row], marks: set[str]) -> Table:
    rows = [row for row in rows if any(row) and not row[0].startswith("```")]
    if not rows:
        raise InputError("it is empty")
    filled = [sum(map(bool, row)) for row in rows[:TOP]]
    full = sorted(filled)[-2 if len(filled) > 3 else -1]  # one row may have a comma too many
    corner = [not row[0] and all(row[1:]) for row in rows[:TOP]]  # blank above the rows' labels
    at = next(at for at, count in enumerate(filled) if count > 0.7 * full or corner[at])
    above, (header, *body) = rows[:at], rows[at:]
    if body and 0 < _amounts(header) >= _amounts(body[0]):  # no header, then
        header, body = [], [header, *body]
    elif long := next((row for row in body if any(row[len(header) :])), None):
        raise InputError(f"this row has more cells than the header: {_shown(long)}. Mend it")
    units = len(body) > 2 and _are_units(*body[:3])
    data, other = list[Row](), body[:units]
    for row in body[units:]:
        (other if row == header or _is_total(row) else data).append(row)
    if len(data) > 3 and _adds_up(data):
        other.append(data.pop())
    left_out = listed(map(_shown, above + other), 4)
    return Table(typed(header, data, marks), [f"Already left out: {left_out}."] * bool(left_out))


def typed(header: Row, data: list[Row], marks: set[str]) -> list[Column]:
    marks = decimal_marks([cell for row in data[:2000] for cell in row]) or marks
    columns: list[Column] = []
    everything = itertools.zip_longest(header, *data, fillvalue="")
    for number, (title, *cells) in enumerate(everything, 1):
        name = " ".join(title.split()) or f"column{number}"
        name += f" {number}" * any(name.lower() == other.name.lower() for other in columns)
        columns += columns_of(name, cells, marks) if title or any(cells) else []
    return columns


def _amounts(row: Row) -> int:
    return sum(is_number(cell) and not re.fullmatch(r"(19|20)\d\d", cell) for cell in row)


def _are_units(row: Row, *below: Row) -> bool:
    """It has words wherever the rows below it have numbers, and no label of its own."""
    over = [cell for cell, *rest in zip(row, *below, strict=False) if all(map(is_number, rest))]
    words = [cell for cell in over if cell and not re.search(r"\d", cell)]
    return len(words) == sum(map(bool, row))


def _is_total(row: Row) -> bool:
    """A firm that is called Total has more to its row than numbers."""
    if not any(map(TOTAL.match, row)):
        return False
    texts = [cell for cell in row if cell.lower() not in MISSING and not is_number(cell)]
    return all(map(TOTAL.fullmatch, texts))


def _adds_up(rows: list[Row]) -> bool:
    """The last row has no label, and holds the sums of the others."""
    if rows[-1][0] or not all(is_number(cell) for cell in rows[-1] if cell):
        return False
    numbers = (c.values for c in typed([], rows, {"."}) if c.type in ("BIGINT", "DOUBLE"))
    sums = [(sum(map(float, filter(None, rest))), float(last)) for *rest, last in numbers if last]
    return bool(sums) and all(math.isclose(*pair) for pair in sums)


def _shown(row: Sequence[str]) -> str:
    return repr(clip(" | ".join(filter(None, row)), 80))
