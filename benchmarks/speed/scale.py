"""Ten times the trace, or ten times the notes, should cost about ten times as much at most."""

import random
import subprocess
import time
from pathlib import Path

from tests.command import COMMAND, script, write
from tests.terminal import Terminal


def open_trace(steps):
    replies = script(*(f"Thought: Next.\nAction: calculator('{n} + 1')" for n in range(steps)))
    run = [
        "run",
        "Count",
        "--script",
        replies,
        f"--max-iterations={steps}",
        f"--trace={steps}.jsonl",
    ]
    subprocess.run([COMMAND, *run], capture_output=True)
    began = time.perf_counter()
    with Terminal(COMMAND, "open", f"{steps}.jsonl") as terminal:
        terminal.sees("Opened", f"step {steps}/{steps}")
        return time.perf_counter() - began


def search_notes(count):
    chance = random.Random(1)
    words = ["".join(chance.choices("aeioubcdfglmnprst", k=7)) for _ in range(5000)]
    for n in range(count):
        paragraphs = (" ".join(chance.choices(words, k=30)) for _ in range(4))
        write(Path(f"notes{count}/{n % 50}/{n}.md"), "\n\n".join(paragraphs))
    began = time.perf_counter()
    call = ["tools", "call", "search", words[0], f"--notes=notes{count}"]
    subprocess.run([COMMAND, *call], capture_output=True, check=True)
    return time.perf_counter() - began


def rows(_):
    for name, work in (
        ("Open a trace of 10,000 steps", open_trace),
        ("Index and search 10,000 notes", search_notes),
    ):
        small, large = work(1000), work(10_000)
        figures = f"{large:.1f} s; {small:.1f} s for 1,000"
        yield name, figures, "", f"{large / small:.1f}x", "10x", large / small <= 10
