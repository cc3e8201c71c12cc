"""What the controller needs from the app, the page or the command line, and from an audience."""

import asyncio
import signal
import sys
from collections.abc import Callable
from typing import Any

from agent import events as ev
from agent.backends import Request
from agent.support.files import InputError
from tools.host import Form, NobodyThere
from tui.session.pausing.questions import Answer, Question


class Frontend:
    """This one shows nothing and approves nothing. Each real one overrides what it can do."""

    def show(self, event: ev.Event) -> None:
        """The run has yielded this event."""

    def show_branch(self) -> None:
        """Another conversation, or another branch of it, has taken the place of the one shown."""

    def show_state(self) -> None:
        """A run or a download has started or ended."""

    def show_progress(self, line: str) -> None:
        """Slow work outside a run's steps has come this far. An empty line: it is over."""

    def tell(self, text: str, *, problem: bool = False, label: str = "Notice") -> None:
        """A command of the person's has had this result."""

    async def confirm(self, question: str, details: str) -> bool:
        return False

    async def ask(self, question: Question) -> Answer | None:
        """None means that nobody is there. The run goes on, and nothing is approved."""
        return None

    async def fill(self, form: Form) -> dict[str, Any] | None:
        """Have the person fill a form in. None means that they decline."""
        raise NobodyThere

    async def ask_human(self, request: Request) -> str:
        """Have the person write the model's reply."""
        raise InputError("The human backend needs a terminal. Use the app or `mini-agent run`.")


class Audience:
    """Those who only watch a conversation. Here there are none; a shared link has some."""

    def publish(self, event: ev.Event, /) -> None:
        """The conversation has this event."""

    def clear(self) -> None:
        """Another conversation, or another branch, takes the place of all that was published."""

    def show_waiting(self, waiting: bool) -> None:
        """The run has begun, or has ceased, to wait for the presenter."""


def on_ending_signal(handler: Callable[[], object]) -> None:
    """The signals that end a front end in good order."""
    if sys.platform != "win32":
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as `nohup` sets it
            numbers.append(signal.SIGHUP)
        for number in numbers:
            asyncio.get_running_loop().add_signal_handler(number, handler)
