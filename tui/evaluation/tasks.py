"""Read a file of tasks: one JSON object a line."""

import difflib
import json
from pathlib import Path, PurePath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from agent.support.files import InputError, read_text
from agent.support.text import clip, encodable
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
        task = _checked(fields, where)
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


def _checked(fields: dict[str, Any], where: str) -> Task:
    try:
        return Task(**fields)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise InputError(f'{where} needs "{key}" to be {WANTED[key]}.') from None
