"""F2, the switches, and the idle app."""

import pytest

from tests.app.driver import opened
from tests.command import script, write
from tests.test_guards import FORGED
from tui.app.widgets.source import core_files

SLOW = """
import asyncio
from agent import tool

@tool
async def wait():
    await asyncio.sleep(600)
"""


def lit(app):
    return [row for row in app.text.splitlines() if row.startswith("▌")]


async def test_the_running_line_is_lit_in_whichever_file_it_is():
    flags = {"script": script("Action: wait()"), "tools": write("slow.py", SLOW), "step": True}
    async with opened((100, 28), task="Go", **flags) as app:
        await app.sees("before reply 1")
        await app.press("f2")
        for line in ("guards.before_request(state)", "await approve(", "await execute(tool, args)"):
            await app.until(lambda line=line: any(line in row for row in lit(app)))
            if "execute" not in line:
                await app.until(lambda: app.main.question.waiting and "enter step" in app.text)
                await app.press("enter")
        await app.press("f5")
        await app.until(lambda: any("async for event in act(state)" in row for row in lit(app)))


@pytest.mark.parametrize("size", [(100, 28), (140, 40)])
async def test_every_line_can_be_read_and_each_function_fits_the_screen(size):
    async with opened(size) as app:
        await app.press("f2")
        for file in core_files():
            assert max(map(len, file.functions)) < app.main.source.size.height
            seen = ""
            for key in ["pageup"] * 2 + ["pagedown"] * 6:
                await app.press(key)
                seen += app.text
            assert not [
                n for n, line in enumerate(file.lines, 1) if f"{n:>2} {line}".rstrip() not in seen
            ]
            await app.press("f5")


async def test_a_switch_takes_effect_and_shows_on_the_status_line():
    async with opened(script=script(FORGED)) as app:
        await app.press("f8")
        await app.sees("● on   stop")
        await app.press("enter")
        await app.sees("○ off  stop")
        await app.press("escape")
        await app.sees("OFF: stop")
        await app.send("What is 6 * 7?")
        await app.sees("Answer      It is 41.", "From the model's own knowledge")


async def test_no_timer_runs_when_the_app_is_idle():
    """So it draws nothing, and sends nothing over SSH."""
    async with opened() as app:
        await app.press("f2", "enter")
        await app.sees("^n new")

        def ticking():
            timers = [t for node in app.main.walk_children(with_self=True) for t in node._timers]
            assert timers
            return [t for t in timers if t._task and not t._task.done() and t._active.is_set()]

        await app.until(lambda: not ticking())
