"""The embedded backend beside Ollama, on one model file: python benchmarks/embedded.py

Every task is a new `mini-agent run` with the default tools. Run it on an idle machine.
"""

import argparse
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from agent.backends import catalogue
from agent.backends.embedded import machine
from agent.backends.embedded.engine import WINDOW, Engine

COMMAND = str(Path(sys.executable).with_name("mini-agent"))
TASKS = [  # each needs one tool; the text is what a right answer holds
    ("What is 6532 * 187?", "1221484"),
    ("What is 17.5% of 2840?", "497"),
    ("How many words are in 'a stitch in time saves nine'?", "6"),
    ("Divide 9918 by 57.", "174"),
]
# Ollama does not take the chat template from the file. This is SmolLM's, with thinking off.
MODELFILE = '''FROM "FILE"
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>

</think>
"""
PARAMETER stop <|im_end|>
'''


def run(task, expected, flags):
    """The seconds that the whole command took, and the usage of each of its steps."""
    began = time.perf_counter()
    command = [COMMAND, "run", task, "--format=jsonl", "--no-trace", *flags]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    seconds, events = time.perf_counter() - began, map(json.loads, done.stdout.splitlines())
    steps = [event for event in events if event["type"] in ("usage", "run_end")]
    if done.returncode or len(steps) < 3:
        raise SystemExit(f"{task} got no answer from a tool:\n{done.stdout}{done.stderr}")
    verdict = "right" if expected in steps.pop()["answer"].replace(",", "") else "WRONG"
    timings = ", ".join(f"{s['seconds']:.1f} s for {s['output_tokens']} tokens" for s in steps)
    print(f"  {task} {verdict}, {seconds:.1f} s ({timings})", flush=True)
    return seconds, steps


@contextlib.contextmanager
def ollama(program, folder, model):
    """A server that has just started. It knows the model, and has not loaded it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"HOST": host, "MODELS": folder, "CONTEXT_LENGTH": str(WINDOW), "NO_CLOUD": "1"}
    env = os.environ | {"HOME": folder} | {f"OLLAMA_{k}": v for k, v in settings.items()}
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], **quiet) as server:
        try:
            while subprocess.run([program, "list"], **quiet).returncode:
                if server.poll() is not None:
                    raise SystemExit("Ollama did not start.")
            (recipe := Path(folder, "Modelfile")).write_text(
                MODELFILE.replace("FILE", str(model.file))
            )
            subprocess.run([program, "create", model.name, "-f", recipe], check=True, **quiet)
            yield [f"--base-url=http://{host}", f"--model={model.name}"]  # so the same prompt
        finally:
            server.terminate()


def task_tokens(model):
    with contextlib.closing(Engine(model.file, 256)) as engine:
        engine.wait()
        with httpx2.Client(headers={"Authorization": f"Bearer {engine.key}"}) as http:
            answers = [http.post(f"{engine.url}/tokenize", json={"content": t}) for t, _ in TASKS]
    return [len(answer.json()["tokens"]) for answer in answers]


def compare(measure, ours, theirs, target):
    verdict = "holds" if ours / theirs <= target else "MISSED"
    print(f"{measure}: {ours:.1f} s against {theirs:.1f} s, {ours / theirs:.2f}x", end="")
    print(f" (target {target}x, {verdict})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=catalogue.DEFAULT.name)
    parser.add_argument("--ollama", default="ollama", help="the program")
    args = parser.parse_args()
    subprocess.run([COMMAND, "models", "pull", args.model], check=True)
    model = catalogue.find(args.model)

    print(f"embedded, xllamacpp {machine.engine_version()}, {machine.cores()} cores", flush=True)
    ours = [run(*task, ["--backend=embedded", f"--model={args.model}"]) for task in TASKS]
    print("Ollama, fresh for the first task and warm for the others", flush=True)
    with tempfile.TemporaryDirectory() as folder, ollama(args.ollama, folder, model) as flags:
        theirs = [run(*task, flags) for task in TASKS]

    compare("A new process, to the answer", ours[0][0], theirs[0][0], 0.2)
    later = [
        [step["seconds"] for _, steps in side for step in steps[1:]] for side in (ours, theirs)
    ]
    compare("A later step", *map(statistics.mean, later), 0.8)
    read = [steps[0]["input_tokens"] - steps[0]["cached_tokens"] for _, steps in ours]
    extra = max(count - own for count, own in zip(read, task_tokens(model), strict=True))
    print(f"Tokens read for the first request, beyond the task's own: {extra} (target 60)")


if __name__ == "__main__":
    main()
