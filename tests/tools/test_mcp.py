import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from agent import Agent, ToolRegistry, keys
from tests.helpers import Scripted, collect, of
from tests.tools.helpers import children, error, gone, text, until
from tools.mcp import ServerConfig, Servers, read_config, server

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))


def fake(name, habit="", **more):
    return ServerConfig(name, sys.executable, ("-S", SCRIPT, habit), **more)


@contextlib.asynccontextmanager
async def running(*configs, **more):
    servers, before = Servers(configs, log_folder=Path("logs"), **more), children()
    servers.start()
    try:
        await servers.ready()
        yield servers, ToolRegistry(servers.tools())
    finally:
        await servers.aclose()
    assert set(children()) <= set(before)


async def test_the_real_git_and_time_servers(tmp_path):
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    (tmp_path / "repo/new.txt").touch()
    configs = [ServerConfig(n, sys.executable, ("-m", f"mcp_server_{n}")) for n in ("git", "time")]
    async with running(*configs) as (servers, tools):
        assert servers.states == {"git": "ready", "time": "ready"}
        assert "new.txt" in await text(tools["git__git_status"], str(tmp_path / "repo"))
        assert "T21:00" in await text(tools["time__convert_time"], "UTC", "12:00", "Asia/Tokyo")
        assert "Nowhere" in await error(tools["time__get_current_time"], "Nowhere")
        assert (tools["git__git_status"].changes, tools["git__git_commit"].changes) == (False, True)
        assert all(tool.needs_approval({}) for tool in tools)
        model = Scripted('Action: time__get_current_time("UTC")', "Final Answer: I was refused.")
        assert of(await collect(Agent(model, tools).stream("Time?")), "observation")[0].denied


async def test_twenty_servers_with_one_killed_mid_call():
    async with running(*(fake(f"s{n}") for n in range(19)), fake("s19", "stubborn")) as (
        servers,
        tools,
    ):
        assert set(servers.states.values()) == {"ready"}
        pids = await asyncio.gather(*(text(tools[f"s{n}__pid"]) for n in range(20)))
        (grandchild,) = psutil.Process(int(pids[19])).children()
        waiting = asyncio.create_task(error(tools["s19__hang"]))
        await text(tools["s19__echo"])
        psutil.Process(int(pids[19])).kill()
        assert "stopped during the call" in await waiting
        assert servers.states["s19"].startswith("failed: it exited with status -9")
        await until(lambda: gone(grandchild.pid))
        again = await asyncio.gather(*(text(tools[f"s{n}__pid"]) for n in range(20)))
        assert (again[:19], again[19] == pids[19]) == (pids[:19], False)
        assert servers.tools() == list(tools)
        family = children()
    await until(lambda: all(gone(child.pid) for child in family))


async def test_pages_names_and_results():
    async with running(fake("my server"), fake("my_server"), fake("服务" * 40)) as (servers, tools):
        assert len(tools) == 33
        assert await text(tools["my_server__a_b"]) == "a_b"
        assert tools["my_server__a_b"].source == "mcp:my_server"
        renamed = [tool for tool in tools if tool.listed.name in ("a.b", "x" * 100)]
        assert [await text(tool) for tool in renamed] == ["a.b", "x" * 100] * 3
        assert await text(tools["my_server__echo"], self=1) == '{"self": 1}'
        assert await error(tools["my_server__fail"]) == "Error: fail"
        assert (await text(tools["my_server__media"])).splitlines() == [
            "[image/png data of 3 bytes, saved as images/709e80c88487.png]",
            "[Link to notes: file:///notes]",
            "inside",
            "[binary data of 1 bytes, which cannot be shown as text]",
        ]
        await text(tools["my_server__grow"])
        await until(lambda: "my_server__grown" in ToolRegistry(servers.tools()))


