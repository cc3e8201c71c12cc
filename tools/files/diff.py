"""The diff that a person reads before a write."""

import difflib
import io
from collections.abc import Iterator
from typing import Any

from agent.keys import redact
from tools.files.hidden import secrets_in

MOST_COMPARED = 100_000  # lines; a longer file is shown as replaced, so that nobody waits


def diff(old: str | None, new: str, name: str) -> str:
    """A unified diff, with the old text's secrets hidden. `old` is None for a new file."""
    secrets = set(secrets_in(old or ""))
    shown = (redact(text, secrets) if secrets else text for text in (old or "", new))
    lines = _hunks(_Matcher(None, _lines(old or ""), _lines(new)), *map(_lines, shown))
    body = "".join(x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)
    body = body or ("(an empty file)" if old is None else "(no change)")
    return f"--- {'/dev/null' if old is None else name}\n+++ {name}\n{body}".removesuffix("\n")


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _hunks(matcher: "_Matcher", before: list[str], after: list[str]) -> Iterator[str]:
    for group in matcher.get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@\n"
        for kind, a_start, a_end, b_start, b_end in group:
            sign = " " if kind == "equal" else "-"
            yield from (sign + line for line in before[a_start:a_end])
            yield from (f"+{line}" for line in after[b_start:b_end] if kind != "equal")


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib's own matching takes many seconds on a long file with scattered changes."""

    a: list[str]
    b: list[str]

    def get_matching_blocks(self) -> list[Any]:
        from rapidfuzz.distance import Levenshtein

        if max(len(self.a), len(self.b)) > MOST_COMPARED:
            return [(len(self.a), len(self.b), 0)]
        return Levenshtein.opcodes(self.a, self.b).as_matching_blocks()
