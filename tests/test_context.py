"""Long runs stay inside the window, and keep the task."""

import json
import random
import re
import string

import pytest

from agent import Agent, tool
from agent.backends.base import Call, Done
from agent.support.text import count_tokens
from tests import providers
from tests.helpers import Scripted, collect, of
from tests.providers import PROVIDERS, ChatServer, Raw, Say, ollama

serve = providers.serve
TASK = "Read every page of the ledger."
WORDS = (
    "the",
    "ledger",
    "lists",
    "a",
    "payment",
    "made",
    "to",
    "harbour",
    "office",
    "in",
    "spring",
)


@tool
def page(number: int) -> str:
    """Read a page of the ledger."""
    return " ".join(random.Random(number).choices(WORDS, k=900))


def reads(number, protocol="text"):
    if protocol == "native":
        return Say("", [("page", {"number": number})], thinking="On to the next.")
    return f"Thought: On to the next.\nAction: page(number={number})"


def text_of(request):
    return "\n".join(message.content for message in request.messages)


def notices(events):
    return " ".join(notice.text for notice in of(events, "notice") if notice.kind == "context")


@pytest.mark.parametrize("kind", PROVIDERS)
@pytest.mark.parametrize("protocol", ["text", "native"])
async def test_thirty_long_steps_fit_a_small_window(serve, kind, protocol):
    server = serve(kind, *(reads(n, protocol) for n in range(29)), "Final Answer: Done.")
    agent = Agent(server.backend(window=2048), [page], max_iterations=30, protocol=protocol)
    events = await collect(agent.stream(TASK))
    assert (events[-1].answer, server.rejections) == ("Done.", [])
    assert max(map(server.count, server.requests)) < 2048
    assert all(TASK in json.dumps(request) for request in server.requests)
    last = json.dumps(server.requests[-1])
    assert page(28)[:500] in last and "last step" in last and "Left out" in last
    assert "shortened the observations" in notices(events) and "left out" in notices(events)
    assert [seen.text for seen in of(events, "observation")] == [page(n) for n in range(29)]


async def test_old_steps_change_seldom_and_prompt_events_add_up_to_the_requests():
    model = Scripted(*map(reads, range(60)), "Final Answer: Done.", window=32_000)
    events = await collect(Agent(model, [page], max_iterations=70).stream(TASK))
    rebuilt, rewrites = [], 0
    for prompt, request in zip(of(events, "prompt"), model.requests, strict=True):
        rewrites += prompt.kept < len(rebuilt)
        rebuilt[prompt.kept :] = prompt.messages
        assert rebuilt == [message.as_data for message in request.messages]
        assert prompt.tokens + request.reply_tokens == 32_000 and request.reply_tokens > 5000
    assert 0 < rewrites <= 10


async def test_all_of_a_cut_observation_can_be_read():
    whole = " ".join(f"word{n}" for n in range(600))

    class Reader(Scripted):
        async def complete(self, request):
            seen = request.messages[-1].content
            self.requests.append(seen.removeprefix("Observation: ").partition("\n[Cut")[0])
            more = re.search(r"read_more\(.*\)", seen)
            first = len(self.requests) == 1
            yield "Action: big()" if first else f"Action: {more[0]}" if more else "Final Answer: ok"

    model = Reader(window=4096)
    agent = Agent(model, [tool(name="big")(lambda: whole)], max_iterations=20)
    assert (await collect(agent.stream(TASK)))[-1].answer == "ok"
    assert len(model.requests) > 2 and "".join(model.requests[1:]) == whole


async def test_read_more_is_there_as_soon_as_it_is_mentioned():
    short = tool(name="short")(lambda number: page(int(number))[:900])
    model = Scripted(*(f"Action: short(number={n})" for n in range(12)), window=2048)
    agent = Agent(model, [short], max_iterations=12, protocol="native")
    await collect(agent.stream(TASK))
    mentions = [request for request in model.requests if "read_more" in text_of(request)]
    assert mentions and all("read_more" in str(request.tools) for request in mentions)


async def test_a_follow_up_keeps_the_answer_before_it_longer_than_the_steps():
    replies = [*map(reads, range(8)), "Final Answer: The harbour.", *map(reads, range(8, 30))]
    model = Scripted(*replies, "Final Answer: Done.", window=2048)
    agent = Agent(model, [page], max_iterations=30)
    await collect(agent.stream("Who was paid?"))
    assert (await collect(agent.stream(TASK)))[-1].answer == "Done."
    last = text_of(model.requests[-1])
    assert all(text in last for text in ("Who was paid?", "The harbour.", TASK, "Left out"))


