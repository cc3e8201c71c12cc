"""The agent as an OpenAI API and as an MCP server, through the official clients."""

import asyncio
import json
import os
import re
import subprocess
import threading
from pathlib import Path

import openai
import pytest
from mcp import Client, StdioServerParameters

from tests.command import COMMAND, config, mini, script, write
from tests.providers import ChatServer, Raw, llama_cpp
from tests.tools.helpers import until
from tests.web.helpers import client, served

SUM = 'Thought: I calculate.\nAction: calculator("12 * 34")', "Final Answer: 408, not 77."


def api(url, key=None):
    base, token, _ = url.rsplit("/", 2)
    return openai.AsyncOpenAI(base_url=f"{base}/v1", api_key=key or token)


def ask(api, task, *before, **more):
    said = [*before, {"role": "user", "content": task}]
    return api.chat.completions.create(model="mini-agent", messages=said, **more)


def on(server):
    return "--base-url", server.url, "--model", server.model, "--protocol", "text"


async def test_an_answer_whole_and_streamed_with_a_link_that_only_reads():
    with served("--script", script(*SUM)) as (url,):
        async with api(url) as chat, api(url, "wrong") as stranger, client() as http:
            assert [model.id async for model in chat.models.list()] == ["mini-agent"]
            assert (await chat.models.retrieve("mini-agent")).id == "mini-agent"
            whole = (await ask(chat, "Go")).choices[0]
            stream = await ask(chat, "Go", stream=True, stream_options={"include_usage": True})
            *chunks, last = [chunk async for chunk in stream]
            deltas = [chunk.choices[0].delta.to_dict() for chunk in chunks]
            steps = "".join(delta.get("reasoning_content", "") for delta in deltas)
            assert steps == whole.message.reasoning_content and "Observation 1: 408" in steps
            assert last.usage.total_tokens and chunks[-1].choices[0].finish_reason == "stop"
            for text in (whole.message.content, "".join(d.get("content", "") for d in deltas)):
                answer, warning, link = text.split("\n\n")
                assert (answer, warning[-2:]) == ("408, not 77.", "77") and chat.api_key not in text
                assert "I calculate." in (await http.get(link.split()[-1])).text
            site = link.split()[-1].partition("trace/")[0]
            assert (await http.post(f"{site}new", json={})).status_code == 404
            with pytest.raises(openai.AuthenticationError):
                await ask(stranger, "Go")
            with pytest.raises(openai.BadRequestError, match="must end with the user's task"):
                await ask(chat, " ")


async def test_twenty_at_once_do_not_mix(serve):
    all_in = threading.Barrier(20, timeout=60)

    def reply(body):
        said = [message["content"] for message in body["messages"]]
        number = re.search(r"I am (\d+)", str(said))[1]
        assert f"Rule {number}." in said[0] and "Trace:" not in str(said)
        if "Observation: n = " in said[-1]:
            all_in.wait()
            return 'Action: python("n")'
        if "Observation" in said[-1]:
            return f"Final Answer: {said[-1].split()[1]}"
        return f'Action: python("n = {number}")'

    def talk(chat, n):
        before = (
            {"role": "system", "content": f"Rule {n}."},
            {"role": "user", "content": [{"type": "text", "text": f"I am {n}."}]},
            {"role": "assistant", "content": "Hello.\n\nTrace: http://earlier"},
        )
        return ask(chat, "Who am I?", *before)

    with served(*on(serve(ChatServer, reply, key=""))) as (url,):
        async with api(url) as chat:
            answers = await asyncio.gather(*(talk(chat, n) for n in range(20)))
    assert [int(a.choices[0].message.content.split()[0]) for a in answers] == list(range(20))


@pytest.mark.parametrize("stream", [False, True])
async def test_a_client_that_leaves_cancels_its_run(serve, stream):
    server = serve(ChatServer, Raw(200, None), key="")

    async def read(chat):
        async for _ in await ask(chat, "Go", stream=stream):
            pass

    with served(*on(server)) as (url,):
        async with api(url) as chat:
            waiting = asyncio.create_task(read(chat))
            await until(lambda: server.requests)
            waiting.cancel()
            await asyncio.wait([waiting])
        (trace,) = Path(os.environ["XDG_DATA_HOME"]).rglob("*.jsonl")
        await until(lambda: '"reason": "cancelled"' in trace.read_text())


