"""Hosted services behind Chat Completions, with the fields and errors that their users report."""

import json

import pytest

from agent import Agent
from agent.backends import Anthropic, OpenAI, from_env
from tests import providers
from tests.command import mini
from tests.helpers import collect, of
from tests.providers import KEY, AnthropicServer, ChatServer, OpenAIServer, Raw, Say, chunk, need
from tests.test_failures import assert_explained, error
from tests.test_real_servers import ARGS, CALL, fragment, replies_in, run

serve = providers.serve


def call_after(*deltas):
    return Raw(200, [*(chunk(**d) for d in deltas), fragment(ARGS, id="c"), chunk("tool_calls")])


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_thinking_goes_back_in_the_field_that_it_came_in(serve, field):
    server = serve(ChatServer, call_after({field: "My "}, {field: "plan"}), "3")
    await run(server.backend())
    (sent,) = replies_in(server.requests[1])
    assert {name: sent[name] for name in sent if "reasoning" in name} == {field: "My plan"}


async def test_a_server_that_does_not_take_its_thinking_back_is_asked_without_it(serve):
    refusal = error(400, "'messages.2': property 'reasoning' is unsupported")
    server = serve(ChatServer, call_after({"reasoning": "Hm"}), refusal, "3")
    assert (await run(server.backend()))[0][-1].answer == "3"
    assert "reasoning" not in replies_in(server.requests[2])[0]


def block(kind, index=0, **fields):
    return {"type": f"reasoning.{kind}", "index": index, **fields}


SEALED = [block("encrypted", data="one"), block("encrypted", data="two")]
TWO = [block("summary", 0, summary="a"), block("summary", 1, summary="b")]
SIGNED = [block("text", text="a", signature="S"), block("text", text="b", signature="T")]


@pytest.mark.parametrize(
    ("pieces", "whole"),
    [
        (
            [
                block("text", text="Let", signature=""),
                block("text", text=" me see", signature=None),
                block("text", signature="SIG"),
            ],
            [block("text", text="Let me see", signature="SIG")],
        ),
        (
            [block("summary", summary="a"), block("summary", summary="b"), *SEALED],
            [block("summary", summary="ab"), *SEALED],
        ),
        (TWO, TWO),
        (SIGNED, SIGNED),
    ],
)
async def test_openrouters_pieces_of_thinking_go_back_as_whole_blocks(serve, pieces, whole):
    server = serve(ChatServer, call_after(*({"reasoning_details": [p]} for p in pieces)), "3")
    await run(server.backend())
    assert replies_in(server.requests[1])[0]["reasoning_details"] == whole


def upstream(raw):
    return error(400, "Provider returned error", metadata={"raw": raw})


@pytest.mark.parametrize(
    "reply",
    [
        upstream("region not enabled"),
        upstream(json.dumps({"error": {"message": f"region not enabled for {KEY}"}})),
        upstream({"message": "region not enabled"}),
        error(404, "The model was not found: region not enabled"),
        error(404, "No endpoints: region not enabled"),
    ],
)
async def test_an_error_keeps_the_servers_own_words(serve, reply):
    events, _ = await run(serve(ChatServer, reply).backend())
    assert_explained(events, "region not enabled")


async def test_an_overflow_behind_a_gateway_is_one(serve):
    raw = json.dumps({"error": {"message": "prompt is too long: 9100 tokens > 9000 maximum"}})
    events, _ = await run(serve(ChatServer, upstream(raw), "3").backend())
    assert (events[-1].answer, of(events, "prompt")[-1].window) == ("3", 9000)
    assert "prompt is too long" in of(events, "notice")[0].text


def plan(serve, limit, status=413):
    """Groq's 413 and OpenAI's 429: the cap counts, whatever the reply would have used."""

    def reply(body):
        asked = server.count(body) + body.get("max_tokens", 0)
        words = f"Request too large on tokens per minute (TPM): Limit {limit}, Requested {asked}."
        return error(status, words, "tokens", code="rate_limit_exceeded") if asked > limit else "3"

    server = serve(ChatServer, reply)
    return server


