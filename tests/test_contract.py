"""What holds for every backend and protocol, through the real SDKs."""

import asyncio
import itertools
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from agent import Agent, Decision, Tool, tool
from agent.backends import Anthropic, BackendError, Chat, OpenAI
from agent.conversation.history import History
from tests import providers
from tests.helpers import collect, of
from tests.providers import (
    KEY,
    PROVIDERS,
    AnthropicServer,
    ChatServer,
    OpenAIServer,
    Raw,
    Say,
    adder,
    chunk,
)

serve = providers.serve
every_provider = pytest.mark.parametrize("kind", PROVIDERS)
every_protocol = pytest.mark.parametrize("protocol", ["native", "text"])
hosted = pytest.mark.parametrize("kind", [OpenAIServer, AnthropicServer])


def adds(protocol, *pairs):
    if protocol == "native":
        calls = [("add", {"a": a, "b": b}) for a, b in pairs]
        return Say("I will add.", calls, thinking="A sum is needed.")
    actions = "".join(f"\nAction: add(a={a}, b={b})" for a, b in pairs)
    return Say(f"Thought: I will add.{actions}\nObservation: 999", thinking="A sum is needed.")


def answers(protocol, text="Done."):
    return Say(text if protocol == "native" else f"Final Answer: {text}", thinking="That is all.")


def sent(server, at=-1):
    return json.dumps(server.requests[at], ensure_ascii=False)


def reasoning_sent(server, at=-1):
    return sent(server, at).count('"signature"') + sent(server, at).count('"encrypted_content"')


@every_provider
@every_protocol
async def test_a_run_with_parallel_calls_and_a_follow_up(serve, kind, protocol):
    replies = adds(protocol, (1, 2), (30, 40)), answers(protocol, "3 and 70."), answers(protocol)
    server, (add, ran) = serve(kind, *replies), adder()
    agent = Agent(server.backend(), [add], protocol=protocol)
    events = await collect(agent.stream("Add 1 + 2 and 30 + 40 ✓"))
    assert events[-1].answer == "3 and 70."
    assert sorted(ran) == [(1, 2), (30, 40)]
    assert [seen.text for seen in of(events, "observation")] == ["3", "70"]
    assert of(events, "thought")[0].text == "A sum is needed.\n\nI will add."
    assert len(of(events, "delta")) > 3
    assert events[-1].input_tokens == sum(map(server.count, server.requests))
    assert ": 999" not in sent(server) and "✓" in sent(server)  # a port may hold 999 too
    assert ("tools" in server.requests[0]) == (protocol == "native")
    assert (await collect(agent.stream("And now?")))[-1].answer == "Done."
    assert "3 and 70." in sent(server)
    assert server.rejections == []


@every_provider
@every_protocol
@pytest.mark.parametrize(
    "decision",
    [Decision(allow=False), Decision(args={"a": 5, "b": 5}), Decision(hint="Hurry."), "cancel"],
)
async def test_the_request_is_valid_after_a_person_steps_in(serve, kind, protocol, decision):
    async def hook(pause):
        if pause.action and decision == "cancel":
            agent.cancel()
        return decision if pause.action and decision != "cancel" else Decision()

    server = serve(kind, adds(protocol, (1, 2), (3, 4)), answers(protocol))
    agent = Agent(server.backend(), [adder()[0]], protocol=protocol, hook=hook)
    end = (await collect(agent.stream("Add")))[-1]
    if decision == "cancel":
        assert end.reason == "cancelled"
        end = (await collect(agent.stream("Something else")))[-1]
    assert (end.answer, server.rejections) == ("Done.", [])


@pytest.mark.parametrize(("first", "second"), list(itertools.product(PROVIDERS, repeat=2)))
async def test_the_backend_can_change_in_a_conversation(serve, first, second):
    odd = "functions.add:0/" + "x" * 70 if first is ChatServer else "call_plain"
    one = serve(first, Say("", [("add", {"a": 20, "b": 22}, odd)], "Hm."), answers("native", "42"))
    two = serve(second, adds("native", (1, 1)), answers("native"))
    two.model += "-other"
    agent = Agent(one.backend(), [adder()[0]])
    await collect(agent.stream("Add"))
    agent.backend = two.backend()
    assert (await collect(agent.stream("Again")))[-1].answer == "Done."
    assert '"42"' in sent(two, 0) and reasoning_sent(two, 0) == 0
    assert one.rejections == two.rejections == []


