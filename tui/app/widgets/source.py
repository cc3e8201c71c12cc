"""The four files of the core, with the line at which the run stands lit up."""

import ast
import functools
import importlib
import inspect
from pathlib import Path

from textual.strip import Strip
from textual.widget import Widget

from agent import Agent
from tui.app.widgets.line import Part, colours_of, strip

# From the outside in, each with the kind of card whose colour it takes.
CORE = {
    "agent.loop": "answer",
    "agent.think": "thought",
    "agent.act": "action",
    "agent.react.prompt": "observation",
}
GUTTER = 4
FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef


class File:
    def __init__(self, module: str) -> None:
        self.path, self.kind = inspect.getfile(importlib.import_module(module)), CORE[module]
        text = Path(self.path).read_text("utf-8")
        self.name, self.lines = Path(self.path).name, text.splitlines()
        nodes = (n for n in ast.parse(text).body if isinstance(n, FUNCTION))
        self.functions = [range(n.lineno, (n.end_lineno or 0) + 1) for n in nodes]  # from line 1


@functools.cache
def core_files() -> list[File]:
    return [*map(File, CORE)]


class Source(Widget):
    """Like a debugger, it follows the run from file to file, until the person picks one."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self._agent = agent
        self._lit: dict[str, int] = {}  # the running line of each file, by its path
        self._picked: int | None = None
        self._scrolled: int | None = None  # the line at the top, if the person has scrolled

    def on_mount(self) -> None:
        self._ticker = self.set_interval(0.1, self.look, pause=True)

    def follow(self, running: bool) -> None:
        (self._ticker.resume if running and self.display else self._ticker.pause)()
        self.look()

    def look(self) -> None:
        if self.display and (lit := self._agent.running_lines()) != self._lit:
            self._lit = lit
            self._scrolled = None if self._picked is None else self._scrolled
            self.refresh()

    def next_file(self) -> None:
        """After the last file, it follows the run again."""
        at = self._at if self._picked is None and not self._lit else self._picked
        at = 0 if at is None else at + 1
        self._picked, self._scrolled = (at if at < len(CORE) else None), None
        self.refresh()

    def action_page(self, by: int) -> None:
        self._scrolled = max(1, self._top() + by * (self.size.height - 2))
        self.refresh()

    @property
    def _at(self) -> int:
        running = [at for at, file in enumerate(core_files()) if file.path in self._lit]
        return max(running, default=0) if self._picked is None else self._picked

    def _top(self) -> int:
        """The line at the top: the start of the running function, if its lit line then shows."""
        file, rows = core_files()[self._at], self.size.height - 1
        top = file.functions[0].start if self._at < len(CORE) - 1 else 1
        if lit := self._lit.get(file.path):
            function = next((lines for lines in file.functions if lit in lines), range(lit, lit))
            top = max(function.start, min(lit + 2, function.stop) - rows)
        return max(1, min(self._scrolled or top, len(file.lines) - rows + 1))

    def render_line(self, y: int) -> Strip:
        colours, file, width = colours_of(self), core_files()[self._at], self.size.width
        if y == 0:
            return strip(self._tabs(file), width, colours, colours.surface)
        number = self._top() + y - 1
        if number > len(file.lines):
            return strip([], width, colours, colours.background)
        text, lit = file.lines[number - 1], number == self._lit.get(file.path)
        if len(text) > width - GUTTER:
            text = text[: max(0, width - GUTTER - 1)] + "…"
        code, mark, comment = text.partition("#")
        parts = [("▌" if lit else " ", file.kind), (f"{number:>2} ", "quiet")]
        parts += [(code, "text bold" if lit else "text"), (mark + comment, file.kind)]
        back = colours.tinted(file.kind, 3) if lit else colours.background
        return strip(parts, width, colours, back)

    def _tabs(self, shown: File) -> list[Part]:
        tabs = [(f" {f.name} ", f.kind + " bold reverse" * (f is shown)) for f in core_files()]
        keys = [("  f5", "accent bold"), (" next file", "quiet"), ("  pgup pgdn", "accent bold")]
        return tabs + keys
