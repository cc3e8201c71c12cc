"""What can be typed next: the commands after a `/`, and the files and resources after an `@`."""

from textual.content import Content
from textual.widgets import Static

from tui.app import keymap
from tui.present.safe import inert
from tui.session.assembly.toolbox import Toolbox
from tui.session.typed import tasks

MOST_ROWS = 6


class Suggestions(Static):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._toolbox, self.display = toolbox, False

    def offer(self, text: str) -> str:
        """Returns the text as Tab would complete it."""
        found = tasks.suggestions(text, keymap.ABOUT, self._toolbox)
        rows = [(f"{name:<23} ", about) for name, about, _ in found]
        if len(rows) > MOST_ROWS:
            rows[MOST_ROWS - 1 :] = [("", " ".join(s.name for s in found[MOST_ROWS - 1 :]))]
        lines = (Content.assemble((inert(a), "bold $accent"), inert(b)) for a, b in rows)
        self.update(Content("\n").join(lines))
        self.display = bool(found)
        return found[0].text if found else text