@every_provider
@pytest.mark.parametrize(("first", "second"), [("text", "native"), ("native", "text")])
async def test_history_carries_over_to_the_other_protocol(serve, kind, first, second):
    server = serve(kind, adds(first, (20, 22)), answers(first), answers(second))
    before = Agent(server.backend(), [adder()[0]], protocol=first)
    after = Agent(server.backend(), before.tools, protocol=second)
    after.history = History(await collect(before.stream("Add")))
    assert (await collect(after.stream("Again")))[-1].answer == "Done."
    assert "42" in sent(server) and server.rejections == []


@every_provider
async def test_bad_calls_empty_replies_and_resumes_leave_a_valid_request(serve, kind):
    bad = Say("", [("add", '{"a": 1,'), ("no such.tool", {})], "Hm.")
    server = serve(kind, bad, Say(" \n", thinking="Hm."), "Done.", "Still done.")
    add, ran = adder()
    agent = Agent(server.backend(), [add], protocol="native")
    events = await collect(agent.stream("Add \ud800"))
    assert len(of(events, "repair")) == 2 and not ran
    assert (await collect(agent.resume()))[-1].answer == "Still done."
    assert server.rejections == []


@hosted
async def test_reasoning_goes_back_intact_also_from_a_trace(serve, kind):
    server = serve(kind, adds("native", (1, 2)), adds("native", (3, 4)), answers("native"), "Yes.")
    events = await collect(Agent(server.backend(), [adder()[0]]).stream("Add"))
    assert [reasoning_sent(server, at) for at in range(3)] == [0, 1, 2]
    agent = Agent(server.backend(), [adder()[0]])
    agent.history = History(
        replace(e, state=json.loads(json.dumps(e.state, sort_keys=True)))
        if e.type == "reply"
        else e
        for e in events
    )
    await collect(agent.stream("Sure?"))
    assert reasoning_sent(server) == 3 and server.rejections == []


@pytest.mark.parametrize(("change", "kept"), [("observation", 1), ("tools", 0)])
async def test_thinking_blocks_after_a_change_are_dropped(serve, change, kept):
    server = serve(AnthropicServer, adds("native", (1, 2)), answers("native"), "Yes.")
    agent = Agent(server.backend(), [adder()[0]])
    events = await collect(agent.stream("Add"))
    if change == "tools":
        agent.tools.add(tool(name="other")(lambda: 1))
    else:
        agent.history = History(replace(e, text="4") if e.type == change else e for e in events)
    await collect(agent.stream("Sure?"))
    assert reasoning_sent(server) == kept and server.rejections == []


@hosted
async def test_reasoning_from_another_account_is_dropped_once_refused(serve, kind):
    one, two = serve(kind, answers("native")), serve(kind, adds("native", (1, 2)), "Done.")
    agent = Agent(one.backend(), [adder()[0]])
    await collect(agent.stream("Hello"))
    agent.backend = two.backend()
    assert (await collect(agent.stream("Add")))[-1].answer == "Done."
    assert len(two.rejections) == 1 and reasoning_sent(two) == 1


