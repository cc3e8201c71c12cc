"""Undo, redo, rewind and diff, for the app, the page and the commands."""

import contextlib
import os
from pathlib import Path

from agent import Agent, Tool
from agent import events as ev
from agent.conversation.state import State
from agent.conversation.trace import event_from
from agent.guards import Guard
from agent.support.files import InputError, trying_to
from agent.support.text import plural
from agent.support.threads import in_thread
from tools.python import Python
from tools.workspace.snapshots.store import same
from tui.session.assembly.toolbox import Toolbox
from tui.session.undo import moving
from tui.session.undo.changes import diffs_of, named, names
from tui.session.undo.journal import Call, Change, migrate
from tui.session.undo.moving import Confirm, Move, Outcome
from tui.session.undo.recording import Recording, Run

LONGEST_DIFF = 1_000_000  # characters for a whole conversation


class Undo(Guard):
    """As a guard, it tells the model what has happened to its files."""

    def __init__(self, toolbox: Toolbox, agent: Agent | None = None) -> None:
        self.recording = Recording(toolbox)
        self._variables: list[tuple[ev.Action, Python, bytes | None]] = []  # before each call
        self._rewound = self._differs = ""  # for the model
        if agent:
            agent.around = self._around
            agent.guards.append(self)

    def before_request(self, state: State) -> ev.Hint | None:
        self.recording.step = os.urandom(6).hex()
        news = self.recording.journal.take_news(self.recording.conversation)
        said = (e.text for e in state.history.events if isinstance(e, ev.Hint))
        differs = "" if news or not self._differs or self._differs in said else self._differs
        text = "\n".join(filter(None, (self._rewound, news, differs)))
        self._rewound = self._differs = ""
        return ev.Hint(state.step, text, "person") if text else None

    async def _around(self, action: ev.Action, tool: Tool, run: Run) -> ev.Observation:
        if isinstance(tool, Python):
            self._variables.append((action, tool, tool.snapshot))
        return await self.recording.around(action, tool, run)

    def show(self, conversation: str, events: list[ev.Event]) -> str:
        """Take up a branch. Returns what to say if the files are not as it left them."""
        recording = self.recording
        if conversation != recording.conversation:
            self._rewound, self._variables = "", []
            recording.take_up(conversation)
        recording.step = os.urandom(6).hex()
        ours, others = self._split(events)
        expected = moving.net(_moves(others[::-1], "done", "left") + _moves(ours, forward=True))
        differing = {
            path: change
            for path, change in expected.items()
            if all(end.copied for end in change.ends)
            and not same(recording.journal.store.read(path, keep=False), change.after)
        }
        which = names(differing)
        self._differs = which and f"These files are not as this branch left them: {which}."
        return self._differs

    async def undo(self, confirm: Confirm, path: str = "", *, anywhere: bool = False) -> Outcome:
        """The last step that changed something, or that changed `path`."""
        calls, states = self._calls(anywhere), ("done", "left") if path else ("done",)
        moves = self._at(path, _moves(calls[::-1], *states))
        if not moves:
            whose = "No step in this folder" if anywhere else "No step of this conversation"
            beyond = _not_covered([call for call in calls if not call.changes])
            which = path and f"of {path} "
            raise InputError(f"{whose} has a change {which}to undo.\n{beyond}".strip())
        step = moves[0].call.conversation, moves[0].call.step
        moves = [move for move in moves if (move.call.conversation, move.call.step) == step]
        # What a command changed is known only by when it happened, so a person checks the list.
        details = f"{moves[0].call.text}\n{_will(moves)}"
        if not all(m.call.only for m in moves) and await confirm("Undo that?", details) is False:
            raise InputError("Nothing was undone.")
        outcome = await self._move(moves, confirm, "I have undone")
        later = [call for call in calls if not call.changes and call.name > moves[-1].call.name]
        outcome.note = f"{outcome.note}\n{_not_covered(later)}".strip()
        return outcome

    async def redo(
        self, confirm: Confirm, path: str = "", events: list[ev.Event] | None = None
    ) -> Outcome:
        """The last undo of this branch, or without `events` of any conversation."""
        calls = self._calls(True) if events is None else self._split(events)[0]
        if not (moves := self._at(path, _moves(calls, "undone", forward=True))):
            raise InputError("There is nothing to redo: no step here is undone.")
        last = max(move.change.undone_at for move in moves)
        moves = [move for move in moves if move.change.undone_at == last]
        return await self._move(moves, confirm, "I have redone")

    async def _move(self, moves: list[Move], confirm: Confirm, done: str) -> Outcome:
        journal, call = self.recording.journal, moves[0].call
        outcome = await moving.carry_out(journal, moves, "undone", confirm)
        if not (outcome.done or outcome.left):
            outcome.note = f"The files are like that already: {names(moving.net(moves))}."
        if call.conversation:
            with contextlib.suppress(OSError):
                journal.leave_news(call.conversation, f"{done} a change of yours. {outcome}")
        return outcome

    def moves_to(self, kept: list[ev.Event]) -> list[Move]:
        """What it takes to make the files those of the branch with these events."""
        ours, others = self._split(kept)
        return _moves(others[::-1], "done", "left") + _moves(ours, "rewound", forward=True)

    async def rewind(self, kept: list[ev.Event], shown: list[ev.Event], confirm: Confirm) -> str:
        """Offer to take the files and the `python` variables from those `shown` to those `kept`."""
        ran = {event.id for event in kept if isinstance(event, ev.Observation)}
        gone = {id(e) for e in shown if isinstance(e, ev.Action) and e.id not in ran}
        variables = [(tool, held) for action, tool, held in self._variables if id(action) in gone]
        moves, others = self.moves_to(kept), self._split(kept)[1]
        uncovered = [call for call in self._split(shown)[0] if not call.changes and call in others]
        count = len(named(moving.net(moves).items()))
        what = [plural(count, "file")] * bool(count) + ["the python variables"] * bool(variables)
        offer = f"Take {' and '.join(what)} back to that step too?"
        if what and not await confirm(offer, _will(moves)):
            moves, variables = [], []
        said = [await self.follow(moves, confirm)]
        if variables:
            python, before = variables[0]
            python.snapshot = before
            said.append("The python tool's variables are as they were.")
        return "\n".join(filter(None, [*said, _not_covered(uncovered)]))

    async def follow(self, moves: list[Move], confirm: Confirm) -> str:
        """Give the files to another branch. Returns what was done, in words."""
        outcome = await moving.carry_out(self.recording.journal, moves, "rewound", confirm)
        self._rewound = ""
        if outcome.done:
            self._differs = ""
            self._rewound = f"I took the files to where this branch was. {outcome}"
        return str(outcome)

    async def diff(self, events: list[ev.Event]) -> list[str]:
        """All that a branch has changed. A person's edit between two steps is no part of it."""
        calls, spans = self._split(events)[0], dict[str, list[Change]]()
        for move in _moves(calls, "done", "left", forward=True):
            earlier = spans.setdefault(move.path, [])
            joins = earlier and same(earlier[-1].after, move.change.before)
            earlier.append(Change((earlier.pop() if joins else move.change).before, move.ends[1]))
        found = [(p, c) for p in sorted(spans) for c in spans[p] if not same(c.before, c.after)]
        diffs = await in_thread(diffs_of, found, self.recording.journal.store, LONGEST_DIFF)
        diffs += filter(None, [_not_covered([call for call in calls if not call.changes])])
        return diffs or ["This conversation has changed no file."]

    def _calls(self, anywhere: bool = False) -> list[Call]:
        journal = self.recording.journal
        if anywhere:
            with trying_to(f"write in {journal.data}"):
                migrate(journal)
        return journal.calls(None if anywhere else self.recording.conversation)

    def _split(self, events: list[ev.Event]) -> tuple[list[Call], list[Call]]:
        """The conversation's calls that these events hold, and its others."""
        if not (calls := self._calls()):
            return [], []
        every = (event_from(e.innermost()[0]) if isinstance(e, ev.Nested) else e for e in events)
        seen = [e for e in every if isinstance(e, ev.Observation) and not (e.denied or e.skipped)]
        taken = {event.snapshot for event in seen}
        # A call that was stopped has no snapshot in its observation.
        stopped = {e.id for e in seen if e.changed is None and not (e.ok or e.snapshot)}
        ours = {call.name for call in calls if call.name in taken or call.action in stopped}
        return [c for c in calls if c.name in ours], [c for c in calls if c.name not in ours]

    def _at(self, path: str, moves: list[Move]) -> list[Move]:
        workspace = self.recording.journal.workspace
        wanted = Path(os.path.normpath(workspace / os.path.expanduser(path)))
        with contextlib.suppress(ValueError):
            wanted = Path(os.path.realpath(wanted.parent), wanted.name)
        return [move for move in moves if (workspace / move.path).is_relative_to(wanted)]


def _moves(calls: list[Call], *states: str, forward: bool = False) -> list[Move]:
    """Through the changes that are in one of these states, or through all."""
    return [
        Move(call, path, forward)
        for call in calls
        for path, change in call.changes.items()
        if change.state in states or not states
    ]


def _will(moves: list[Move]) -> str:
    return moving.in_words(moving.net(moves), "It will put back", "It will delete")


def _not_covered(calls: list[Call]) -> str:
    lines = "".join(f"\n- {call.text}" for call in calls[-3:])
    return lines and f"Undo did not cover these calls:{lines}"