@pytest.mark.parametrize("status", [413, 429])
@pytest.mark.parametrize("cap", [None, 20_000])
async def test_a_cap_over_the_plans_tokens_a_minute_gives_way(serve, status, cap):
    server = plan(serve, 8000, status)
    events, _ = await run(server.backend(max_reply_tokens=cap))
    assert (events[-1].answer, len(server.requests)) == ("3", 2)
    assert ("max_tokens" in server.requests[1]) == bool(cap)


async def test_a_task_over_the_plan_is_not_blamed_on_the_window(serve):
    events, _ = await run(plan(serve, 20).backend())
    assert_explained(events, "tokens per minute (TPM): Limit 20")
    assert "window" not in events[-1].message


class Mistral(ChatServer):
    def check(self, body):
        super().check(body)
        roles = " ".join(message["role"] for message in body["messages"])
        need("tool user" not in roles, "Unexpected role 'user' after role 'tool'")


async def test_mistral_keeps_native_calls_when_a_hint_follows_a_result(serve):
    server = serve(Mistral, Say(calls=CALL), "3")
    agent = Agent(server.backend(), [providers.adder()[0]], max_iterations=2)
    events = await collect(agent.stream("Add 1 and 2"))
    assert (events[-1].answer, len(server.rejections), of(events, "notice")) == ("3", 1, [])
    assert "tools" in server.requests[-1] and "last step" in str(server.requests[-1])


async def test_a_service_with_only_chat_completions_is_pointed_to_its_backend(serve):
    events, _ = await run(OpenAI("small", serve(ChatServer).url, api_key=KEY))
    assert_explained(events, "--backend local")


async def test_the_users_cap_goes_by_its_other_name(serve):
    server = serve(ChatServer, "3", refuses=["max_tokens"])
    assert (await run(server.backend(max_reply_tokens=500)))[0][-1].answer == "3"
    assert server.requests[-1]["max_completion_tokens"] == 500


@pytest.mark.parametrize("kind", providers.PROVIDERS)
async def test_no_request_goes_without_the_users_cap(serve, kind):
    names = ["max_tokens", "max_completion_tokens", "max_output_tokens"]
    server = serve(kind, "3", refuses=names)
    events, _ = await run(server.backend(max_reply_tokens=500))
    assert_explained(events, "is not supported")
    assert all(500 in map(request.get, names) for request in server.requests)


@pytest.mark.parametrize("kind", [ChatServer, OpenAIServer])
@pytest.mark.parametrize(
    ("model", "given", "sent"),
    [("gemini-3-pro", None, None), ("big-70b", None, None), ("big-70b", 0, 0), ("a-3b", None, 0)],
)
async def test_only_a_small_model_gets_a_temperature_unasked(serve, kind, model, given, sent):
    server = serve(kind, lambda body: "No.")
    server.model = model
    await run(server.backend(temperature=given))
    assert server.requests[0].get("temperature") == sent


@pytest.mark.parametrize(("total", "output"), [(1000, 100), (910, 10), (None, 10)])
async def test_thinking_that_only_the_total_shows_is_counted(serve, total, output):
    usage = {"prompt_tokens": 900, "completion_tokens": 10, "total_tokens": total}
    server = serve(ChatServer, Raw(200, [chunk("stop", content="No") | {"usage": usage}]))
    assert (await run(server.backend()))[0][-1].output_tokens == output


@pytest.mark.parametrize(
    "variables",
    [{"ANTHROPIC_AUTH_TOKEN": KEY}, {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_AUTH_TOKEN": "another"}],
)
def test_a_gateways_token_is_anthropics_key(serve, monkeypatch, variables):
    server = serve(AnthropicServer, lambda body: "Hello.")
    variables = variables | {"ANTHROPIC_BASE_URL": server.url, "LLM_PROVIDER": "anthropic"}
    assert "Hello." in mini("run", "Hi", **variables).stdout
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert [Agent(b).run("Hi").answer for b in (Anthropic(), from_env())] == ["Hello."] * 2
