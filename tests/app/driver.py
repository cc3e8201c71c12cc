"""Press keys in a headless app, and wait for what the screen shows."""

import asyncio
import contextlib
import time

from textual import events

from tui.app.app import MiniAgent
from tui.session.controller import Controller
from tui.settings import config

NAMES = {"[": "left_square_bracket", "]": "right_square_bracket", "+": "plus", "-": "minus"}
NAMES |= {"/": "slash"}
CHARACTERS = {"enter": "\r", "tab": "\t", "space": " "}


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.controller, self.main = app, pilot, app.controller, app.main

    @property
    def rows(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(row.text.replace("\xa0", " ").rstrip() for row in self.rows)

    async def until(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, f"The screen stayed:\n{self.text}"
            await asyncio.sleep(0.01)
        await self.settle()

    async def settle(self):
        """Let the widgets work off their messages, and those that these lead to.

        The pilot's own wait is for an idle process, which takes 40 ms or more for each key.
        """
        for _ in range(3):
            await self.pilot.pause(0)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def gone(self, text):
        await self.until(lambda: text not in self.text)

    async def press(self, *keys):
        for key in keys:
            character = key if len(key) == 1 else CHARACTERS.get(key)
            self.app.post_message(events.Key(NAMES.get(key, key), character))
            await self.settle()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def send(self, text):
        await self.paste(text)
        await self.press("enter")

    async def replace(self, text):
        await self.press("f7", "backspace")
        await self.send(text)

    async def select(self, text):
        """Move to the first card that holds the text."""
        if self.app.focused is not self.main.deck:
            await self.press("tab")
        await self.press("home")
        for _ in range(60):
            if text in self.main.deck.card.text:
                return
            await self.press("down")
        raise AssertionError(f"No card has {text!r}:\n{self.text}")

    async def click(self, text):
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), y))


@contextlib.asynccontextmanager
async def opened(size=(80, 24), task="", trace=None, **flags):
    flags = {
        name: str(value) if name in ("script", "tools") else value for name, value in flags.items()
    }
    app = MiniAgent(Controller(config.load({"pace": 0} | flags)), task=task, trace=trace)
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Driver(app, pilot)


def local(server):
    return {
        "base_url": server.url,
        "model": server.model,
        "api_key": server.key,
        "protocol": "text",
    }
