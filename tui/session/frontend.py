"""What the controller needs from the app, the page or the command line."""

from typing import Any

from agent import events as ev
from agent.backends import Request
from agent.files import InputError
from tools.host import Form, NobodyThere
from tui.session.questions import Answer, Question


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

    async def ask(self, question: Question) -> Answer | None:
        """None means that nobody is there. The run goes on, and nothing is approved."""
        return None

    async def fill(self, form: Form) -> dict[str, Any] | None:
        """Have the person fill a form in. None means that they decline."""
        raise NobodyThere

    async def ask_human(self, request: Request) -> str:
        """Have the person write the model's reply."""
        raise InputError("The human backend needs a terminal. Use the app or `mini-agent run`.")
