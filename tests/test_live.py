"""Against real servers: set MINI_AGENT_TEST_OLLAMA and MINI_AGENT_TEST_LLAMACPP to their base URLs.

Each serves one model with a window of 2,048 tokens. Any model will do, as these check the wire.
"""

import base64
import os
import random
from contextlib import aclosing
from dataclasses import replace
from itertools import pairwise

import pytest

from agent import Agent, tool
from agent.backends import Anthropic, Chat, Embedded, OpenAI, Request
from agent.backends.base import BackendError, Done, Message, Overflow
from agent.backends.wire.discover import discover
from agent.tool import ToolRegistry
from tests.command import events_of, mini
from tests.helpers import collect, of
from tests.providers import adder
from tests.tools.helpers import text
from tools.search import NEAR_MATCH, NO_MATCH, Search
from tools.tool_search import ToolSearch

pytestmark = pytest.mark.timeout(900)
WINDOW = 2048
TASK = "Read every page of the ledger, and say who was paid last."
VARIABLES = {"Ollama": "MINI_AGENT_TEST_OLLAMA", "llama.cpp": "MINI_AGENT_TEST_LLAMACPP"}


@pytest.fixture(params=VARIABLES)
async def server(request):
    if not (url := os.environ.get(VARIABLES[request.param])):
        pytest.skip(f"{VARIABLES[request.param]} is not set")
    (found,) = await discover([url])
    assert found.kind == request.param and found.models
    return found


@pytest.fixture(params=[Chat, Anthropic, OpenAI])
def backend(request, server):
    return request.param(server.models[0], base_url=server.url, api_key="none")


def asking(text, **fields):
    return Request("Be brief.", (Message("user", text),), **fields)


async def test_a_reply_streams_with_its_counts(backend):
    info = await backend.describe()
    assert (info.window, bool(info.pricing), info.guessed) == (WINDOW, True, False)
    *pieces, done = [
        piece async for piece in backend.complete(asking("Say hello.", reply_tokens=16))
    ]
    assert (
        len(pieces) > 1
        and done.tokens.input > 5
        and done.tokens.output > 1
        and info.pricing(done.tokens) == 0
    )


@pytest.mark.parametrize("made", [Chat, Anthropic])
async def test_the_token_limit_and_the_stop_sequence_end_a_reply(server, made):
    backend = made(server.models[0], base_url=server.url, api_key="none")
    request = asking("Write a long story about a harbour.", reply_tokens=16)
    *whole, done = [piece async for piece in backend.complete(request)]
    assert done.finish == "length"
    await backend.aclose()  # llama.cpp hangs up after a stream, and only a run would ask again
    *start, done = [piece async for piece in backend.complete(replace(request, stop=("e",)))]
    assert done.finish != "length" and "".join(start).strip() in "".join(whole).partition("e")[0]


async def test_a_run_ends_in_order(backend):
    backend._longest = lambda request: 16  # a tiny model may ramble
    events = await collect(Agent(backend, [adder()[0]], max_iterations=2).stream("What is 2 + 3?"))
    assert events[-1].reason in ("answered", "max_iterations"), events[-1].message
    reply = of(events, "reply")[0]
    assert reply.text + reply.cut and not events[-1].estimated


async def test_tools_that_the_model_cannot_take_are_noticed(server):
    backend = Chat("", server.url)
    if (info := await backend.describe()).native:
        pytest.skip("this model takes tools")

    async def unsure():  # as if neither the server nor the catalogue could say
        await Chat.describe(backend)
        return replace(info, native=True, guessed=True, settled=False, small=False)

    backend.describe, backend._longest = unsure, lambda request: 16
    events = await collect(Agent(backend, [adder()[0]], max_iterations=1).stream("What is 2 + 3?"))
    assert "using text ReAct" in of(events, "notice")[0].text
    assert events[-1].reason != "error"


async def test_each_server_fails_in_its_own_way(server):
    if server.kind == "Ollama":
        with pytest.raises(BackendError, match="no model 'nope'"):
            await collect(Chat("nope", server.url).complete(asking("Hello.")))
    else:
        with pytest.raises(Overflow) as caught:
            await collect(Chat("", server.url).complete(asking("word " * 3000)))
        assert caught.value.window == WINDOW


@tool
def page(number: int) -> str:
    """Read a page of the ledger."""
    chance = random.Random(number)
    if number == 20:  # text that takes far more tokens than its length suggests
        return base64.b64encode(chance.randbytes(6000)).decode()
    payees = ("the harbour office", "a rope maker", "the lighthouse keeper", "the ferry company")
    return " ".join(
        f"The treasurer paid {chance.choice(payees)} {chance.randrange(9999)} crowns in all."
        for _ in range(120)
    )


