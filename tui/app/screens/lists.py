"""Lists that narrow as one types: of tools, guards, jobs and traces."""

from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from textual.content import Content
from textual.widgets import Input, OptionList, Static

from agent import Tool
from agent.act import call
from agent.events import Action
from agent.react.parsing.binding import read_arguments
from agent.react.writing import describe, signature
from agent.support.text import clip, matches
from agent.support.threads import in_thread
from tools.shell.jobs import Job
from tui.app.screens.dialog import Dialog, Overlay, result_of
from tui.app.screens.page import Page
from tui.app.screens.view import View
from tui.present.inspection import tool_cards
from tui.present.safe import inert
from tui.session.controller import Controller
from tui.session.conversations import traces
from tui.settings import SWITCHES

T = TypeVar("T")
MOST = 300  # rows at once; typing finds the rest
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


class Row(NamedTuple, Generic[T]):
    value: T
    text: str
    detail: str = ""
    available: bool = True


class Listing(Overlay, Generic[T]):
    BINDINGS = [
        ("up", "move('cursor_up')"),
        ("down", "move('cursor_down')"),
        ("pageup", "move('page_up')"),
        ("pagedown", "move('page_down')"),
    ]
    HEADING, PLACEHOLDER = "", "Search"

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self._search, self._list = Input(placeholder=self.PLACEHOLDER), OptionList()
        self._search.cursor_blink = self._list.can_focus = False
        self._detail = Static(id="detail")
        super().__init__(self.HEADING, self._search, self._list, self._detail)
        self._rows: list[Row[T]] = []

    @classmethod
    async def show(cls, screen: View) -> Any:
        """Open it over the main screen, and wait for what it closes with."""
        return await result_of(screen.app, cls(screen.controller))

    def rows(self, query: str) -> list[Row[T]]:
        raise NotImplementedError

    def choose(self, value: T) -> None:
        raise NotImplementedError

    @property
    def row(self) -> Row[T] | None:
        return None if self._list.highlighted is None else self._rows[self._list.highlighted]

    def on_mount(self) -> None:
        self.fill()

    def fill(self) -> None:
        """List the rows anew, and keep the highlight on its value."""
        if self not in self.app.screen_stack:  # it closed while its rows were being fetched
            return
        before, self._rows = self.row, self.rows(self._search.value.strip())[:MOST]
        lines = ((inert(row.text).replace("\n", " "), row.available) for row in self._rows)
        self._list.set_options(Content.styled(text, "" if on else "dim") for text, on in lines)
        same = (at for at, row in enumerate(self._rows) if before and row.value == before.value)
        self._list.highlighted = next(same, 0 if self._rows else None)
        self.on_option_list_option_highlighted()

    def on_input_changed(self) -> None:
        self._list.highlighted = None
        self.fill()

    def on_option_list_option_highlighted(self) -> None:
        detail = self.row.detail if self.row else "Nothing here."
        self._detail.update(Content(inert(detail[:4000])))

    def action_move(self, how: str) -> None:
        getattr(self._list, f"action_{how}")()

    def on_input_submitted(self) -> None:
        if self.row and self.app.screen is self:
            self.choose(self.row.value)

    on_option_list_option_selected = on_input_submitted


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
            self.controller.toolbox.switched ^= {value.name}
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
    PLACEHOLDER = "Search tasks, answers, folders, ids, backends and endings"
    KEYS = [("↑↓", "move"), ("enter", "open"), ("^t", "compare with this run"), ("esc", "back")]
    BINDINGS = [("ctrl+t", "compare")]
    _listed: list[traces.Listed] = []

    def on_mount(self) -> None:
        self.run_worker(self._read())

    async def _read(self) -> None:
        self._listed = await in_thread(traces.listed)
        self.fill()

    def rows(self, query: str) -> list[Row[Path]]:
        rows = []
        for item in (item for item in self._listed if item.matches(query)):
            said = (clip(text, 150) for text in (*item.tasks[-1:], *item.answers[-1:]))
            detail = "\n".join([f"{item.path.stem} · {item.about}", *said])
            rows.append(Row(item.path, item.line(self.app.size.width - 5), detail))
        return rows

    def choose(self, value: Path) -> None:
        self.dismiss(("open", value))

    def action_compare(self) -> None:
        if self.row:
            self.dismiss(("compare", self.row.value))
