"""Stage two: read one call as a tool name and its values.

Models use many notations: `add(a=1, b=2)`, `city[Rome]`, or a name and then `Action Input:`. A
function here that returns a pair gives what it read, and the position where that ends.
"""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from agent.react.parsing.markers import END, markers
from agent.react.parsing.values import (
    CLOSERS,
    QUOTES,
    Bare,
    Unreadable,
    key_at,
    read_items,
    read_value,
    skip,
)

# Markdown, quotes or brackets that a model may put before a tool's name.
_DECORATION = r"""\s*+(?:```\w*+\s++(?=\S))?[`*\["'<]{0,4}+"""
_NAME = re.compile(_DECORATION + r"""((?:[\w-]|(?<=\w)[./]\w|\\_)++)[`*\]"'>]{0,4}+[ \t]*+""")
_WORDS = re.compile(r"[^\n(\[{`*:]{0,80}?(?=([`* \t]*+)(?:[\r\n(\[{:]|\Z|action.?input))", re.I)
_INPUT = re.compile(
    r"[\s`,.]*+[#>*_ -]{0,8}+(?:\d{1,3}[.)] \**)?(?:(?:action|tool)(?: \d{1,3})?[ _]?)?"
    r"(?:input|arguments|args|parameters)(?: \d{1,3})?"
    r"(?:[*_]{0,3} ?[:：](?:\*\*|__)?|\**(?=\r?\n))",
    re.IGNORECASE,
)
# What may follow a call on its line. Anything else suggests that we misread where it ends.
_TAIL = re.compile(
    rf"""[`*.。;,\] \t]*+(?:\r?\n|\Z|#|//|</|{END}|[-=]>|[=→]"""
    r"""|(?<=\s)[-–—(]?+ ?+[^\W\d](?:[^\n"']|\b'\b)*+(?:\n|\Z))"""
)
_LINE_END = re.compile(rf"[`*. \t]*+(?:\r?\n|\Z|</|{END})")


@dataclass(eq=False, repr=False)
class Written:
    """A call as the model wrote it, not yet checked against a tool."""

    name: str
    values: list[Any] = field(default_factory=list)
    named: dict[str, Any] = field(default_factory=dict)
    # All the arguments as one string, if they could be meant that way: `city(Rome, Italy)`.
    whole: str | None = None


def read_name(text: str, at: int) -> tuple[str, int]:
    if not (match := _NAME.match(text, at)):
        return "", at
    if text[match.end() : match.end() + 1].isalpha() and (more := _WORDS.match(text, match.end())):
        return text[match.start(1) : more.end()].rstrip(), more.end() + len(more[1])
    return match[1], match.end()


def read_call(text: str, name: str, at: int, parameters: Container[str]) -> tuple[Written, int]:
    """Read the arguments after a tool's name: `(...)`, `[...]`, an Action Input, or none."""
    first = text[at : at + 1]
    if text.startswith("[ARGS]", at):
        return read_input(text, name, at + len("[ARGS]"), parameters)
    if first in ("(", "（", "["):
        call, end = _bracketed(text, name, at, parameters)
        if not (call.values or call.named) or isinstance(call.whole, str):
            label = _INPUT.match(text, end)  # the brackets held a remark or nothing
            if label and (later := read_input(text, name, label.end(), parameters))[0].whole != "":
                return later
        return call, end
    if label := _INPUT.match(text, at):
        return read_input(text, name, label.end(), parameters)
    ahead = skip(text, at)
    if text.startswith(("{", "```json", "```py"), ahead) or first in QUOTES:
        return read_input(text, name, at, parameters)
    if first in (":", "："):
        return read_input(text, name, at + 1, parameters)
    if not _LINE_END.match(text, at):
        raise Unreadable("the arguments must stand in brackets")
    return Written(name), at


def check_tail(text: str, end: int) -> None:
    if end < len(text) and not _TAIL.match(text, end):
        raise Unreadable("text follows the call: escape the quotes inside its strings")


def _bracketed(text: str, name: str, at: int, parameters: Container[str]) -> tuple[Written, int]:
    start = skip(text, at + 1)
    if text[at] == "[" and key_at(text, start) not in parameters:
        end = closing_bracket(text, at)
        inside = text[start:end].rstrip()
        try:
            values, named, stop = read_items(inside, 0, "")
        except Unreadable:
            values, named, stop = [], {}, 0
        if named or stop < len(inside):
            values = [Bare(inside)]
        return Written(name, values, {}, _whole(inside, values)), end + 1
    values, named, end = read_items(text, start, "])" if text[at] == "[" else CLOSERS[text[at]])
    # `name=` is meant as a keyword even if the tool has no such parameter; `site:` may be text.
    keyword = any(key in parameters or text.startswith(f"{key}=", start) for key in named)
    whole = None if keyword else _whole(text[start : end - 1].rstrip(), [*values, *named.values()])
    return Written(name, values, named, whole), end