@every_provider
async def test_schemas_from_mcp_servers_are_made_acceptable(serve, kind):
    class Odd(Tool):
        name, run = "odd", staticmethod(lambda **args: "ok")
        parameters = {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"tags": {"type": "array", "x-order": 1}, "title": {"type": "string"}},
            "anyOf": [{"properties": {"id": {"type": "integer"}}}, {"required": ["tags"]}],
        }

    server = serve(kind, "Done.")
    await collect(Agent(server.backend(), [Odd()], protocol="native").stream("Go"))
    assert server.rejections == []
    assert all(f'"{name}": {{' in sent(server) for name in ("tags", "title", "id"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((ChatServer, name) for name in ("stop", "temperature", "stream_options", "max_tokens")),
        *((OpenAIServer, name) for name in ("temperature", "reasoning")),
        *((AnthropicServer, n) for n in ("temperature", "thinking", "stop_sequences")),
    ],
)
async def test_a_refused_parameter_is_left_out_from_then_on(serve, kind, name):
    server = serve(kind, adds("text", (1, 2)), answers("text"), refuses=[name])
    backend = server.backend(temperature=0.5 if name == "temperature" else None)
    events = await collect(Agent(backend, [adder()[0]], protocol="text").stream("Add"))
    assert events[-1].answer == "Done." and of(events, "observation")[0].text == "3"
    assert [name in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize("kind", [ChatServer, AnthropicServer])
async def test_a_reply_that_the_stop_sequence_cut_is_asked_for_again(serve, kind):
    @tool
    def echo(text: str) -> str:
        """Repeat a text."""
        return text

    reply = 'Action: echo(text="""a\nObservation: b""")'
    server = serve(kind, reply, reply, answers("text"))
    events = await collect(Agent(server.backend(), [echo], protocol="text").stream("Echo"))
    assert [seen.text for seen in of(events, "observation")] == ["a\nObservation: b"]
    assert ["stop" in " ".join(request) for request in server.requests] == [True, False, True]


def part(arguments=None, name=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


ONE, TWO = '{"a": 1, "b": 2}', '{"a": 3, "b": 4}'
FRAGMENTS = {
    "no index": [part(ONE[:5], "add", id="x"), part(ONE[5:]), part(TWO, "add", id="y")],
    "no id": [part(ONE[:5], "add", index=0), part(ONE[5:], index=0), part(TWO, "add", index=1)],
    "neither": [part("", "add"), part(ONE), part(None, "add"), part(TWO[:9]), part(TWO[9:])],
    "one index": [part(ONE, "add", index=0, id="x"), part(TWO, "add", index=0, id="y")],
    "one id": [part(ONE, "add", index=0, id="x"), part(TWO, "add", index=1, id="x")],
    "objects": [part(json.loads(ONE), "add"), part(json.loads(TWO), "add")],
    "repeated name": [part(ONE[:5], "add"), part(ONE[5:], "add"), part(TWO, "add")],
    "split name": [part("", "a", index=0), part(ONE, "dd", index=0), part(TWO, "add", index=1)],
    "interleaved by index": [
        *(part(text[:5], "add", index=at) for at, text in enumerate((ONE, TWO))),
        *(part(text[5:], index=at) for at, text in enumerate((ONE, TWO))),
    ],
    "interleaved by id": [
        *(part(text[:5], "add", id=id) for id, text in (("x", ONE), ("y", TWO))),
        *(part(text[5:], id=id) for id, text in (("x", ONE), ("y", TWO))),
    ],
}


@pytest.mark.parametrize("shape", FRAGMENTS)
async def test_streamed_calls_are_put_together(serve, shape):
    stream = [*(chunk(tool_calls=[fragment]) for fragment in FRAGMENTS[shape]), chunk("stop")]
    server = serve(ChatServer, Raw(200, stream), "Done.")
    events = await collect(Agent(server.backend(), [adder()[0]]).stream("Add"))
    assert [seen.text for seen in of(events, "observation")] == ["3", "7"]
    assert (events[-1].answer, server.rejections) == ("Done.", [])


async def test_a_server_that_does_not_stream_is_read_too(serve):
    choice = {"message": {"content": "Final Answer: Done."}, "finish_reason": "stop"}
    server = serve(ChatServer, Raw(200, {"choices": [choice]}))
    assert (await collect(Agent(server.backend()).stream("Go")))[-1].answer == "Done."


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>Hm.</think>\nIt is so.", "It is so."),
        ("Hm.</think>It is so.", "It is so."),
        ("Final Answer: It is so.", "It is so."),
        ("Actions speak louder.", None),
        ("<b>Bold</b> is a tag.", None),
        ('{"total": "none"}', None),
        ("ReAct looks like this:\nAction: add(a=x, b=y)", None),
    ],
)
async def test_a_native_reply_without_calls_is_the_answer(serve, text, answer):
    events = await collect(Agent(serve(OpenAIServer, text).backend(), [adder()[0]]).stream("Go"))
    assert events[-1].answer == (answer or text)


