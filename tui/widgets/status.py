"""The top row: the backend, and how much of each budget the run has spent."""

import time

from agent import events as ev
from agent.text import clip
from tui.backends import label
from tui.cards import backend_text, cost_text, tokens_text
from tui.session import Session
from tui.widgets.line import Line, Part, length

GAUGE = 8  # cells, at most


class Status(Line):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.activity = ""  # slow work outside a run's steps
        self.terse = False
        self._step, self._full = 0, ""
        self._seconds, self._since = 0.0, 0.0  # counted so far, and since when more is counting

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self.redraw, pause=True)

    async def on_click(self) -> None:
        await self.screen.run_action("backend")

    def watch_event(self, event: ev.Event) -> None:
        match event:
            case ev.RunStart():
                self._step = len(self.session.agent.history.run.steps)
                self._seconds, self._since = self.session.agent.history.run.seconds, 0
                self.count(True)
            case ev.Prompt():
                self._step = event.step
                self._full = f"window {event.tokens / event.window:.0%}" if event.window else ""
            case ev.RunEnd():
                self.settle()
            case ev.Delta():
                return
        self.redraw()

    def settle(self) -> None:
        """Show the history's totals, with no run going on."""
        self.count(False)
        run = self.session.agent.history.run
        self._step, self._seconds = len(run.steps), run.seconds
        self._full = self._full if run.steps else ""
        self.redraw()

    def count(self, running: bool) -> None:
        """Start or stop the clock. It stands while the run waits for a person."""
        now = time.monotonic()
        self._seconds += now - self._since if self._since else 0
        self._since = now if running else 0
        (self._ticker.resume if running else self._ticker.pause)()

    def parts(self, width: int) -> list[Part]:
        name: list[Part] = [(" mini-agent ", "text bold")]
        backend: list[Part] = [(f" {clip(self._backend(), max(14, width // 3))} ▾", "accent")]
        groups = self._groups()

        def gap() -> int:
            return width - length(name + backend) - sum(length(group) + 2 for group in groups) - 1

        if gap() < 0:
            name = []
        while gap() < 0 and groups:
            groups.pop()
        right = [part for group in groups for part in [("  ", "text"), *group]]
        return [*name, *backend, (" " * gap(), "text"), *right]

    def _backend(self) -> str:
        session = self.session
        if session.replaying:
            return backend_text("replay", session.script.name if session.script else "")
        backend, choice = session.agent.backend, session.choice
        if self._since:  # a fallback may have taken over
            return backend_text(getattr(backend, "name", ""), getattr(backend, "model", ""))
        return label(choice)

    def _groups(self) -> list[list[Part]]:
        """Most important first."""
        session, run = self.session, self.session.agent.history.run
        groups: list[list[Part]] = [[(self.activity, "stopped")]] if self.activity else []
        if session.breakpoints.stepping or session.breakpoints.points:
            mode = " STEP " if session.breakpoints.stepping else " BREAK "
            groups.append([(mode, "stopped bold reverse")])
        if len(session.branches) > 1:
            at = session.branches.index(session.branch) + 1
            groups.append([(f"branch {at}/{len(session.branches)}", "thought")])
        if limit := run.max_iterations:
            cells = min(limit, GAUGE)
            spent = min(cells, -(-self._step * cells // limit))
            gauge = ("■" * spent, "stopped" if self._step >= limit else "accent")
            groups.append(
                [(f"step {self._step}/{limit} ", "text"), gauge, ("□" * (cells - spent), "quiet")]
            )
            groups += [[(text, "quiet")] for text in self._totals() if text and not self.terse]
        if servers := session.toolbox.servers:
            ready = sum(state == "ready" for state in servers.states.values())
            ink = "quiet" if ready == len(servers.states) else "stopped"
            groups.append([(f"MCP {ready}/{len(servers.states)}", ink)])
        return groups

    def _totals(self) -> list[str]:
        run = self.session.agent.history.run
        running = self._seconds + time.monotonic() - self._since
        seconds = f"{running:.0f} s" if self._since else f"{self._seconds:.1f} s"
        tokens = tokens_text(run.input_tokens + run.output_tokens, run.estimated)
        return [tokens, cost_text(run.cost) if run.cost != 0 else "", self._full, seconds]
