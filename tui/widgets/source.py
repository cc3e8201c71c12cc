"""The loop's own source, with the phase that the run is in lit up."""

import functools
import inspect
import re
import textwrap

from textual.strip import Strip
from textual.widget import Widget

from agent import Agent
from agent import events as ev
from tui.widgets.line import Part, colours_of, strip

# The loop's comments name its phases.
KINDS = {
    "Think": "thought",
    "Answer": "answer",
    "Repair": "repair",
    "Act": "action",
    "Observe": "observation",
}
PHASES = {"prompt": "Think", "action": "Act", "observation": "Observe", "repair": "Repair"}


@functools.cache
def loop_source(width: int) -> list[tuple[str | None, str]]:
    """Each row, with the phase that it belongs to."""
    lines, phase = [], None
    for line in textwrap.dedent(inspect.getsource(Agent._loop)).splitlines():
        if (match := re.match(r"\s*# (\w+):", line)) and match[1] in KINDS:
            phase = match[1]
        phase = phase if line else None
        line = line.replace("    ", "  ")
        indent = line[: -len(line.lstrip())] + ("# " if line.lstrip().startswith("#") else "    ")
        rows = textwrap.wrap(line, max(width, 30), subsequent_indent=indent)
        lines += [(phase, row) for row in rows or [""]]
    return lines


class Source(Widget):
    BORDER_TITLE = "agent/loop.py"
    phase: str | None = None

    def watch_event(self, event: ev.Event) -> None:
        phase = PHASES.get(event.type, self.phase)
        if isinstance(event, ev.RunEnd):
            phase = "Answer" if event.answer is not None else None
        if phase != self.phase:
            self.phase = phase
            self.refresh()

    def render_line(self, y: int) -> Strip:
        colours, (width, height) = colours_of(self), self.size
        lines = loop_source(width - 1)
        lit = [at for at, (phase, _) in enumerate(lines) if phase and phase == self.phase] or [0]
        top = max(0, min(lit[0] - max(0, height - len(lit)) // 2, len(lines) - height))
        phase, text = lines[top + y] if top + y < len(lines) else (None, "")
        kind, on = KINDS.get(phase or "", "quiet"), phase is not None and phase == self.phase
        code, mark, comment = text.partition("#")
        parts: list[Part] = [("▌" if on else " ", kind), (code, "text" if on else "quiet")]
        parts.append((mark + comment, f"{kind} bold" if on else kind))
        return strip(parts, width, colours, colours.tinted(kind, 2) if on else colours.background)
