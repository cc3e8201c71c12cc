"""Finding servers, and learning what they can do."""

import socket

import pytest

from agent import Agent
from agent.backends import Chat
from agent.backends.wire.discover import Server, discover
from agent.backends.wire.http import api_urls, is_loopback
from tests import providers
from tests.helpers import collect, of
from tests.providers import AnthropicServer, ChatServer, Raw, Say, llama_cpp, lm_studio, ollama

serve = providers.serve
KINDS = {"Ollama": ollama, "llama.cpp": llama_cpp, "LM Studio": lm_studio}
ACTION, ANSWER = "Action: add(a=1, b=2)", "Final Answer: 3"


class Dropper(ChatServer):
    """It ignores `tools`, and only its count of tokens gives that away."""

    def count(self, body):
        return super().count(body | {"tools": None})


async def run(backend, protocol="auto"):
    return await collect(Agent(backend, [providers.adder()[0]], protocol=protocol).stream("Add"))


def with_tools(server):
    return ["tools" in request for request in server.requests]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("agent.backends.wire.discover.WAIT", 0.5)


async def test_servers_are_found_and_told_apart(serve):
    servers = {kind: serve(ChatServer, pages=pages(), key=None) for kind, pages in KINDS.items()}
    servers["OpenAI-compatible"] = serve(ChatServer, key=None)
    urls = [server.url for server in servers.values()]
    found = await discover([*(url.removesuffix("/v1") for url in urls), *urls])
    assert found == [Server(server.url, kind, ("small",)) for kind, server in servers.items()]


async def test_an_ollama_with_no_models_is_found(serve):
    server = serve(ChatServer, pages=ollama() | {"/v1/models": {"data": None}}, key=None)
    assert await discover([server.url]) == [Server(server.url, "Ollama", ())]
    assert "no chat model" in (await run(server.backend("")))[-1].message


USELESS = [Raw(404, "No"), Raw(200, "<html></html>"), Raw(200, None), Raw(200, {"data": 7})]


async def test_what_is_no_model_server_is_passed_over(serve, impatient):
    urls = [serve(ChatServer, pages={"*": page}, key=None).url for page in USELESS]
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        assert await discover([*urls, f"127.0.0.1:{bound.getsockname()[1]}", "", "http://["]) == []


@pytest.mark.parametrize(
    ("given", "url"),
    [
        (" box:8000/ ", "http://box:8000/v1"),
        ("http://box/v1/chat/completions", "http://box/v1"),
        ("https://box/api/v1/", "https://box/api/v1"),
        ("https://box/v1beta/openai", "https://box/v1beta/openai"),
    ],
)
def test_addresses_as_people_paste_them(given, url):
    assert api_urls(given)[0] == url


