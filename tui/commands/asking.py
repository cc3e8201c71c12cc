"""Ask the person at a terminal, line by line."""

import asyncio
import contextlib
import io
import sys
from collections.abc import Iterator
from typing import Any

from agent.support.threads import in_thread
from tools.host import Form, NobodyThere
from tui.commands import say
from tui.present.safe import inert


async def line(prompt: str) -> str | None:
    """A line from stdin, read without Python's buffer, whose lock would hold up the exit."""
    print(inert(prompt), end="", file=sys.stderr, flush=True)
    if sys.platform != "win32" and sys.stdin.isatty():
        await _typed()
    data = await in_thread(io.FileIO(0, closefd=False).readline)
    return data.decode("utf-8", "replace").rstrip("\r\n") if data else None


async def _typed() -> None:
    """Wait for a line without reading it, so that a withdrawn question takes no later answer."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(0, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(0)


async def agrees(question: str) -> bool:
    return (await line(f"{question} [y]es, [n]o: ") or "").strip().lower() in ("y", "yes")


def agrees_now(question: str) -> bool:
    return asyncio.run(agrees(question))


async def fill(form: Form) -> dict[str, Any] | None:
    if not sys.stdin.isatty():
        raise NobodyThere
    say("\n".join(filter(None, (form.title, form.message))))
    if not form.fields:
        return {} if await agrees("Accept?") else None
    say("Ctrl+D declines.")
    entries = {field.name: field.default for field in form.fields}
    while True:
        for field in form.fields:
            hint = field.hint and f" ({field.hint})"
            usual = entries[field.name] and not field.secret and f" [{entries[field.name]}]"
            with _unechoed() if field.secret else contextlib.nullcontext():
                typed = await line(f"{field.label}{hint}{usual or ''}: ")
            if typed is None:
                return None
            entries[field.name] = typed or entries[field.name]
        try:
            return form.read(entries)
        except ValueError as error:
            say(str(error))


@contextlib.contextmanager
def _unechoed() -> Iterator[None]:
    """`getpass` would block, and could not be cancelled."""
    if sys.platform == "win32":
        yield
        return
    import termios

    usual = termios.tcgetattr(0)
    quiet = [*usual[:3], usual[3] & ~termios.ECHO | termios.ECHONL, *usual[4:]]
    termios.tcsetattr(0, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, usual)
