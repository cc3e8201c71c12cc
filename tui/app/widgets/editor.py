"""Text boxes in which Enter sends and a paste keeps its lines."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from tui.present.safe import inert
from tui.session.controller import LONGEST_TASK
from tui.session.conversations import traces

PAGING = {"pageup": -1, "pagedown": 1}


class Editor(TextArea):
    @dataclass
    class Sent(Message):
        text: str

    def __init__(self, text: str = "", **options: Any) -> None:
        super().__init__(inert(text), highlight_cursor_line=False, **options)
        self.cursor_blink = False  # a blinking cursor costs 2 kB a second over SSH
        self.typed = 0.0  # when the last key came

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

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
            self.post_message(self.Sent(self.text))
        elif key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        else:
            return False
        return True

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if len(event.text) + len(self.text) > LONGEST_TASK:
            event.prevent_default()
            self.notify(f"That is over {LONGEST_TASK:,} characters. Put it in a file instead.")
        event.text = inert(event.text.replace("\r\n", "\n").replace("\r", "\n"))


class TaskInput(Editor):
    def __init__(self, steer: Callable[[int], bool], complete: Callable[[str], str | None]) -> None:
        super().__init__(placeholder="Give the agent a task")
        self.steer = steer  # offered the arrows while empty
        self.complete = complete  # offered the tab key
        self._history: list[str] | None = None  # newest first; read when first wanted
        self._sent: list[str] = []
        self._at, self._draft = -1, ""

    def remember(self, task: str) -> None:
        self._sent.insert(0, task)
        self._history, self._at = None, -1

    def handle(self, key: str) -> bool:
        if key == "tab" and self.text:  # on the cards, the rest of the sentence would be commands
            if completed := self.complete(self.text):
                self.put(completed)
            return True
        if by := PAGING.get(key):
            self.screen.call_later(self.screen.run_action, f"page({by})")
            return True
        if key not in ("up", "down"):
            return super().handle(key)
        if not self.text and self.steer(-1 if key == "up" else 1):
            return True
        nav = self.navigator
        edge = nav.is_first_wrapped_line if key == "up" else nav.is_last_wrapped_line
        recalled = self._history and self._at >= 0 and self.text == self._history[self._at]
        if not (recalled or edge(self.cursor_location)):
            return False
        if self._history is None:
            self._history = list(dict.fromkeys([*self._sent, *traces.recent_tasks()]))
        at = self._at + (1 if key == "up" else -1)
        if -1 <= at < len(self._history):
            self._draft = self.text if self._at < 0 else self._draft
            self._at = at
            self.put(self._history[at] if at >= 0 else self._draft)
        return True
