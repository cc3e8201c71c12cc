"""Resources, prompts, roots, forms, sampling and sign-in, against real servers."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from agent import Agent
from agent.backends import BackendError, Replay
from agent.budget import Clock
from tests.app.driver import opened
from tests.command import COMMAND, config, events_of, mini, script, write
from tests.helpers import Scripted
from tests.providers import ChatServer
from tests.terminal import Terminal
from tests.tools.helpers import children, error, text, until
from tests.tools.test_mcp import SCRIPT, fake, running
from tests.web.helpers import client, messages, served
from tests.web.helpers import until as until_message
from tools.host import Host
from tools.mcp import ServerConfig, mcp_tools, read_config
from tools.mcp.config import merged

NODE = Path(os.environ.get("MINI_AGENT_TEST_NODE", "/nowhere"), "node_modules/.bin")
MODERN = str(Path(__file__).with_name("modern_server.py"))
official = pytest.mark.skipif(not NODE.is_dir(), reason="see MINI_AGENT_TEST_NODE in .ci/run")


def listed(name="mcp.json", **servers):
    return write(name, json.dumps({"mcpServers": servers}))


def everything():
    return listed(all={"command": str(NODE / "mcp-server-everything")})


def small(**more):
    return {"command": sys.executable, "args": ["-S", SCRIPT], **more}


class Person(Host):
    def __init__(self, answer):
        self.answer, self.forms = answer, []

    async def fill(self, form):
        self.forms.append(form)
        entries = await self.answer(form)
        return entries and form.read({f.name: entries.get(f.name, "") for f in form.fields})


@official
async def test_the_everything_server():
    async def slowly(form):
        await asyncio.sleep(1.5)
        with pytest.raises(ValueError, match="'String' must be given"):
            form.read({})
        return {"name": "Ada", "integer": "7", "check": "yes"}

    async with running(*read_config(Path(everything())), host=Person(slowly)) as (servers, tools):
        assert "all__simulate-research-query" not in tools and "MCP task" in servers.notices[0]
        assert Path.cwd().as_uri() in await text(tools["all__get-roots-list"])
        uri = (await text(tools["all__list_resources"])).split()[0]
        assert len(await text(tools["all__read_resource"], uri)) > 100
        link = re.search(r": (\S+)\]", await text(tools["all__get-resource-links"], 2))[1]
        assert "Resource" in await text(tools["all__read_resource"], link)
        asks = tools["all__trigger-elicitation-request"]
        asks.timeout = 1  # the person's time does not count
        assert '"integer": 7' in await text(asks)
        for images in (True, False):
            model = Scripted("Action: all__get-tiny-image()", "Seen.", images=images)
            result = await Agent(model, tools, hook=lambda pause: True).arun("Look")
            assert any(message.images for message in model.requests[1].messages) is images
        saved = re.search(r"saved as (\S+)\]", result.steps[0].results()[0][1].text)[1]
        assert Path(saved).read_bytes().startswith(b"\x89PNG")


async def test_a_model_that_refuses_a_tools_image_is_asked_without_it():
    async with running(fake("s")) as (_, tools):
        model = Scripted("Action: s__media()", BackendError("No images."), "Ok.", images=True)
        assert (await Agent(model, tools, hook=lambda pause: True).arun("Look")).answer == "Ok."
    assert [any(m.images for m in r.messages) for r in model.requests] == [False, True, False]


@official
async def test_the_filesystem_server_gets_the_workspace_unless_it_was_given_folders():
    write("given/a.txt", "")
    command = str(NODE / "mcp-server-filesystem")
    configs = ServerConfig("bare", command), ServerConfig("given", command, ("given",))
    async with running(*configs) as (_, tools):
        for name, folder in (("bare", Path.cwd()), ("given", Path.cwd() / "given")):
            async with asyncio.timeout(20):  # it asks for its roots once it has started
                allowed = tools[f"{name}__list_allowed_directories"]
                while (await text(allowed)).split("\n")[1:] != [str(folder)]:
                    await asyncio.sleep(0.05)


@official
@pytest.mark.parametrize("rule", ["", '"sampling:all" = "allow"'])
def test_sampling_needs_its_own_approval_and_is_counted(serve, rule):
    config(f'[approval]\n"mcp:all" = "allow"\n{rule}')
    replies = ['Action: all__trigger-sampling-request("Hi")', *["Sampled."] * bool(rule), "Done."]
    server = serve(ChatServer, *replies, key="")
    flags = "--base-url", server.url, "--protocol", "text", "--format", "jsonl"
    done = mini("run", "Go", "--mcp", everything(), *flags)
    assert ("Sampled." in events_of(done, "observation")[0]["text"]) is bool(rule)
    assert len(events_of(done, "nested")) == bool(rule) and len(server.requests) == len(replies)


@official
@pytest.mark.parametrize(
    "rules", ['"sampling:*" = "deny"', '"sampling:all" = "allow"\n"Sampling:a*" = "deny"']
)
def test_a_pattern_forbids_sampling_even_with_yes(serve, rules):
    config(f"[approval]\n{rules}")
    server = serve(ChatServer, 'Action: all__trigger-sampling-request("Hi")', "Done.", key="")
    flags = "--base-url", server.url, "--protocol", "text", "--format", "jsonl", "--yes"
    done = mini("run", "Go", "--mcp", everything(), *flags)
    assert "did not allow" in events_of(done, "observation")[0]["text"]
    assert not events_of(done, "nested")


@official
async def test_prompts_resources_and_forms_in_the_app():
    replies = script("Action: all__trigger-elicitation-request()", "Thanks.", "Read.")
    async with opened(mcp=everything(), script=replies, yes=True) as app:
        await app.controller.toolbox.ready()
        await app.paste("/all:arg")
        await app.sees("/all:args-prompt")
        await app.press("tab", "enter")
        await app.sees("Name of the city")
        await app.press(*"Rome", "ctrl+s")
        await app.sees("The MCP server 'all' asks")
        await app.press("ctrl+s")
        await app.sees("'String' must be given")
        await app.press(*"Ada", "ctrl+s")
        await app.sees("Thanks.")
        run = app.controller.history.run
        assert "Rome" in run.task and "Ada" in run.steps[0].results()[0][1].text
        await app.paste("Read @all:demo://resource/static/document/feat")
        await app.press("tab", "enter")
        await app.sees("Read.")
        assert "The resource demo://resource/static/document/features.md:\n#" in (
            app.controller.history.run.task
        )


@official
async def test_a_form_on_the_page():
    replies = script("Action: all__trigger-elicitation-request()", "Thanks.")
    with served("--mcp", everything(), "--script", replies, "--yes") as (url,):
        async with client() as http:
            stream = messages(http, url)
            backend = (await until_message(stream, lambda m: m["type"] == "state"))[-1]["backend"]
            await http.post(f"{url}run", json={"task": "Go", "backend": backend})
            id = (await until_message(stream, lambda m: m.get("form")))[-1]["form"]["id"]
            for entries, status in (({}, 400), ({"name": "Ada"}, 204), ({"name": "Bo"}, 409)):
                sent = await http.post(f"{url}send_form", json={"form": id, "entries": entries})
                assert sent.status_code == status
            assert "Ada" in str(await until_message(stream, lambda m: m["type"] == "run_end"))


async def test_the_list_stays_current_on_the_revision_of_2026():
    async with mcp_tools(listed(new={"command": sys.executable, "args": [MODERN]})) as tools:
        assert (await text(tools["new__grow"])).startswith("2026")
        await until(lambda: "new__grown" in tools)


def test_a_misspelt_disabled_tool_gets_a_notice():
    done = mini("tools", "--mcp", listed(s=small(disabledTools=["Echo", "die", "read_resource"])))
    assert "MCP server s has no tool 'Echo' to disable." in done.stderr
    assert "s__die" not in done.stdout


def test_servers_in_a_plain_with():
    file = listed(s=small(disabledTools=["die"], timeout=0.2), gone={"command": "no-such"})
    with pytest.warns(UserWarning, match="gone failed"), mcp_tools(file) as tools:
        replies = ["Action: s__echo()\nAction: s__hang()", "Done."]
        result = Agent(Replay(replies), tools, hook=lambda pause: True).run("Go")
        assert "s__die" not in tools
    seen = [seen.text for _, seen in result.steps[0].results()]
    assert seen == ["{}", "Error: s__hang timed out after 0.2 seconds."] and not children()


async def test_a_sign_in_over_ssh_is_kept_for_its_owner(monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "somewhere")
    monkeypatch.delenv("BROWSER", raising=False)

    async def in_a_browser_elsewhere(form):
        async with httpx2.AsyncClient(trust_env=False) as browser:
            page = await browser.get(re.search(r"http\S+", form.message)[0])
        with pytest.raises(ValueError, match="not the address"):
            form.read({"address": "http://127.0.0.1/?state=other"})
        return {"address": page.headers["location"]}

    with subprocess.Popen([sys.executable, MODERN, "http"], stdout=subprocess.PIPE) as process:
        try:
            locked = ServerConfig("locked", url=process.stdout.readline().decode().strip())
            async with running(locked) as (servers, _):
                assert "needs a sign-in" in servers.states["locked"]
            for host in (person := Person(in_a_browser_elsewhere), None):
                async with running(locked, host=host) as (_, tools):
                    assert await text(tools["locked__secret"]) == "the secret"
        finally:
            process.kill()
    assert len(person.forms) == 1
    assert {file.stat().st_mode & 0o077 for file in Path("sign-ins").iterdir()} == {0}


def test_files_merge_and_each_ignored_key_gets_one_notice():
    first = listed("a.json", a=small(autoApprove=[]), same=small(autoApprove=["x"]))
    second = listed("b.json", same={"url": "http://127.0.0.1/sse/"}, b=small(autoApprove=[]))
    notices = []
    configs = merged(map(Path, (first, second)), Path(), notices)
    assert [(c.name, c.sse) for c in configs] == [("a", False), ("same", True), ("b", False)]
    assert ["b.json is used" in notices[0], "settings of a, b." in notices[1]] == [True, True]
    assert len(notices) == 2


def vs_code():
    write("secrets.env", "FROM_FILE=one\nHOME_IS=overridden")
    env = {"HOME_IS": "${userHome}", "WORD": "<${input:the-word}>"}
    entry = small(env=env, envFile="${workspaceFolder}/secrets.env")
    inputs = [{"id": "the-word", "description": "The password", "password": True}]
    settings = {"editor.tabSize": 4, "mcp": {"inputs": inputs, "servers": {"s": entry}}}
    return "tools", "call", "s__data", "--mcp", write(".vscode/settings.json", json.dumps(settings))


def test_the_settings_of_vs_code():
    assert "set MCP_INPUT_THE_WORD" in mini(*vs_code()).stderr
    env = json.loads(mini(*vs_code(), MCP_INPUT_THE_WORD="open sesame").stdout)["env"]
    assert (env["FROM_FILE"], env["HOME_IS"]) == ("one", os.environ["HOME"])
    assert env["WORD"] == "<[key hidden]>"


def test_an_input_is_asked_for_and_not_echoed():
    with Terminal(COMMAND, *vs_code(), size=(2000, 30)) as terminal:
        terminal.sees("The password:")
        terminal.type("open sesame\r")
        terminal.sees("<[key hidden]>")
        assert "sesame" not in terminal.text


async def test_a_form_never_goes_to_another_conversations_person():
    from contextvars import Context
    from types import SimpleNamespace

    from tools.host import HOST
    from tools.mcp.asking import Asking
    from tools.mcp.setup import Setup

    calls, people = [Context(), Context()], [Person(None), Person(None)]
    for call, person in zip(calls, people, strict=True):
        call.run(HOST.set, person)
    request = SimpleNamespace(message="?", requested_schema={})
    setup = Setup(Path(), Path(), people[0], print)
    result = await Asking(fake("s"), setup, calls, Clock()).elicit(None, request)
    assert result.action == "cancel" and not any(person.forms for person in people)


async def test_a_link_in_a_result_brings_the_tool_that_reads_it():
    async with running(fake("s")) as (servers, tools):
        assert "s__read_resource" not in tools and "reason" not in await error(tools["s__fail"])
        await text(tools["s__media"])
        assert "s__read_resource" in [tool.name for tool in servers.tools()]
