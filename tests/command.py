"""Run the installed `mini-agent` command."""

import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sysconfig.get_path("scripts"), "mini-agent"))
# Importing is most of a short run, so `mini` forks from a process that has done that. Textual and
# huggingface_hub are left out, as they take their settings from the environment at their import.
IMPORTED = """pytest tests.command tui.cli tui.commands.start tui.commands.doctor tui.commands.eval
tui.commands.learn tui.commands.test tui.commands.export agent.backends.prices tools.mcp chardet
dotenv.parser dulwich.repo filelock genai_prices.data httpx2 httpcore2 json5 jsonschema markdown_it
mcp openai.resources.chat openai.resources.responses anthropic.resources psutil redact_secret
tomllib tzlocal wcmatch.glob yaml
tui.commands.serve uvicorn.protocols.websockets.wsproto_impl"""
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
USUAL = {name: value for name, value in os.environ.items() if name.startswith(READ_AT_START)}


def mini(*args, stdin=b"", **env):
    """The command in a process of its own, with its output as text."""
    command, env = [COMMAND, *map(str, args)], os.environ | env
    at_start = {name: value for name, value in env.items() if name.startswith(READ_AT_START)}
    if sys.platform == "linux" and at_start == USUAL:
        done = _forked(command, stdin, env)
    else:
        done = subprocess.run(command, input=stdin, capture_output=True, env=env)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr or args[:2] == ("tools", "call"), done.stderr
    return done


def _forked(command, stdin, env):
    with forked(command, stdin, env) as (process, out, errors):
        process.join()
        return subprocess.CompletedProcess(
            command, process.exitcode, out.read_bytes(), errors.read_bytes()
        )


@contextlib.contextmanager
def forked(command, stdin, env):
    """The command's process, and the files of its output and its errors."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(IMPORTED.split())
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        for stream, content in zip(streams, (stdin, b"", b""), strict=True):
            stream.write_bytes(content)
        process = forks.Process(target=_main, args=(command, streams, env))
        process.start()
        try:
            yield process, *streams[1:]
        finally:
            process.kill()  # if the test's time is up
            process.join()


def _main(command, streams, env):
    from tui.cli import main

    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    sys.stdin, sys.argv = open(0), command  # noqa: SIM115
    os.environ.clear()
    os.environ.update(env)
    sys.exit(main())


def start(*args):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([COMMAND, *map(str, args)], text=True, **pipes)


def events_of(done, kind=None):
    events = [json.loads(line) for line in done.stdout.splitlines()]
    return [event for event in events if kind in (None, event["type"])]


def script(*replies, name="script.json"):
    Path(name).write_text(json.dumps(replies))
    return name


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")
    return name


def config(text):
    return write(Path(os.environ["XDG_CONFIG_HOME"], "mini-agent/config.toml"), text)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
