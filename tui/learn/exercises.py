"""The exercises, read from course.toml."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tui.present.cards import Card

AGENT = "my_agent.py"
SKIP = "Skip this exercise? Our code replaces what does not pass in yours."
_COURSE = tomllib.loads(Path(__file__).with_name("course.toml").read_text("utf-8"))
FILES: dict[str, str] = _COURSE["files"]
ENDING = [Card("answer", label, text, open=True) for label, text in _COURSE["ending"].items()]
# A function or a variable, up to the next one. Not by `ast`, as the code may be half written.
_PART = r"(?ms)^((?:def |(?=\w+ = ))(\w+).*?)(?=^(?:def |class |if |\w+ = )|\Z)"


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

    @property
    def changes(self) -> set[str]:
        """The functions and variables that our solution adds or changes."""
        return {name for name, _ in _parts(self.solution).items() - _parts(self.start).items()}

    def mixed(self, code: str, names: set[str]) -> str:
        """The learner's code with these parts of our solution, and with any that those use."""
        if code == self.start:
            return self.solution
        own = _parts(code)
        for name, ours in reversed(_parts(self.solution).items()):
            if name in own.keys() & names:
                code = code.replace(own[name], ours, 1)
            elif name not in own and re.search(rf"\b{name}\b", code):
                code = code.replace("def run(", f"{ours.rstrip()}\n\n\ndef run(", 1)
        return code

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


def _parts(code: str) -> dict[str, str]:
    return {name: text for text, name in re.findall(_PART, code)}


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
