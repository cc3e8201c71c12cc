"""Text boxes in which Enter sends and a paste keeps its lines, and what can be typed next."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widgets import Static, TextArea

from agent.support.text import plural
from tui.app import keymap, outside
from tui.app.widgets.line import explained
from tui.present.safe import inert
from tui.session.assembly.toolbox import Toolbox
from tui.session.controller import LONGEST_TASK
from tui.session.conversations import traces
from tui.session.typed import tasks

MOST_ROWS = 6


class Editor(TextArea):
    BINDINGS = [
        ("alt+b,alt+left", "cursor_word_left"),
        ("alt+f,alt+right", "cursor_word_right"),
        ("alt+d,ctrl+delete", "delete_word_right"),
        ("ctrl+x", "outside"),
    ]

    @dataclass
    class Sent(Message):
        text: str

    def __init__(self, text: str = "", **options: Any) -> None:
        super().__init__(inert(text), highlight_cursor_line=False, **options)
        self.cursor_blink = False  # a blinking cursor costs 2 kB a second over SSH
        self._pastes: dict[str, str] = {}  # by the words that stand for each
        self.typed = 0.0  # when the last key came

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    @property
    def whole(self) -> str:
        """The text, with its pastes unfolded."""
        return re.sub(r"\[paste [^]]*]", lambda m: self._pastes.get(m[0], m[0]), self.text)

    def action_outside(self) -> None:
        async def edit(before: str) -> None:
            if (text := await outside.edit(self.app, before)) is not None:
                self.put(text if before.endswith("\n") else text.removesuffix("\n"))

        self.run_worker(explained(self, edit(self.whole)))

    def put(self, text: str) -> None:
        self.text = inert(text)
        self.move_cursor(self.document.end)

    async def on_key(self, event: events.Key) -> None:
        self.typed = time.monotonic()
        if not self.handle(event.key):
            # Left to Textual, an editing key acts after the letters that came in the same packet.
            bound = self._bindings.key_to_bindings.get(event.key)
            if not (bound and await self.app.run_action(bound[0].action, self)):
                return
        event.stop()
        event.prevent_default()

    def handle(self, key: str) -> bool:
        if key == "enter":
            self.post_message(self.Sent(self.whole))
        elif key in ("ctrl+j", "shift+enter", "alt+enter"):
            self.insert("\n")
        else:
            return False
        return True

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if len(event.text) + len(self.whole) > LONGEST_TASK:
            event.prevent_default()
            self.notify(f"That is over {LONGEST_TASK:,} characters. Put it in a file instead.")
        event.text = inert(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        if (lines := event.text.count("\n") + 1) > 10 or len(event.text) > 1000:
            label = f"[paste {len(self._pastes) + 1}: {plural(lines, 'line')}]"
            self._pastes[label], event.text = event.text, label


class TaskInput(Editor):
    def __init__(self, steer: Callable[[int], bool], complete: Callable[[str], str]) -> None:
        super().__init__(placeholder="Give the agent a task")
        self.steer = steer  # offered the arrows while empty
        self.complete = complete  # offered the tab key
        self._sent: list[str] = []
        self._history: list[str] = []  # what was being typed, and then ever older tasks
        self._at = 0

    def take(self) -> None:
        """Empty the input. The arrow brings its text back."""
        self._sent[:0] = filter(str.strip, [self.whole])
        self._at = 0
        self.put("")

    def handle(self, key: str) -> bool:
        if key == "tab" and self.text:  # on the cards, the rest of the sentence would be commands
            if (completed := self.complete(self.text)) != self.text:
                self.put(completed)
            return True
        if key not in ("up", "down"):
            return super().handle(key)
        if not self.text and self.steer(-1 if key == "up" else 1):
            return True
        nav = self.navigator
        edge = nav.is_first_wrapped_line if key == "up" else nav.is_last_wrapped_line
        if not ((self._at and self.text == self._history[self._at]) or edge(self.cursor_location)):
            return False
        at = self._at + (1 if key == "up" else -1)
        if (self._at, at) == (0, 1):
            self._history = [self.text, *dict.fromkeys([*self._sent, *traces.recent_tasks()])]
        if 0 <= at < len(self._history):
            self._at = at
            self.put(self._history[at])
        return True


class Suggestions(Static):
    """The commands after a `/`, and the files and resources after an `@`."""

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