def test_loopback_is_told_from_its_look_alikes():
    assert all(is_loopback(f"http://{h}:1") for h in ("localhost", "127.0.0.2", "[::1]", "0.0.0.0"))
    assert not any(is_loopback(f"http://{h}") for h in ("localhost.test", "127.0.0.1.test"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("tools", [True, False])
async def test_a_server_that_can_say_is_asked_once(serve, kind, tools):
    first = Say("", [("add", {"a": 1, "b": 2})]) if tools else ACTION
    server = serve(ChatServer, first, ANSWER, pages=KINDS[kind](tools, 3000))
    backend = server.backend("")
    events = await run(backend)
    assert (events[-1].answer, events[-1].cost, backend.model) == ("3", 0, "small")
    assert with_tools(server) == [tools, tools] and not of(events, "notice")
    assert of(events, "prompt")[0].window == 3000
    assert len(server.asked) == len(set(server.asked))
    body = server.requests[0]
    assert body["max_tokens"] + server.count(body) <= 3000


async def test_ollama_loads_the_model_before_it_is_asked_for_the_window(serve):
    server = serve(ChatServer, pages=ollama())
    await server.backend().describe()
    assert server.asked.index("/api/generate") < server.asked.index("/api/ps")


async def test_a_window_that_shows_only_after_the_first_reply(serve):
    def load(body):
        server.pages = lm_studio(window=4096)
        return ANSWER if server.requests[1:] else ACTION

    server = serve(ChatServer, load, pages=lm_studio(window=None))
    assert [prompt.window for prompt in of(await run(server.backend()), "prompt")] == [None, 4096]


@pytest.mark.parametrize(("setting", "window"), [(1000, 1000), (32_000, 2048)])
async def test_a_window_setting_cannot_exceed_the_servers(serve, setting, window):
    backend = serve(ChatServer, pages=ollama()).backend(window=setting)
    assert (await backend.describe()).window == window


@pytest.mark.parametrize(
    ("entry", "native"),
    [
        ({"max_model_len": 9000}, True),
        ({"context_length": 9000, "supported_parameters": []}, False),
    ],
)
async def test_vllm_and_openrouter_tell_in_their_model_lists(serve, entry, native):
    server = serve(ChatServer, pages={"/v1/models": {"data": [{"id": "small", **entry}]}})
    info = await server.backend().describe()
    assert (info.window, info.native, bool(info.pricing)) == (9000, native, False)


@pytest.mark.parametrize("page", USELESS)
async def test_a_server_with_only_a_chat_endpoint(serve, impatient, page):
    server = serve(ChatServer, Say("", [("add", {"a": 1, "b": 2})]), "3", pages={"*": page})
    assert (await run(server.backend()))[-1].answer == "3"
    assert with_tools(server) == [True, True] and len(server.asked) == len(set(server.asked))


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "registry.ollama.ai/library/small does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice'),
        (500, "tools param requires --jinja flag"),
        (404, "No endpoints found that support tool use."),
    ],
)
async def test_refused_tools_lead_to_text(serve, status, message):
    refusal = Raw(status, {"error": {"message": message}})
    server = serve(ChatServer, refusal, ACTION, ANSWER, refusal)
    assert (await run(server.backend()))[-1].answer == "3"
    assert with_tools(server) == [True, False, False]
    assert "--protocol text" in (await run(server.backend(), "native"))[-1].message


@pytest.mark.parametrize("counts", [True, False])
async def test_a_reply_made_without_the_tools_is_not_the_answer(serve, counts):
    refuses = () if counts else ["stream_options"]
    server = serve(Dropper, "I guess seven.", ACTION, ANSWER, refuses=refuses)
    events = await run(server.backend())
    assert (events[-1].answer, events[-1].iterations, len(of(events, "usage"))) == ("3", 2, 3)
    assert with_tools(server)[-3:] == [True, False, False]


@pytest.mark.parametrize("kind", [ChatServer, Dropper])
async def test_a_reply_written_as_react_is_used(serve, kind):
    server = serve(kind, ACTION, ANSWER)
    assert (await run(server.backend()))[-1].answer == "3"
    assert with_tools(server) == [True, False]


async def test_a_plain_answer_stands_if_the_tools_were_seen(serve):
    server = serve(ChatServer, "Hello.")
    assert (await run(server.backend()))[-1].answer == "Hello."


async def test_forced_native_calls_that_are_dropped_give_a_warning(serve):
    events = await run(serve(Dropper, "Hello.", pages=llama_cpp()).backend(), "native")
    assert [notice.kind for notice in of(events, "notice")] == ["warning"]


async def test_a_hosted_backend_at_a_local_server_asks_it_too(serve):
    server = serve(AnthropicServer, pages=llama_cpp())
    info = await server.backend("small").describe()
    assert (info.native, info.window, bool(info.pricing)) == (False, 2048, True)


async def test_a_server_that_was_starting_is_asked_again(serve):
    def start(body):
        if server.pages == llama_cpp():
            return ANSWER if server.requests[2:] else ACTION
        server.pages = llama_cpp()
        return Raw(503, {"error": {"message": "Loading model"}})

    server = serve(ChatServer, start, key=None)
    assert (await run(Chat("small", server.url)))[-1].answer == "3"
    assert with_tools(server) == [True, False, False]
