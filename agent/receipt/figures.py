"""Look for a figure in all that the agent was given: tasks, hints of a person, observations."""

import re
from collections.abc import Callable, Iterator

from agent.conversation.history import History, Run, Step
from agent.events import Action, Hint, Observation, Summary
from agent.receipt.finding import NUMBER, SHORT, Search, find

__all__ = ["find", "source", "sourced", "unsupported"]


def unsupported(answer: str, history: History, told: str = "") -> tuple[str, ...]:
    """The answer's figures that no task, hint of a person, observation or `told` text holds."""
    return _figures(answer, lambda text, rough: not _supported(text, rough, history, told))


def sourced(answer: str, history: History) -> tuple[str, ...]:
    """The answer's figures that an observation holds."""
    return _figures(answer, lambda text, rough: any(_holders(text, rough, history)))


def _figures(answer: str, wanted: Callable[[str, bool], bool]) -> tuple[str, ...]:
    figures = dict.fromkeys((figure.text, figure.rough) for figure in find(answer))
    return tuple(dict.fromkeys(text for text, rough in figures if wanted(text, rough)))


def source(figure: str, history: History) -> str | None:
    """The id of the newest observation that holds the figure, as it is or else rounded."""
    answers = (entry.answer or "" for entry in history.entries if isinstance(entry, Step))
    rough = any(f.rough and f.text == figure for answer in answers for f in find(answer))
    ids = [id for id in _holders(figure, rough, history) if id]
    exact = (id for id in ids if figure in history.observations[id].text)
    return next(exact, ids[0] if ids else None)


def _supported(figure: str, rough: bool, history: History, told: str) -> bool:
    if next(_holders(figure, rough, history, told), None) is not None:
        return True
    parts = re.split(r"(?<=\d)[, ](?=\d)", figure)  # "384 912" and "3,4" may be two figures
    listed = len(parts) > 1 and not re.search(r",\d{3}\b", figure)
    return listed and all(_supported(part, False, history, told) for part in parts)


def _holders(figure: str, rough: bool, history: History, told: str = "") -> Iterator[str]:
    """The ids of the observations that hold a figure, newest first; "" for a person's words."""
    if not (number := re.search(NUMBER, figure)):
        return
    if (wanted := Search(number, rough)).stands_in(told):
        yield ""
    for entry in reversed(history.entries):
        if isinstance(entry, Step):
            for action, seen in reversed(entry.results()):
                if not _echoes(action, seen, wanted) and wanted.stands_in(seen.text):
                    yield seen.id
        elif wanted.stands_in(_said(entry)):
            yield ""


def _said(entry: Run | Hint | Summary) -> str:
    if isinstance(entry, Run):
        return entry.task
    # A summary is the model's own words.
    return entry.text if isinstance(entry, Hint) and entry.kind == "person" else ""


def _echoes(action: Action, seen: Observation, wanted: Search) -> bool:
    """A tool that fails on the model's own figure, or only hands it back, has found nothing."""
    if any(map(wanted.stands_in, seen.unsupported)):  # a sub-agent's own invention
        return True
    given = [str(value) for value in action.args.values()]
    handed_back = len(seen.text) < SHORT and _bare(seen.text) in map(_bare, given)
    return (handed_back or not seen.ok) and not seen.edited and any(map(wanted.stands_in, given))


def _bare(text: str) -> str:
    return text.replace(",", "").strip("() \n").removesuffix(".0")
