"""A room on one host: each learner has the course open, and all save at the same moment.

    python benchmarks/room.py [LEARNERS] [EXERCISE]

Linux only. It prints the CPU time and the memory of all their processes, and how long they wait.
"""

import contextlib
import json
import os
import pty
import select
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil

from tui.learn.exercises import EXERCISES

COMMAND = [str(Path(sysconfig.get_path("scripts"), "mini-agent")), "learn"]


class Learner:
    def __init__(self, home, exercise):
        self.folder, self.screen = home / "agent-course", b""
        self.folder.mkdir(parents=True)
        (self.folder / "progress.json").write_text(json.dumps({"current": exercise}))
        env = {"HOME": str(home), "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.terminal, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.app = psutil.Popen([*COMMAND, "--backend=replay"], cwd=home, env=env, **streams)
        os.close(theirs)


def cpu_seconds(learners):
    """With that of their checks' processes, which have ended."""
    return sum(sum(learner.app.cpu_times()[:4]) for learner in learners)


def memory():
    """Bytes, with each shared page counted once (PSS)."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def measure(what, learners, text, cpu_before):
    """Wait until each screen shows the text."""
    waiting = {learner.terminal: learner for learner in learners}
    began = sampled = time.monotonic()
    peak = memory()
    while waiting:
        for terminal in select.select(list(waiting), [], [], 1)[0]:
            screen = waiting[terminal].screen = waiting[terminal].screen + os.read(terminal, 2**16)
            assert b"Not yet" not in screen, screen.decode(errors="replace")
            if text in screen:
                del waiting[terminal]
        if time.monotonic() > sampled + 2:
            peak, sampled = max(peak, memory()), time.monotonic()
    cpu = cpu_seconds(learners) - cpu_before
    waited = time.monotonic() - began
    print(f"{what}: {cpu:.0f} s of CPU, at least {peak / 1e9:.1f} GB, all done in {waited:.0f} s")


def main(count=30, exercise=9):
    print(f"{count} learners, {os.cpu_count()} cores, load before: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as homes:
        learners = [Learner(Path(homes, str(n)), exercise) for n in range(count)]
        try:
            measure("Opening", learners, b"To do", 0)
            before = cpu_seconds(learners)
            time.sleep(10)
            idle = cpu_seconds(learners) - before
            print(f"Idle: {idle / 10:.0%} of a core, {memory() / 1e9:.1f} GB")
            for learner in learners:
                (learner.folder / "my_agent.py").write_text(EXERCISES[exercise - 1].solution)
            measure("Checking", learners, b"Passed", before + idle)
        finally:
            for learner in learners:
                learner.app.kill()
                learner.app.wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
