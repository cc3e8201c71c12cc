"""The exercises, read from course.toml."""

import difflib
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.support.files import InputError
from agent.support.text import clip
from tui.present.cards import Card

AGENT = "my_agent.py"
_COURSE = tomllib.loads(Path(__file__).with_name("course.toml").read_text("utf-8"))
FILES: dict[str, str] = _COURSE["files"]


@dataclass(frozen=True)
class Exercise:
    number: int
    title: str
    failure: str  # what goes wrong in the run of its start file
    todo: str
    hints: list[str]
    start: str
    solution: str

    @property
    def name(self) -> str:
        return f"{self.number}. {self.title}"

    def lesson(self) -> list[Card]:
        return [
            Card("stopped", "The fault", self.failure, open=True),
            Card("action", "To do", self.todo, open=True),
        ]

    def help(self, asked: int) -> Card:
        """The hint after `asked` others, and after the last one the solution."""
        if asked < len(self.hints):
            aside = f"{asked + 1} of {len(self.hints)}"
            return Card("thought", "Hint", self.hints[asked], aside=aside, open=True)
        lines = difflib.unified_diff(self.start.split("\n"), self.solution.split("\n"), n=1)
        diff = [line if line[:2] != "@@" else "…" for line in list(lines)[3:]]
        return Card("thought", "Solution", "\n".join(diff), open=True, diff=True)


def _read() -> Iterator[Exercise]:
    start = FILES[AGENT]
    for number, entry in enumerate(_COURSE["exercises"], 1):
        solution = start
        for old, new in entry["edits"]:
            solution = solution.replace(old, new, 1)
        texts = entry["title"], entry["failure"], entry["todo"], entry["hints"]
        yield Exercise(number, *texts, start, solution)
        start = solution


EXERCISES = list(_read())


def numbered(text: str) -> Exercise:
    for exercise in EXERCISES:
        if text.strip().lstrip("0") == str(exercise.number):
            return exercise
    raise InputError(f"There is no exercise {clip(text, 20)!r}. They are 1 to {len(EXERCISES)}.")