class Driven(Chat):
    """The real server reads and counts each request. A tiny model cannot keep to a task for 30
    steps, so what it writes is set aside for a script."""

    def __init__(self, url):
        super().__init__("", url)
        self.sent = []

    def _longest(self, request):
        return 1

    async def complete(self, request):
        *_, done = await collect(super().complete(request))
        self.sent.append((request, done.tokens.input))
        last = "last step" in request.messages[-1].content
        step = len(self.sent)
        yield "Final Answer: The ferry company." if last else f"Action: page(number={step})"
        yield Done(tokens=done.tokens)


def is_used(event, after):
    return event.type == "usage" and (after.type, getattr(after, "kind", "")) != ("notice", "retry")


async def test_thirty_long_steps_keep_the_task_in_the_window(server):
    backend = Driven(server.url)
    events = await collect(Agent(backend, [page], max_iterations=30, protocol="text").stream(TASK))
    assert (events[-1].reason, events[-1].iterations) == ("answered", 30), events[-1].message
    assert all(len(seen.text) > 3 * WINDOW for seen in of(events, "observation"))
    assert all(any(TASK in m.content for m in request.messages) for request, _ in backend.sent)
    counts = [counted for _, counted in backend.sent]
    print(f"{server.kind}: {len(counts)} requests, at most {max(counts)} tokens, last {counts[-1]}")
    # Only the base64 may fill the window, and the reply to that request is then not used.
    used = [usage.input_tokens for usage, after in pairwise(events) if is_used(usage, after)]
    assert len(used) == 30 >= len(counts) - 1 and max(used) < WINDOW
    # Ollama would cut without a word, and its count would then still be inside the window. So the
    # last request goes again with less task: had the task been cut, the count could not change.
    # The reminders after each observation stay, since they would survive a cut of the start.
    last, counted = backend.sent[-1]
    (task,) = (message for message in last.messages if message.content == f"Task: {TASK}")
    without = tuple(replace(m, content="Task:") if m is task else m for m in last.messages)
    *_, done = await collect(Chat.complete(backend, replace(last, messages=without)))
    assert 10 <= counted - done.tokens.input <= 20


@pytest.fixture
def pulled(monkeypatch):
    if not (folder := os.environ.get("MINI_AGENT_TEST_MODELS")):
        pytest.skip("MINI_AGENT_TEST_MODELS does not name a folder that holds smollm2-135m")
    monkeypatch.setenv("MINI_AGENT_MODELS", folder)


def test_a_pulled_model_takes_a_task_and_reads_little_more_than_that(pulled):
    done = mini("run", "What is 12 * 34?", "--format=jsonl", "--max-iterations=2")
    assert events_of(done)[0]["model"] == "smollm2-135m" and done.returncode in (0, 3)
    usage = events_of(done, "usage")[0]
    # What is read is the task, the date, and the workspace's name, which is long under pytest.
    assert usage["cached_tokens"] > 500 and usage["input_tokens"] - usage["cached_tokens"] < 100
    assert events_of(done, "thought")


async def test_the_converted_model_still_knows_things(pulled):
    async with aclosing(Embedded()) as backend:
        pieces = await collect(backend.complete(asking("What is the capital of France?")))
    assert "Paris" in "".join(pieces[:-1])


@pytest.mark.skipif("MINI_AGENT_TEST_MODELS" not in os.environ, reason="It needs real models.")
async def test_search_goes_by_meaning_and_across_languages(monkeypatch, tmp_path):
    monkeypatch.setenv("MINI_AGENT_MODELS", os.environ["MINI_AGENT_TEST_MODELS"])
    terms = [
        "The tenant pays a deposit of 1,800 euros.",
        "No pets are allowed.",
        "Bins go out on Monday.",
    ]
    (tmp_path / "lease.md").write_text("\n\n".join(terms))
    for query, found in (("Wie hoch ist die Kaution?", 0), ("may I keep a dog or a cat", 1)):
        assert await text(Search(tmp_path), query) == f"{NEAR_MATCH}\n{terms[found]} (lease.md)"
    assert await text(Search(tmp_path), "quantum chromodynamics") == NO_MATCH
    tools = ToolSearch(ToolRegistry([adder()[0], Search()]), 8192)
    assert tools.rank("сложить два числа")[0].name == "add"