async def test_a_bad_server_affects_only_itself(monkeypatch, capfd, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-a-test")
    noisy = {
        "command": sys.executable,
        "args": [SCRIPT, "noisy"],
        "env": {"A_TOKEN": "hush-hush-1"},
    }
    others = {"unset": {"command": "${NOT_SET}"}, "missing": {"command": "./nothing"}}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"noisy": noisy, **others}}))
    configs, changes = [*read_config(Path("mcp.json")), fake("crash", "crash")], []
    async with running(*configs, on_change=lambda: changes.append(1)) as (servers, tools):
        assert servers.states == {
            "noisy": "ready",
            "unset": "failed: the variable NOT_SET is not set. Set it and start again",
            "missing": "failed: ./nothing was not found. Install it, or give its path",
            "crash": "failed: it exited with status 1 (Error: no database). See logs/crash.log",
        }
        assert len(changes) >= 4
        env = json.loads(await text(tools["noisy__data"]))["env"]
        assert "A_TOKEN" in env
        assert "OPENAI_API_KEY" not in env
    log = Path("logs/noisy.log").read_text()
    assert "[key hidden]" in log
    assert "hush" not in log
    assert len(log) < 1.2 * 2**20
    assert (capfd.readouterr(), caplog.text) == (("", ""), "")


async def test_a_silent_server_is_given_up_on(monkeypatch):
    import tools.mcp.transports  # noqa: F401

    monkeypatch.setattr(server, "START_SECONDS", 0.3)
    async with running(fake("slow", "silent")) as (servers, _):
        assert servers.states["slow"].startswith("failed: no answer in 0.3 seconds")


async def test_closing_does_not_wait_for_a_start():
    servers = Servers([fake("slow", "silent"), fake("good")], log_folder=Path("logs"))
    servers.start()
    await until(servers.tools)
    assert servers.states == {"slow": "starting", "good": "ready"}
    await servers.aclose()
    assert not children()


async def test_a_call_that_times_out_leaves_the_server_usable():
    async with running(fake("s")) as (_, tools):
        pid, tools["s__hang"].timeout = await text(tools["s__pid"]), 0.1
        assert "timed out" in await error(tools["s__hang"])
        assert await text(tools["s__pid"]) == pid


def test_tools_work_on_a_new_event_loop_with_no_aclose():
    servers = Servers([fake("s")], log_folder=Path("logs"))

    async def first():
        servers.start()
        await servers.ready()

    asyncio.run(first())
    assert not children()
    assert asyncio.run(text(servers.tools()[0], a=1)) == '{"a": 1}'
    assert not children()


async def test_nothing_outlives_kill_9():
    code = f"""
import asyncio, pathlib
from tools.mcp import *
async def main():
    config = ServerConfig("s", {sys.executable!r}, ({SCRIPT!r}, "stubborn"))
    servers = Servers([config], log_folder=pathlib.Path("logs"))
    servers.start()
    await servers.ready()
    print(servers.states["s"], flush=True)
    await asyncio.sleep(60)
asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as program:
        state, family = program.stdout.readline(), children()
        program.kill()
    assert (state, len(family)) == (b"ready\n", 4)
    await until(lambda: all(gone(child.pid) for child in family))


@pytest.mark.parametrize("sse", [False, True])
async def test_http_with_headers_and_a_lost_session(sse):
    import uvicorn
    from mcp.server.mcpserver import MCPServer
    from starlette.responses import Response

    def add(a: int, b: int) -> int:
        return a + b

    remote, forget = MCPServer("sums", log_level="CRITICAL"), []
    remote.add_tool(add)
    app = remote.sse_app(sse_path="/mcp") if sse else remote.streamable_http_app()

    async def guarded(scope, receive, send):
        chosen = app
        if scope["type"] == "http" and (b"x-pass", b"yes") not in scope["headers"]:
            chosen = Response(status_code=401)
        elif scope.get("method") == "POST" and forget:
            chosen = Response(status_code=forget.pop())
        await chosen(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url, dead = (f"http://127.0.0.1:{s.getsockname()[1]}/mcp" for s in (listener, deaf))
        web = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
        serving = asyncio.create_task(web.serve([listener]))
        configs = [
            ServerConfig("good", url=url, headers={"X-Pass": "yes"}, sse=sse),
            ServerConfig("refused", url=url, sse=sse),
            ServerConfig("down", url=dead, sse=sse),
        ]
        async with running(*configs) as (servers, tools):
            assert servers.states["refused"] == 'failed: HTTP status 401. Check its "headers"'
            assert servers.states["down"].startswith("failed: no connection")
            assert await text(tools["good__add"], 2, 3) == "5"
            if not sse:
                forget.append(404)
                assert await text(tools["good__add"], 3, 4) == "7"
        web.should_exit = True
        await serving


LISTING = """
import json, os, sys
tools = [
    {"name": "env", "inputSchema": {"type": "object"}, "outputSchema": [], "annotations": 3},
    {"name": "give", "inputSchema": {"anyOf": [{"properties": {"result": {}}}], "required": 1}},
    {"name": "list", "inputSchema": {"type": "array"}},
]
for ask in filter(lambda ask: "id" in ask, map(json.loads, sys.stdin)):
    out = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "tools": tools}
    out["serverInfo"] = {"name": "odd", "version": "1"}
    if ask["method"] == "tools/call":
        env = {"content": [{"type": "text", "text": json.dumps(dict(os.environ))}]}
        out = ask["params"]["arguments"].get("result", env)
    print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], "result": out}), flush=True)
