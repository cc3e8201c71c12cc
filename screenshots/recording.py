"""Make demo.gif and tokens.png: python -m screenshots.recording

They show the embedded model in real time, so run `mini-agent models pull` first.
"""

import copy
import time

from agent.backends import catalogue
from screenshots.paint import paint
from screenshots.terminal import HERE, UP, isolated, save
from tests.command import COMMAND
from tests.terminal import Terminal

TASK = "Share 9918 euros among 57 people."
PATIENCE = 120  # seconds for the answer, and then for its tokens


def record(models):
    frames = []  # of (time, screen); painted afterwards, so that painting does not slow the run

    def film(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if terminal.read(0.08) or not frames:
                frames.append((time.monotonic(), copy.deepcopy(terminal.screen)))

    with Terminal(COMMAND, "--backend=embedded", MINI_AGENT_MODELS=str(models)) as terminal:
        print("Loading the model, which then reads its prompt. That can take minutes.")
        terminal.sees("loading the model")
        terminal.until(lambda: "ing the" not in terminal.text and not terminal.read(1), 600)
        print("Recording.")
        film(1.5)
        for key in f"{TASK}\r":
            terminal.type(key)
            film(0.06)
        deadline = time.monotonic() + PATIENCE
        while "^n new" not in terminal.text:
            going = time.monotonic() < deadline and "not now" not in terminal.text
            assert going, f"The run has given no answer:\n{terminal.text}"
            film(0.2)
        film(2.5)
        for keys, seconds in (("\t", 0.6), *[(UP, 0.3)] * 3, ("i", 3), ("2", 2.5)):
            terminal.type(keys)
            film(seconds)
        ended = time.monotonic()
        terminal.type("5")
        terminal.sees("underlined", seconds=PATIENCE)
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


if __name__ == "__main__":
    models = catalogue.folder()
    with isolated():  # with a document at hand, the model would be told to search it
        record(models)
