"""One conversation: its branches, and the history of the branch that is shown."""

import os
import re
from typing import Protocol

from agent import Agent
from agent import events as ev
from agent.backends.base import Backend
from agent.conversation.history import History
from agent.conversation.trace import Trace
from tui.session.conversations.branch import Branch
from tui.session.conversations.script import Script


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
        conversation = cls(branch=Branch.opened(trace))
        id = str(trace.header.get("conversation") or trace.id)
        conversation.id = re.sub("[^0-9a-z]", "", id)[:32] or conversation.id  # it names a file
        return conversation

    def switch(self, branch: Branch) -> None:
        if branch not in self.branches:
            self.branches.append(branch)
        self.branch, self.history = branch, History(branch.events)

    def recall(self, task: str, answer: str) -> None:
        """Add a turn that took place elsewhere."""
        start, end = ev.RunStart(task, "client", "", 1), ev.RunEnd("answered", answer, 1)
        for event in (start, ev.Reply(1, answer), end):
            self.history.record(event)
            self.branch.events.append(event)
        self.branch.recalled += 1

    def close(self) -> None:
        for branch in self.branches:
            branch.close()
