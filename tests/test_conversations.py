"""A conversation is stored once, and comes back with its set-up."""

import json
import os
import resource
import shutil
import subprocess
from contextlib import aclosing
from pathlib import Path

import pytest

from agent.conversation import trace
from tests.command import COMMAND, config, mini, script, write
from tests.providers import KEY, ChatServer, OpenAIServer
from tui.commands.usage import parse
from tui.present.inspection import Requests
from tui.session.controller import Controller
from tui.session.conversations import resuming, traces
from tui.settings.config import load

TOOL = 'from agent import tool\n@tool\ndef mine() -> str:\n    "Mine."\n    return "x"\n'


@pytest.fixture
def server(serve):
    return serve(ChatServer, lambda body: "Final Answer: ok", key="")


def flags(server):
    return "--base-url", server.url, "--model", server.model, "--protocol", "text"


def started(*argv):
    """The controller that the command would run a task with."""
    _, args = parse([*map(str, argv)])
    settings = load(vars(args))
    path = resuming.wanted(args, settings)
    controller = Controller(settings)
    if path:
        controller.open(trace.read(path))
    return controller


async def turn(task, *argv):
    async with aclosing(started(*argv)) as controller, aclosing(controller.toolbox):
        await controller.run(task)
        return controller


def tasks(path):
    return [event.task for event in trace.read(path).events if event.type == "run_start"]


def only_trace():
    (path,) = traces.folder().iterdir()
    return path


async def test_each_turn_adds_the_same_to_one_trace(server):
    await turn("Turn 0", *flags(server))
    sizes = []
    for number in range(1, 9):
        await turn(f"Turn {number}", "--continue")
        sizes.append(only_trace().stat().st_size)
    assert tasks(only_trace()) == [f"Turn {number}" for number in range(9)]
    assert sizes[-1] - sizes[-2] < 1.1 * (sizes[1] - sizes[0]) < 2000
    assert [(item.title, item.fork) for item in traces.listed()] == [("Turn 8", False)]
    stored, sent = Requests(trace.read(only_trace()).events), server.requests[-1]["messages"]
    texts = [stored.system, *(message["content"] for message in stored.messages)]
    assert "\n\n".join(texts) == "\n\n".join(message["content"] for message in sent)


@pytest.mark.parametrize("at_once", [True, False], ids=["while it is open", "after it was read"])
async def test_two_that_continue_one_conversation_lose_nothing(server, at_once):
    await turn("First", *flags(server))
    async with aclosing(started("--continue")) as one:
        if at_once:
            await one.run("One")
        await turn("Other", "--continue")
        await one.run("Last")
    listed, first = traces.listed(), ["First", "One"] if at_once else ["First"]
    assert sorted(tasks(item.path) for item in listed) == [[*first, "Last"], [*first, "Other"]]
    assert sorted(item.fork for item in listed) == [False, True]


@pytest.mark.parametrize("end", [b"", b'\n{"type": "run_start", "task": "\xc3'])
async def test_a_trace_that_a_kill_tore_goes_on_whole(server, end):
    await turn("First", *flags(server))
    only_trace().write_bytes(only_trace().read_bytes().rstrip() + end)
    await turn("Second", "--continue")
    assert (tasks(only_trace()), trace.read(only_trace()).warning) == (["First", "Second"], "")


async def test_a_damaged_trace_stays_as_it_is(server):
    await turn("First", *flags(server))
    (path := only_trace()).write_bytes(damaged := path.read_bytes() + b"damage\n{}\n")
    await turn("Second", "--continue")
    assert path.read_bytes() == damaged
    assert tasks(traces.find("last")) == ["First", "Second"]


async def test_a_copy_that_a_full_disk_cut_is_never_resumed(server):
    await turn("First", *flags(server))
    await turn("Second", "--continue")
    size = (path := only_trace()).stat().st_size

    def with_little_room(*more):
        subprocess.run(
            [COMMAND, "run", "Lost", "--continue", *more],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size - 900, size)),
            capture_output=True,
            check=True,
        )

    async with aclosing(started("--continue")) as holder:  # so that the other needs a copy
        await holder.run("Third")
        with_little_room()
    with_little_room("--trace=cut.jsonl")
    (cut,) = set(traces.folder().iterdir()) - {path}
    assert "cut short" in trace.read(cut).warning
    assert [item.path for item in traces.listed()] == [path]
    assert len(started("--continue").branch.events) == len(trace.read(path).events)
    assert started("--resume", cut.stem).branch.parent == path.stem
    assert f"Resume the trace {path.stem}" in mini("run", "Go", "--resume=cut.jsonl").stderr


