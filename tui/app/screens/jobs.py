"""What commands have left running, and a way to stop it."""

from tools.shell.jobs import Job
from tui.app.screens.listing import Listing, Row, matches
from tui.session.assembly.toolbox import Toolbox


class Jobs(Listing[Job]):
    HEADING = "Jobs"
    PLACEHOLDER = "Search"
    KEYS = [("↑↓", "move"), ("enter", "stop it"), ("esc", "back")]

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._toolbox = toolbox

    def on_mount(self) -> None:
        self.set_interval(1, self.fill)

    def rows(self, query: str) -> list[Row[Job]]:
        jobs = self._toolbox.jobs()
        rows = [Row(job, job.title, f"{job.log}\n{job.last_lines(3)}") for job in jobs]
        return [row for row in rows if matches(query, row.text)]

    def choose(self, value: Job) -> None:
        value.stop()
        self.fill()
