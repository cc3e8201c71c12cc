"""What a person types while a model is at work. It reads that at its next step."""

from collections.abc import Callable

from agent.keys import redact


class Inbox:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.open = False  # a model is at work
        self.unread: list[str] = []
        self._changed = changed

    @property
    def hint(self) -> str:
        """What an empty input says."""
        if self.unread:
            return "Sent. The model reads that at its next step"
        return "Tell the model something" if self.open else "Give the agent a task"

    def add(self, text: str) -> None:
        self.unread.append(redact(text.strip()))
        self._changed()

    def take(self) -> str:
        text, self.unread = "\n\n".join(self.unread), []
        self._changed()
        return text
