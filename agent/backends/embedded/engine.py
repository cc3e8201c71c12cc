"""Start the engine's process for one model, ask it things, and say why if it ends."""

import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

from agent import keys
from agent.backends import catalogue
from agent.backends.base import BackendError, Request
from agent.backends.chat import conversation
from agent.backends.embedded import machine
from agent.backends.wire import http
from agent.support.files import own_folder
from agent.support.text import clip, size_text
from agent.support.threads import in_thread

SERVER = Path(__file__).with_name("server.py")
WINDOW = 8192  # tokens
WAIT = 600.0  # seconds for an answer; the engine may have to read a whole prompt first
LARGEST_LOG = 2**20  # bytes; a larger log is emptied at the next start
# By default a thread spins for milliseconds while it waits for another, which makes the engine
# crawl as soon as some other program takes one of the cores.
SHORT_SPIN = {"GOMP_SPINCOUNT": "10000"}
ADVICE = {
    "SIGKILL": "The system does that when memory runs out.",
    "SIGILL": "This processor may be too old for the wheel, which needs AVX2 on x86-64.",
}


class Engine:
    """The process starts at once, and `wait` blocks until it has loaded the model."""

    def __init__(self, file: Path, window: int) -> None:
        if problem := machine.why_no_engine():
            raise BackendError(problem)
        check_memory(file, window)
        self.file, self.key, self.url = file, secrets.token_urlsafe(24), ""
        keys.remember(self.key)
        self._waiting = threading.Lock()
        try:
            self._start(window)
        except OSError as error:
            raise BackendError(
                f"The engine could not start ({error.filename or 'its process'}: {error.strerror})."
            ) from None

    def _start(self, window: int) -> None:
        self.log = log_file()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        full = self.log.exists() and self.log.stat().st_size > LARGEST_LOG
        with self.log.open("wb" if full else "ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [sys.executable, "-P", str(SERVER)],  # -P: our modules must not hide Python's
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=SHORT_SPIN | keys.child_environment(),
                start_new_session=True,  # Ctrl+C is for us
            )
        self.close = weakref.finalize(self, _end, self.process)
        options = {
            "file": str(self.file),
            "window": window,
            "key": self.key,
            "threads": machine.cores(),
            "caches": f"{catalogue.prompts_folder()}{os.sep}",
        }
        assert self.process.stdin
        self.process.stdin.write(json.dumps(options).encode() + b"\n")
        self.process.stdin.flush()

    def wait(self) -> None:
        assert self.process.stdout
        with self._waiting:
            while not self.url and (line := self.process.stdout.readline()):
                self.url = line.decode().strip() if line.startswith(b"http://") else ""
        if not self.url:
            self.process.wait()
            raise BackendError(f"The engine could not load {self.file}. {self._cause()}")

    async def client(self) -> Any:
        """For one request, as the engine hangs up after a stream."""
        headers = {"Authorization": f"Bearer {self.key}"}
        return await in_thread(http.client, self.url, base_url=self.url, headers=headers)

    async def ask(self, path: str, body: http.Json) -> http.Json:
        async with await self.client() as client:
            if answer := await http.ask(client, path, WAIT, body):
                return answer
        raise BackendError(f"The engine did not answer. Its log is {self.log}.")

    async def prompt(self, request: Request) -> str:
        """The text that the model's chat template makes of a request."""
        return http.string((await self.ask("/apply-template", conversation(request))).get("prompt"))

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def check(self) -> None:
        """After a failed request: raise the cause if the process has ended, or is about to."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=1)
            raise BackendError(f"The engine stopped, and the next run restarts it. {self._cause()}")

    def _cause(self) -> str:
        status = self.process.returncode
        name = {-number: number.name for number in signal.Signals}.get(status)
        cause = f"It was ended by {name}." if name else f"Its exit status was {status}."
        with contextlib.suppress(OSError), self.log.open(errors="replace") as log:
            log.seek(self._log_start)
            if error := re.search(r"(?m)^(?:[\d.]+ E |(?=\w+Error|.*GGML_ASSERT))(.+)", log.read()):
                cause += f" It said: {clip(error[1], 200).rstrip('.')}."
        return " ".join(filter(None, (cause, ADVICE.get(name or ""), f"Its log is {self.log}.")))


def log_file() -> Path:
    return own_folder("data") / "logs" / "engine.log"


def window_for(file: Path) -> int:
    """Each token of the window takes memory, used or not. A full machine gets half as many."""
    return WINDOW if machine.needed(file, WINDOW) <= machine.free_memory() else WINDOW // 2


def check_memory(file: Path, window: int) -> None:
    needed, free = machine.needed(file, window), machine.free_memory()
    if needed > free:
        raise BackendError(
            f"{file.name} needs about {size_text(needed)} of memory, and {size_text(free)} is "
            "free. Close other programs, pass a smaller --window, or choose a smaller model."
        )


def _end(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError), process:  # closes its pipes, and waits for it
        process.kill()
