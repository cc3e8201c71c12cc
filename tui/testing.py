"""Saved runs as tests: play the recorded replies against today's tools."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from agent import Agent, Tool, ToolRegistry
from agent.calling.arguments import ArgumentError
from agent.calling.arguments import check as check_arguments
from agent.conversation import trace
from agent.conversation.history import History, Step
from agent.pause import Hook
from agent.react.parsing.loose import parse_loosely
from agent.react.writing import parameters, signature
from agent.support.files import InputError
from agent.support.text import call_text, clip
from agent.support.threads import run_blocking
from tui.imports import share_tools
from tui.session.conversations import script
from tui.usertools import loading

__all__ = ["assert_replay"]

WAYS_ON = (
    "If the new result is right, `mini-agent test --update` accepts it. If it changes on every "
    "run, as the time does, put null in its place in the file."
)


def assert_replay(
    path: str | Path, tools: Iterable[Tool | str | Path] = (), *, hook: Hook | None = None
) -> None:
    """Fail with a diff if an observation has changed. `tools` holds tools, or files of them."""
    __tracebackhide__ = True
    own: list[Tool] = []
    for item in tools:
        own += [item] if isinstance(item, Tool) else loading.load(Path(item))
    try:
        share_tools()
        from tools.builtin import builtin_tools

        built_in, note = builtin_tools(workspace=Path()), []
    except ImportError:  # the user's `tools` has a module with the name of one of ours
        built_in, note = [], ["Your own `tools` module hides the built-in tools from this check."]
    registry = ToolRegistry({tool.name: tool for tool in [*built_in, *own]}.values())
    if problems := run_blocking(check(load(Path(path)), registry, hook))[0]:
        raise AssertionError("\n".join([f"{path} no longer plays as recorded:", *problems, *note]))


def load(path: Path) -> script.Script:
    if path.suffix.lower() == ".jsonl":
        saved = script.from_run(path.stem, History(trace.read(path).events).run)
    else:
        saved = script.load(path)
    if not saved.replies or not (saved.task or any(saved.observations)):
        raise InputError(f"{path} records nothing to check. Save a run from the app, with ctrl+s.")
    return saved


async def check(
    saved: script.Script, tools: ToolRegistry, hook: Hook | None
) -> tuple[list[str], script.Script | None]:
    """What differs, and the script as it would be recorded today, if every call could run."""
    agent = Agent(saved.replay(), tools, max_iterations=len(saved.replies), hook=hook)
    events = [event async for event in agent.stream(saved.task)]
    while getattr(events[-1], "reason", "") == "stuck":  # the person who recorded it went on
        events = [event async for event in agent.resume()]
    problems: list[str] = []
    today: list[list[str | None]] = []
    whole = True
    for step, recorded in zip_longest(agent.history.run.steps, saved.observations):
        if blocked := _blocked(step, recorded, tools):
            problems.append(blocked)
            whole = False
            if step is None:
                break
            continue
        today.append([])
        for at, (action, seen) in enumerate(step.results()):
            before = recorded[at] if at < len(recorded) else ""
            today[-1].append(None if before is None else seen.text)
            if before is not None and before != seen.text:
                call = clip(call_text(action.tool, action.args), 200)
                problems.append(f"Step {step.number}, {call}:\n{_diff(before, seen.text)}")
    if problems and whole:
        problems.append(WAYS_ON)
    return problems, replace(saved, observations=today) if whole else None


def _blocked(step: Step | None, recorded: list[str | None], tools: ToolRegistry) -> str | None:
    if step is None:
        return "The run ended before its last recorded step."
    if len(recorded) > len(step.actions):
        return f"Step {step.number} could not run: {_why_not(step, tools)}"
    for (action, seen), before in zip(step.results(), recorded, strict=False):
        if seen.denied and before is not None:
            return (
                f"Step {step.number}: {action.tool} needs approval. Allow it with --yes or a rule."
            )
    return None


def _why_not(step: Step, tools: ToolRegistry) -> str:
    """In words for the person. The step's repair is written for the model."""
    if not step.repair:
        return "it has fewer actions than observations."
    for call in parse_loosely(step.reply.text).calls:
        if (tool := tools.get(call.tool)) is None:
            return f"there is no tool {call.tool}. Is --tools missing, or was it renamed?"
        known = {name: required for name, _, required in parameters(tool)}
        named = [name for name in call.args if not re.fullmatch(r"input\d?", name)]
        if gone := [name for name in named if name not in known]:
            new = " or ".join(f"`{name}`" for name in known if name not in named)
            guess = new and f" Was it renamed to {new}?"
            fix = "Change the saved call, or record the run again."
            return f"{tool.name} has no parameter `{gone[0]}` any more.{guess} {fix}"
        try:
            check_arguments(tool.parameters, call.args)
        except ArgumentError as error:
            return f"the saved call does not fit {signature(tool)}: {error}."
    return "its reply cannot be read as a call. Correct it in the file."


def _diff(before: str, after: str) -> str:
    old, new = before.split("\n"), after.split("\n")
    return "\n".join(difflib.unified_diff(old, new, "recorded", "now", lineterm=""))
