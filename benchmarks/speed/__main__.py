"""Measure mini-agent beside its peers, in one run, and print a Markdown table.

    python -m benchmarks.speed [start] [demo] [loop] [cards] [stream] [scale] [snapshots]
                               [--peers DIR]

It needs Linux, `unshare` and the `test` extra. It exits with 1 if a target is missed. Use an idle
machine.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from platformdirs import user_cache_path

from benchmarks.speed import cards, scale, snapshots, start, stream
from benchmarks.speed.peers import printed, programs, ratio
from tests.command import COMMAND

HERE = Path(__file__).parent
VERDICTS = {True: "yes", False: "**no**", None: ""}
PEERS = {
    "smolagents": "smolagents",
    "pydantic-ai": "pydantic-ai-slim",
    "langchain": "langchain",
    "openai-agents": "openai-agents",
}


def python_of(peer, folder):
    return programs(PEERS[peer], folder) / "python" if peer in PEERS else sys.executable


def demo(folder):
    env = os.environ | {"HOME": os.getcwd()}  # not yours, whose key files mini-agent would read

    def wall(*command):
        began = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True, env=env)
        return 1000 * (time.perf_counter() - began)

    peer = python_of("smolagents", folder), HERE / "loop_peers.py", "smolagents", "4"
    runs = [(wall(COMMAND, "demo", "--format", "plain"), wall(*peer)) for _ in range(9)]
    yield ratio(
        "`demo --format plain`, whole process",
        *map(median, zip(*runs, strict=True)),
        "ms",
        "smolagents",
        0.35,
    )


def loop(folder):
    for steps, repeats in ((10, 5), (100, 3), (1000, 1)):
        cpu, memory = {}, {}
        for name in ("mini-agent", "mini-agent-native", *PEERS):
            command = python_of(name, folder), HERE / "loop_peers.py", name, steps, "--warmup"
            runs = [printed(*command) for _ in range(repeats)]
            cpu[name] = median(run["step_cpu_ms"] for run in runs)
            memory[name] = median(run["peak_rss_mib"] for run in runs)
        measures = [(f"Loop CPU a step at {steps:,} steps", cpu, "ms", 1)]
        measures += [("Memory after 1,000 steps", memory, "MiB", 0.5)] * (steps == 1000)
        for title, figures, unit, target in measures:
            ours = max(figures["mini-agent"], figures["mini-agent-native"])  # the worse protocol
            best = min(PEERS, key=figures.get)
            yield ratio(title, ours, figures[best], unit, best, target)


def main():
    parts = {"start": start.rows, "demo": demo, "loop": loop}
    parts |= {"cards": cards.rows, "stream": stream.rows, "scale": scale.rows}
    parts |= {"snapshots": snapshots.rows}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--peers", type=Path, default=user_cache_path("mini-agent") / "peers")
    args = parser.parse_args()
    if unknown := set(args.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    for package in ("agent", "tools", "tui"):  # as an install does; the peers have it too
        compileall.compile_dir(HERE.parent.parent / package, quiet=1)
    peers, missed = args.peers.resolve(), False
    print("| Measure | mini-agent | Beside it | Ratio | Target | Holds |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update({f"XDG_{kind}_HOME": scratch for kind in ("CONFIG", "DATA")})
        # The app would load an installed model, whose memory is not the app's.
        os.environ.update(MINI_AGENT_DISCOVER="", MINI_AGENT_MODELS=scratch)
        os.chdir(scratch)
        for name in args.parts or parts:
            for *cells, holds in parts[name](peers):
                print("|", " | ".join([*cells, VERDICTS[holds]]), "|", flush=True)
                missed |= holds is False
    return int(missed)


raise SystemExit(main())