@pytest.mark.parametrize(
    "flood",
    [
        "Thought: " + "and so on " * 2000 + "\nAction: nothing()",
        "".join(f"Action: page(number={n})\n" for n in range(12)),
        "".join(f"Action: page(number={n})\n" for n in range(60)),
    ],
    ids=["a rambling reply", "many calls", "too many calls to show"],
)
async def test_one_step_that_overfills_the_window_does_not_end_the_run(flood):
    model = Scripted(flood, "Final Answer: Done.", window=2048)
    events = await collect(Agent(model, [page]).stream(TASK))
    assert events[-1].answer == "Done." and notices(events)
    assert TASK in text_of(model.requests[-1]) and model.requests[-1].reply_tokens > 100


async def test_a_task_that_cannot_fit_is_refused_and_spoils_nothing():
    model = Scripted("Final Answer: Done.", window=2048)
    agent = Agent(model, [page])
    end = (await collect(agent.stream("word " * 5000)))[-1]
    assert end.reason == "error" and "window is 2,048" in end.message and not model.requests
    assert (await collect(agent.stream(TASK)))[-1].answer == "Done."


@pytest.mark.parametrize(
    "error",
    [
        {"type": "exceed_context_size_error", "message": "Too much.", "n_ctx": 2048},
        {"message": "This model's maximum context length is 2048 tokens."},
        {"message": "prompt is too long: 2500 tokens > 2048 maximum"},
        "The model is loaded with context length of only 2048 tokens.",
        {"code": "context_length_exceeded", "message": "Your input is too long."},
    ],
)
async def test_an_unknown_window_is_learned_from_the_overflow(serve, error):
    replies = [*map(reads, range(6)), "Final Answer: Done."]
    server = serve(
        ChatServer,
        lambda b: Raw(400, {"error": error}) if server.count(b) > 2048 else replies.pop(0),
    )
    agent = Agent(server.backend(), [page], max_iterations=10, protocol="text")
    events = await collect(agent.stream(TASK))
    assert events[-1].answer == "Done." and len(server.requests) <= 9
    assert 1024 < of(events, "prompt")[-1].window <= 2560


@pytest.mark.parametrize("silent", [True, False])
async def test_text_that_we_count_too_low_is_never_answered_from_a_cut_request(serve, silent):
    @tool
    def blob(number: int) -> str:
        """Read a page of the ledger."""
        noise = "".join(random.Random(number).choices(string.ascii_uppercase, k=4000))
        return page(number) if number < 6 else noise

    def reply(body):
        cut = server.count(body) > 2048
        if cut and not silent:
            return Raw(400, {"error": {"type": "exceed_context_size_error", "n_ctx": 2048}})
        text = "Final Answer: I lost the task." if cut else next(script)
        return Say(text, usage=(min(server.count(body), 2030), 9, 0, 0))

    script = iter([*(f"Action: blob(number={n})" for n in range(12)), "Final Answer: Done."])
    server = serve(ChatServer, reply, pages=ollama())
    events = await collect(Agent(server.backend(), [blob], max_iterations=20).stream(TASK))
    assert max(map(server.count, server.requests)) > 2048
    assert events[-1].answer == "Done." and of(events, "prompt")[-1].window == 2048


@pytest.mark.parametrize("seed", range(20))
async def test_any_conversation_fits_and_keeps_each_call_with_its_result(seed):
    chance = random.Random(seed)
    window = chance.choice([1200, 2048, 4096, 16_000])
    give = tool(name="give")(lambda size: "é word 12 " * int(size))

    class Erratic(Scripted):
        async def complete(self, request):
            self.requests.append((request, agent.history.run.task))
            sizes = chance.choices([1, 30, 300, 3000], k=chance.choice([0, 1, 1, 1, 3, 20]))
            yield "So on. " * chance.choice([0, 1, 50, 2000])
            yield Done(calls=tuple(Call("", "give", f'{{"size": {size}}}') for size in sizes))

    agent = Agent(model := Erratic(window=window, native=True), [give], max_iterations=8)
    for number in range(5):
        end = (await collect(agent.stream(f"Task {number}. " * chance.choice([1, 40]))))[-1]
        assert end.reason != "error", end.message
    for request, task in model.requests:
        messages = request.messages
        assert count_tokens(request.system + text_of(request)) + request.reply_tokens <= window
        assert request.reply_tokens >= window * 0.05 and task in text_of(request)
        assert messages[0].role == "user" and messages[-1].role != "assistant"
        calls = [call.id for message in messages for call in message.calls]
        assert calls == [message.call_id for message in messages if message.role == "tool"]