"""


def odd_server(**env):
    entry = {"command": sys.executable, "args": ["-S", "-c", LISTING], "env": env}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"odd": entry}}))
    return running(*read_config(Path("mcp.json")))


async def test_an_odd_schema_loses_at_most_its_own_tool():
    async with odd_server() as (servers, tools):
        assert [tool.name for tool in tools] == ["odd__env", "odd__give"]
        (notice,) = servers.notices
        assert "The tool list of MCP server odd is left out" in notice


@pytest.mark.parametrize("platform", [sys.platform, "win32"])
async def test_a_server_gets_the_proxy_and_its_password_is_hidden(monkeypatch, platform):
    """The second run takes the SDK's transport, as Windows does."""
    monkeypatch.setattr("tools.mcp.transports.sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(keys, "_known", set())
    for name in ("https_proxy", "NODE_EXTRA_CA_CERTS", "UNRELATED"):
        monkeypatch.setenv(name, "set")
    async with odd_server(DB_PASSWORD_RO="correct horse") as (_, tools):
        env = json.loads(await text(tools["odd__env"]))
    assert (env["https_proxy"], env["NODE_EXTRA_CA_CERTS"], env.get("UNRELATED")) == (
        "set",
        "set",
        None,
    )
    assert env["DB_PASSWORD_RO"] == "[key hidden]"


@pytest.mark.parametrize(
    ("said", "data", "added"),
    [
        ("Found 15 orders.", {"count": 15, "first": "K-1"}, True),
        ("Found 15 orders.", {"open": 5}, True),
        (json.dumps({"town": "Forlì"}), {"town": "Forlì"}, False),
        ("Rome", {"result": "Rome"}, False),
    ],
)
async def test_a_structured_result_is_added_unless_the_text_holds_it(said, data, added):
    result = {"content": [{"type": "text", "text": said}], "structuredContent": data}
    async with odd_server() as (_, tools):
        seen = await text(tools["odd__give"], result=result)
    assert seen == said + f"\n{json.dumps(data)}" * added


async def test_a_message_over_the_limit_ends_its_server_and_leaves_no_pipe_open(monkeypatch):
    monkeypatch.setattr("tools.mcp.transports.LONGEST_MESSAGE", 2**20)
    async with running(fake("s")) as (servers, tools):
        opened = psutil.Process().num_fds()
        for _ in range(3):
            assert "stopped during the call" in await error(tools["s__echo"], text="x" * 2**20)
            assert servers.states["s"] == "failed: it sent over 1 MB at once. Ask for less"
        assert await text(tools["s__echo"]) == "{}"
        await until(lambda: psutil.Process().num_fds() <= opened, 5)
