"""The top row: the backend, and how much of each budget the run has spent."""

import time

from agent import events as ev
from agent.backends.catalogue import is_small
from agent.support.text import backend_text, clip
from tui.app.widgets.line import Line, Part, length
from tui.present import totals
from tui.session.assembly.backends import label
from tui.session.assembly.background import agents_md
from tui.session.controller import Controller

GAUGE = 8  # cells, at most


class Status(Line):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self.activity = ""  # slow work outside a run's steps
        self.terse = False
        self.agents_md = agents_md(controller.settings)
        self._seconds, self._since = 0.0, 0.0  # counted so far, and since when more is counting

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self.refresh, pause=True)

    async def on_click(self) -> None:
        await self.screen.run_action("do('change_backend')")

    def watch_event(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStart):
            self._seconds, self._since = self.controller.history.run.seconds, time.monotonic()
        if not isinstance(event, ev.PASSING):
            self.refresh()

    def count(self, working: bool) -> None:
        """The clock stands still while the run waits for a person."""
        self._seconds, self._since = self._elapsed(), time.monotonic() if working else 0
        (self._ticker.resume if working else self._ticker.pause)()
        self.refresh()

    def _elapsed(self) -> float:
        return self._seconds + (self._since and time.monotonic() - self._since)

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
        controller, run = self.controller, self.controller.history.run
        going = controller.running and run.backend and not run.end  # a fallback may have taken over
        if going or ((program := controller.conversation.program) and program.backend):
            return backend_text(run.backend, run.model)
        if replay := controller.responder.replay(controller.conversation):
            return backend_text(replay.name, replay.model)
        return label(controller.responder.choice)

    def _groups(self) -> list[list[Part]]:
        """Most important first."""
        controller, run = self.controller, self.controller.history.run
        breakpoints, branches = controller.breakpoints, controller.conversation.branches
        groups: list[list[Part]] = [[(self.activity, "stopped")]] if self.activity else []
        if without := controller.agent.without:
            groups.append([(f" OFF: {' '.join(sorted(without))} ", "failure bold reverse")])
        stepping = breakpoints.stepping_now
        if stepping or breakpoints.points:
            groups.append([(" STEP " if stepping else " BREAK ", "stopped bold reverse")])
        if controller.toolbox.approvals.auto:
            groups.append([(" AUTO ", "stopped bold reverse")])
        if len(branches) > 1:
            at = branches.index(controller.branch) + 1
            groups.append([(f"branch {at}/{len(branches)}", "thought")])
        if run.max_iterations:
            step, (full, empty) = totals.step_of(run), totals.gauge(run, GAUGE)
            gauge = ("■" * full, "stopped" if step >= run.max_iterations else "accent")
            words = totals.steps_text(run) + " " * bool(full + empty)
            groups.append([(words, "text"), gauge, ("□" * empty, "quiet")])
        if self._small():
            groups.append([(totals.SMALL, "quiet")])
        if run.max_iterations and not self.terse:
            going = controller.running and not run.end
            seconds = f"{self._elapsed():.0f} s" if going else f"{run.seconds:.1f} s"
            groups += [[(t, "quiet")] for t in (*totals.spent(run), seconds)]
        if self.agents_md:
            groups.append([(self.agents_md[-1].name, "quiet")])
        if servers := controller.toolbox.servers:
            count, waiting = len(servers.states), len(servers.not_ready)
            groups.append([(f"MCP {count - waiting}/{count}", "stopped" if waiting else "quiet")])
        return groups

    def _small(self) -> bool:
        """Before the first run, as far as the model's name tells."""
        run, choice = self.controller.history.run, self.controller.responder.choice
        if run.backend or choice.backend in ("replay", "human"):
            return run.small
        return bool(is_small(choice.model) if choice.small is None else choice.small)