async def test_the_whole_setup_comes_back_but_no_approval(server, monkeypatch):
    write("work/notes/a.md", "A note.")
    monkeypatch.setenv("MAX_ITERATIONS", "33")
    given = ["--workspace=work", "--notes=work/notes", f"--tools={write('mine.py', TOOL)}"]
    given += [f"--mcp={write('mcp.json', json.dumps({'mcpServers': {}}))}", "--only=mine,search"]
    given += ["--read-only", "--no-sandbox", "--max-tokens=90000", "--max-seconds=99"]
    given += ["--instructions", f"@{write('told.txt', '@Be brief.')}", "--without=stop"]
    given += ["--window=9000", "--temperature=0.5", "--no-small", "--yes", "--auto"]
    first = await turn("First", *flags(server), *given)
    monkeypatch.delenv("MAX_ITERATIONS")
    await turn("Second", "--continue")
    here = Path.cwd()
    monkeypatch.chdir("work/notes")
    third = await turn("Third", "--resume", only_trace().stem)
    for name in {*resuming.SETUP} - {*resuming.TUNING, "tools", "mcp", "notes"}:
        assert getattr(third.settings, name) == getattr(first.settings, name), name
    settings = third.settings
    paths = [settings.workspace, settings.notes, *settings.tools, *settings.mcp]
    assert paths == [here / name for name in ("work", "work/notes", "mine.py", "mcp.json")]
    assert (third.responder.choice, settings.yes, settings.auto) == (
        first.responder.choice,
        False,
        False,
    )
    assert "--no-sandbox" in settings.notices[0]


async def test_what_is_given_anew_wins_and_stays(server, serve, monkeypatch):
    monkeypatch.setenv("MAX_ITERATIONS", "3")
    await turn("First", *flags(server), "--read-only", "--window=9000", "--max-tokens=90000")
    other = serve(ChatServer, lambda body: "Final Answer: ok", key="")
    monkeypatch.setenv("MAX_ITERATIONS", "4")
    await turn("Second", "--continue", "--no-read-only", *flags(other))
    config("max_tokens = 5\nmax_seconds = 77")
    third = await turn("Third", "--continue")
    settings = third.settings
    assert (settings.max_iterations, settings.max_tokens, settings.max_seconds) == (4, 90000, 77)
    assert (settings.read_only, third.responder.choice.window, len(other.requests)) == (
        False,
        None,
        2,
    )


async def test_what_is_gone_is_named(server):
    Path("work").mkdir()
    await turn("First", *flags(server), "--workspace=work", "--tools", write("mine.py", TOOL))
    os.remove("mine.py")
    os.rmdir("work")
    settings = (await turn("Second", "--resume=last")).settings
    assert sum("which is gone" in notice for notice in settings.notices) == 2


async def test_a_hosted_model_keeps_its_url_which_gets_no_other_key(serve, monkeypatch):
    proxy = serve(OpenAIServer, lambda body: "Final Answer: ok")
    monkeypatch.setenv("LLM_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    await turn("First", "--backend=openai", *flags(proxy))
    choice = started("--continue").responder.choice
    assert (choice.base_url, choice.api_key) == (proxy.url, KEY)
    monkeypatch.delenv("LLM_API_KEY")
    assert started("--continue").responder.choice.api_key == ""
    assert not [
        file for file in Path(os.environ["HOME"]).rglob("*.json*") if KEY in file.read_text()
    ]


async def test_a_profile_comes_back_with_its_instructions(server):
    profile = f'base_url = "{server.url}"\nmodel = "{server.model}"\ninstructions = '
    config(f'protocol = "text"\n[profiles.a]\n{profile}"Be A."\n[profiles.b]\n{profile}"Be B."')
    await turn("First", "--profile=b", "--window=9000")
    await turn("Second", "--continue")
    assert "Be B." in str(server.requests[-1])


async def test_a_trace_from_elsewhere_chooses_nothing_and_stays_as_it_is(server):
    await turn("First", *flags(server), "--tools", write("mine.py", TOOL), "--no-sandbox")
    theirs = Path(shutil.copy(only_trace(), "."))
    before, controller = theirs.read_bytes(), started("--resume", theirs)
    assert controller.settings == load() and controller.responder.choice == load().choice
    await turn("Second", "--resume", theirs, "--script", script("Final Answer: 1", "2"))
    assert theirs.read_bytes() == before
    shutil.copy(theirs, traces.folder() / "dropped.jsonl")
    assert started("--resume=dropped").settings.tools == []


async def test_opening_it_with_other_tools_says_so(server):
    await turn("First", *flags(server), "--read-only")
    started().open(found := trace.read(only_trace()))
    assert f"--resume {found.id}" in found.warning
