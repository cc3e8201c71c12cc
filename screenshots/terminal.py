"""Make the app's pictures that need no model, from real runs: python -m screenshots.terminal"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from screenshots.paint import paint
from tests.command import COMMAND, script, write
from tests.terminal import Terminal

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
UP = "\x1b[A"


@contextlib.contextmanager
def isolated():
    """An empty workspace, and none of your settings, keys, traces, models or local servers."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory(prefix="demo") as work:
        kept = {"PATH": os.environ["PATH"], "HOME": home, "MINI_AGENT_DISCOVER": ""}
        os.environ.clear()
        os.environ.update(kept)
        with contextlib.chdir(work):
            yield


def shoot(name, args, *script, size=(80, 24)):
    """`script` alternates between a text to wait for and keys to type."""
    with Terminal(COMMAND, *args, "--pace=0", size=size) as terminal:
        for at, item in enumerate(script):
            terminal.type(item) if at % 2 else terminal.sees(item)
            terminal.read(0.4)
        save(terminal, name)


def save(terminal, name):
    paint(terminal.screen).quantize(128).save(HERE / f"{name}.png", optimize=True)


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


if __name__ == "__main__":
    with isolated():
        main()
