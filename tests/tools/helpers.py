import asyncio
import contextlib
import time

import psutil

from agent.act import call
from agent.events import Action

EARLIER = []  # the processes that were there before this test


async def use(tool, *values, **args):
    """The observation that the loop would get from this call."""
    args |= dict(zip(tool.parameters["properties"], values, strict=False))
    return await call(tool, Action(1, "1", tool.name, args))


async def text(tool, *values, **args):
    seen = await use(tool, *values, **args)
    assert seen.ok, seen.text + seen.traceback
    return seen.text


async def error(tool, *values, **args):
    seen = await use(tool, *values, **args)
    assert not seen.ok, seen.text
    assert not seen.traceback, seen.traceback
    return seen.text


async def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.02)
    return value


def gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def children():
    """All that this test has started, but for the helpers from which `mini` forks."""
    found = []
    for child in set(psutil.Process().children(recursive=True)) - set(EARLIER):
        with contextlib.suppress(psutil.NoSuchProcess):
            if not (gone(child.pid) or "from multiprocessing." in " ".join(child.cmdline())):
                found.append(child)
    return found
