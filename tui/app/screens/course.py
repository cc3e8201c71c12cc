"""The course in the app: a lesson and its run as cards, checked again on each save."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator
from typing import Any

from textual.app import ComposeResult
from textual.worker import Worker

from agent.support.files import InputError
from agent.support.text import clip
from tui.app import running
from tui.app.screens.main import MainScreen
from tui.app.screens.page import Page
from tui.app.widgets.line import Keys, Line
from tui.learn.check import Check, fault_of, mark
from tui.learn.exercises import EXERCISES
from tui.learn.folder import Folder
from tui.present.cards import Card
from tui.session.controller import Controller

KEYS = {
    "r": ("check", "Check your code now. Saving it does that too"),
    "h": ("hint", "The next hint, and after the last one the solution"),
    "l": ("lesson", "Show the exercise and its fault again"),
    "n": ("next", "The next exercise, once this one has passed"),
    "p": ("previous", "The exercise before. Your code stays as it is"),
    "s": ("skip", "Take our solution and go on. Your code is kept"),
    "x": ("reset", "Start this exercise afresh. Your code is kept"),
}


class CourseScreen(MainScreen):
    AUTO_FOCUS = "Deck"
    BINDINGS = [
        *((key, action) for key, (action, _) in KEYS.items()),
        ("ctrl+g", "check"),
        ("ctrl+n", "lesson"),
    ]

    def __init__(self, folder: Folder, controller: Controller, notices: list[str]) -> None:
        super().__init__(controller, notices)
        self._folder, self._heading = folder, Line(id="title")
        self._work: Worker[None] | None = None
        self._saved = self._saves()

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from super().compose()

    async def _begin(self) -> None:
        self.set_interval(0.25, self._look_for_a_save)
        self.action_lesson(*self.welcome.notices)

    def sync(self) -> None:
        super().sync()
        self.welcome.display, self.deck.display, self.input.display = False, True, False
        if not (self.question.waiting or self.human):
            self.set_focus(self.deck)
        exercise, progress = self._folder.exercise, self._folder.progress
        self.status.display = exercise is EXERCISES[-1]  # only a real model has things to report
        pips = [
            ("■", "answer") if e.number in progress.passed else ("□", "quiet") for e in EXERCISES
        ]
        file = "checking…" if self.controller.running else f"edit {self._folder.file}"
        file = file if len(file) < 42 else f"edit …{file[-35:]}"
        title = (f" {clip(exercise.name, 26):<26}", "text bold")
        self._heading.show(title, *pips, (f"  {file}", "quiet"))

    def _keys(self) -> Keys:
        passed = self._folder.exercise.number in self._folder.progress.passed
        onward = ("n", "next") if passed else ("s", "skip")
        stop = [("esc", "stop")] * self.controller.running
        middle = [("h", "hint"), ("l", "lesson"), ("i", "inspect"), ("r", "check"), ("^q", "quit")]
        return [*stop, onward, *middle, ("f1", "help")]

    def _saves(self) -> list[tuple[str, int]]:
        with contextlib.suppress(OSError):  # an editor may be half-way through its save
            return sorted((f.name, f.stat().st_mtime_ns) for f in self._folder.path.glob("*.py"))
        return []

    def _look_for_a_save(self) -> None:
        if (now := self._saves()) != self._saved and self._folder.file.exists():
            self._saved = now
            self.action_check()

    def _instead(self, work: Coroutine[Any, Any, None]) -> None:
        """Do this in the place of whatever is going on."""
        if self._work:
            self._work.cancel()
        self._work = self.spawn(work)

    async def _run(self, check: Check) -> bool:
        if (run := await running.watch(self, check)) is None:
            return False
        await asyncio.wait([run])
        return not (run.cancelled() or run.exception())

    def _say(self, *cards: Card) -> None:
        self.deck.live = False
        self.deck.select(None)
        self.deck.show_from_top(list(cards))
        self.sync()

    def action_lesson(self, *notices: str) -> None:
        async def lesson() -> None:
            exercise = self._folder.exercise
            await self._run(fault_of(exercise, self._folder))
            self._say(
                *exercise.lesson(), *(Card("notice", "Notice", n, open=True) for n in notices)
            )

        self._instead(lesson())

    def action_check(self) -> None:
        async def check() -> None:
            self._say(await mark(self._folder.exercise, self._folder, self._run))

        self._instead(check())

    def action_hint(self) -> None:
        with self._explained():
            self._say(self._folder.hint(self._folder.exercise))

    def action_next(self) -> None:
        number, progress = self._folder.exercise.number, self._folder.progress
        if number not in progress.passed | progress.skipped:
            self.notify("This one has not passed yet. h gives a hint, and s skips it.")
        elif number == len(EXERCISES):
            self.notify("That was the last exercise.")
        else:
            self._go_to(number + 1)

    def action_previous(self) -> None:
        self._go_to(self._folder.exercise.number - 1)

    def _go_to(self, number: int) -> None:
        with self._explained():
            self._folder.go_to(number)
            self.action_lesson()

    def action_skip(self) -> None:
        with self._explained():
            self._rewritten(self._folder.skip(self._folder.exercise))

    def action_reset(self) -> None:
        with self._explained():
            self._rewritten(self._folder.reset(self._folder.exercise))

    def _rewritten(self, said: str) -> None:
        self._saved = self._saves()
        self.action_lesson(f"{said} Reload it in your editor.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.tell(str(error), problem=True)

    def action_help(self) -> None:
        rows = {key: text for key, (_, text) in KEYS.items()}
        rows |= {"↑ ↓": "Select a card", "i": "Inspect its step: the request and the raw reply"}
        rows |= {"^o": "Choose the model for the last exercise", "^q": "Quit. Progress is kept"}
        text = "\n".join(f"{key:<5} {text}" for key, text in rows.items())
        self.app.push_screen(Page("Keys  (^ is Ctrl)", [Card("action", "Course", text, open=True)]))
