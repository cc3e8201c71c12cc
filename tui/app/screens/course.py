"""The course in the app: a lesson and its run as cards, checked again on each save."""

import asyncio
import contextlib

from textual.app import ComposeResult
from textual.worker import Worker

from agent.support.text import clip
from tui.app import outside, running
from tui.app.screens.main import MainScreen
from tui.app.screens.page import Page
from tui.app.widgets.line import Keys, Line
from tui.learn.check import Check, fault_of, mark, skip
from tui.learn.exercises import ENDING, EXERCISES, SKIP
from tui.learn.folder import Folder
from tui.present.cards import Card
from tui.session.controller import Controller

RELOAD = " Reload it in your editor."
KEYS = {
    "e": ("edit", "Open your file in $EDITOR"),
    "r": ("instead('check')", "Check your code now. Saving it does that too"),
    "ctrl+t": ("stepping", "Step through it: each request's line, and its messages"),
    "h": ("hint", "The next hint, and after the last one the solution"),
    "l": ("instead('lesson')", "Show the exercise and its fault again"),
    "n": ("next", "The next exercise, once this one has passed"),
    "p": ("instead('move', -1)", "The exercise before. Your code stays as it is"),
    "s": ("instead('skip')", "Take our code for what does not pass, and go on"),
    "x": ("instead('reset')", "Start this exercise afresh. Your code is kept"),
}


class CourseScreen(MainScreen):
    AUTO_FOCUS = "Deck"
    BINDINGS = [
        *((key, action) for key, (action, _) in KEYS.items()),
        ("ctrl+g", "instead('check')"),
        ("ctrl+x", "edit"),
        ("ctrl+n", "instead('lesson')"),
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
        self.action_instead("lesson", *self.welcome.notices)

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
        if self.question.waiting or self.human:
            return super()._keys()
        passed = self._folder.exercise.number in self._folder.progress.passed
        onward = ("n", "next") if passed else ("s", "skip")
        stop = [("esc", "stop")] * self.controller.running
        step = "^t", "stop stepping" if self.controller.breakpoints.stepping else "step"
        middle = [("e", "edit"), ("h", "hint"), ("l", "lesson"), ("i", "inspect"), step]
        return [*stop, onward, *middle, ("^q", "quit"), ("f1", "help")]

    def _saves(self) -> list[tuple[str, int]]:
        with contextlib.suppress(OSError):  # an editor may be half-way through its save
            return sorted((f.name, f.stat().st_mtime_ns) for f in self._folder.path.glob("*.py"))
        return []

    def _look_for_a_save(self) -> None:
        if (now := self._saves()) != self._saved and self._folder.file.exists():
            self._saved = now
            self.action_instead("check")

    def action_instead(self, work: str, *arguments: object) -> None:
        """Do this in the place of whatever is going on."""
        if self._work:
            self._work.cancel()
        self._work = self.spawn(getattr(self, f"_{work}")(*arguments))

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

    async def _lesson(self, *notices: str) -> None:
        self._saved, exercise = self._saves(), self._folder.exercise
        await self._run(fault_of(exercise, self._folder))
        self._say(*exercise.lesson(), *(Card("notice", "Notice", n, open=True) for n in notices))

    async def _check(self) -> None:
        self._say(await mark(self._folder.exercise, self._folder, self._run))

    async def _move(self, by: int) -> None:
        self._folder.go_to(self._folder.exercise.number + by)
        await self._lesson()

    async def _skip(self) -> None:
        await self.controller.stop()
        if await self.confirm(SKIP, ""):
            self.tell("Finding out what passes…")
            await self._lesson(await skip(self._folder.exercise, self._folder) + RELOAD)

    async def _reset(self) -> None:
        await self._lesson(self._folder.reset(self._folder.exercise) + RELOAD)

    def action_stepping(self) -> None:
        super().action_stepping()
        self.action_instead("check")

    def action_edit(self) -> None:
        self.spawn(outside.edit(self.app, self._folder.file))

    def action_hint(self) -> None:
        async def hint() -> None:
            self._say(self._folder.hint(self._folder.exercise))

        self.spawn(hint())

    def action_next(self) -> None:
        number, progress = self._folder.exercise.number, self._folder.progress
        if number not in progress.passed | progress.skipped:
            self.notify("This one has not passed yet. h gives a hint, and s skips it.")
        elif number == len(EXERCISES):
            self.app.push_screen(Page("The end of the course, and where to go next", ENDING))
        else:
            self.action_instead("move", 1)

    def action_help(self) -> None:
        rows = {key.replace("ctrl+", "^"): text for key, (_, text) in KEYS.items()}
        rows |= {"↑ ↓": "Select a card", "i": "Inspect its step: the request and the raw reply"}
        rows |= {"^o": "Choose the model for the last exercise", "^q": "Quit. Progress is kept"}
        text = "\n".join(f"{key:<5} {text}" for key, text in rows.items())
        self.app.push_screen(Page("Keys  (^ is Ctrl)", [Card("action", "Course", text, open=True)]))
