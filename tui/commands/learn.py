"""Build an agent of your own, in ten exercises. It opens the app, in DIR if given.

With no app: `list` shows your progress. `check`, `hint`, `skip` and `reset`
act on exercise N, or on the one that you are at.
"""

import os
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from agent.support.files import InputError
from tui.commands import console, run, say, show, until_done, usage
from tui.commands.launch import launch, wants_app
from tui.commands.usage import Usage
from tui.learn import exercises, folder
from tui.learn.check import Check, fault_of, mark
from tui.learn.exercises import EXERCISES, Exercise
from tui.learn.folder import Folder, Progress
from tui.present.cards import Card
from tui.settings import Settings

VERBS = ("list", "check", "hint", "skip", "reset")
USAGE = Usage(
    "[DIR | list | check|hint|skip|reset [N]]",
    "mini-agent learn check 3",
    [usage.FORMAT, *usage.MODEL, *usage.BUDGET, *usage.DEBUGGING, *usage.SCREEN],
)


def main(args: Namespace, settings: Settings) -> int:
    verb = args.words.pop(0).lower() if args.words and args.words[0].lower() in VERBS else ""
    if len(args.words) > (verb != "list"):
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
    exercise = exercises.numbered(args.words[0]) if args.words else course.exercise
    if verb == "check":
        return until_done(_check(args, settings, course, exercise))
    if verb == "hint":
        _show(course.hint(exercise))
    else:
        show(course.skip(exercise) if verb == "skip" else course.reset(exercise))
        _show_lesson(course)
    return 0


def _list(progress: Progress) -> int:
    for exercise in EXERCISES:
        number = exercise.number
        state = "passed" if number in progress.passed else "skipped" * (number in progress.skipped)
        pointer = ">" if number == progress.current else " "
        show(f"{pointer} {number:>2}  {exercise.title:<24} {state}".rstrip())
    return 0


def _open(args: Namespace, settings: Settings, course: Folder) -> int:
    if wants_app(args):
        from tui.app.screens.course import CourseScreen

        return launch(args, settings, screen=partial(CourseScreen, course))
    return until_done(_lesson(args, settings, course))


async def _lesson(args: Namespace, settings: Settings, course: Folder) -> int:
    async with console.Console(settings, args.format, sys.stdout).started() as controller:
        await controller.watch(fault_of(course.exercise, course))
    _show_lesson(course)
    return 0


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
    if exercise is course.exercise and exercise is not EXERCISES[-1]:
        course.go_to(exercise.number + 1)
        _show_lesson(course)
    return 0


def _show_lesson(course: Folder) -> None:
    show(f"\nExercise {course.exercise.name}")
    _show(*course.exercise.lesson())
    show(f"Edit {course.file}, and then run `mini-agent learn check`.")


def _show(*cards: Card) -> None:
    for card in cards:
        show(f"{card.label}:\n  " + card.text.replace("\n", "\n  "))
