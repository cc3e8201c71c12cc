"""Child processes that cannot outlive this one."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from agent.support.threads import in_thread

# Only this program holds the watcher's stdin, so `read` returns however the program ends.
_WATCHER = 'read line; kill -s KILL -- "-$0"'


@contextlib.contextmanager
def watched(group: int) -> Iterator[None]:
    """If this program dies inside the block, that group of processes is killed."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


class Child(contextlib.ExitStack):
    """A process in a session of its own, so with no terminal. `close` kills the session."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        super().__init__()
        with contextlib.ExitStack() as stack:
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                command, stdout=subprocess.PIPE, start_new_session=True, **options
            )
            stack.callback(self._end)
            if sys.platform != "win32":
                stack.enter_context(watched(self.process.pid))
                stack.callback(self._end)  # again, so that it comes before the watcher's end
            self.push(stack.pop_all())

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