async def test_anthropic_caches_and_follows_what_the_model_says_of_itself(serve):
    thinking = {"types": {"adaptive": {"supported": False}}}
    facts = {"max_tokens": 999, "max_input_tokens": 50_000, "capabilities": {"thinking": thinking}}
    server = serve(AnthropicServer, "Done.", pages={f"/v1/models/{AnthropicServer.model}": facts})
    events = await collect(Agent(server.backend()).stream("Go"))
    (body,) = server.requests
    assert (body["max_tokens"], body["cache_control"]) == (999, {"type": "ephemeral"})
    assert "thinking" not in body and of(events, "prompt")[0].window == 50_000


@every_provider
async def test_models_are_the_chat_models(serve, kind):
    server = serve(kind)
    assert await server.backend().models() == [server.model]
    with pytest.raises(BackendError, match="API key"):
        await server.backend(api_key="sk-wrong-0123456789").models()


@pytest.mark.parametrize(("kind", "made"), [(OpenAIServer, OpenAI), (AnthropicServer, Anthropic)])
async def test_a_hosted_backend_reads_its_own_key(serve, monkeypatch, kind, made):
    server, variable = serve(kind, "Done."), f"{made.name.upper()}_API_KEY"
    end = (await collect(Agent(made(base_url=server.url)).stream("Go")))[-1]
    assert end.reason == "error" and variable in end.message and not server.headers
    monkeypatch.setenv(variable, f"{KEY}\n")
    assert (await collect(Agent(made(base_url=server.url)).stream("Go")))[-1].answer == "Done."


@pytest.mark.parametrize("key", [None, KEY])
async def test_nothing_meant_for_openai_or_a_proxy_reaches_a_local_server(serve, monkeypatch, key):
    server, proxy = serve(ChatServer, "Final Answer: Done.", key=key), serve(ChatServer)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: Bearer private")
    for name in ("HTTP_PROXY", "ALL_PROXY", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
    backend = Chat("small", server.url, api_key=key)
    assert (await collect(Agent(backend).stream("Go")))[-1].answer == "Done."
    assert await backend.models() == ["small"]
    assert "private" not in str(server.headers) and proxy.connections == 0
    assert {headers.get("authorization") for headers in server.headers} == {key and f"Bearer {key}"}


@every_provider
async def test_a_connection_is_kept_until_the_backend_is_closed(serve, kind):
    server = serve(kind, lambda body: "Final Answer: Done.")
    agent, opened = Agent(backend := server.backend()), []
    for close in (False, True, False):
        assert (await collect(agent.stream("Go")))[-1].answer == "Done."
        opened.append(server.connections)
        if close:
            await backend.aclose()
    assert opened[0] == opened[1] == opened[2] - 1


@every_provider
async def test_a_cancel_ends_a_stream_that_is_under_way(serve, kind):
    server = serve(kind, Say("Thinking about it", fault="stall"), "Final Answer: Done.")
    agent = Agent(server.backend())
    timer = None
    async for event in agent.stream("Go"):
        if event.type == "delta":
            timer = timer or asyncio.get_running_loop().call_later(0.02, agent.cancel)
    assert event.reason == "cancelled"
    assert (await collect(agent.resume()))[-1].answer == "Done."


SCRIPT = """
import sys
from agent import Agent
from agent.backends import Anthropic, Chat, OpenAI
chat, openai, anthropic, key = sys.argv[1:]
backends = [Chat("", chat, api_key=key), OpenAI(base_url=openai, api_key=key)]
backends.append(Anthropic(base_url=anthropic, api_key=key))
assert not {"openai", "anthropic", "httpx2", "genai_prices"} & set(sys.modules)
for backend in backends:
    print(Agent(backend).run("Go").answer, Agent(backend).run("Go").answer)
"""


def test_backends_import_late_and_outlive_event_loops_without_warnings(serve):
    urls = [serve(kind, "Final Answer: a", "Final Answer: b").url for kind in PROVIDERS]
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", SCRIPT, *urls, KEY]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert (done.stdout, done.stderr) == ("a b\n" * 3, "")
