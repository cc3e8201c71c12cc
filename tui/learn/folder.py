"""A learner's folder: their code, and how far they have come. Their code is never lost."""

import contextlib
import itertools
import json
import os
import time
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from agent.support.files import InputError, own_folder, read_text, trying_to, write_bytes
from tui.learn.exercises import AGENT, EXERCISES, FILES, Exercise
from tui.present.cards import Card

USUAL = "agent-course"
PROGRESS = "progress.json"
LAST_USED = "course"  # a file in our data folder, which names the course that was opened last
LARGEST = 2**20  # bytes of a file in the folder


class Progress(BaseModel, extra="forbid"):
    version: int = Field(default=1, ge=1, le=1)
    current: int = Field(default=1, ge=1, le=len(EXERCISES))
    passed: set[int] = set()
    skipped: set[int] = set()
    hints: dict[int, int] = {}  # by exercise: how many were shown
    # For the teacher: when the current exercise was begun, and how its checks have gone.
    since: int = Field(default_factory=lambda: int(time.time()), ge=0, le=2**40)
    failed: int = 0
    fault: str = ""


def progress_in(path: Path) -> Progress:
    try:
        return Progress.model_validate_json(read_text(path / PROGRESS, LARGEST))
    except ValidationError as error:
        fault = error.errors()[0]
        why = " ".join([*map(str, fault["loc"][:1]), fault["msg"]])
        fix = "Correct it, or delete it to start again; your code stays."
        raise InputError(f"{path / PROGRESS} cannot be read ({why}). {fix}") from None


def find() -> Path | None:
    """The course that we are in, or that is in here, or else the one that was opened last."""
    places = [Path(), Path(USUAL)]
    with contextlib.suppress(OSError):
        places.append(Path(os.fsdecode((own_folder("data") / LAST_USED).read_bytes())))
    courses = (p for p in places if (p / PROGRESS).is_file() and (p / "exercises").is_dir())
    return next(courses, None)


class Folder:
    def __init__(self, path: Path) -> None:
        """Copies in whatever is missing, and overwrites nothing."""
        self.path, self.file = path.absolute(), path / AGENT
        self.progress = progress_in(path) if os.path.exists(path / PROGRESS) else Progress()
        lessons = {
            f"exercises/{e.number:02}.txt": f"{e.name}\n\n{e.failure}\n\n{e.todo}\n"
            for e in EXERCISES
        }
        for name, text in (FILES | lessons | {AGENT: self.exercise.start}).items():
            if not os.path.lexists(path / name):
                self._write(name, text)
        self._save()
        with contextlib.suppress(OSError):
            own_folder("data").mkdir(parents=True, exist_ok=True)
            (own_folder("data") / LAST_USED).write_bytes(os.fsencode(self.path))

    @property
    def exercise(self) -> Exercise:
        return EXERCISES[self.progress.current - 1]

    def code(self) -> str:
        return read_text(self.file, LARGEST)

    def go_to(self, number: int) -> None:
        self.progress.current = max(1, min(number, len(EXERCISES)))
        self.progress.since, self.progress.failed, self.progress.fault = int(time.time()), 0, ""
        self._save()

    def note(self, exercise: Exercise, fault: str) -> None:
        """How a check has gone."""
        self.progress.passed |= set() if fault else {exercise.number}
        self.progress.failed, self.progress.fault = self.progress.failed + 1 if fault else 0, fault
        self._save()

    def hint(self, exercise: Exercise) -> Card:
        asked = self.progress.hints.get(exercise.number, 0)
        self.progress.hints[exercise.number] = asked + 1
        self._save()
        return exercise.help(asked)

    def reset(self, exercise: Exercise) -> str:
        said = self._replace_code(exercise.start, exercise)
        self.go_to(exercise.number)
        return f"{AGENT} is back at the start of exercise {exercise.number}.{said}"

    def skip(self, exercise: Exercise, code: str, ours: str) -> str:
        said = self._replace_code(code, exercise)
        self.progress.skipped.add(exercise.number)
        self.go_to(exercise.number + 1)
        return f"{AGENT} now has our {ours} of exercise {exercise.number}.{said}"

    def _replace_code(self, code: str, exercise: Exercise) -> str:
        names = (f"kept/{exercise.number:02}-{n}-{AGENT}" for n in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(self.path / name))
        with trying_to(f"read {self.file}"):
            own = self.file.read_bytes() if self.file.exists() else b""
        if changed := own not in (b"", exercise.start.encode(), code.encode()):
            self._write(kept, own)
        self._write(AGENT, code)
        return f" Your code is in {kept}." if changed else ""

    def _save(self) -> None:
        self._write(PROGRESS, json.dumps(self.progress.model_dump(mode="json")) + "\n")

    def _write(self, name: str, content: str | bytes) -> None:
        with trying_to(f"write in {self.path}", "Name another folder."):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            write_bytes(self.path / name, content.encode() if isinstance(content, str) else content)
