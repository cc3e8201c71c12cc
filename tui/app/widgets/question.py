"""A question that one key answers. It takes the place of the task input while it waits."""

import asyncio
import time
from collections.abc import Callable, Sequence

from textual import events
from textual.content import Content
from textual.widget import Widget

from tui.app.widgets.editor import Editor
from tui.app.widgets.line import Keys
from tui.present.safe import inert

FRAME = 6  # cells of margin, border and padding
QUIET = 0.6  # seconds without typing before a key counts as an answer


class Question(Widget, can_focus=True):
    def __init__(self, editor: Editor, changed: Callable[[], None]) -> None:
        super().__init__()
        self.keys: Keys = ()
        self._warnings: Sequence[str] = ()
        self._answer: asyncio.Future[str | None] | None = None
        self._editor, self._changed = editor, changed

    @property
    def waiting(self) -> bool:
        return self._answer is not None and not self._answer.done()

    async def ask(self, title: str, keys: Keys, warnings: Sequence[str] = ()) -> str | None:
        """The key that was pressed, or None if the question was withdrawn."""
        self.answer(None)
        self._answer = answer = asyncio.Future[str | None]()
        self.border_title, self.keys, self._warnings = Content(inert(title)), keys, warnings
        self.refresh(layout=True)
        self.call_later(self._changed)
        try:
            return await answer
        finally:
            self.call_later(self._changed)

    def answer(self, key: str | None) -> None:
        if self._answer and self.waiting:
            self._answer.set_result(key)

    def render(self) -> Content:
        rows, width = [Content()], self.app.size.width - FRAME
        elsewhere = self.screen.focused not in (self, None)  # there, these keys mean other things
        for key, label in [("tab", "come back here to answer")] if elsewhere else self.keys:
            offer = Content.assemble((key, "bold $accent"), f" {inert(label)}")
            if rows[-1].cell_length + offer.cell_length > width:  # a key stays with its label
                rows.append(Content())
            rows[-1] += offer + "   "
        warnings = [Content.styled(inert(text), "bold $warning") for text in self._warnings]
        return Content("\n").join(row.rstrip() for row in [*warnings, *rows] if row)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.refresh(layout=True)

    def on_key(self, event: events.Key) -> None:
        if not (event.is_printable or event.key in ("enter", "tab")):
            return
        answers = event.key in dict(self.keys)
        if self._editor.text and time.monotonic() - self._editor.typed < QUIET:
            # The question interrupted a sentence, whose next "y" must approve nothing.
            self._editor.insert(event.character or "" if event.is_printable else "")
            self._editor.typed = self._editor.typed if answers else time.monotonic()
            event.stop()
        elif answers:
            self.answer(event.key)
            event.stop()
        elif (event.character or "").isalpha():  # the screen would take it for a key on a card
            event.stop()
