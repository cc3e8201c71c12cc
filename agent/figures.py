"""Check, with no model, that each figure in an answer stands in something the agent was given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.events import Hint
from agent.history import History, Run
from agent.tool import ToolRegistry


@dataclass(frozen=True)
class Figure:
    text: str
    start: int
    end: int


def find(text: str) -> list[Figure]:
    """The figures of a text, in order. List numbering is none."""
    pattern = r"^[ \t]*\d{1,3}[.)] |(?<![\w.])(\d+(?:[.,]\d+)*%?)"
    return [Figure(m[1], *m.span(1)) for m in re.finditer(pattern, text, re.MULTILINE) if m[1]]


def unsupported(answer: str, history: History) -> tuple[str, ...]:
    """The answer's figures that no task, hint or observation holds."""
    figures = dict.fromkeys(figure.text for figure in find(answer))
    return tuple(f for f in figures if not any(_holds(text, f) for _, text in _sources(history)))


def source(figure: str, history: History) -> str | None:
    """The id of the observation that holds the figure."""
    return next((id for id, text in _sources(history) if id and _holds(text, figure)), None)


def send_back(unsupported: tuple[str, ...], tools: ToolRegistry) -> str:
    return f"Not found in any observation: {', '.join(unsupported)}. Get it with an Action."


def _holds(text: str, figure: str) -> bool:
    digits = figure.rstrip("%").replace(",", "")
    return any(found.text.rstrip("%").replace(",", "") == digits for found in find(text))


def _sources(history: History) -> Iterator[tuple[str | None, str]]:
    for entry in reversed(history.entries):
        if isinstance(entry, Run):
            yield None, entry.task
        elif isinstance(entry, Hint):
            if entry.kind == "person":
                yield None, entry.text
        else:
            yield from ((seen.id, seen.text) for seen in entry.observations.values())
