"""Show a reply's thought and answer while it streams, without the markers."""

import re
from typing import Literal

from agent.react.markers import END, LABEL

Part = Literal["thought", "answer"]

_LABEL = re.compile(LABEL, re.IGNORECASE)
_BREAK = re.compile(r"[\n<]|(?<=[.!?]) ")  # where a marker may start
_WORDS = ("thought", "actioninput", "observation", "finalanswer", "answer")
_STARTS = {word[:size] for word in _WORDS for size in range(len(word) + 1)}
_DRESSING = str.maketrans("", "", " \t\r\n>#*_-•.)0123456789")
_TAGS = {"<think>": True, "<thinking>": True, "</think>": False, "</thinking>": False}
_LONGEST = 40  # characters of a marker


class Preview:
    """Text that may still turn out to be a marker is held back, and no longer than that."""

    def __init__(self) -> None:
        self._part: Part | None = "thought"  # None: inside a call
        self._held: str | None = ""  # None: in the middle of a line
        self._last = ""  # the character before
        self._fresh = True  # nothing is shown of this part yet
        self._shown = self._reasoning = self._over = False

    def feed(self, chunk: str) -> list[tuple[Part, str]]:
        out: list[tuple[Part, str]] = []
        text, at = self._last + chunk, len(self._last)
        self._last = text[-1:]
        while at < len(text) and not self._over:
            if self._held is None:
                found = _BREAK.search(text, at)
                end = found.start() if found else len(text)
                self._show(text[at:end], out)
                self._held, at = (found[0], end + 1) if found else (None, end)
            elif text[at] == "<" or (text[at] == "\n" and self._held.strip()):
                self._show(self._held, out)
                self._held, at = text[at], at + 1
            else:
                self._held, at = self._held + text[at], at + 1
                self._decide(self._held, out)
        return out

    def _decide(self, held: str, out: list[tuple[Part, str]]) -> None:
        if held[0] == "<":
            if held[-1] == ">" and held in _TAGS and self._part != "answer":
                self._reasoning, self._held, self._part = _TAGS[held], "", "thought"
                self._fresh = True
                return
            if held[-1] != ">" and held[-1] != " " and len(held) < _LONGEST:
                return
            self._over = not self._reasoning and re.match(END, held) is not None
            if self._part == "thought" and held.startswith(("<tool_call", "<function=", "<|")):
                self._part = None
        elif len(held) < _LONGEST and held.translate(_DRESSING).lower() in _STARTS:
            return
        elif held[-1] in ":：" and not self._reasoning and (label := _LABEL.match(held.lstrip())):
            if self._part != "answer" and (held[0] != " " or not self._shown or not label["reply"]):
                self._enter(label)
                return
        if not self._over:
            self._show(held, out)
        self._held = None

    def _enter(self, label: re.Match[str]) -> None:
        answer = label["answer"] or label["reply"]
        self._over = bool(label["observation"] or (answer and self._part is None))
        self._part = "answer" if answer else "thought" if label["thought"] else None
        self._held, self._fresh = None, True
        self._emphasis = bool(label["em"] and label["open"])

    def _show(self, text: str, out: list[tuple[Part, str]]) -> None:
        if self._fresh:
            text = text.lstrip(" \t\r\n*_" if getattr(self, "_emphasis", False) else None)
        if not text or not self._part:
            return
        if self._fresh and self._shown and self._part == "thought":
            text = "\n" + text
        self._fresh, self._shown = False, True
        if out and out[-1][0] == self._part:
            out[-1] = self._part, out[-1][1] + text
        else:
            out.append((self._part, text))