def _whole(text: str, values: list[Any]) -> str | None:
    return text if values and all(isinstance(value, Bare) for value in values) else None


def closing_bracket(text: str, at: int) -> int:
    """Find the `]` that closes the `[` at `at`.

    It is the last `]` of the line on which the brackets balance.
    """
    depth = 0
    for bracket in re.compile(r"[\[\]]").finditer(text, at):
        depth += 1 if bracket[0] == "[" else -1
        if depth <= 0 and _LINE_END.match(text, bracket.end()):
            return bracket.start()
        if depth == 0 and text.startswith(" ", bracket.end()):
            line = text[bracket.end() : bracket.end() + 1000].partition("\n")[0]
            if "]" not in line:
                return bracket.start()
    raise Unreadable("the closing ] is missing")


def read_input(text: str, name: str, at: int, parameters: Container[str]) -> tuple[Written, int]:
    """Read arguments that have no brackets around them, as after `Action Input:`.

    They may be a code fence, JSON, keywords, a quoted string or unquoted text.
    """
    start = skip(text, at)
    if fence := re.compile(r"(`{3,}+)(?:[\w+-]*+[ \t\r]*+\n|json)?").match(text, start):
        return _fenced(text, name, fence, parameters)
    first = text[start : start + 1]
    if first in ("{", "[") or first in QUOTES or key_at(text, start) in parameters:
        try:
            values, named, end = read_items(text, start, "")
            if (_TAIL if first == "{" else _LINE_END).match(text, end):
                if first == "[":
                    return Written(name, values, named, text[start:end]), end
                runs_on = (
                    isinstance([None, *named.values()][-1], Bare) and _bare_end(text, end) > end
                )
                if not (named and values) and not runs_on:
                    return Written(name, values, named), end
            if first not in ("[", *QUOTES) or "\n" in text[start:end]:
                raise Unreadable("the arguments must be one JSON object")
        except Unreadable:
            if first not in ("[", *QUOTES) or not _quotes_a_phrase(text, start):
                raise
    end = _bare_end(text, at)
    return bare(name, text[start:end].strip()), max(at, end)


def _quotes_a_phrase(text: str, start: int) -> bool:
    """Whether this is unquoted text that only starts with a quote: `'spill the beans' origin`."""
    line = text[start : start + 1000].partition("\n")[0]
    closer = QUOTES.get(line[0], "]")
    return f"{closer} " in line[1:] and (closer != line[0] or line.count(closer) % 2 == 0)


def bare(name: str, text: str) -> Written:
    if len(text) > 2 and text[0] == text[-1] == "`" and "`" not in text[1:-1]:
        text = text[1:-1]
        if text[0] == "{" or text[0] in QUOTES:
            return read_input(text, name, 0, ())[0]
    return Written(name, [Bare(text)] if text else [], {}, text)


def _fenced(
    text: str, name: str, fence: re.Match[str], parameters: Container[str]
) -> tuple[Written, int]:
    start = skip(text, fence.end())
    if text.startswith("{", start) and key_at(text, skip(text, start + 1)) in parameters:
        value, end = read_value(text, start)
        return Written(name, [value]), end
    closer = re.compile(rf"{fence[1]}[ \t\r]*+(?:$|{END})", re.MULTILINE).search(text, start)
    if not closer:
        if text[start:].strip():
            raise Unreadable("the code fence is not closed", unfinished=True)
        return bare(name, ""), start
    inside, end = text[fence.end() : closer.start()].rstrip(), closer.start() + len(fence[1])
    if "json" in fence[0] or inside.strip() == "{}":
        return read_input(inside.replace("```", "\\u0060``"), name, 0, parameters)[0], end
    return Written(name, [Bare(inside)], {}, inside), end


def _bare_end(text: str, at: int) -> int:
    """Find where unquoted text ends: at the next marker, or at the end of the reply.

    A last line is left out if it only closes the reply. That is a cut-off "Observation", a stray
    code fence, or a remark after a blank line.
    """
    ends = (m.start for m in markers(text, at) if m.kind not in ("blob", "reply") and not m.inline)
    body = text[at : next(ends, len(text))].rstrip()
    head, newline, last = body.rpartition("\n")
    if newline and (last := last.strip()):
        remnant = "Observation".startswith(last.strip("*# 0123456789") or "-")
        remark = re.fullmatch(r"[^\n]*[^\s.!?:]\s*\n", head + "\n") and head.endswith(
            ("\n", "\n\r")
        )
        if remnant or (last == "```" and "```" not in head) or (remark and _is_sentence(last)):
            body = head
    return at + len(body)


def _is_sentence(line: str) -> bool:
    return line.lstrip("(")[:1].isupper() and line.rstrip(")").endswith((".", "!", "…"))