async def test_only_rules_allow_and_a_failure_is_not_tried_again(serve):
    config('[approval]\nwrite_file = "allow"')
    calls = 'Action: write_file("a", "x")\nAction: bash("touch b")'
    server = serve(ChatServer, calls, Raw(400, {"error": {"message": "broken"}}), key="")
    with served(*on(server)) as (url,):
        async with api(url) as chat:
            with pytest.raises(openai.InternalServerError, match="broken"):
                await ask(chat, "Go")
    assert (Path("a").exists(), Path("b").exists(), len(server.requests)) == (True, False, 2)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_response_format_gets_json_alone_or_an_error(serve, stream):
    answers = ("It is many.", '{"n": "many"}', '```json\n{"n": 7731}\n```', '{"any": 1}')
    server = serve(ChatServer, *(f"Final Answer: {a}" for a in answers), lambda _: "No.", key="")
    schema = {"properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
    typed = {"type": "json_schema", "json_schema": {"name": "count", "schema": schema}}

    async def value(chat, wanted):
        reply = await ask(chat, "Go", response_format=wanted, stream=stream)
        if not stream:
            return json.loads(reply.choices[0].message.content)
        return json.loads("".join([c.choices[0].delta.content or "" async for c in reply]))

    with served(*on(server)) as (url,):
        async with api(url) as chat:
            assert await value(chat, typed) == {"n": 7731}
            assert await value(chat, {"type": "json_object"}) == {"any": 1}
            with pytest.raises(openai.APIError, match="no answer"):
                await value(chat, typed)


@pytest.mark.parametrize("sees", [True, False])
async def test_an_image_of_an_earlier_turn_reaches_the_model_or_is_refused(serve, sees):
    server = serve(ChatServer, "Final Answer: Red.", key="", pages={} if sees else llama_cpp())
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    before = {"role": "user", "content": [image]}, {"role": "assistant", "content": "A car."}
    with served(*on(server)) as (url,):
        async with api(url) as chat:
            if sees:
                await ask(chat, "Its colour?", *before)
                assert image in server.requests[0]["messages"][-3]["content"]
            else:
                with pytest.raises(openai.BadRequestError, match="takes no images"):
                    await ask(chat, "Its colour?", *before)


@pytest.mark.parametrize(
    ("task", "more"),
    [
        ("### Task:\nName this chat.\n<chat_history>\nUSER: Write a.\n</chat_history>", {}),
        ("Name this chat.", {"tool_choice": "none"}),
    ],
)
async def test_a_request_for_a_title_runs_no_tool(serve, task, more):
    server = serve(ChatServer, 'Action: write_file("a", "x")', "Final Answer: Files", key="")
    with served(*on(server), "--yes") as (url,):
        async with api(url) as chat:
            assert (await ask(chat, task, **more)).choices[0].message.content == "Files"
    assert not Path("a").exists() and "write_file" not in str(server.requests[0])


def test_the_mcp_server_ends_on_a_signal_while_its_input_is_open():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "mcp"], bufsize=0, **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert process.stdout.readline()
        process.terminate()
        assert process.wait(20) == 130


async def test_the_agent_as_an_mcp_server():
    write("noisy.py", "from agent import tool\nprint('hello')\n@tool\ndef nothing(): ...")
    args = ["mcp", "--script", script(*SUM), "--tools", "noisy.py"]
    progress = []

    async def report(done, total, message):
        progress.append(message)

    async with Client(StdioServerParameters(command=COMMAND, args=args, env=os.environ)) as mcp:
        (tool,) = (await mcp.list_tools()).tools
        assert (tool.name, list(tool.input_schema["properties"])) == ("ask", ["task"])
        for _ in range(2):
            result = await mcp.call_tool("ask", {"task": "Go"}, progress_callback=report)
            data = result.structured_content
            assert (data["answer"], data["unsupported"]) == ("408, not 77.", ["77"])
        empty = await mcp.call_tool("ask", {"task": " "})
        assert empty.is_error and "task is empty" in empty.content[0].text
    assert "Observation 1: 408" in progress and "408" in mini("open", data["trace"]).stdout
