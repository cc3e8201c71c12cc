"""Build an agent of your own, in ten exercises. It opens the app, in DIR if given.

With no app: `list` shows your progress, or a row for each learner's DIR.
`check`, `hint`, `skip` and `reset` act on exercise N, or on the one that you
are at. `check all` checks the nine that need no model.
"""

import asyncio
import json
import os
import sys
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from agent.support.files import InputError
from agent.support.text import clip
from tui.commands import asking, console, run, say, show, until_done, usage
from tui.commands.launch import launch, wants_app
from tui.learn import folder
from tui.learn.cases import cases_of
from tui.learn.check import Check, fault_of, mark, skip
from tui.learn.exercises import ENDING, EXERCISES, SKIP, Exercise
from tui.learn.folder import Folder, Progress
from tui.present.cards import Card
from tui.settings import Settings, values

VERBS = ("list", "check", "hint", "skip", "reset")
NUMBER = values.number(int, 1, len(EXERCISES))
COLUMNS = ("exercise", "passed", "skipped", "minutes", "hints", "failed")
USAGE = usage.Usage(
    "[DIR | list DIR... | check|hint|skip|reset N]",
    "mini-agent learn check 3",
    [usage.FORMAT, *usage.MODEL, *usage.BUDGET, *usage.DEBUGGING, *usage.SCREEN],
)


def main(args: Namespace, settings: Settings) -> int:
    verb = args.words.pop(0).lower() if args.words and args.words[0].lower() in VERBS else ""
    if verb == "list" and args.words:
        return _list_learners(list(map(Path, args.words)), args.format)
    if len(args.words) > 1:
        raise InputError(f"`mini-agent learn` takes {USAGE.words}.")
    settings.mcp, settings.tools = [], []
    settings.traces = settings.trace is not None  # or each save would leave one behind
    if not settings.chosen:
        settings.choice = settings.choose("embedded")
    found = folder.find()
    if verb == "list":
        return _list(Folder(found).progress if found else Progress())
    if not verb:
        path = Path(os.path.expanduser(args.words[0])) if args.words else found
        return _open(args, settings, Folder(path or Path(folder.USUAL)))
    if found is None:
        raise InputError("There is no course here. Start one with `mini-agent learn`.")
    course = Folder(found)
    if verb == "check" and "".join(args.words).lower() == "all":
        return until_done(_check_all(course))
    number = "".join(args.words) or course.exercise.number
    exercise = EXERCISES[values.checked(NUMBER, number, "The exercise") - 1]
    if verb == "check":
        return until_done(_check(args, settings, course, exercise))
    if verb == "hint":
        _show(course.hint(exercise))
    elif verb == "reset" or not sys.stdin.isatty() or asking.agrees_now(SKIP):
        show(course.reset(exercise) if verb == "reset" else asyncio.run(skip(exercise, course)))
        _show_lesson(course)
    return 0


def _list(progress: Progress) -> int:
    for exercise in EXERCISES:
        number = exercise.number
        state = "passed" if number in progress.passed else "skipped" * (number in progress.skipped)
        pointer = ">" if number == progress.current else " "
        show(f"{pointer} {number:>2}  {exercise.title:<24} {state}".rstrip())
    return 0


def _list_learners(paths: list[Path], format: str | None) -> int:
    """It only reads, as the folders are other people's."""
    rows = [_learner(path) for path in paths]
    if format == "jsonl":
        show("\n".join(map(json.dumps, rows)))
        return 0
    width = max(len(row["folder"]) for row in rows)
    for row in [{name: name for name in COLUMNS} | {"folder": "", "fault": "last fault"}, *rows]:
        cells = (f"{row.get(name, '-'):>{len(name)}}" for name in COLUMNS)
        show("  ".join([row["folder"].ljust(width), *cells, clip(row["fault"], 100)]).rstrip())
    return 0


def _learner(path: Path) -> dict[str, Any]:
    places = (p for p in (path, path / folder.USUAL) if os.path.isfile(p / folder.PROGRESS))
    try:
        if (place := next(places, None)) is None:
            raise InputError("No course is there, or you may not read it.")
        at = folder.progress_in(place)
    except InputError as error:
        return {"folder": str(path), "fault": str(error)}
    minutes, hints = int(time.time() - at.since) // 60, at.hints.get(at.current, 0)
    counts = at.current, len(at.passed), len(at.skipped), minutes, hints, at.failed
    return {"folder": str(path), **dict(zip(COLUMNS, counts, strict=True)), "fault": at.fault}


def _open(args: Namespace, settings: Settings, course: Folder) -> int:
    if wants_app(args):
        from tui.app.screens.course import CourseScreen

        return launch(args, settings, screen=partial(CourseScreen, course))
    fault = fault_of(course.exercise, course)
    status = until_done(run.print_run(args, settings, lambda controller: controller.watch(fault)))
    _show_lesson(course)
    return status if status == 130 else 0  # the run is meant to fail


async def _check(args: Namespace, settings: Settings, course: Folder, exercise: Exercise) -> int:
    async def to_its_end(check: Check) -> bool:
        if check.backend is None:
            await run.ensure_model(controller.responder.choice)
        await controller.watch(check)
        return True

    async with console.Console(settings, args.format, sys.stdout).started() as controller:
        say(f"Checking {course.file}.")
        _show(verdict := await mark(exercise, course, to_its_end))
    if verdict.kind != "answer":
        return 1
    if exercise is EXERCISES[-1]:
        _show(*ENDING)
    elif exercise is course.exercise:
        course.go_to(exercise.number + 1)
        _show_lesson(course)
    return 0


async def _check_all(course: Folder) -> int:
    """Each exercise builds on the one before, so this ends at the first that fails."""
    check = await Check(course.code(), course.path, cases_of(*range(1, len(EXERCISES)))).unseen()
    for exercise in EXERCISES[: check.last.case.exercise]:
        fault = check.fault * (exercise.number == check.last.case.exercise)
        course.note(exercise, fault)
        show(f"{exercise.name}: {'failed' if fault else 'passed'}")
    if check.fault:
        _show(check.card())
    return int(bool(check.fault))


def _show_lesson(course: Folder) -> None:
    show(f"\nExercise {course.exercise.name}")
    _show(*course.exercise.lesson())
    show(f"Edit {course.file}, and then run `mini-agent learn check`.")


def _show(*cards: Card) -> None:
    for card in cards:
        show(f"{card.label}:\n  " + card.text.replace("\n", "\n  "))
