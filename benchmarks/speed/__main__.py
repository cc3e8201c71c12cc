"""Measure mini-agent beside its peers, in one run, and print a Markdown table.

    python -m benchmarks.speed [start] [demo] [loop] [cards] [stream] [scale] [--peers DIR]

It needs Linux and the `test` extra. Each peer is installed once, into an environment of its own.
It exits with 1 if a target is missed. Use an idle machine.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from platformdirs import user_cache_path

from benchmarks.speed import cards, scale, stream
from tests.command import COMMAND

HERE = Path(__file__).parent
PEERS = {
    "smolagents": "smolagents",
    "pydantic-ai": "pydantic-ai-slim",
    "langchain": "langchain",
    "openai-agents": "openai-agents",
}


def printed(*command):
    return json.loads(
        subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
    )


def python_of(peer, folder):
    """The peer's own Python. Once installed, it runs with no network and no telemetry."""
    if peer not in PEERS:
        return sys.executable
    home = folder / PEERS[peer]
    if not list(home.glob(f"lib/*/site-packages/{PEERS[peer].replace('-', '_')}-*")):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", PEERS[peer]], check=True)
    return home / "bin/python"


def ratio(name, ours, theirs, unit, peer, target):
    figures = f"{ours:,.3g} {unit}", f"{peer} {theirs:,.4g} {unit}"
    return name, *figures, f"{ours / theirs:.2f}x", f"{target}x", ours / theirs <= target


def start(_):
    probe = [sys.executable, HERE / "pty_probe.py", "--settle=1.5", "--idle=1.5"]
    ours = [*probe, "--marker=Give the agent", "--marker=f1 help", "--marker=Demos", "--", COMMAND]
    floor = [
        *probe,
        "--marker=Ask anything",
        "--marker=Quit",
        "--",
        sys.executable,
        HERE / "floor.py",
    ]
    runs = [(printed(*ours), printed(*floor)) for _ in range(7)]

    def both(key):
        return [median(run[side][key] for run in runs) for side in (0, 1)]

    yield ratio("Start to first usable frame", *both("first_frame_ms"), "ms", "floor", 1.3)
    yield ratio("Memory at that frame", *both("rss_mib"), "MiB", "floor", 1.5)
    idle, floors = both("idle_bytes_per_s")
    yield "Bytes a second when idle", f"{idle}", f"floor {floors:,}", "", "0", idle == 0


def demo(folder):
    def wall(*command):
        began = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        return 1000 * (time.perf_counter() - began)

    peer = python_of("smolagents", folder), HERE / "loop_peers.py", "smolagents", "4"
    runs = [(wall(COMMAND, "demo", "--format", "plain"), wall(*peer)) for _ in range(9)]
    yield ratio(
        "`demo --format plain`, whole process",
        *map(median, zip(*runs, strict=True)),
        "ms",
        "smolagents",
        0.25,
    )


def loop(folder):
    for steps, repeats in ((10, 5), (100, 3), (1000, 1)):
        cpu, memory = {}, {}
        for name in ("mini-agent", "mini-agent-native", "bare-asyncio", *PEERS):
            command = python_of(name, folder), HERE / "loop_peers.py", name, steps, "--warmup"
            runs = [printed(*command) for _ in range(repeats)]
            cpu[name] = median(run["step_cpu_ms"] for run in runs)
            memory[name] = median(run["peak_rss_mib"] for run in runs)
        measures = [(f"Loop CPU a step at {steps:,} steps", cpu, "ms", 0.25)]
        measures += [("Memory after 1,000 steps", memory, "MiB", 0.5)] * (steps == 1000)
        for title, figures, unit, target in measures:
            ours = max(figures["mini-agent"], figures["mini-agent-native"])  # the worse protocol
            best = min(PEERS, key=figures.get)
            yield ratio(title, ours, figures[best], unit, best, target)
        if steps == 10:
            yield ratio(
                "The same, with no agent",
                cpu["bare-asyncio"],
                min(map(cpu.get, PEERS)),
                "ms",
                "best peer",
                0.25,
            )


def main():
    parts = {"start": start, "demo": demo, "loop": loop}
    parts |= {"cards": cards.rows, "stream": stream.rows, "scale": scale.rows}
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
        os.environ["MINI_AGENT_DISCOVER"] = ""
        os.chdir(scratch)
        for name in args.parts or parts:
            for *cells, holds in parts[name](peers):
                print("|", " | ".join([*cells, "yes" if holds else "**no**"]), "|", flush=True)
                missed |= not holds
    return int(missed)


raise SystemExit(main())
