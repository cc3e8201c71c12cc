"""Run the installed `mini-agent` command."""

import json
import os
import subprocess
import sysconfig
import time
from pathlib import Path

COMMAND = str(Path(sysconfig.get_path("scripts"), "mini-agent"))


def mini(*args, stdin=b"", **env):
    command = [COMMAND, *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | env)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr or args[:2] == ("tools", "call"), done.stderr
    return done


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
