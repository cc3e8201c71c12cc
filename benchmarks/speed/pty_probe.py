"""Run a command in a pty; report time to first frame, memory and idle cost as JSON.

    python pty_probe.py --marker "Ask anything" --marker Quit -- my-app --demo

The first frame is the moment all markers are on the emulated screen. CPU and RSS
cover the command and its descendants. Exits 1 if the frame never comes or the
command ends early. Needs Linux, Python 3.11+ and ``pip install pyte psutil``.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Iterator

import psutil
import pyte

# Some programs wait for the terminal's answer before they draw.
REPLIES = {
    b"\x1b[c": b"\x1b[?62;22c",  # device attributes
    b"\x1b[6n": b"\x1b[1;1R",  # cursor position
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",  # foreground colour
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",  # background colour
}
# Sequences that pyte would print as text: DCS and APC strings, keyboard modes.
NOT_FOR_PYTE = re.compile(rb"\x1b[P_].*?\x1b\\|\x1b\[[<>=?][\d;]*[umnq]|\x1b\[\?\d+\$p", re.DOTALL)


def output(fd: int, seconds: float, pause: float = math.inf) -> Iterator[bytes]:
    """Yield what the command writes until time is up, it pauses, or the pty closes."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if not select.select([fd], [], [], min(left, pause))[0]:
            return
        try:
            chunk = os.read(fd, 1 << 16)
            os.write(fd, b"".join(reply for ask, reply in REPLIES.items() if ask in chunk))
        except OSError:
            return
        if not chunk:
            return
        yield chunk


def usage(pid: int) -> tuple[float, int]:
    """Return the CPU seconds and resident bytes of a process tree."""
    root, cpu, rss = psutil.Process(pid), 0.0, 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            cpu += sum(process.cpu_times()[:4])
            rss += process.memory_info().rss
    return cpu, rss


def watch(
    child: subprocess.Popen[bytes], fd: int, start: float, args: argparse.Namespace
) -> dict[str, object]:
    screen = pyte.Screen(args.cols, args.rows)
    stream, written = pyte.ByteStream(screen), 0

    def draw(chunk: bytes) -> str:
        stream.feed(NOT_FOR_PYTE.sub(b"", chunk))
        rows = (screen.buffer[y] for y in range(args.rows))
        return "\n".join("".join([row[x].data for x in range(args.cols)]).rstrip() for row in rows)

    # Emulation is slow, so stamp the chunks first and replay them when output pauses.
    pending: list[tuple[float, float, bytes]] = []
    frame: tuple[float, float] | None = None
    process = psutil.Process(child.pid)
    while frame is None:
        left = start + args.timeout - time.monotonic()
        over = child.poll() is not None or left <= 0
        for chunk in output(fd, left, pause=0.3):
            own_cpu = 0.0 if child.returncode is not None else sum(process.cpu_times()[:4])
            pending.append((time.monotonic() - start, own_cpu, chunk))
        while pending and frame is None:
            at, own_cpu, chunk = pending.pop(0)
            written, text = written + len(chunk), draw(chunk)
            if all(marker in text for marker in args.marker):
                frame = at, own_cpu
        if over and frame is None:
            return {"error": "no first frame", "screen": draw(b"")}

    settling = b"".join([*(chunk for *_, chunk in pending), *output(fd, args.settle)])
    if child.poll() is not None:
        return {"error": "the command ended", "screen": draw(settling)}
    before, _ = usage(child.pid)
    idle = b"".join(output(fd, args.idle))
    if child.poll() is not None:
        return {"error": "the command ended", "screen": draw(settling + idle)}
    after, rss = usage(child.pid)
    return {
        "first_frame_ms": round(1e3 * frame[0]),
        "first_frame_main_cpu_ms": round(1e3 * frame[1]),
        "first_frame_bytes": written,
        "settled_bytes": written + len(settling),
        "rss_mib": round(rss / 2**20, 1),
        "idle_cpu_percent": round(100 * (after - before) / args.idle, 2),
        "idle_bytes_per_s": round(len(idle) / args.idle),
    } | ({"screen": draw(settling + idle)} if args.screen else {})


def probe(args: argparse.Namespace) -> dict[str, object]:
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (args.rows, args.cols))
    env = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
    env["TERM"] = args.term
    start = time.monotonic()
    child = subprocess.Popen(
        args.command,
        env=env,
        preexec_fn=lambda: os.login_tty(slave),  # this script has no threads
    )
    os.close(slave)
    try:
        return watch(child, master, start, args)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # the group that login_tty made for the child
        child.wait()
        os.close(master)


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure a terminal program in a pty.")
    parser.add_argument("--marker", action="append", required=True, help="text to wait for")
    parser.add_argument("--cols", type=int, default=100)
    parser.add_argument("--rows", type=int, default=30)
    parser.add_argument("--term", default="xterm-256color")
    parser.add_argument("--timeout", type=float, default=30, help="seconds to wait for the frame")
    parser.add_argument("--settle", type=float, default=2, help="seconds before idle starts")
    parser.add_argument("--idle", type=float, default=5, help="seconds of idle to measure")
    parser.add_argument("--screen", action="store_true", help="include the final screen")
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    if args.idle <= 0:
        parser.error("--idle must be positive")
    try:
        result = probe(args)
    except OSError as error:
        result = {"error": str(error)}
    print(json.dumps(result))
    return int("error" in result)


if __name__ == "__main__":
    raise SystemExit(main())
