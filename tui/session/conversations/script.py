"""A script: the replies of a run, to play as a demo or to check as a test."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent import Tool
from agent.backends import Replay
from agent.conversation.history import Run, unfinished
from agent.conversation.protocol import READ_MORE
from agent.events import Action, Observation, Repair
from agent.keys import redact_data
from agent.model.retries import CUT_OFF
from agent.react.prompt import write_reply
from agent.support.files import InputError, parse_json, read_text, trying_to, write_bytes
from tui.settings import values

FORMAT, VERSION = "mini-agent-script", 1
LARGEST = 64 * 2**20


@dataclass
class Script:
    name: str
    replies: list[str]
    observations: list[list[str | None]] = field(default_factory=list)  # None: not to be compared
    task: str = ""
    title: str = ""
    max_iterations: int | None = None
    tools: list[Tool] | None = None  # a built-in demo's own, in place of the user's

    def replay(self, pace: float = 0) -> Replay:
        return Replay(self.replies, recorded=self.observations, model=self.name, pace=pace)


def from_run(name: str, run: Run) -> Script:
    """The run, less what would not happen again: cut-off replies, send-backs, and reading on."""
    script = Script(name, [], task=run.task)
    for step in run.steps:
        results = [result for result in step.results() if result[0].tool != READ_MORE]
        repair = step.repair
        if results or step.answer is not None:
            calls = [(action.tool, action.args) for action, _ in results]
            script.replies.append(write_reply(step.thought, calls, step.answer))
        elif repair and not (step.reply.calls or _only_live(repair)):
            script.replies.append(step.reply.text + step.reply.cut)
        else:
            continue
        script.observations.append(
            [seen.text if _from_the_tool(action, seen) else None for action, seen in results]
        )
    script.max_iterations = max(run.max_iterations, len(script.replies))
    return script


def _from_the_tool(action: Action, seen: Observation) -> bool:
    return not (seen.edited or seen.denied or seen.skipped or seen == unfinished(action))


def _only_live(repair: Repair) -> bool:
    """A replay is not guarded, so it would act on a reply that a guard has sent back."""
    return bool(repair.guard or repair.unsupported or repair.text == CUT_OFF)


def save(script: Script, path: Path) -> None:
    steps = zip(script.replies, script.observations, strict=True)
    data = {
        "format": FORMAT,
        "version": VERSION,
        "title": script.title,
        "task": script.task,
        "max_iterations": script.max_iterations,
        "steps": [{"reply": reply, "observations": seen} for reply, seen in steps],
    }
    with trying_to(f"write {path}", "Choose another path."):
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(redact_data(data), indent=2, ensure_ascii=False) + "\n"
        write_bytes(path, text.encode("utf-8", "replace"))


def load(path: Path) -> Script:
    text = read_text(path, LARGEST)
    try:
        data = parse_json(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it there.") from None
    return from_json(data, path)


def from_json(data: Any, path: Path) -> Script:
    match data:
        case [*replies] if replies and all(isinstance(reply, str) for reply in replies):
            return Script(path.stem, replies, [[] for _ in replies])
        case {"version": version} if version not in (VERSION, str(VERSION)):
            raise InputError(
                f"{path} is a version {version} script. Upgrade mini-agent to play it."
            )
        case {"steps": [_, *_] as steps}:
            task, title = str(data.get("task", "")), str(data.get("title", ""))
            script = Script(path.stem, [], [], task, title)
            if (budget := data.get("max_iterations")) is not None:
                where = f"max_iterations in {path}"
                script.max_iterations = values.checked(values.number(int, 1), budget, where)
            for number, step in enumerate(steps, 1):
                _add(script, step, f"Step {number} of {path}")
            return script
    raise InputError(f'{path} is no script. Write a JSON list of replies: ["Final Answer: 12"].')


def _add(script: Script, step: Any, where: str) -> None:
    match {"observations": []} | step if isinstance(step, dict) else None:
        case {"reply": str(reply), "observations": [*seen]} if all(
            isinstance(text, str | None) for text in seen
        ):
            script.replies.append(reply)
            script.observations.append(seen)
        case _:
            raise InputError(f'{where} must be {{"reply": "...", "observations": ["..."]}}.')
