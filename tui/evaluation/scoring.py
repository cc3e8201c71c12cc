"""Decide, with no model, whether a run solved its task."""

import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from agent.events import RunEnd
from agent.small.wording import admits_failure
from agent.support.files import InputError, plain_newlines, read_text
from agent.support.text import clip
from tools.search.index import UNSPACED
from tui.evaluation.tasks import LARGEST, Task, Value

_LETTER = rf"[^\W{UNSPACED}]"


def faults(task: Task, end: RunEnd, workspace: Path) -> list[str]:
    """Why the task is not solved. If it is, there is nothing."""
    if end.answer is None:
        return [end.message]
    return [
        *_answer_faults(task, end, end.answer),
        *_tool_faults(task, end),
        *_file_faults(task, workspace),
    ]


def holds(text: str, value: Value) -> bool:
    """The value stands in the text as whole words, letter case and thousands separators aside."""
    if not isinstance(value, str):
        return any(holds(text, one) for one in value)
    wanted = _plain(value)
    before = rf"(?<!{_LETTER})" if re.match(_LETTER, wanted) else ""
    after = rf"(?!{_LETTER})" if re.match(_LETTER, wanted[-1]) else ""
    if wanted[0].isdigit():
        before += r"(?<!\d\.)"
    if wanted[-1].isdigit():
        zeros = "0*" if re.fullmatch(r"-?\d+\.\d+", wanted) else r"(?:\.0+)?"
        after = rf"{zeros}{after}(?!\.\d)"
    return bool(re.search(before + re.escape(wanted) + after, _plain(text)))


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


def _answer_faults(task: Task, end: RunEnd, answer: str) -> Iterator[str]:
    if task.expect is not None:
        yield from _lacks("The answer", answer, task.expect)
    elif not admits_failure(answer):
        yield "The answer does not admit failure."
    elif end.unsupported:
        yield f"The answer offers {', '.join(end.unsupported)}, which has no source."


def _tool_faults(task: Task, end: RunEnd) -> Iterator[str]:
    for name in dict.fromkeys(end.tools_used):
        if task.tools is not None and not any(fnmatchcase(name, ok) for ok in task.tools):
            yield f"It called {name}, which the task does not allow."


def _file_faults(task: Task, workspace: Path) -> Iterator[str]:
    for name, wanted in task.files.items():
        file = workspace / name
        if wanted is None:
            yield from [f"{name} exists."] * file.exists()
        elif not file.is_file():
            yield f"{name} does not exist."
        else:
            yield from _content_faults(name, file, wanted)


def _content_faults(name: str, file: Path, wanted: str | list[Value]) -> Iterator[str]:
    try:
        text = read_text(file, LARGEST)
    except InputError:
        yield f"{name} cannot be read as text."
        return
    if not isinstance(wanted, str):
        yield from _lacks(name, text, wanted)
    elif text.rstrip("\n") != plain_newlines(wanted).rstrip("\n"):
        yield f"{name} holds {text[:200]!r}."


def _lacks(what: str, text: str, values: list[Value]) -> Iterator[str]:
    missing = [v if isinstance(v, str) else " or ".join(v) for v in values if not holds(text, v)]
    if missing:
        yield f"{what} lacks {clip(', '.join(missing), 200)}."
