"""A client for the event stream, and the real `serve` command on a free port."""

import contextlib
import json
import os
import re
from pathlib import Path

import httpx2

from agent import events as ev
from agent.support.files import own_folder
from tests.command import COMMAND, forked, wait_for


def client():
    limits = httpx2.Limits(max_connections=None)
    return httpx2.AsyncClient(timeout=60, limits=limits, trust_env=False, verify=False)


async def messages(http, url, **headers):
    """Each message of the stream, with its id, until the server says that it ends."""
    async with http.stream("GET", f"{url}events", headers=headers) as response:
        assert response.status_code == 200
        async for line in response.aiter_lines():
            if line.startswith("id: "):
                id = int(line[4:])
            elif line.startswith("data: "):
                yield {"number": id, **json.loads(line[6:])}


async def until(stream, wanted):
    """The messages up to the first for which `wanted` holds."""
    got = []
    async for message in stream:
        got.append(message)
        if wanted(message):
            return got
    raise AssertionError(f"The stream ended after {got}")


def ends(message):
    return message["type"] == "run_end"


def one_step(observation="12", answer="It is 12.", task="Divide.", thought="I divide.", **end):
    return [
        ev.RunStart(task, "replay", "test", 5),
        ev.Reply(1, ""),
        ev.Thought(1, thought),
        ev.Action(1, "a", "calculator", {"expression": "144 / 12"}),
        ev.Observation(1, "a", observation, True),
        ev.Reply(2, ""),
        ev.RunEnd("answered", answer, 2, **end),
    ]


def script(*replies):
    Path("replies.json").write_text(json.dumps(replies))
    return ["--backend", "replay", "--script", "replies.json"]


def live(server):
    """The flags for a stand-in provider."""
    where = ["--base-url", server.url, "--model", server.model]
    return ["--backend", "local", *where, "--protocol", "text"]


def configure(text):
    own_folder("config").mkdir(parents=True)
    (own_folder("config") / "config.toml").write_text(text)


@contextlib.contextmanager
def started(*flags, pace="0"):
    """`mini-agent serve`, the links that it prints, and the file of its errors."""
    command = [COMMAND, "serve", "--port", "0", "--pace", pace, *map(str, flags)]
    with forked(command, b"", dict(os.environ)) as (process, out, errors):
        wait_for(lambda: out.read_text().endswith("\n") or not process.is_alive())
        assert process.is_alive(), errors.read_text()
        yield process, re.findall(r"http://\S+", out.read_text()), errors


@contextlib.contextmanager
def served(*flags, pace="0"):
    """The links of a server that must end cleanly on a signal."""
    with started(*flags, pace=pace) as (process, links, errors):
        yield links
        process.terminate()
        process.join(20)
        said = errors.read_text()
        assert (process.exitcode, "Traceback" in said) == (130, False), said
