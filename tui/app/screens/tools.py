"""Every tool, as the model reads it. Switch one off, or call it by hand."""

from agent import Tool
from agent.act import call
from agent.events import Action
from agent.react import describe, read_arguments, signature
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.listing import Listing, Row, matches
from tui.app.screens.page import Page
from tui.present.inspection import tool_cards
from tui.session.assembly.toolbox import Toolbox


class ToolsScreen(Listing[Tool | None]):
    HEADING = "Tools"
    PLACEHOLDER = "Search names and descriptions"
    KEYS = [("↑↓", "move"), ("enter", "on or off"), ("^r", "call by hand"), ("esc", "back")]
    BINDINGS = [("ctrl+r", "call")]

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._toolbox = toolbox

    def rows(self, query: str) -> list[Row[Tool | None]]:
        toolbox = self._toolbox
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
            self._toolbox.switch(value)
            self.fill()

    def action_call(self) -> None:
        tool = self.row.value if self.row else None
        if tool and (self._toolbox.barred(tool) or self._toolbox.approvals.rule(tool) == "deny"):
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
