"""Commands that run, and what they leave running. POSIX only."""

import contextlib
import json
import os
import selectors
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.calling.context import LATEST
from agent.keys import redact_cut
from tools.process import watched
from tools.shell.terminal import as_shown

if TYPE_CHECKING:
    from psutil import Process

KEPT = 2**19  # bytes kept from each end of a command's output
FLOOD = 64 * 2**20  # a command that prints more is stopped, and a job's log starts again
_START = "import sys; sys.path += sys.argv[3:]; import keeper; keeper.main(*sys.argv[1:3])"


class Keeper:
    """Our end of the processes in `keeper/`. Raises OSError if they cannot follow the plan."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mini-agent-"))
        self.jobs: list[Job] = []
        self.requests, theirs = socket.socketpair()
        # -I -S: a command may have written to the folder, or to a virtual environment in it.
        command = [sys.executable, "-I", "-S", "-c", _START, str(self.folder), str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(Path(__file__).parent), *filter(None, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                env={},
                cwd="/",
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.tell(plan)

    @property
    def alive(self) -> bool:
        """The starter never writes, so all that there can be to read is its end."""
        if self._process.poll() is not None:
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self.requests, selectors.EVENT_READ)
            return not selector.select(0)

    def tell(self, message: dict[str, Any]) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{json.dumps(message)}\n".encode())
        self._process.stdin.flush()
        if (reply := self._process.stdout.readline()) != b"\n":
            self.close()
            raise OSError(reply.decode("utf-8", "replace").strip())

    def running(self) -> list["Job"]:
        """The jobs that still have a process."""
        import psutil

        if not self.jobs or self._process.poll() is not None:
            return []
        known = {session for job in self.jobs for session in job.sessions}
        found: dict[int, list[Process]] = {}  # by session
        # Only on Linux does an orphan stay in the keeper's family.
        family = psutil.Process(self.pid).children(recursive=True)
        for process in family if sys.platform == "linux" else psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                session = os.getsid(process.pid)  # type: ignore[attr-defined, unused-ignore]
                if session not in {*known, self.pid} and process.ppid() == self.pid:
                    self.jobs[-1].sessions.add(session)  # a daemon
                if process.status() != psutil.STATUS_ZOMBIE:
                    found.setdefault(session, []).append(process)
        for job in list(self.jobs):
            job.processes = [p for session in job.sessions for p in found.get(session, ())]
            # The latest may yet turn out to have started a daemon.
            if not (job.processes or job is self.jobs[-1] or job.awaited):
                job.close()
                self.jobs.remove(job)
        return [job for job in self.jobs if job.processes]

    def close(self) -> None:
        """End every process, and delete the logs."""
        for job in self.running():
            job.stop()
        for job in self.jobs:
            job.close()
        self.requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired, ValueError):
            self._process.communicate(timeout=3)


class Job(contextlib.ExitStack):
    """One command, with all that it starts. `close` closes its files."""

    def __init__(
        self, keeper: Keeper, title: str, command: Sequence[str], env: dict[str, str]
    ) -> None:
        super().__init__()
        self.title, self.began, self._keeper = title, time.monotonic(), keeper
        self.processes: list[Process] = []
        self.status: int | None = None  # the shell's, once it has ended by itself
        self.awaited = True  # its call has not returned
        self.size, self._ends = 0, bytearray()  # of its output, which the log may not hold whole
        self._state = self.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        self._state.write(json.dumps([command, env]).encode())
        self._state.seek(0)
        keeper.running()  # a daemon that has appeared by now is not this command's
        (output, their_output), (reply, their_reply) = os.pipe(), os.pipe()
        self._replies = open(reply, "rb", buffering=0)  # noqa: SIM115
        try:
            socket.send_fds(  # type: ignore[attr-defined, unused-ignore]
                keeper.requests, [b"."], [self._state.fileno(), their_output, their_reply]
            )
        finally:
            os.close(their_output)
            os.close(their_reply)
        if not (said := self._replies.readline().decode().strip()).isdigit():
            raise OSError(said or "it was killed")
        self.pid, self.sessions = int(said), {int(said)}
        self.enter_context(watched(self.pid))
        keeper.folder.mkdir(0o700, exist_ok=True)  # a command may have emptied /tmp
        self.log = keeper.folder / f"{self.pid}.log"
        self._log = self.enter_context(self.log.open("xb", buffering=0))
        self.copying = threading.Thread(target=self._copy, args=[output], daemon=True)
        self.copying.start()
        keeper.jobs.append(self)

    def _copy(self, output: int) -> None:
        with open(output, "rb", buffering=0) as pipe:
            while chunk := pipe.read(2**16):
                with contextlib.suppress(OSError, ValueError):  # a full disk must not block it
                    if self._log.tell() > 2 * FLOOD:
                        self._log.truncate(self._log.seek(0))
                    self._log.write(chunk)
                self.size += len(chunk)
                self._ends += chunk
                del self._ends[KEPT + 1 : -KEPT]  # one extra byte tells output() of the cut

    def wait(self) -> None:
        with self._replies:
            self.status = int(said) if (said := self._replies.readline()) else None

    def variables(self) -> dict[str, str]:
        """Those that the shell had exported at its end."""
        self._state.seek(0)
        entries = os.fsdecode(self._state.read(2**23)).split("\0")
        return dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])

    def last_lines(self, count: int) -> str:
        shown = redact_cut(as_shown(self._ends[-4 * LATEST :]), start=True, end=True)
        return "\n".join(shown.splitlines()[-count:])

    def output(self) -> str:
        """Both ends of what it has printed."""
        ends = self._ends.copy()  # a job may still be printing
        if len(ends) <= 2 * KEPT:
            return as_shown(ends)
        head, tail = as_shown(ends[:KEPT]), as_shown(ends[-KEPT:])
        gap = f"\n[{self.size - 2 * KEPT} bytes were not kept.]\n"
        return redact_cut(head, end=True) + gap + redact_cut(tail, start=True)

    def stop(self) -> None:
        import psutil

        for _ in range(5):  # a listing misses a process that starts or loses its parent meanwhile
            self._keeper.running()
            for process in self.processes:
                with contextlib.suppress(psutil.Error):
                    for member in [*process.children(recursive=True), process]:
                        member.kill()
