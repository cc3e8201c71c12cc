"""What can be typed next: the commands after a `/`, and the files after an `@`."""

import os
import re
from pathlib import Path

from textual.content import Content
from textual.widgets import Static

from tui.app import keymap
from tui.present.safe import inert
from tui.session import attachments

MOST_ROWS = 6


class Suggestions(Static):
    def __init__(self, workspace: Path) -> None:
        super().__init__()
        self._workspace, self.display = workspace, False

    def offer(self, text: str) -> None:
        rows = [(f"/{c.word:<23}", c.help) for c in keymap.starting_with(text)]
        rows = rows or [(path, "") for path in self._paths(text)]
        self.display = bool(rows)
        if len(rows) > MOST_ROWS:
            others = " ".join(name.strip() for name, _ in rows[MOST_ROWS - 1 : 60])
            rows[MOST_ROWS - 1 :] = [("", others)]
        lines = [
            Content.assemble((inert(name), "bold $accent"), inert(more)) for name, more in rows
        ]
        self.update(Content("\n").join(lines))

    def completed(self, text: str) -> str | None:
        """The text, carried on for as far as the suggestions agree. None if there are none."""
        if commands := keymap.starting_with(text):
            return "/" + os.path.commonprefix([command.word for command in commands])  # noqa: RUF071
        if not (paths := self._paths(text)):
            return None
        common = os.path.commonprefix(paths)  # noqa: RUF071
        whole = len(paths) == 1 and not common.endswith("/")
        start = _last_mention(text)
        assert start
        if len(common) < len(start[1] or start[2] or ""):  # they differ in letter case
            return text
        quote = '"' if " " in common else ""
        return f"{text[: start.start()]}@{quote}{common}" + f"{quote} " * whole

    def _paths(self, text: str) -> list[str]:
        typed = _last_mention(text)
        return attachments.completions(typed[1] or typed[2] or "", self._workspace) if typed else []


def _last_mention(text: str) -> re.Match[str] | None:
    return re.search(r'(?<!\S)@(?:"([^"\n]*)|([^\s"]*))\Z', text)
