"""The habits of particular servers, each as its own documentation or its users describe it."""

import json

import pytest

from agent import Agent, Tool
from agent.backends import Chat
from agent.backends.prices import Price
from agent.backends.wire import http
from agent.backends.wire.discover import discover
from agent.conversation.history import History
from tests import providers
from tests.helpers import Scripted, collect, of
from tests.providers import KEY, AnthropicServer, ChatServer, Raw, Say, chunk, need

serve = providers.serve
CALL, ARGS = [("add", {"a": 1, "b": 2})], '{"a": 1, "b": 2}'


async def run(backend, *tools, **options):
    add, ran = providers.adder()
    agent = Agent(backend, [add, *tools], protocol="native", **options)
    return await collect(agent.stream("Add 1 and 2")), ran


def fragment(arguments, **head):
    function = {"arguments": arguments} | ({"name": "add"} if head else {})
    return chunk(tool_calls=[{"index": 0, **head, "function": function}])


def replies_in(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


class DeepSeek(ChatServer):
    def check(self, body):
        super().check(body)
        whole = all("reasoning_content" in message for message in replies_in(body))
        need(whole, "The reasoning_content in the thinking mode must be passed back to the API.")


class Gemini(ChatServer):
    def check(self, body):
        for message in replies_in(body):
            signed = "extra_content" in message.get("tool_calls", [{"extra_content": 1}])[0]
            need(signed, "Function call is missing a thought_signature in functionCall parts.")


class Strict(ChatServer):
    def check(self, body):
        need("reasoning_content" not in str(body), "property 'reasoning_content' is unsupported")


async def test_reasoning_goes_back_and_a_step_with_none_gets_an_empty_one(serve):
    other = [("add", {"a": 2, "b": 1})]
    server = serve(DeepSeek, Say(calls=CALL, thinking="I add them."), Say(calls=other), "3")
    events, _ = await run(server.backend())
    assert events[-1].answer == "3"
    assert [m["reasoning_content"] for m in replies_in(server.requests[-1])] == ["I add them.", ""]


async def test_a_server_that_refuses_reasoning_is_asked_without_it(serve):
    server = serve(Strict, Say(calls=CALL, thinking="I add them."), "3")
    assert (await run(server.backend()))[0][-1].answer == "3"


async def test_geminis_signature_goes_back_and_another_models_call_gets_the_stand_in(serve):
    signature = {"google": {"thought_signature": "c2ln"}}
    call = Raw(200, [fragment(ARGS, id="", extra_content=signature), chunk("stop"), "[DONE]"])
    server = serve(Gemini, call, "3", "Still 3")
    await run(server.backend())
    assert replies_in(server.requests[1])[0]["tool_calls"][0]["extra_content"] == signature

    agent = Agent(server.backend(), [providers.adder()[0]], protocol="native")
    earlier, _ = await run(Scripted("Action: add(a=1, b=2)", "3"))
    agent.history = History(earlier)
    assert (await collect(agent.stream("Sure?")))[-1].answer == "Still 3"


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment("{}", id="c"), fragment(ARGS)],
        [fragment("{}", id="c"), fragment(ARGS, id="c")],
        [fragment("{}", id="c"), fragment(ARGS[:5]), fragment(ARGS[5:])],
        [fragment(ARGS, id="c"), fragment(ARGS)],
        [fragment(ARGS, id="c"), fragment(ARGS, id="c")],
        [fragment(ARGS[:5], id="c"), fragment(ARGS[5:]), fragment(ARGS.replace(" ", ""))],
        [fragment(ARGS[:5], id="c"), fragment(ARGS[:9]), fragment(ARGS)],
        [fragment(ARGS, id="c"), fragment("{}")],
    ],
)
async def test_arguments_that_are_streamed_twice_run_once(serve, fragments):
    server = serve(ChatServer, Raw(200, [*fragments, chunk("tool_calls"), "[DONE]"]), "3")
    assert (await run(server.backend()))[1] == [(1, 2)]


async def test_done_ends_a_reply_that_has_no_finish_reason(serve):
    cut = Raw(200, [fragment(ARGS[:9], id="c"), "[DONE]"])
    server = serve(ChatServer, cut, Raw(200, [chunk(content="No"), "[DONE]"]))
    events, ran = await run(server.backend())
    assert (events[-1].answer, ran, len(of(events, "repair")), of(events, "notice")) == (
        "No",
        [],
        1,
        [],
    )


def paced(first, each, last, times):
    return [*first, *[0.05, each] * times, *last]


async def test_empty_deltas_are_a_stall(serve):
    server = serve(
        ChatServer, Raw(200, paced([chunk(content="Hm")], chunk(content=""), [], 600)), "3"
    )
    backend = server.backend()
    backend.next_wait = 0.3
    events = await collect(Agent(backend, protocol="text").stream("Go"))
    assert "stalled" in of(events, "notice")[0].text


