"""Stream a run to browsers, in the format of Server-Sent Events.

All viewers read one list of numbered messages, each at their own speed. The numbers let a viewer
who reconnects go on from the last message they saw.
"""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator

from agent import events as ev
from tui.session.frontend import Audience
from tui.web.view import Change, Shows, View

BATCH = 50  # messages to send before other tasks get a turn
HEARTBEAT = 4.0  # seconds; after a longer silence, the page assumes the connection is lost


class Feed(Audience):
    def __init__(self, shows: Shows | None = None) -> None:
        self._shows, self.view = shows, View(shows)
        self._waiting: deque[ev.Event | Change] = deque()  # rendered when somebody first reads
        self._messages: list[bytes] = []
        self._cleared = 0  # messages dropped by clear(); the numbering goes on after them
        self._news = asyncio.Event()
        self._closed = False

    def publish(self, item: ev.Event | Change) -> None:
        """Queue an item. This never waits or renders, so that no viewer can slow the run."""
        self._waiting.append(item)
        self._news.set()
        self._news.clear()

    def show_waiting(self, waiting: bool) -> None:
        self.publish({"type": "waiting", "waiting": waiting})

    def clear(self) -> None:
        """Empty every page, and forget what was on it."""
        self._cleared += len(self._messages)
        self.view, self._messages = View(self._shows, self._cleared), []
        self._waiting.clear()
        self.publish({"type": "clear"})

    def close(self) -> None:
        self._closed = True
        self._news.set()

    async def follow(self, seen: int) -> AsyncIterator[bytes]:
        """Every message after number `seen`, then each new one."""
        yield b"retry: 500\n\n"
        seen = min(seen, self._cleared + len(self._messages))
        while True:
            at = max(0, seen - self._cleared)
            while self._waiting and len(self._messages) < at + BATCH:
                self._render(self._waiting.popleft())
            if batch := self._messages[at : at + BATCH]:
                seen = self._cleared + at + len(batch)
                yield b"".join(batch)
                await asyncio.sleep(0)
            elif self._closed:
                yield b"event: end\ndata:\n\n"
                return
            else:
                try:
                    async with asyncio.timeout(HEARTBEAT):
                        await self._news.wait()
                except TimeoutError:
                    yield b"event: beat\ndata:\n\n"

    def _render(self, item: ev.Event | Change) -> None:
        change = self.view.change(item) if isinstance(item, ev.Event) else item
        number = self._cleared + len(self._messages) + 1
        self._messages.append(f"id: {number}\ndata: {json.dumps(change)}\n\n".encode())
