"""A conversation and its branches. Each has its events and its trace, and a fork is a slice."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from agent import Agent
from agent import events as ev
from agent.backends.base import Backend
from agent.conversation.history import History
from agent.conversation.trace import Trace, Writer
from tui.session.conversations import traces
from tui.session.conversations.script import Script
from tui.settings import Settings


@dataclass(eq=False)
class Branch:
    label: str = "original"
    events: list[ev.Event] = field(default_factory=list)
    parent: str | None = None  # the id of the trace that it comes from
    off_script: bool = False  # a person changed what a replay's next reply was written for
    instructions: str | None = None  # if a person has changed them for this branch
    grammar: str = ""  # that its next reply is bound to
    about: dict[str, Any] = field(default_factory=dict)  # what it takes to resume it
    writer: Writer | None = None
    failed: bool = False  # its trace could not be written
    recalled: int = 0  # replies from elsewhere, which were not played from a script here
    stored: Trace | None = None  # the file that has its first events, while it has no writer
    _noted: dict[str, Any] = field(default_factory=dict)  # `about`, as it is on file

    @property
    def id(self) -> str | None:
        return self.writer.id if self.writer else None

    @property
    def replies(self) -> int:
        return sum(isinstance(event, ev.Reply) for event in self.events) - self.recalled

    def record(self, event: ev.Event, settings: Settings) -> list[ev.Event]:
        """Keep an event, and write it to the trace. Return it, with any warning about the trace."""
        if isinstance(event, ev.PASSING):
            return [event]
        if isinstance(event, ev.RunEnd):
            event = replace(event, trace=self.id)
        if isinstance(event, ev.Reply):
            self.grammar = ""
        self.events.append(event)
        if (warning := self._write(event, settings)) is None:
            return [event]
        notice = ev.Notice(0, warning, "warning")
        return [notice, event] if isinstance(event, ev.RunEnd) else [event, notice]

    def _write(self, event: ev.Event, settings: Settings) -> str | None:
        if self.failed or not settings.traces:
            return None
        try:
            if self.writer:
                self._add(self.writer, [event])
                return None
            return self._open(settings)
        except OSError as error:
            self.failed = True
            self.close()
            return f"The trace cannot be written ({error.strerror}). The run goes on without it."

    def _open(self, settings: Settings) -> str | None:
        """Add to the file that it was read from, if that is ours to change. Or else start one."""
        stored, warning = self.stored, None
        if stored and stored.path and _goes_on_in(stored.path, settings):
            with suppress(FileExistsError, PermissionError):
                self.writer = Writer(stored.path, stored.id, after=stored)
            if self.writer:
                self._add(self.writer, self.events[len(stored.events) :])
                return None
            warning = f"Trace {stored.id} is in use, changed or damaged. This goes on in a copy."
        header = {name: self.about[name] for name in traces.IN_HEADER if name in self.about}
        header |= {"copied": len(self.events)} if self.parent else {}
        header |= {"fork": self.label} if self.label != Branch.label else {}
        self.writer = traces.start(settings, self.parent, header)
        self._noted = {}
        self._add(self.writer, self.events)
        if settings.trace not in (None, self.writer.path):
            return f"{settings.trace} is taken, so this trace is {self.writer.path}."
        return warning

    def _add(self, writer: Writer, events: list[ev.Event]) -> None:
        if self.about != self._noted:  # first, so that no turn is resumed without its set-up
            traces.note(writer.path, self.about)
            self._noted = self.about
        for event in events:
            writer.write(event)

    def close(self) -> None:
        if writer := self.writer:
            self.stored = Trace(writer.id, list(self.events), path=writer.path, size=writer.size)
            self.parent, self.writer = writer.id, None
            writer.close()

    def fork(self, label: str, events: list[ev.Event], **other: Any) -> "Branch":
        """A branch that starts with these events. `other` are the fields in which it differs."""
        fork = Branch(label, events, self.id or self.parent, self.off_script, self.instructions)
        return replace(fork, **other)

    def holds(self, event: ev.Event) -> bool:
        return any(event is other for other in reversed(self.events))

    def index(self, event: ev.Event) -> int:
        return next(at for at in reversed(range(len(self.events))) if self.events[at] is event)

    def span(self, event: ev.Event) -> range:
        """Where the events of this event's step are. A task has none."""
        at = self.index(event)
        if isinstance(event, ev.RunStart):
            return range(at + 1, at + 1)
        step = event.iterations if isinstance(event, ev.RunEnd) else getattr(event, "step", 0)
        if isinstance(event, ev.RunEnd) and getattr(self.events[at - 1], "step", 0) > step:
            step += 1  # it ended while waiting for a reply

        def outside(other: ev.Event) -> bool:
            new_task = isinstance(other, ev.RunStart) and not other.resumed
            return new_task or getattr(other, "step", step) != step

        start = next((i + 1 for i in reversed(range(at)) if outside(self.events[i])), 0)
        rest = range(at + 1, len(self.events))
        return range(start, next((i for i in rest if outside(self.events[i])), len(self.events)))

    def before(self, event: ev.Event) -> list[ev.Event]:
        """The events from which a model would write this event's step again."""
        span = self.span(event)
        if isinstance(event, ev.Observation):
            return self._through(span)
        asked = (at for at in span if isinstance(self.events[at], ev.Prompt))
        return self.events[: next(asked, span.start)]

    def changed(self, old: ev.Event, new: ev.Event) -> list[ev.Event]:
        """The events up to the end of `old`'s step, with `new` in its place."""
        if isinstance(old, ev.Thought | ev.Summary):
            return [*self.events[: self.index(old)], new]
        events = self._through(self.span(old))
        if isinstance(old, ev.Action):  # it runs again; the step's other actions do not
            events = [e for e in events if e is old or getattr(e, "id", None) != old.id]
        return [new if event is old else event for event in events]

    def _through(self, span: range) -> list[ev.Event]:
        own = (self.events[at] for at in span)
        marks = (ev.RunStart, ev.RunEnd, ev.Handover)
        return [*self.events[: span.start], *(e for e in own if not isinstance(e, marks))]


