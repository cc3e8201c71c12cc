"""Each way in which a provider fails: retried if that can help, and otherwise explained."""

import socket
import time
from email.utils import formatdate

import pytest

from agent import Agent
from agent.backends import Chat
from tests import providers
from tests.helpers import collect, of
from tests.providers import KEY, PROVIDERS, AnthropicServer, ChatServer, OpenAIServer, Raw, Say

serve = providers.serve
every_provider = pytest.mark.parametrize("kind", PROVIDERS)
CALL = [("add", {"a": 1, "b": 2})]


async def run(backend):
    add, ran = providers.adder()
    agent = Agent(backend, [add], protocol="native")
    return await collect(agent.stream("Add")), ran, agent


def assert_explained(events, *words):
    end = events[-1]
    assert end.reason == "error"
    assert all(word in end.message for word in words), end.message
    assert end.message.endswith(".") and ". " not in end.message and "\n" not in end.message
    assert ": " in end.message and KEY not in str(events)


def retries(events):
    return [notice.text for notice in of(events, "notice") if notice.kind == "retry"]


def error(status, message, kind="invalid_request_error", **fields):
    return Raw(status, {"error": {"message": message, "type": kind, **fields}})


FINAL = {
    "quota": (error(429, "You exceeded it. See billing.", "insufficient_quota"), "add credit"),
    "credit": (error(400, "Your credit balance is too low."), "add credit"),
    "payment": (error(402, "Pay up."), "add credit"),
    "forbidden": (error(403, f"{KEY} may not."), "denied access"),
    "wrong path": (Raw(404, "404 page not found"), "check the base URL"),
    "redirect": (Raw(307, "Moved", {"location": "/elsewhere"}), "check the base URL"),
    "bad request": (Raw(400, {"error": "Bad things.\nMany of them."}), "Bad things"),
    "html": (Raw(200, "<html>Sign in to the wifi</html>"), "an HTML page"),
    "other json": (Raw(200, {"status": "ok"}), "check the base URL"),
    "error as 200": (Raw(200, {"error": "The model crashed."}), "The model crashed"),
    "refusal": (Say("I was about to", CALL, finish="refusal"), "refused"),
    "long wait": (Raw(429, {"error": "Later."}, {"retry-after": "3600"}), "3600 s"),
}


@every_provider
@pytest.mark.parametrize("failure", FINAL)
async def test_what_cannot_pass_ends_the_run_and_can_be_tried_again(serve, kind, failure):
    reply, words = FINAL[failure]
    server = serve(kind, Say("", CALL), reply, "Done.")
    events, ran, agent = await run(server.backend())
    assert_explained(events, words)
    assert len(server.requests) == 2 and "/elsewhere" not in server.asked
    assert (await collect(agent.resume()))[-1].answer == "Done."
    assert ran == [(1, 2)]


@every_provider
@pytest.mark.parametrize("key", ["sk-wrong-0123456789", "sk-curly-“0123456789”"])
async def test_a_bad_key_is_named_by_its_variable_and_never_shown(serve, kind, key):
    backend = serve(kind).backend(api_key=key)
    events, _, _ = await run(backend)
    assert_explained(events, backend.key_variable)
    assert "0123456789" not in str(events) and not retries(events)


@every_provider
async def test_an_unknown_model(serve, kind):
    events, _, _ = await run(serve(kind).backend("gpt-nope"))
    assert_explained(events, "no model 'gpt-nope'", "--model")


PASSING = {
    "429": error(429, "Slow down. See /account/billing.", "rate_limit_error"),
    "500": error(500, "Oops."),
    "502": Raw(502, "<html>Bad Gateway</html>"),
    "503": error(503, "Loading model"),
    "529": error(529, "Overloaded", "overloaded_error"),
    "503 as 200": Raw(200, {"error": {"message": "No provider.", "code": 503}}),
    "empty stream": Raw(200, []),
    "half an event": Raw(200, [{"type": "ping"}, '{"choices": [{"del']),
    **{fault: Say("Adding", CALL, fault=fault) for fault in ("torn", "closed", "stall", "error")},
}


def impatient(server):
    backend = server.backend()
    backend.local_wait = backend.hosted_wait = backend.next_wait = 1
    return backend


@every_provider
@pytest.mark.parametrize("failure", PASSING)
async def test_what_may_pass_is_retried_without_running_or_showing_anything_twice(
    serve, kind, failure
):
    server = serve(kind, PASSING[failure], Say("Adding", CALL), "Done.")
    events, ran, _ = await run(impatient(server) if failure == "stall" else server.backend())
    assert (events[-1].answer, events[-1].iterations, ran) == ("Done.", 2, [(1, 2)])
    assert len(retries(events)) == len(of(events, "thought")) == len(of(events, "action")) == 1
    assert server.requests[0] == server.requests[1]