async def test_a_tool_call_that_claude_holds_back_is_no_stall(serve):
    server = serve(AnthropicServer)
    events = list(server.events(Say("Wait.", CALL), {"tools": [], "messages": []}, "r", 9, 9, 0, 0))
    opened = max(at for at, event in enumerate(events) if event["type"] == "content_block_start")
    held = paced(events[: opened + 1], {"type": "ping"}, events[opened + 1 :], 20)
    server.replies += [Raw(200, held), "3"]
    backend = server.backend()
    backend.next_wait = 0.3
    events, ran = await run(backend)
    assert (ran, of(events, "notice")) == ([(1, 2)], [])


async def test_a_line_without_end_is_refused(serve, monkeypatch):
    monkeypatch.setattr(http, "LONGEST_BODY", 100_000)
    events, _ = await run(serve(ChatServer, Raw(200, [chunk(content="x" * 10**6)])).backend())
    assert "a line of over" in events[-1].message


async def test_a_call_that_ollama_cannot_parse_is_a_repair(serve):
    failure = {"error": {"message": "error parsing tool call: raw='{', err=unexpected end"}}
    server = serve(ChatServer, Raw(500, failure), Say(calls=CALL), "3")
    events, ran = await run(server.backend())
    assert (ran, of(events, "notice")) == ([(1, 2)], [])
    assert "could not be read" in of(events, "repair")[0].text


@pytest.mark.parametrize(("period", "reason"), [("Minute", "answered"), ("Day", "error")])
async def test_geminis_limit_for_a_minute_passes_and_for_a_day_does_not(serve, period, reason):
    details = [
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.01s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    limit = Raw(429, {"error": {"code": 429, "message": message, "details": details}})
    events, _ = await run(serve(ChatServer, limit, "No").backend())
    assert events[-1].reason == reason
    assert all("in 0.01 s" in notice.text for notice in of(events, "notice"))


async def test_a_request_that_fails_half_way_counts_towards_the_budget(serve):
    server = serve(ChatServer, *[Say("Well, " * 50, fault="torn")] * 4)
    events, _ = await run(server.backend(price=Price(1000, 1000)), max_cost=0.1)
    assert (events[-1].reason, len(server.requests)) == ("cost_budget", 1)
    assert events[-1].cost > 0.1 and events[-1].estimated


@pytest.mark.parametrize(
    ("path", "given"),
    [
        ("/api/chat/completions", "/api"),
        ("/chat/completions", "/chat/completions"),
        ("/v1/chat/completions", "/chat/completions"),
        (
            "/openai/deployments/d/chat/completions?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
        (
            "/openai/deployments/d/chat/completions?api-version=1",
            "/openai/deployments/d?api-version=1",
        ),
    ],
)
async def test_an_api_is_reached_with_or_without_v1(serve, path, given):
    server = serve(ChatServer, Say(calls=CALL), "3")
    server.path = path
    events, _ = await run(Chat(server.model, server.url.removesuffix("/v1") + given, api_key=KEY))
    assert events[-1].answer == "3" and sum("chat/completions" in p for p in server.asked) <= 1
    assert ("api-key" in server.headers[-1]) == ("api-version" in path)


@pytest.mark.parametrize(
    ("abilities", "options", "sent"),
    [
        (["tools"], {}, (0, 4096)),
        (["tools", "thinking"], {}, (None, "the rest")),
        (["tools", "thinking"], {"temperature": 0, "max_reply_tokens": 999}, (0, 999)),
    ],
)
async def test_a_thinking_model_keeps_its_temperature_and_gets_the_window(
    serve, abilities, options, sent
):
    pages = providers.ollama(window=32_768) | {"/api/show": {"capabilities": abilities}}
    server = serve(ChatServer, "3", pages=pages)
    await run(server.backend(small=True, **options))
    cap = server.requests[0]["max_tokens"]
    assert (server.requests[0].get("temperature"), "the rest" if cap > 25_000 else cap) == sent


async def test_a_model_that_turns_out_to_think_is_not_held_at_zero(serve):
    server = serve(ChatServer, Say(calls=CALL, thinking="Hm."), "3")
    await run(server.backend(small=True))
    assert [request.get("temperature") for request in server.requests] == [0, None]


async def test_lm_studios_loaded_model_comes_first(serve):
    studio = [{"key": "a", "loaded_instances": []}, {"key": "b", "loaded_instances": [{"id": "b"}]}]
    pages = {
        "/v1/models": {"data": [{"id": "a"}, {"id": "b"}]},
        "/api/v1/models": {"models": studio},
    }
    (found,) = await discover([serve(ChatServer, pages=pages, key=None).url])
    assert found.models == ("b", "a")


class Orders(Tool):
    name = "orders"
    parameters = {
        "type": "object",
        "properties": {
            "$top": {"type": "integer", "exclusiveMinimum": True, "minimum": 0},
            "_top": {"type": "float", "required": True},
            "at": {"type": "array", "items": [{"type": "number"}, {"type": "number"}]},
        },
        "required": ["$top"],
    }

    def run(self, **args):
        return args


@pytest.mark.parametrize("kind", providers.PROVIDERS)
async def test_odd_names_and_old_drafts_reach_no_provider(serve, kind):
    server = serve(kind, Say(calls=[("orders", {"_top1": 2})]), "Done")
    events, _ = await run(server.backend(), Orders())
    assert json.loads(of(events, "observation")[0].text) == {"$top": 2}
