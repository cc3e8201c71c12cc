"""Take a snapshot before and after each call that may change the workspace."""

import contextlib
import errno
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace

from agent import Tool
from agent import events as ev
from agent.calling import observations
from agent.conversation.state import caller
from agent.keys import redact
from agent.subagent import SubAgent
from agent.support.files import own_folder
from agent.support.text import call_text, clip, encodable, listed
from agent.support.threads import in_thread
from tools.files.changing import ChangingTool
from tools.host import Form, NobodyThere
from tools.memory import Remember
from tools.workspace.snapshots.scanner import Uncovered
from tools.workspace.snapshots.store import LARGEST, status_of
from tui.session.assembly.toolbox import Toolbox
from tui.session.undo import changes
from tui.session.undo.journal import Begun, Call, Journal

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
Run = Callable[[], Awaitable[ev.Observation]]


class Recording:
    def __init__(self, toolbox: Toolbox) -> None:
        settings, self._toolbox = toolbox.settings, toolbox
        trace = (settings.trace,) if settings.trace else ()
        self.journal = Journal(settings.workspace, own_folder("data"), trace)
        self.on, self.step, self._next = True, "", ""
        self.take_up(os.urandom(6).hex())
        toolbox.approvals.uncovered = lambda: self._next

    def take_up(self, conversation: str) -> None:
        self.conversation, self._said = conversation, set[str]()
        self._gap: str | None = None  # in what a snapshot covers; None until somebody has looked
        self._beyond_limits = False

    async def look(self, action: ev.Action | None, tool: Tool | None) -> None:
        """Find out, before the approval, whether undo will cover a call."""
        self._next = ""
        if action and tool and self._may_change(tool):
            if self._gap is None and not isinstance(tool, ChangingTool):
                await in_thread(self._survey)
            self._next = self._gap_for(action, tool)

    async def around(self, action: ev.Action, tool: Tool, run: Run) -> ev.Observation:
        if isinstance(tool, SubAgent):  # its own calls come here one by one
            return await run()
        if not self._may_change(tool):
            return replace(await run(), changed=())
        brief = isinstance(tool, ChangingTool)  # a command would keep the others waiting
        async with self.journal.turn() if brief else contextlib.nullcontext():
            return await self._covered(action, tool, run)

    async def _covered(self, action: ev.Action, tool: Tool, run: Run) -> ev.Observation:
        text = redact(encodable(clip(call_text(action.tool, action.args), 200)))
        call = Call(self.conversation, self.step, action.id, text, self._paths(action, tool))
        if isinstance(tool, ChangingTool) and not call.only:  # it will be refused
            return await run()
        begun = None
        try:
            if call.only or not self._beyond_limits:
                begun = self.journal.begin(call, await in_thread(self.journal.snapshot, call.only))
                self._gap = self._gap if call.only else _too_large(self.journal.scanner.too_large())
            gap = self._gap_for(action, tool)
        except Uncovered as why:
            gap = self._gap = _not_covered(why)
            self._beyond_limits = True
        except OSError as error:
            gap = _not_covered(f"no snapshot can be kept in {self.journal.data} ({error.strerror})")
            if error.errno in NO_SPACE and not await self._agreed(f"{gap}\n{text}"):
                return observations.denied(action, f"{gap} Ask the user to free some space")
        if begun is None:
            await self._say(gap, action)
            with contextlib.suppress(OSError):
                if tool.changes:  # so that an undo can name it
                    self.journal.save(call)
            return replace(await run(), snapshot=call.name)
        try:
            await self._say(gap, action)
            seen = await run()
        except BaseException:  # it was stopped. Waiting here could be cancelled too.
            with contextlib.suppress(OSError):
                self.journal.finish(begun)
            raise
        try:
            return await in_thread(self._with_changes, seen, begun)
        except OSError:  # the journal finishes it once it can
            return seen

    def _with_changes(self, seen: ev.Observation, begun: Begun) -> ev.Observation:
        call = self.journal.finish(begun)
        found = call.changes.items()
        changed = tuple({"path": p, "change": changes.word_for(c)} for p, c in changes.named(found))
        diff = seen.diff or "\n".join(changes.diffs_of(found, self.journal.store))
        seen = replace(seen, diff=diff, snapshot=call.name if found else "")
        return seen if call.partial else replace(seen, changed=changed)

    def _may_change(self, tool: Tool) -> bool:
        """Only our own tools are taken at their word."""
        trusted = tool.source == "built-in" and not tool.changes
        return self.on and not (trusted or isinstance(tool, SubAgent | Remember))

    def _paths(self, action: ev.Action, tool: Tool) -> list[str]:
        """A file tool changes what it names, and may make folders. So it is covered anywhere."""
        files = tool.targets(action.args) if isinstance(tool, ChangingTool) else []
        paths = (file.relative_to(self.journal.workspace) for file in files)
        return [*dict.fromkeys(p.as_posix() for to in paths for p in (to, *to.parents) if p.name)]

    def _gap_for(self, action: ev.Action, tool: Tool) -> str:
        if not isinstance(tool, ChangingTool):
            return self._gap or ""
        paths = self._paths(action, tool)[:1]
        sizes = {p: s.st_size for p in paths if (s := status_of(f"{self.journal.workspace}/{p}"))}
        return _too_large([path for path, size in sizes.items() if size > LARGEST])

    def _survey(self) -> None:
        try:
            with self.journal.store.locked():
                self.journal.scanner.survey()
                self._gap = _too_large(self.journal.scanner.too_large())
        except Uncovered as why:
            self._gap = _not_covered(why)
        except OSError as error:
            self._gap = _not_covered(f"no snapshot can be kept ({error.strerror})")

    async def _say(self, gap: str, action: ev.Action) -> None:
        """Once in a conversation, as there may be no question to say it in."""
        if gap and gap not in self._said and (run := caller()):
            self._said.add(gap)
            await run.outbox.put(ev.Notice(action.step, gap, "warning"))

    async def _agreed(self, message: str) -> bool:
        """A full disk is a surprise, so no approval that was given before covers it."""
        with contextlib.suppress(NobodyThere):
            return await self._toolbox.host.fill(Form("Run it with no undo?", message)) is not None
        return False


def _not_covered(why: object) -> str:
    return f"Undo will not cover this call: {why}."


def _too_large(paths: list[str]) -> str:
    names = redact(encodable(listed(paths, 3)))
    return names and f"Undo will not cover files of over {LARGEST // 2**20} MB: {names}."
