"""The lists of tools, guards, jobs and traces."""

from pathlib import Path

from agent import Tool
from agent.act import call
from agent.events import Action
from agent.react import describe, read_arguments, signature
from agent.support.text import matches
from agent.support.threads import in_thread
from tools.shell.jobs import Job
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.listing import Listing, Row
from tui.app.screens.page import Page
from tui.present.inspection import tool_cards
from tui.session.conversations import traces
from tui.settings import SWITCHES

ABOUT = {
    "stop": "ends a reply where the model would make up an Observation",
    "stuck": "nudges, and then stops, a run that repeats itself",
    "runaway": "cuts a reply that repeats itself or never ends",
    "shortlist": "tells a small model which tools give or take an id",
    "grammar": "holds the embedded model to well-formed replies",
    "claims": "sends back an answer that reports an unmade change",
    "looking": "has a small model read a file before it acts",
    "overwriting": "holds back a write that would lose a file's text",
    "figures": "sends back an answer with a figure from nowhere",
    "last_step": "tells the model when it has one step left",
    "summary": "sums up earlier turns before they fill the window",
}


class Tools(Listing[Tool | None]):
    """Every tool, as the model reads it. Switch one off, or call it by hand."""

    HEADING = "Tools"
    PLACEHOLDER = "Search names and descriptions"
    KEYS = [("↑↓", "move"), ("enter", "on or off"), ("^r", "call by hand"), ("esc", "back")]
    BINDINGS = [("ctrl+r", "call")]

    def rows(self, query: str) -> list[Row[Tool | None]]:
        toolbox = self.controller.toolbox
        states = toolbox.servers.not_ready if toolbox.servers else {}
        rows: list[Row[Tool | None]] = [
            Row(None, f"! mcp:{name}  {state}", state, available=False)
            for name, state in states.items()
        ]
        for tool in toolbox.all():
            if matches(query, f"{tool.name} {tool.source} {tool.description}"):
                on, off = toolbox.is_on(tool), "read-only" if toolbox.barred(tool) else "off"
                access = toolbox.approvals.access(tool) if on else off
                text = f"{'●' if on else '○'} {tool.name:<24} {access:<13} {tool.source}"
                rows.append(Row(tool, text, describe(tool), on))
        return rows

    def choose(self, value: Tool | None) -> None:
        if value:
            self.controller.toolbox.switch(value)
            self.fill()

    def action_call(self) -> None:
        tool, toolbox = self.row.value if self.row else None, self.controller.toolbox
        if tool and (toolbox.barred(tool) or toolbox.approvals.rule(tool) == "deny"):
            self.notify("The settings do not allow this tool.")
        elif tool:
            self.run_worker(self._call(tool))

    async def _call(self, tool: Tool) -> None:
        dialog = Dialog(
            f"Call {tool.name}", lambda text: read_arguments(tool, text), hint=signature(tool)
        )
        if (args := await result_of(self.app, dialog)) is not None:
            action = Action(0, "by_hand", tool.name, args)
            page = Page(f"{tool.name}, by hand", tool_cards([action]))
            self.app.push_screen(page)
            page.panel.load(tool_cards([action, await call(tool, action)]), follow=False)


class Guards(Listing[str]):
    """Switch a guard or the stop sequence off, to see what goes wrong without it."""

    HEADING = "Guards"
    KEYS = [("↑↓", "move"), ("enter", "on or off"), ("esc", "back")]

    def rows(self, query: str) -> list[Row[str]]:
        rows = []
        for name in SWITCHES:
            on = name not in self.controller.agent.without
            text = f"{'● on ' if on else '○ off'}  {name:<11} {ABOUT.get(name, '')}"
            rows.append(Row(name, text, f"--without {name} starts with it switched off.", on))
        return [row for row in rows if matches(query, row.text)]

    def choose(self, value: str) -> None:
        self.controller.agent.without.symmetric_difference_update({value})
        self.fill()


class Jobs(Listing[Job]):
    """What commands have left running, and a way to stop it."""

    HEADING = "Jobs"
    KEYS = [("↑↓", "move"), ("enter", "stop it"), ("esc", "back")]

    def on_mount(self) -> None:
        self.set_interval(1, self.fill)

    def rows(self, query: str) -> list[Row[Job]]:
        jobs = self.controller.toolbox.jobs()
        rows = [Row(job, job.title, f"{job.log}\n{job.last_lines(3)}") for job in jobs]
        return [row for row in rows if matches(query, row.text)]

    def choose(self, value: Job) -> None:
        value.stop()
        self.fill()


class Traces(Listing[Path]):
    """The runs so far."""

    HEADING = "Traces"
    PLACEHOLDER = "Search tasks, ids, backends and endings"
    KEYS = [("↑↓", "move"), ("enter", "open"), ("^t", "compare with this run"), ("esc", "back")]
    BINDINGS = [("ctrl+t", "compare")]
    _listed: list[traces.Listed] = []

    def on_mount(self) -> None:
        self.run_worker(self._read())

    async def _read(self) -> None:
        self._listed = await in_thread(traces.listed)
        self.fill()

    def rows(self, query: str) -> list[Row[Path]]:
        return [
            Row(item.path, item.line(self.app.size.width - 5), f"{item.backend}\n{item.task[:300]}")
            for item in self._listed
            if item.matches(query)
        ]

    def choose(self, value: Path) -> None:
        self.dismiss(("open", value))

    def action_compare(self) -> None:
        if self.row:
            self.dismiss(("compare", self.row.value))
