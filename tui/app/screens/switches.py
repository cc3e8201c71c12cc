"""Switch a guard or the stop sequence off, to see what goes wrong without it."""

from tui.app.screens.listing import Listing, Row, matches
from tui.settings import SWITCHES

ABOUT = {
    "stop": "ends a reply where the model would make up an Observation",
    "stuck": "nudges, and then stops, a run that repeats itself",
    "runaway": "cuts a reply that repeats itself or never ends",
    "arguments": "holds back a call with a guessed id or name",
    "shortlist": "tells a small model which tools give or take an id",
    "grammar": "holds the embedded model to well-formed replies",
    "claims": "sends back an answer that reports an unmade change",
    "giving_up": "sends back an answer that gives up without trying",
    "looking": "has a small model read a file before it acts",
    "overwriting": "holds back a write that would lose a file's text",
    "guesses": "points out a guessed figure in a calculation",
    "figures": "sends back an answer with a figure from nowhere",
    "last_step": "tells the model when it has one step left",
    "summary": "sums up earlier turns before they fill the window",
}


class Switches(Listing[str | None]):
    HEADING = "Guards"
    PLACEHOLDER = "Search"
    KEYS = [("↑↓", "move"), ("enter", "on or off"), ("esc", "back")]

    def __init__(self, without: set[str]) -> None:
        super().__init__()
        self._without = without

    def rows(self, query: str) -> list[Row[str | None]]:
        rows: list[Row[str | None]] = []
        for name in SWITCHES:
            on = name not in self._without
            text = f"{'● on ' if on else '○ off'}  {name:<11} {ABOUT.get(name, '')}"
            rows.append(Row(name, text, f"--without {name} starts with it switched off.", on))
        return [row for row in rows if matches(query, row.text)]

    def choose(self, value: str | None) -> None:
        if value:
            self._without.symmetric_difference_update({value})
            self.fill()
