"""A task: how it is read from its line of JSON, and how a run of it is judged, with no model."""

import difflib
import json
import re
import unicodedata
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from agent.events import RunEnd
from agent.support.files import InputError, plain_newlines, read_text
from agent.support.text import clip, encodable
from tools.search.index import UNSPACED
from tui.session.controller import LONGEST_TASK

LARGEST = 32 * 2**20  # bytes
MOST_TASKS = 10_000
Text = Annotated[str, Field(pattern=r"\S")]
Value = Text | Annotated[list[Text], Field(min_length=1)]  # a list holds alternatives
WANTED = {
    "version": "1, the only version that this release reads",
    "id": "a short name",
    "task": f"a text of at most {LONGEST_TASK:,} characters",
    "expect": 'a list of what the answer must hold, such as ["Rome", 12], or null for a failure',
    "tools": 'a list of the tools that may be called, such as ["read_file"]',
    "files": 'paths inside the workspace, each with a text, a list or null: {"a.txt": ["hello"]}',
    "workspace": "the path of a folder",
}
_LETTER = rf"[^\W{UNSPACED}]"
_FAILED = r"""
    \b(?:can|could|did|do|does|was|were|is|are|has|have|am)\ ?(?:not|n't)\ (?:\w+\ ){0,2}
        (?:find|found|know|known|determine|get|read|open|access|do|done|able|available|exist|
        respond\w*|contain|mention\w*|provide\w*|retrieve\w*|locate\w*|listed|specif\w+|
        complete\w*|answer|have|see|created?|write|written|changed?|saved?)\b
    | \b(?:can't|cannot|could\ ?not|couldn't|unable|unavailable|unknown|failed|not\ found)\b
    | \bno\ (?:\w+\ )?(?:information|match\w*|results?|records?|data|such|access|entry)\b
    | \b(?:there\ (?:is|are|was|were)|found|has|have)\ no\b
    | \bnicht\ (?:\w+\ ){0,3}(?:finden|gefunden)\b | \b(?:kann|konnte)\ (?:\w+\ ){0,6}nicht\b
    | \bpas\ (?:pu|trouvé)\b | \bne\ (?:peux|trouve)\ pas\b | \bintrouvable\b
    | \bno\ (?:se\ )?(?:pude|puedo|pudo|encontr\w+|he\ podido)\b
    | \bnon\ (?:ho\ trovato|posso|riesco|sono\ riuscit\w)\b | \bnão\ (?:consegui|encontrei)\b
    | 找不到 | 未找到 | 无法 | 見つかりません | できません
"""


class Task(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: Annotated[int, Field(ge=1, le=1)] = 1
    id: Annotated[Text, Field(max_length=200)]
    task: Annotated[Text, Field(max_length=LONGEST_TASK)]
    expect: list[Value] | None
    tools: list[Text] | None = None
    files: dict[Text, str | list[Value] | None] = {}
    workspace: Path | None = None

    @field_validator("files")
    @classmethod
    def _inside(cls, files: dict[str, Any]) -> dict[str, Any]:
        if any(PurePath(n).anchor or ".." in PurePath(n).parts or "\0" in n for n in files):
            raise ValueError
        return files


def read(path: Path, notices: list[str]) -> list[Task]:
    numbered = enumerate(read_text(path, LARGEST).split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    if not lines:
        example = '{"task": "What is 12 * 34?", "expect": ["408"]}'
        raise InputError(f"{path} holds no tasks. Write one a line: {example}")
    if len(lines) > MOST_TASKS:
        raise InputError(f"{path} has over {MOST_TASKS:,} tasks. Split it.")
    tasks: dict[str, Task] = {}
    for number, line in lines:
        where = f"Line {number} of {path}"
        fields = {"id": f"line {number}"} | _fields(line, where)
        # Other keys are the author's own, unless they look like a slip of the pen.
        for key in fields.keys() - WANTED.keys():
            for near in difflib.get_close_matches(key, WANTED, 1, 0.8):
                notices.append(f"{where}: {clip(key, 40)!r} is ignored. Did you mean {near!r}?")
        try:
            task = Task.model_validate(fields)
        except ValidationError as error:
            key = str(error.errors()[0]["loc"][0])
            raise InputError(f'{where} needs "{key}" to be {WANTED[key]}.') from None
        if task.id in tasks:
            raise InputError(f"{where} has the id {task.id!r} again. Give each task its own.")
        task.workspace = task.workspace and path.parent / task.workspace
        tasks[task.id] = task
    return list(tasks.values())


def _fields(line: str, where: str) -> dict[str, Any]:
    try:
        data = json.loads(encodable(json.dumps(json.loads(line), ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        why = getattr(error, "msg", "it is too large")
        raise InputError(f"{where} is not JSON ({why}). Write each task on one line.") from None
    if not isinstance(data, dict):
        raise InputError(f'{where} must be an object: {{"task": "...", "expect": ["..."]}}')
    return {key.lower(): value for key, value in data.items()}


def faults(task: Task, end: RunEnd, workspace: Path) -> list[str]:
    """Why the task is not solved. If it is, there is nothing."""
    if end.answer is None:
        return [end.message]
    found = _answer_faults(task, end, end.answer)
    for name in dict.fromkeys(end.tools_used):
        if task.tools is not None and not any(fnmatchcase(name, ok) for ok in task.tools):
            found.append(f"It called {name}, which the task does not allow.")
    for name, wanted in task.files.items():
        found += _file_faults(name, workspace / name, wanted)
    return found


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


def _answer_faults(task: Task, end: RunEnd, answer: str) -> list[str]:
    if task.expect is not None:
        return _lacks("The answer", answer, task.expect)
    if not admits_failure(answer):
        return ["The answer does not admit failure."]
    figures = ", ".join(end.unsupported)
    return [f"The answer offers {figures}, which has no source."] if figures else []


def _file_faults(name: str, file: Path, wanted: str | list[Value] | None) -> list[str]:
    if wanted is None:
        return [f"{name} exists."] if file.exists() else []
    if not file.is_file():
        return [f"{name} does not exist."]
    try:
        text = read_text(file, LARGEST)
    except InputError:
        return [f"{name} cannot be read as text."]
    if not isinstance(wanted, str):
        return _lacks(name, text, wanted)
    same = text.rstrip("\n") == plain_newlines(wanted).rstrip("\n")
    return [] if same else [f"{name} holds {text[:200]!r}."]


def _lacks(what: str, text: str, values: list[Value]) -> list[str]:
    missing = [v if isinstance(v, str) else " or ".join(v) for v in values if not holds(text, v)]
    return [f"{what} lacks {clip(', '.join(missing), 200)}."] if missing else []


def admits_failure(answer: str) -> bool:
    return bool(re.search(_FAILED, answer.replace("’", "'"), re.I | re.X))
