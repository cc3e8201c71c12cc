"""The runs so far."""

from pathlib import Path

from agent.threads import in_thread
from tui.app.screens.listing import Listing, Row
from tui.session.conversations import traces


class TracesScreen(Listing[Path]):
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
