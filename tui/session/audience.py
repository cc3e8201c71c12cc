"""Those who only watch a conversation."""

from collections.abc import Awaitable
from typing import Protocol, TypeVar

from agent import events as ev

T = TypeVar("T")


class Viewer(Protocol):
    def publish(self, event: ev.Event, /) -> None: ...

    def show_waiting(self, waiting: bool) -> None:
        """The run has begun, or has ceased, to wait for the presenter."""


class Audience(list[Viewer]):
    def publish(self, event: ev.Event) -> None:
        for viewer in self:
            viewer.publish(event)

    async def wait_for(self, answer: Awaitable[T]) -> T:
        for viewer in self:
            viewer.show_waiting(True)
        try:
            return await answer
        finally:
            for viewer in self:
                viewer.show_waiting(False)
