"""Take the files, and the variables of the `python` tool, back to an earlier step."""

import contextlib
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from agent import events as ev
from agent.calling.observations import RUNNING
from agent.files import InputError
from agent.keys import redact
from agent.text import call_text, clip
from tools.files.changing import ChangingTool
from tools.python import Python
from tui.session.journal import Change, Journal
from tui.session.toolbox import Toolbox

Confirm = Callable[[str], Awaitable[bool]]


@dataclass(frozen=True)
class Plan:
    """What going back would involve."""

    changes: list[Change]
    variables: list[bytes | None]  # the python tool's snapshot to go back to, if there is one

    @property
    def files(self) -> list[str]:
        return sorted({change.path for change in self.changes if change.path})

    @property
    def offer(self) -> str:
        """What to ask before a fork. It is empty if nothing can be taken back."""
        count = len(self.files)
        what = [f"{count} file{'s' * (count > 1)}"] * bool(count)
        what += ["the python variables"] * bool(self.variables)
        return f"Take {' and '.join(what)} back to that step too?" if what else ""

    def declined(self) -> "Plan":
        """It changes nothing, and still names the calls that cannot be undone."""
        return Plan([change for change in self.changes if change.other], [])


class Undo:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox, self.journal = toolbox, Journal(toolbox.settings.workspace)
        self._python = next((tool for tool in toolbox.all() if isinstance(tool, Python)), None)
        self._step = ""
        self._snapshot: bytes | None = None
        # For each observation of this program's runs: its step, and the variables before that step.
        self._seen: list[tuple[ev.Observation, str, list[bytes | None]]] = []
        for tool in toolbox.all():
            if isinstance(tool, ChangingTool):
                tool.back_up = self._back_up

    def begin_step(self) -> None:
        self._step = os.urandom(6).hex()
        self._snapshot = self._python.snapshot if self._python else None

    def watch(self, event: ev.Event, actions: dict[str, ev.Action]) -> None:
        """Follow a run. `actions` are those of its newest step."""
        if isinstance(event, ev.RunStart | ev.Reply):
            self.begin_step()
        if not isinstance(event, ev.Observation) or event.denied or event.edited or event.skipped:
            return
        action = actions[event.id]
        tool = next((tool for tool in self._toolbox.all() if tool.name == action.tool), None)
        if tool and tool.changes and not isinstance(tool, ChangingTool):
            with contextlib.suppress(OSError):
                call = redact(clip(call_text(action.tool, action.args), 200))
                self.journal.add(self._step, event.id, other=call)
        if tool and (tool.changes or tool is self._python):
            self._seen.append((event, self._step, [self._snapshot] if tool is self._python else []))

    def last_step(self) -> Plan:
        """The last step in which a file tool changed something, and what other tools did since."""
        changes = self.journal.changes()
        step = next((change.step for change in reversed(changes) if change.path), None)
        first = next((at for at, change in enumerate(changes) if change.step == step), 0)
        if step is None:
            said = self._beyond_undo(changes[-3:])
            raise InputError(f"The file tools have changed nothing here to undo.{said}")
        return Plan([c for c in changes[first:] if c.step == step or c.other], [])

    def between(self, kept: list[ev.Event], all_events: list[ev.Event]) -> Plan:
        """What happened in `all_events`, and is not in the fork of them that `kept` is."""
        still = {event.id for event in kept if isinstance(event, ev.Observation)}
        here = set(map(id, all_events))
        gone = [each for each in self._seen if id(each[0]) in here and each[0].id not in still]
        calls = {(step, seen.id) for seen, step, _ in gone}
        changes = [c for c in self.journal.changes() if (c.step, c.call) in calls] if calls else []
        return Plan(changes, [snapshot for _, _, before in gone for snapshot in before][:1])

    async def carry_out(self, plan: Plan, confirm: Confirm) -> str:
        """Returns what was done, in words. A file that was edited since needs a yes of its own."""
        left = []
        for path in self.journal.edited_since(plan.changes):
            if not await confirm(f"{self._short(path)} was edited since. Overwrite that edit?"):
                left.append(path)
        done = self.journal.put_back(plan.changes, leave=left)
        said = [f"Put back: {', '.join(map(self._short, done))}."] if done else []
        if left:
            said.append(f"Left as it is, with its later edit: {', '.join(map(self._short, left))}.")
        if plan.variables and self._python:
            self._python.snapshot = plan.variables[0]
            said.append("The python tool's variables are as they were.")
        return ("\n".join(said) + self._beyond_undo(plan.changes)).strip()

    def _beyond_undo(self, changes: list[Change]) -> str:
        calls = "".join(f"\n- {change.other}" for change in changes if change.other)
        return calls and f"\nWhat these calls changed cannot be undone:{calls}"

    def _short(self, path: str) -> str:
        return os.path.relpath(path, self.journal.workspace)

    def _back_up(self, file: Path, data: bytes) -> None:
        call = RUNNING.get()
        try:
            self.journal.add(
                self._step or "by hand", call.action.id if call else "", file=file, data=data
            )
        except OSError as error:
            if call:
                call.printed.append(f"No backup could be kept ({error.strerror}), so no undo.\n")
