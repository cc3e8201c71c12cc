"""Stage one: find the markers, such as `Thought:` and `Action:`, that divide a reply.

Models decorate them in many ways, so `**Action 2**:` is a marker too.
"""

import re
from collections.abc import Iterator

# Chat-template tokens that leak into the text. Whatever follows one is an invented turn.
END = (
    r"<(?:[|｜](?:im_end|im_start|eot_id|eom_id|end|endoftext|end_of_text|end▁of▁sentence|call"
    r"|return|user|start_header_id)[|｜]|end_of_turn|start_of_turn|eos)>(?![`\"'])|</s>(?=\s*+(?:\Z|<s>|\[INST))"
)
# Matches "Action:", "**Action 2**:", "### ACTION", "1. Action：". The name of the group that
# matched is the marker's kind.
LABEL = (
    r"[ \t>#]{0,16}+(?:[-*•] |\d{1,3}[.)] )?(?P<em>[*_]{1,3})?"
    r"(?:(?P<thought>thought)|(?P<input>action(?: \d{1,3})?[ _]?input)|(?P<action>action)"
    r"|(?P<observation>observation)|(?P<answer>final[ _]?answer)|(?P<reply>answer))"
    r"(?: ?\d{1,3})?(?:(?P=em) ?[:：]|[:：](?P=em)|(?P<open> ?[:：]))"
)
_HEADING = r"(?:#{1,6} |\*\*)(?P<heading>thought|action input|action|observation|final answer)\**"
_MARKER = (  # slow to compile, so that waits for the first reply
    rf"(?im)(?:^|(?P<inline>(?<=[.!?])(?= )|(?<=。))){LABEL}|^{_HEADING}[ \r]*+$"
    r"|^[ \t]*+(?P<blob>)(?=(?:\[\s{0,40}+)?\{)"
    r"|(?=[<\[])(?:(?P<tag><tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|(?=<function=|<invoke ))"
    r"|(?P<channel>(?:<\|start\|>assistant[^<\n]{0,80}+)?<\|channel\|>)"
    rf"|(?P<end>{END}))"
)
_KINDS = ("thought", "action", "answer", "input", "observation", "reply", "blob", "tag", "channel")
_HEADINGS = {"action input": "input", "final answer": "answer"}
_OPENER = re.compile(r"[\s\ufeff]*+(?:<(think|thinking|reasoning)>|\[(THINK)\])", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)


class Marker:
    def __init__(self, match: re.Match[str]) -> None:
        self.start, self.end = match.span()
        self.inline = match["inline"] is not None  # after a sentence, not at the start of a line
        # Markdown emphasis that the marker opens and does not close: the ** of **Answer: 4**.
        self.emphasis = (match["open"] and match["em"]) or ""
        if heading := match["heading"]:
            self.kind = _HEADINGS.get(heading.lower(), heading.lower())
        else:
            self.kind = next((kind for kind in _KINDS if match[kind] is not None), "end")


def markers(text: str, start: int) -> Iterator[Marker]:
    return map(Marker, re.compile(_MARKER).finditer(text, start))


def reasoning(text: str) -> tuple[str, int | None]:
    """Split off a reasoning block, such as `<think>...</think>`, at the start of a reply.

    Returns its text, and the position where the rest of the reply starts. The position is None
    if the block is never closed.
    """
    if not (opener := _OPENER.match(text)):
        return "", 0
    closer = f"</{opener[1]}>" if opener[1] else f"[/{opener[2]}]"
    inside, closed, rest = text[opener.end() :].partition(closer)
    return inside.strip(), len(text) - len(rest) if closed else None


def fences(text: str) -> Iterator[tuple[int, int | None]]:
    """Where each code fence starts and ends. The last may have no end."""
    opener = None
    for line in _FENCE.finditer(text) if "```" in text or "~~~" in text else ():
        if opener is None:
            opener = line
        elif line[1].startswith(opener[1]) and not line[2].strip():
            yield opener.start(), line.end()
            opener = None
    if opener:
        yield opener.start(), None


def unfenced(text: str) -> Iterator[Marker]:
    """The markers that stand outside any code fence."""
    spans = fences(text)
    span = next(spans, None)
    for marker in markers(text, 0):
        while span and span[1] is not None and span[1] <= marker.start:
            span = next(spans, None)
        if not span or marker.start < span[0]:
            yield marker
