"""Count the tasks that a model solves. Each runs in a fresh copy of the workspace.

A line of the file: {"task": "What is 12 * 34?", "expect": ["408"]}
"""

import asyncio
import itertools
import os
import tempfile
from argparse import Namespace
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from agent.backends import BackendError
from agent.support.files import InputError, trying_to, write_bytes
from agent.support.text import clip, digest
from tui.commands import console, say, show, usage
from tui.commands.run import ensure_model, settle_who_answers
from tui.commands.usage import Flag, Usage
from tui.evaluation import results, tasks
from tui.evaluation.results import Progress, Result
from tui.evaluation.tasks import Task
from tui.evaluation.trials import Trials
from tui.present.cards import duration
from tui.session.assembly import backends
from tui.session.controller import Controller
from tui.settings import Choice, Settings
from tui.settings.values import number, one_of, share

MOST_RUNS = 1000
MOST_ERRORS = 3  # in a row; then the backend is taken to be down
CARRY_ON = "Run the same command again to carry on."
USAGE = Usage(
    "TASKS.jsonl",
    "mini-agent eval tasks.jsonl --with embedded --runs 3 --threshold 80%",
    [
        Flag("--with BACKEND[:MODEL]...", "a backend or profile; repeat to compare", name="sides"),
        Flag("--runs N", "run each task this often", number(int, 1, MOST_RUNS)),
        Flag("--threshold SHARE", "exit with 1 if less is solved, such as 0.8", share),
        Flag("--output FILE", "write the results as JSON, or - for stdout"),
        Flag("--format NAME", "print plain or json", one_of("plain", "json")),
        *usage.AGENT,
    ],
    sends_tasks=True,
)


async def main(args: Namespace, settings: Settings) -> int:
    path, output = Path(args.words[0]), _output(args)
    listed = tasks.read(path, settings.notices)
    hidden = {file.resolve() for file in (path, output) if file}
    if args.sides:
        settings.fallback = None  # or a side would not be the model that it names
    progress = Progress(_identity(path, settings))
    with tempfile.TemporaryDirectory(prefix="eval-", ignore_cleanup_errors=True) as temporary:
        trials = Trials(settings, Path(temporary).resolve(), listed, hidden)
        try:
            async with console.started(trials.controller.toolbox), aclosing(trials.controller):
                done = await _run_all(args, trials, listed, progress)
        except BackendError as error:
            say(f"mini-agent: {error}\n{CARRY_ON}")
            return 1
        except asyncio.CancelledError:
            say(f"Stopped. {CARRY_ON}")
            raise
    _report(done, args, output)
    progress.forget()
    least = args.threshold or 0
    if under := [t["side"] for t in results.totals(done) if t["solved"] / t["trials"] < least]:
        say(f"Under the threshold of {least:.0%}: {', '.join(under)}.")
    return int(bool(under))


def _output(args: Namespace) -> Path | None:
    """A path that cannot be written is refused now, and not after an hour of tasks."""
    if args.output in (None, "-"):
        return None
    path = Path(args.output)
    if path.resolve() == Path(args.words[0]).resolve():
        raise InputError(f"--output would replace the tasks in {path}. Name another file.")
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"Cannot write {path}. Give --output a file in a folder that exists.")
    return path


def _identity(path: Path, settings: Settings) -> object:
    """After a change to any of this, earlier results no longer count."""
    files = [*settings.tools, *filter(None, [settings.script])]
    stamps = [file.stat().st_mtime_ns for file in files if file.exists()]
    return path.resolve(), replace(settings, notices=[], origins={}), stamps


async def _sides(args: Namespace, controller: Controller) -> dict[str, Choice]:
    if not args.sides:
        await settle_who_answers(controller)
    named = {spec: controller.settings.choose(spec) for spec in args.sides or ()}
    sides = named or {backends.label(controller.responder.choice): controller.responder.choice}
    for choice in sides.values():
        controller.use(choice)
        controller.responder.check("Pass --backend embedded.")
        await ensure_model(choice)
    return sides


async def _run_all(
    args: Namespace, trials: Trials, listed: list[Task], progress: Progress
) -> list[Result]:
    sides, runs = await _sides(args, trials.controller), args.runs or 1
    frontend, done = console.Unattended(trials.controller), list[Result]()
    total = len(sides) * runs * len(listed)
    if progress.done:
        say(f"Carrying on from {len(progress.done)} earlier results.")
    # One side after the other, so that one model is loaded at a time.
    for side, run, task in itertools.product(sides, range(1, runs + 1), listed):
        key, place = digest(ascii((side, sides[side], run, task))), f"{len(done) + 1}/{total}"
        if (result := progress.done.get(key)) is None:
            frontend.doing = f"{place} {clip(task.id, 40)}"
            result = await trials.run(task, side, sides[side], run)
            if result.reason not in ("error", "cancelled"):
                progress.add(key, result)
            verdict = "ok" if result.solved else "FAILED"
            name = _name(result, len(sides) > 1, runs > 1)
            say(f"{place:>7} {verdict:6} {name} ({duration(result.seconds)})")
        done.append(result)
        if [r.reason for r in done[-MOST_ERRORS:]] == ["error"] * min(MOST_ERRORS, total):
            raise BackendError(result.faults[0])
    return done


def _name(result: Result, sides: bool, runs: bool) -> str:
    return result.id + f" on {result.side}" * sides + f", run {result.run}" * runs


def _report(done: list[Result], args: Namespace, output: Path | None) -> None:
    if output:
        with trying_to(f"write {output}", CARRY_ON):
            write_bytes(output, f"{results.as_json(done)}\n".encode())
    if args.output == "-" or args.format == "json":
        show(results.as_json(done))
        return
    sides, runs = len({r.side for r in done}) > 1, any(r.run > 1 for r in done)
    for result in (result for result in done if not result.solved):
        lines = [f"FAILED {_name(result, sides, runs)}", *result.faults]
        lines += [f"It answered: {clip(result.answer, 200)}"] if result.answer else []
        lines += [f"mini-agent open {result.trace}"] if result.trace else []
        show("\n  ".join(lines) + "\n")
    show(results.table(done))
