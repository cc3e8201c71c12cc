"""A real pseudo-terminal with an emulated screen. The screenshots and benchmarks use it too."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import time

import pyte

# What pyte would print as text: DCS strings, keyboard modes and mode queries.
UNKNOWN = re.compile(rb"\x1b[P_].*?\x1b\\|\x1b\[[<>=?][\d;]*[umnq]|\x1b\[\?\d+\$p", re.DOTALL)
LOGIN = "import os, sys; os.login_tty(os.dup(0)); os.execvp(sys.argv[1], sys.argv[1:])"
MODERN = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}


class Terminal:
    def __init__(self, *command, size=(80, 24), **env):
        self.screen = pyte.Screen(*size)
        self._stream, self.output = pyte.ByteStream(self.screen), b""
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, size[::-1])
        self.modes = termios.tcgetattr(self.slave)
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES", "TMUX")}
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", LOGIN, *map(str, command)],
            stdin=self.slave,
            env=inherited | MODERN | env,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()
        os.close(self.slave)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def read(self, seconds=0.05):
        """Take in what comes within that time, and return it."""
        data, deadline = b"", time.monotonic() + seconds
        with contextlib.suppress(OSError):
            while select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]:
                data += os.read(self.master, 2**16)
        self.output += data
        self._stream.feed(UNKNOWN.sub(b"", data))
        return data

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        lines = ("".join(row[x].data for x in range(self.screen.columns)) for row in rows)
        return "\n".join(line.replace("\xa0", " ").rstrip() for line in lines)

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"The screen stayed:\n{self.text}"
            self.read()

    def sees(self, *texts, seconds=30):
        self.until(lambda: all(text in self.text for text in texts), seconds)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.master, (rows, columns))

    def wait(self):
        self.until(lambda: self.process.poll() is not None)
        self.read()
        return self.process.returncode

    def restored(self):
        left, shown = (
            self.output.rfind(on) < self.output.rfind(off)
            for on, off in ((b"?1049h", b"?1049l"), (b"?25l", b"?25h"))
        )
        return left and shown and termios.tcgetattr(self.slave) == self.modes
