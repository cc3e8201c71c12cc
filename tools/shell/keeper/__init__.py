"""The two processes behind a conversation's commands. They import nothing else of mini-agent.

The starter enters the sandbox once and starts every command, so that a command can reach and stop
what an earlier one left running. Its parent, the keeper, stays out of their reach. It makes the
mounts, and kills every descendant when its stdin closes, which happens however mini-agent ends.
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from typing import Any

import psutil

assert sys.platform != "win32"
if sys.platform == "linux":
    from . import linux


def main(folder: str, requests: str) -> None:
    """Each line on stdin is answered by an empty line, or by what went wrong."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # `pkill python` is common
        signal.signal(number, lambda *_: None)
    try:
        _keep(folder, socket.socket(fileno=int(requests)), json.loads(input()))
    except Exception as error:
        print(error, flush=True)
    finally:
        with contextlib.suppress(ChildProcessError):
            _kill_family()
        shutil.rmtree(folder, ignore_errors=True)


def _kill_family() -> None:
    """Repeat until waitpid finds no child: psutil can miss a process whose parent is ending."""
    for _ in range(100):  # what is left after that is stuck, or another user's
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
        os.waitpid(-1, os.WNOHANG)  # raises once there is no child


def _keep(folder: str, requests: socket.socket, plan: dict[str, Any]) -> None:
    if sys.platform == "linux":
        linux.adopt_orphans()
        if plan.get("namespaces"):
            linux.isolate(plan)
    if not os.fork():
        try:
            if sys.platform == "linux" and plan:
                linux.restrict(plan)
            print(flush=True)
            _serve(requests)
        except Exception as error:
            print(error, flush=True)
        os._exit(0)
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no orphan stays a zombie
    for line in sys.stdin:
        if sys.platform == "linux":
            linux.cover(plan, folder, **json.loads(line))
        print(flush=True)


def _serve(requests: socket.socket) -> None:
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        threading.Thread(target=_start, args=descriptors, daemon=True).start()


def _start(state: int, output: int, reply: int) -> None:
    """`state` holds the request. The reply is the process id, and then the exit status."""
    import fcntl

    with contextlib.suppress(BrokenPipeError), open(reply, "w", buffering=1) as replies:
        high = fcntl.fcntl(state, fcntl.F_DUPFD_CLOEXEC, 100)  # scripts use the low numbers
        try:
            with open(state, "rb") as file:
                command, env = json.load(file)
            os.ftruncate(high, os.lseek(high, 0, os.SEEK_SET))
            process = subprocess.Popen(
                command,
                cwd=env["PWD"],
                env=env | {"_STATE": str(high)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[high],
                start_new_session=True,
            )
        except OSError as error:
            print(error, file=replies)
            return
        finally:
            os.close(output)
            os.close(high)
        print(process.pid, file=replies)
        print(process.wait(), file=replies)
