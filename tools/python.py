"""Python in pydantic-monty: a separate interpreter with no network or environment."""

import asyncio
import contextlib
import os
import re
import signal
import symtable
import warnings
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from agent.support.text import clip
from agent.support.threads import in_thread
from agent.tool import Tool, ToolError
from tools.files.reading import Reading

LONGEST = 100_000  # characters of code
MEMORY = 256 * 2**20
PRINTED = 2**20
MOST_ASSIGNED = 5  # variables that are shown, if the code prints nothing
MODULES = "math, statistics, decimal, random, json, re, csv, datetime, itertools, collections"
UNDONE = "The variables are as they were before this call."


class Python(Tool):
    """Each call gets a new worker, and the variables are handed on as a snapshot. So no process
    is left between calls, and a call that is stopped loses only its own work."""

    name = "python"
    description = (
        "Run Python code in a sandbox that keeps its variables. It can read files, but has no "
        "network, yield, numpy, pandas, fractions, heapq, string or io."
    )
    source = "built-in"
    seconds = 10.0

    def __init__(self, workspace: Path | None = None) -> None:
        """It can read the files in `workspace`, and no others."""
        self._files = Reading(workspace) if workspace else None
        self.snapshot: bytes | None = None
        self._turns: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()

    async def run(self, code: str) -> str:
        if len(code) > LONGEST:
            raise ToolError(f"the code is over the limit of {LONGEST:,} characters.")
        async with self._turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            call = _Call()
            try:
                return await in_thread(self._run, code, call)
            except asyncio.CancelledError:
                call.cancel()
                raise

    def _run(self, code: str, call: "_Call") -> str:
        """This blocks. With Monty's async API, a busy machine aborts the program at its exit."""
        import pydantic_monty as monty

        printed = monty.CollectString(PRINTED)
        held: list[str] = []
        limits = monty.ResourceLimits(
            max_feed_duration_secs=self.seconds,
            max_total_sleep_secs=self.seconds,
            max_memory=MEMORY,
        )
        try:
            with (
                monty.Monty(min_processes=0, request_timeout=self.seconds + 5) as pool,
                pool.checkout(limits=limits, os_policy={"timezone": _local_zone()}) as session,
            ):
                call.worker = session.worker_pid
                if self.snapshot:
                    session.load_session(self.snapshot)
                undone, files = False, self._files
                feed = partial(session.feed_run, os=files, cwd=files.top if files else None)
                try:
                    value = None if call.cancelled else feed(code, print_callback=printed)
                    silent = value is None and not (printed.output or call.cancelled)
                    for name in _assigned(code) if silent else ():
                        with contextlib.suppress(monty.MontyError):  # its branch may not have run
                            held.append(f"{name} = {clip(_shown(session.feed_run(name)), 300)}")
                except monty.MontyError as error:
                    undone = not isinstance(error, monty.MontyRuntimeError) or _at_limit(error)
                    raise
                finally:
                    call.worker = None
                    if not (undone or call.cancelled):
                        self.snapshot = session.dump()
        except monty.MontyError as error:
            raise ToolError(f"{_explain(error)}\n{printed.output}".rstrip()) from None
        shown = "\n".join(held) if value is None else _shown(value)
        return (printed.output + shown).rstrip("\n") or "It ran and printed nothing."

    def reset(self) -> None:
        self.snapshot = None

    async def aclose(self) -> None:
        self.reset()
        self._turns.clear()


@dataclass
class _Call:
    worker: int | None = None  # the id of its process
    cancelled: bool = False

    def cancel(self) -> None:
        self.cancelled = True
        if worker := self.worker:
            with contextlib.suppress(OSError):
                os.kill(worker, signal.SIGTERM)


def _local_zone() -> Any:
    """The zone's name, which also gives its summer time. If it has none, today's offset."""
    from zoneinfo import ZoneInfo

    from tzlocal import get_localzone_name

    with contextlib.suppress(LookupError, ValueError, TypeError, OSError):
        name = os.environ.get("TZ", "").lstrip(":") or get_localzone_name()
        return ZoneInfo(name).key
    offset = datetime.now().astimezone().utcoffset()
    return {"offset_seconds": int(offset.total_seconds()) if offset else 0}


def _assigned(code: str) -> list[str]:
    """The last few variables that the code sets, outside its functions and not to run a loop."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symbols = symtable.symtable(code, "", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError):
        return []
    loops = re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*for (.+?) in ", code)))
    names = (each.get_name() for each in symbols if each.is_assigned() and not each.is_namespace())
    return [name for name in names if name not in loops][-MOST_ASSIGNED:]


def _shown(value: object) -> str:
    try:
        return repr(value)
    except (ValueError, RecursionError):
        return "[The value is too large to show.]"


def _at_limit(error: Any) -> bool:
    return isinstance(error.exception(), TimeoutError | MemoryError)


def _explain(error: Any) -> str:
    if _at_limit(error) or not hasattr(error, "display"):
        return f"{error}. {UNDONE}"
    frames = error.traceback() if hasattr(error, "traceback") else ()
    where = f" (line {frames[-1].line})" if frames else ""
    hint = f". These can be imported: {MODULES}." * isinstance(error.exception(), ImportError)
    if re.search(r"name 'input' is not|attribute 'stdin'", str(error)):
        hint = ". Nobody can type here: put a sample value in the code."
    elif "on the same line" in str(error):
        hint = ". Do not use semicolons. Put each statement on its own line, with \\n and indents."
    return f"{error.display('type-msg')}{where}{hint}"
