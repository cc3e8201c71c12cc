"""Child processes that cannot outlive this one. `reading` and `run_command` are POSIX only."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from agent.calling.observations import LATEST, RUNNING
from agent.keys import redact_cut
from agent.threads import in_thread

KEPT = 2**19  # bytes kept from each end of a command's output
FLOOD = 64 * 2**20  # a command that prints more is stopped

# Only this program holds the watcher's stdin, so `read` returns however the program ends.
_WATCHER = 'read line; kill -s KILL -- "-$0"'


class Child:
    """A process in a session of its own, so with no terminal. `close` kills the session."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        with contextlib.ExitStack() as stack:
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                command, stdout=subprocess.PIPE, start_new_session=True, **options
            )
            stack.callback(self._end)
            if sys.platform != "win32":
                watcher = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHER, str(self.process.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={},
                    start_new_session=True,
                )
                stack.enter_context(watcher)
                stack.callback(watcher.kill)
                stack.callback(self._end)  # again, so that it comes before the watcher's end
            self._stack = stack.pop_all()

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    async def wait(self) -> int:
        """The exit status. What the process left running is killed, which frees its pipes."""
        status = await in_thread(self.process.wait)
        self.kill()
        return status

    def kill(self, *, gently: bool = False) -> None:
        """End the process and all that it has started."""
        if sys.platform == "win32":
            if self.process.poll() is None:
                tree = ["taskkill", "/F", "/T", "/PID", str(self.process.pid)]
                subprocess.run(tree, capture_output=True)
        else:
            number = signal.SIGTERM if gently else signal.SIGKILL
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, number)
            # `timeout` and job control start groups of their own, but stay in the session.
            for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
                with contextlib.suppress(OSError):
                    if name.isdigit() and os.getsid(int(name)) == self.process.pid:
                        os.kill(int(name), number)

    def _end(self) -> None:
        self.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # stuck in the kernel
            self.process.wait(0.2)


@contextlib.asynccontextmanager
async def reading(
    pipe: IO[bytes] | None, limit: int = 2**16
) -> AsyncIterator[asyncio.StreamReader]:
    reader = asyncio.StreamReader(limit)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), pipe
    )
    try:
        yield reader
    finally:
        transport.close()


@dataclass
class Finished:
    output: str
    status: int | None  # None if it was stopped
    flooded: bool


async def run_command(
    command: Sequence[str], seconds: float, env: Mapping[str, str], cwd: Path | None = None
) -> Finished:
    """Run a command with no input, and keep both ends of what it prints."""
    kept, total, status = bytearray(), 0, None

    async def collect(reader: asyncio.StreamReader) -> None:
        nonlocal total
        while total <= FLOOD and (chunk := await reader.read(2**20)):
            total += len(chunk)
            kept.extend(chunk)
            del kept[KEPT:-KEPT]
            if call := RUNNING.get():
                call.latest = kept[-LATEST:].decode("utf-8", "replace")
        if total > FLOOD:
            child.kill()

    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT, "env": env, "cwd": cwd}
    with Child(command, **options) as child:
        async with reading(child.process.stdout) as reader:
            collector = asyncio.create_task(collect(reader))
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        status = await child.wait()
                child.kill()
                await asyncio.wait([collector], timeout=0.5)  # a daemon may still hold the pipe
            finally:
                collector.cancel()
    output, flooded = kept.decode("utf-8", "replace"), total > FLOOD
    if total > len(kept):
        head, tail = (part.decode("utf-8", "replace") for part in (kept[:KEPT], kept[KEPT:]))
        gap = f"\n[{total - len(kept)} bytes were not kept.]\n"
        output = redact_cut(head, end=True) + gap + redact_cut(tail, start=True)
    return Finished(output, None if flooded else status, flooded)