@every_provider
@pytest.mark.parametrize("failure", ["429", "529", "torn", "closed", "error"])
async def test_retries_come_to_an_end(serve, kind, failure):
    server = serve(kind, lambda body: PASSING[failure])
    events, ran, _ = await run(server.backend())
    assert_explained(events, "try again")
    assert len(server.requests) == 4 and not ran


@every_provider
async def test_retry_after_is_shown_and_obeyed(serve, kind):
    server = serve(kind, Raw(429, {"error": "Busy"}, {"retry-after": "0.2"}), "Done.")
    async for event in Agent(server.backend()).stream("Go"):
        if event.type == "notice":
            notice, shown = event.text, time.monotonic()
    assert "in 0.2 s" in notice and time.monotonic() - shown >= 0.2


@pytest.mark.parametrize("header", ["retry-after", "retry-after-ms"])
async def test_a_wait_given_as_a_date_or_in_milliseconds_can_be_cancelled(serve, header):
    value = "60000" if header.endswith("ms") else formatdate(time.time() + 60, usegmt=True)
    agent = Agent(serve(ChatServer, Raw(429, {"error": "Busy"}, {header: value})).backend())
    async for event in agent.stream("Go"):
        if event.type == "notice":
            assert 45 < float(event.text.split()[-2]) <= 60
            agent.cancel()
    assert event.reason == "cancelled"


@every_provider
async def test_a_refused_connection(serve, kind):
    server = serve(kind)
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        server.url = f"http://me:hunter2@127.0.0.1:{bound.getsockname()[1]}/v1"
        events, _, _ = await run(server.backend())
    assert_explained(events, "Could not connect", "running")
    assert len(retries(events)) == 3 and "hunter2" not in str(events)


async def test_https_to_a_plain_server(serve):
    events, _, _ = await run(Chat("small", serve(ChatServer).url.replace("http", "https")))
    assert_explained(events, "secure connection")


@pytest.mark.parametrize("url", ["", "ftp://127.0.0.1", "http://[::1", "127.0.0.1:port"])
async def test_a_base_url_that_is_no_address(url):
    events, _, _ = await run(Chat("small", url))
    assert_explained(events, "not a web address")


@pytest.mark.parametrize(("kind", "requests"), [(ChatServer, 1), (OpenAIServer, 2)])
async def test_silence_from_the_start_is_retried_only_where_it_is_not_slowness(
    serve, kind, requests
):
    server = serve(kind, Raw(200, None), "Done.")
    events, _, _ = await run(impatient(server))
    assert len(server.requests) == requests and "stalled" in str(events)


async def test_a_reply_that_has_ended_survives_a_torn_connection(serve):
    server = serve(ChatServer, Raw(200, [providers.chunk("stop", content="Done."), "torn"]))
    events = await collect(Agent(server.backend()).stream("Go"))
    assert events[-1].answer == "Done." and events[-1].estimated


@every_provider
@pytest.mark.parametrize(
    "cut",
    [
        Say("", [("add", '{"a": 1, "b": 2')], finish="length"),
        Say("", CALL, finish="length"),
        Say("Action: add(a=1, b=2)", finish="length"),
        Say("The sum is about", finish="length"),
    ],
)
async def test_a_reply_cut_by_the_token_limit_never_runs_or_answers(serve, kind, cut):
    server = serve(kind, cut, "Done.")
    events, ran, _ = await run(server.backend())
    assert "cut off" in of(events, "repair")[0].text and not ran
    assert (events[-1].answer, server.rejections) == ("Done.", [])


def stops(reason, **more):
    use = {"type": "tool_use", "id": "x", "name": "add", "input": {"a": 1, "b": 2}}
    end = {"type": "message_delta", "delta": {"stop_reason": reason, **more}}
    return Raw(200, [{"type": "content_block_start", "index": 0, "content_block": use}, end])


@pytest.mark.parametrize(
    "reason", ["schema_enforcement_failed", "model_context_window_exceeded", "end_turn"]
)
async def test_anthropic_calls_run_only_when_it_stopped_for_them(serve, reason):
    events, ran, _ = await run(serve(AnthropicServer, stops(reason), "Done.").backend())
    assert events[-1].answer == "Done." and not ran


async def test_a_refusal_to_write_out_reasoning_points_to_native_calls(serve):
    reply = stops("refusal", stop_details={"category": "reasoning_extraction"})
    events, _, _ = await run(serve(AnthropicServer, reply).backend())
    assert_explained(events, "--protocol native")


async def test_a_flat_error_event_from_openai(serve):
    reply = Raw(200, [{"type": "error", "code": "invalid_prompt", "message": "Flagged."}])
    events, _, _ = await run(serve(OpenAIServer, reply).backend())
    assert_explained(events, "Flagged")
