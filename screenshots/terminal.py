"""Make the app's pictures and its recording from real runs: python -m screenshots.terminal

The recording is of the embedded model, in real time, so run `mini-agent models pull` first.
"""

import copy
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from agent.backends import catalogue
from screenshots.paint import paint
from tests.command import COMMAND, script, write
from tests.terminal import Terminal

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
MODELS = catalogue.folder()
TASK = "Share 9918 euros among 57 people."
UP = "\x1b[A"


def shoot(name, args, *script, size=(80, 24)):
    """`script` alternates between a text to wait for and keys to type."""
    with Terminal(COMMAND, *args, "--pace=0", size=size) as terminal:
        for at, item in enumerate(script):
            terminal.type(item) if at % 2 else terminal.sees(item)
            terminal.read(0.4)
        save(terminal, name)


def save(terminal, name):
    paint(terminal.screen).quantize(128).save(HERE / f"{name}.png", optimize=True)


def record():
    frames = []  # of (time, screen); painted afterwards, so that painting does not slow the run

    def film(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if terminal.read(0.08) or not frames:
                frames.append((time.monotonic(), copy.deepcopy(terminal.screen)))

    with Terminal(COMMAND, "--backend=embedded", MINI_AGENT_MODELS=str(MODELS)) as terminal:
        terminal.sees("loading the model")
        terminal.until(lambda: "ing the" not in terminal.text and not terminal.read(1), 600)
        film(1.5)
        for key in f"{TASK}\r":
            terminal.type(key)
            film(0.06)
        while "^n new" not in terminal.text:
            film(0.2)
        film(2.5)
        for keys, seconds in (("\t", 0.6), *[(UP, 0.3)] * 3, ("i", 3), ("2", 2.5)):
            terminal.type(keys)
            film(seconds)
        ended = time.monotonic()
        terminal.type("5")
        terminal.until(lambda: "underlined" in terminal.text, 600)
        terminal.type("\t")
        terminal.read(0.4)
        save(terminal, "tokens")
    answered = next(at for at, (_, screen) in enumerate(frames) if "^n new" in screen.display[-1])
    ends = [when for when, _ in frames[1:]] + [ended]
    shown = [
        (paint(s).quantize(64), int(1000 * (end - t)))
        for (t, s), end in zip(frames, ends, strict=True)
    ]
    # It opens on the finished run, which is also what a viewer without animation shows.
    images, durations = zip((shown[answered][0], 2000), *shown, strict=True)
    images[0].save(
        HERE / "demo.gif", save_all=True, append_images=images[1:], duration=durations, loop=0
    )


def main():
    shoot("welcome", [], "Demos")
    shoot("capital", ["demo"], "^n new")
    shoot("capital-light", ["demo", "--theme=light"], "^n new")
    shoot("invented", ["demo", "invented"], "^n new")
    shoot("papers", ["demo", "papers"], "enter unfolds", size=(84, 29))
    shoot("stumble-wide", ["demo", "stumble"], "^n new", size=(140, 40))
    shoot(
        "presenter-wide",
        ["demo", "--presenter"],
        "before reply 1",
        "\x1bOQ\r",
        "before search",
        "\r",
        "before reply 2",
        "\r",
        "before calculator",
        size=(140, 40),
    )
    write("plan.md", "# Friday\nTalk at 10:00 in room 4\n")
    edit = "Thought: I correct the room.\n"
    edit += 'Action: write_file("plan.md", "# Friday\\nTalk at 10:00 in room 12\\n")'
    replies = script(
        'Thought: I read the plan.\nAction: read_file("plan.md")', edit, name="plan.json"
    )
    shoot(
        "approval",
        ["The talk has moved to room 12. Update the plan.", "--script", replies],
        "Allow write_file?",
    )
    good = (EXAMPLES / "my_tools.py").read_text()
    shutil.copy(EXAMPLES / "mean.json", ".")
    mean = [
        "demo",
        "mean.json",
        "--break=failure",
        "--tools",
        write("mine.py", good.replace("len(numbers)", "len(number)")),
    ]
    shoot("inspector", mean, "step 1 failed", "\t", "i inspect", "i", "Traceback", size=(80, 15))
    editing = (
        "^n new",
        "\t",
        "i inspect",
        UP * 6,
        "i inspect",
        "e",
        "Edit the arguments",
        "\x1b[18~144 / 6\r",
    )
    shoot(
        "compare",
        ["demo"],
        *editing,
        "leaves the replay",
        "\t",
        "d compare",
        "d",
        "first difference",
        size=(140, 24),
    )
    subprocess.run([COMMAND, "learn", "--format=plain"], capture_output=True, check=True)
    subprocess.run([COMMAND, "learn", "reset", "6"], capture_output=True, check=True)
    shoot("course", ["learn"], "A model writes on")
    record()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="demo") as folder:
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder, MINI_AGENT_DISCOVER="")
        os.environ["MINI_AGENT_MODELS"] = folder
        os.chdir(folder)
        main()