def _goes_on_in(path: Path, settings: Settings) -> bool:
    wanted = path.resolve() == settings.trace.resolve() if settings.trace else traces.is_ours(path)
    return wanted and path.is_file()


class Watched(Protocol):
    """Somebody's own program, which has its own loop and its own tools."""

    backend: Backend | None  # answers it in place of the chosen one

    def events(self, agent: Agent) -> ev.Events:
        """Run it. `agent` lends its backend, budget, hook and history."""

    def type_in(self, line: str) -> None: ...


class Conversation:
    def __init__(
        self,
        demo: Script | None = None,
        branch: Branch | None = None,
        program: Watched | None = None,
    ) -> None:
        self.program = program
        self.demo = demo  # it began as this demo, and no model has added to it since
        self.script = demo  # its next replies are played from this, whatever backend is chosen
        self.tools = demo.tools if demo else None  # a built-in demo brings its own
        self.branches: list[Branch] = []
        self.id = os.urandom(6).hex()  # its forks share it, and undo knows its changes by it
        self.switch(branch or Branch())
        # In a trace that was opened, the calls that the program never saw the end of.
        self.interrupted = self.history.run.pending()

    @classmethod
    def opened(cls, trace: Trace) -> "Conversation":
        conversation = cls(branch=Branch(events=list(trace.events), parent=trace.id, stored=trace))
        id = str(trace.header.get("conversation") or trace.id)
        conversation.id = re.sub("[^0-9a-z]", "", id)[:32] or conversation.id  # it names a file
        return conversation

    def switch(self, branch: Branch) -> None:
        if branch not in self.branches:
            self.branches.append(branch)
        self.branch, self.history = branch, History(branch.events)

    def recall(self, task: str, answer: str, images: tuple[str, ...]) -> None:
        """Add a turn that took place elsewhere."""
        start = ev.RunStart(task, "client", "", 1, images=images)
        for event in (start, ev.Reply(1, answer), ev.RunEnd("answered", answer, 1)):
            self.history.record(event)
            self.branch.events.append(event)
        self.branch.recalled += 1

    def close(self) -> None:
        for branch in self.branches:
            branch.close()
