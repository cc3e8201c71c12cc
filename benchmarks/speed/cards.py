"""CPU for an append, a keystroke and a resize, with 30 cards and with 3,000."""

import asyncio
import time
from statistics import median

from textual.widgets import Static

from agent import events as ev
from benchmarks.speed.plain_widgets import PlainWidgets
from tui.app.app import MiniAgent
from tui.session.controller import Controller
from tui.settings import config


def text(number):
    return f"Card {number} says something that is long enough to wrap. " * 3


async def costs(ours, count):
    texts = [text(n) for n in range(count)]
    app = MiniAgent(Controller(config.load())) if ours else PlainWidgets(texts)
    async with app.run_test(size=(100, 30)) as pilot:
        if ours:
            app.main.deck.open(ev.Thought(n + 1, words) for n, words in enumerate(texts))
            app.main.sync()

        async def append(n):
            if ours:
                app.main.show(ev.Thought(count + n + 1, text(count + n)))
            else:
                await app.panel.mount(Static(text(count + n)))

        actions = {
            "Append": append,
            "Keystroke": lambda n: pilot.press("x"),
            "Resize": lambda n: pilot.resize_terminal(99 - n, 30),
        }
        result = {}
        await pilot.pause(0.5)
        for name, action in actions.items():
            times = []
            for n in range(15 if ours else 3):
                began = time.process_time()
                await action(n)
                await pilot.pause(0.15)
                times.append(1000 * (time.process_time() - began))
            result[name] = median(times)
    return result


def rows(_):
    few, many, plain_few, plain_many = (
        asyncio.run(costs(ours, count)) for ours in (True, False) for count in (30, 3000)
    )
    for name, cost in many.items():
        ours, growth = f"{cost:.0f} ms; {few[name]:.0f} ms at 30", cost / few[name]
        theirs = f"plain widgets {plain_many[name] / plain_few[name]:.0f}x"
        yield f"{name} at 3,000 cards", ours, theirs, f"{growth:.2f}x", "1.5x", growth <= 1.5
