"""Get an embedded model for a person: the question, the download, and its progress in words."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from agent.backends.catalogue import DEFAULT, Model, find
from agent.support.files import InputError
from agent.support.text import size_text
from agent.support.threads import in_thread
from tui.settings import Choice

if TYPE_CHECKING:
    from agent.backends.embedded.install import Report

T = TypeVar("T")


def missing(choice: Choice) -> Model | None:
    """The model that has to be downloaded before this choice can answer."""
    if choice.backend != "embedded":
        return None
    from agent.backends.embedded import machine

    if problem := machine.why_no_engine():
        raise InputError(problem)
    return None if (model := find(choice.model)).installed else model


def question(model: Model) -> str:
    return f"Download {model.with_size} and run it on this machine?"


def details(model: Model) -> str:
    """What a person should know before they answer the question."""
    if not model.licence:
        return f"It comes from {model.repo} on the Hugging Face hub."
    return (
        f"{model.name} ({model.licence}) comes from the Hugging Face hub, and then works offline "
        f"in {size_text(model.memory)} of memory."
        + "".join(f" {extra.name} comes with it, {extra.about}." for extra in model.extras)
        + " `mini-agent models` lists smaller downloads." * (model == DEFAULT)
    )


class Progress:
    """Turns reports into lines such as "downloading 40% of 1.1 GB, 2 min left"."""

    def __init__(self, show: Callable[[str], None], *, in_bytes: bool) -> None:
        self._show, self._in_bytes = show, in_bytes
        self._work, self._first, self._began, self._shown = ("", 0), 0, 0.0, 0.0

    def __call__(self, doing: str, done: int, total: int) -> None:
        now = time.monotonic()
        if (doing, total) != self._work:  # time it from here: what was there already took none
            self._work, self._first, self._began, self._shown = (doing, total), done, now, 0
        if now - self._shown < 0.5:
            return
        self._shown, line = now, doing
        if total:
            line += f" {done / total:.0%}" + f" of {size_text(total)}" * self._in_bytes
        if total and done > self._first and now - self._began > 2:
            left = (total - done) * (now - self._began) / (done - self._first)
            line += f", {left:.0f} s left" if left < 90 else f", {left / 60:.0f} min left"
        self._show(line)


async def pull(model: Model, show: Callable[[str], None]) -> None:
    def work(report: "Report") -> None:
        from agent.backends.embedded import install

        install.pull(model, report)
        for extra in model.extras:
            with contextlib.suppress(InputError):  # search works without it, and `models` shows it
                install.pull(extra, report)

    await with_progress(work, show)


async def with_progress(work: Callable[["Report"], T], show: Callable[[str], None]) -> T:
    """Do slow work on a thread. Cancelling ends the work at its next report."""
    loop, over = asyncio.get_running_loop(), threading.Event()
    progress = Progress(lambda line: None if over.is_set() else show(line), in_bytes=True)

    def report(doing: str, done: int, total: int) -> None:
        if over.is_set():
            raise asyncio.CancelledError
        with contextlib.suppress(RuntimeError):  # the program is ending
            loop.call_soon_threadsafe(progress, doing, done, total)

    show("starting")
    try:
        return await in_thread(work, report)
    finally:
        over.set()
        show("")
