"""Show a reply's thought and answer while it streams, without the markers."""

import re
from typing import Literal

from agent.react.parsing.markers import END, LABEL

Part = Literal["thought", "answer"]

_LABEL = re.compile(LABEL, re.IGNORECASE)
_BREAK = re.compile(r"[\n<]|(?<=[.!?]) ")  # where a marker may start
_WORDS = ("thought", "actioninput", "observation", "finalanswer", "answer")
_STARTS = {word[:size] for word in _WORDS for size in range(len(word) + 1)}
_DROP_DECORATION = str.maketrans("", "", " \t\r\n>#*_-•.)0123456789")
_TAGS = {"<think>": True, "<thinking>": True, "</think>": False, "</thinking>": False}
_LONGEST = 40  # characters of a marker


class Sorter:
    """Sorts streamed text into thought and answer.

    Text that could be the start of a marker, such as "Final Ans", is held back. It is shown as
    soon as it turns out not to be one.
    """

    def __init__(self) -> None:
        self._part: Part | None = "thought"  # None: inside a call
        self._held: str | None = ""  # None: no marker can start here
        self._last = ""  # the character before this chunk
        self._trim = " \t\r\n"  # characters to strip from the start of the current part
        self._shown = self._reasoning = self._over = False

    def feed(self, chunk: str) -> list[tuple[Part, str]]:
        out: list[tuple[Part, list[str]]] = []
        text, at = self._last + chunk, len(self._last)
        self._last = text[-1:]
        while at < len(text) and not self._over:
            held = self._held
            if held is None:
                found = _BREAK.search(text, at)
                end = found.start() if found else len(text)
                self._show(text[at:end], out)
                self._held, at = (found[0], end + 1) if found else (None, end)
            elif text[at] == "<" or (text[at] == "\n" and held.strip()):
                self._show(held, out)
                self._held, at = text[at], at + 1
            else:
                self._held, at = held + text[at], at + 1
                if not (self._tag(self._held) if held[:1] == "<" else self._label(self._held)):
                    self._show(self._held, out)
                    self._held = None
        return [(part, "".join(pieces)) for part, pieces in out]

    def _tag(self, held: str) -> bool:
        """Whether the text is a tag that is not shown, or may become one."""
        if held[-1] != ">":
            return held[-1] != " " and len(held) < _LONGEST
        if held in _TAGS and self._part != "answer":
            self._enter("thought")
            self._reasoning, self._held = _TAGS[held], ""
            return True
        if self._part == "thought" and held.startswith(("<tool_call", "<function=", "<|")):
            self._part = None
        self._over = not self._reasoning and re.match(END, held) is not None
        return self._over

    def _label(self, held: str) -> bool:
        """Whether the text is a marker, or may become one."""
        if self._part == "answer" or self._reasoning:
            return False
        if held[-1] not in ":：":
            return len(held) < _LONGEST and held.translate(_DROP_DECORATION).lower() in _STARTS
        if not (label := _LABEL.match(held.lstrip())):
            return False
        answer = label["answer"] or label["reply"]
        self._over = bool(label["observation"] or (answer and self._part is None))
        self._enter("answer" if answer else "thought" if label["thought"] else None)
        self._trim += label["em"] if label["em"] and label["open"] else ""
        return True

    def _enter(self, part: Part | None) -> None:
        self._part, self._held, self._trim = part, None, " \t\r\n"

    def _show(self, text: str, out: list[tuple[Part, list[str]]]) -> None:
        if not self._part or not (text := text.lstrip(self._trim)):
            return
        if self._trim and self._shown and self._part == "thought":
            text = "\n" + text
        self._trim, self._shown = "", True
        if not out or out[-1][0] != self._part:
            out.append((self._part, []))
        out[-1][1].append(text)
