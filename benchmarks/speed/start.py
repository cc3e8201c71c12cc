"""The first frame, beside the least Textual app and three other agent apps."""

import os
import sys
from pathlib import Path
from statistics import median

from benchmarks.speed.peers import printed, programs, ratio
from tests.command import COMMAND

HERE = Path(__file__).parent
APPS = {  # the package, its command, and what its first usable frame shows
    "elia": ("elia-chat", "elia", ["Enter your message", "Send message"]),
    "toad": ("batrachian-toad", "toad", ["Choose your fighter", "Launch"]),
    "gptme": ("gptme[tui]", "gptme-tui --model local/none", ["Enter send"]),
}
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_BASE_URL": "http://127.0.0.1:9/v1",  # gptme needs one; nothing is there to reach
}


def probe(command, markers, env=None):
    """With an `env`, the command is another project's: it gets no network at all."""
    flags = ["--settle=1.5", "--idle=1.5", *(f"--marker={marker}" for marker in markers)]
    alone = ["unshare", "--map-root-user", "--net"] if env else []
    return printed(*alone, sys.executable, HERE / "pty_probe.py", *flags, "--", *command, env=env)


def medians(runs):
    keys = ("first_frame_ms", "rss_mib", "idle_bytes_per_s")
    return [median(run[key] for run in runs) for key in keys]


def rows(folder):
    ours = [COMMAND], ["Give the agent", "f1 help", "Demos"]
    floor = [sys.executable, HERE / "floor.py"], ["Ask anything", "Quit"]
    runs = [(probe(*ours), probe(*floor)) for _ in range(7)]
    (time, memory, idle), least = map(medians, zip(*runs, strict=True))
    env = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": os.getcwd(), **OFFLINE}
    others = {}
    for name, (package, command, markers) in APPS.items():
        if home := programs(package, folder):
            program, *words = command.split()
            starts = [probe([home / program, *words], markers, env) for _ in range(4)]
            others[name] = medians(starts[1:])  # the first one sets up its files
        else:
            print(f"{name} is left out: it needs a newer Python on the PATH.", file=sys.stderr)
    yield ratio("Start to first usable frame", time, least[0], "ms", "floor", 1.25)
    yield from (ratio("", time, other[0], "ms", name) for name, other in others.items())
    yield ratio("Memory at that frame", memory, least[1], "MiB", "floor", 1.5)
    yield from (ratio("", memory, other[1], "MiB", name) for name, other in others.items())
    yield "Bytes a second when idle", f"{idle}", f"floor {least[2]:,}", "", "0", idle == 0
