"""What can be typed next: the commands after a `/`, and the files and resources after an `@`."""

import os
import re

from textual.content import Content
from textual.widgets import Static

from tui.app import keymap
from tui.present.safe import inert
from tui.session.assembly.toolbox import Toolbox
from tui.session.typed import attachments, tasks

MOST_ROWS = 6


class Suggestions(Static):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._toolbox, self.display = toolbox, False

    def offer(self, text: str) -> None:
        rows = [(f"{name:<23} ", about) for name, about in self._commands(text).items()]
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
        if commands := self._commands(text):
            return os.path.commonprefix(list(commands))  # noqa: RUF071
        if not ((paths := self._paths(text)) and (start := _last_mention(text))):
            return None
        common = os.path.commonprefix(paths)  # noqa: RUF071
        whole = len(paths) == 1 and not common.endswith("/")
        if len(common) < len(start[1] or start[2] or ""):  # they differ in letter case
            return text
        quote = '"' if " " in common else ""
        return f"{text[: start.start()]}@{quote}{common}" + f"{quote} " * whole

    def _commands(self, text: str) -> dict[str, str]:
        ours = {name: command.help for name, command in keymap.starting_with(text).items()}
        skills = {f"/{name}": s.description for name, s in self._toolbox.skills.found.items()}
        fitting = {name: about for name, about in skills.items() if text and name.startswith(text)}
        return fitting | ours | tasks.prompts(text, self._toolbox)

    def _paths(self, text: str) -> list[str]:
        if (typed := _last_mention(text)) is None:
            return []
        start, workspace = typed[1] or typed[2] or "", self._toolbox.settings.workspace
        return [*attachments.completions(start, workspace), *tasks.resources(start, self._toolbox)]


def _last_mention(text: str) -> re.Match[str] | None:
    return re.search(r'(?<!\S)@(?:"([^"\n]*)|([^\s"]*))\Z', text)
