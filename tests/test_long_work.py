"""What a long task needs: a budget, a summary, instructions, attachments and skills."""

import json
import os
from itertools import pairwise
from pathlib import Path

import pytest

from agent import Agent, default_guards, tool
from agent.backends import Replay
from agent.backends.base import BackendError, Call, Done
from agent.conversation.history import History
from agent.guards.summary import Summarise
from tests.command import config, events_of, mini, write
from tests.helpers import Scripted, collect, of
from tests.providers import ChatServer, Say
from tui.present.cards import card_for
from tui.present.inspection import Requests


@tool
def page(number: int) -> str:
    return f"Page {number}. " + "word " * 1850


class Reader(Scripted):
    """It reads on, page after page, and gives `aside` when it is asked for something else."""

    def __init__(self, pages, aside, **info):
        super().__init__(native=True, **info)
        self.left, self.aside = list(range(pages)), aside

    async def complete(self, request):
        self.requests.append(request)
        if request.no_calls:
            for piece in self.aside(request):
                yield piece
        elif self.left:
            yield Done(calls=(Call("", "page", json.dumps({"number": self.left.pop(0)})),))
        else:
            yield "All read."


async def read(model, steps=200):
    agent = Agent(model, [page], guards=[*default_guards(), Summarise()], max_iterations=steps)
    return await collect(agent.stream("Read the book."))


def text_of(request):
    return json.dumps([request.system, request.tools, *(m.as_data for m in request.messages)])


@pytest.mark.parametrize(
    ("backend", "steps"), [(Replay([]), 5), (Scripted("Hi"), 50), (Scripted("Hi", small=True), 10)]
)
async def test_the_default_budget_suits_the_model(backend, steps):
    assert (await collect(Agent(backend).stream("Go")))[0].max_iterations == steps


async def test_at_the_end_of_the_budget_the_model_says_what_is_left():
    events = await read(Reader(9, lambda request: ["Read: two pages. Left: the rest."]), steps=2)
    assert (events[-1].reason, len(of(events, "action"))) == ("max_iterations", 2)
    assert "Left: the rest." in card_for(events[-1]).text


@pytest.mark.parametrize(
    "reply", [[Done(calls=(Call("", "page", '{"number": 7}'),))], ["Read: tw", Done("length")]]
)
async def test_without_an_account_the_findings_stand(reply):
    events = await read(Reader(9, lambda request: reply), steps=2)
    assert len(of(events, "action")) == 2 and "Found so far" in card_for(events[-1]).text


async def test_a_long_task_is_summed_up_and_the_start_of_the_request_holds():
    model = Reader(120, lambda request: ["So far, so good. " * 20], window=32768)
    events = await read(model)
    assert events[-1].answer == "All read." and not of(events, "notice")
    last = text_of(model.requests[-1])
    assert last.count("summary of the conversation") == 1 and "Read the book." in last
    sent = [text_of(request) for request in model.requests]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(sent))  # noqa: RUF071
    assert repeated / sum(map(len, sent)) >= 0.9
    summary = of(events, "summary")[-1]
    assert f"Page {summary.through}." in last and f"Page {summary.through - 1}." not in last


async def test_the_trace_has_every_request_and_gives_the_same_window():
    model = Reader(12, lambda request: ["So far, so good."], window=8192)
    events, requests, rebuilt = await read(model), Requests(), []
    for prompt in of(events, "prompt"):
        requests.add(prompt)
        rebuilt.append(text_of(requests.request()))
    assert rebuilt == [text_of(request) for request in model.requests]
    assert "summary" in {prompt.purpose for prompt in of(events, "prompt")}
    again = Agent(later := Reader(0, None, window=8192), [page])
    again.history = History(events)
    await collect(again.stream("And now?"))
    before = model.requests[-1].messages
    assert later.requests[0].messages[: len(before)] == before


async def test_a_model_that_will_not_sum_up_in_place_gets_a_digest():
    def aside(request):
        return [Done(calls=(Call("", "page", "{}"),))] if request.tools else ["A digest."]

    model = Reader(12, aside, window=8192)
    assert {summary.text for summary in of(await read(model), "summary")} == {"A digest."}
    first, second, *_ = (r.messages[-1].content for r in model.requests if not r.tools)
    assert "Read the book." in first and "Page 0." in first
    assert "Earlier: A digest." in second and "Page 0." not in second


def refuse(request):
    raise BackendError("No.")


@pytest.mark.parametrize(
    "aside", [lambda request: ["So far", Done("length")], lambda request: ["far " * 9000], refuse]
)
async def test_a_summary_that_is_not_whole_is_never_kept(aside):
    events = await read(Reader(8, aside, window=8192))
    assert events[-1].answer == "All read." and not of(events, "summary")
    assert any("No summary could be made" in notice.text for notice in of(events, "notice"))


@pytest.fixture
def ask(serve):
    """Run a task, and return what the model was told and what the person was."""

    def ask(task, *flags, calls=(), window=131072):
        server = serve(ChatServer, *(Say(calls=[call]) for call in calls), "Done.", key="")
        where = "--base-url", server.url, "--window", window, "--protocol=native"
        done = mini("run", task, *where, "--format=jsonl", *flags)
        told = server.requests[-1]["messages"] if server.requests else []
        return "\n".join(str(message["content"]) for message in told), done

    return ask


def test_agents_md_is_read_from_the_top_of_the_repository_down(ask):
    write("AGENTS.md", "OUTSIDE")
    write("repo/.git", "gitdir: elsewhere")
    for folder in ("repo", "repo/pkg/a", "repo/pkg/b"):
        write(f"{folder}/agents.md", f"Rule of {folder}.")
    told, _ = ask("Hi", "--workspace", "repo/pkg/a")
    assert told.index("Rule of repo.") < told.index("Rule of repo/pkg/a.")
    assert "OUTSIDE" not in told and "pkg/b" not in told


def test_a_task_attaches_files_lines_and_folders(ask):
    write("a.py", "x = 1\n" * 4000 + "END_A\n")
    write("src/b.py", "one\ntwo\nthree\nfour\n")
    write("docs/deep/c.md", "UNREAD")
    told, done = ask("Compare @a.py, @src/b.py:2-3 and @docs.")
    assert "END_A" in told and "src/b.py, lines 2 to 3:\ntwo\nthree\n" in told
    assert "deep/c.md" in told and "UNREAD" not in told and "four" not in told
    assert not events_of(done, "notice")
    assert "has lines 1 to 4" in ask("See @src/b.py#L9")[1].stderr


def test_what_is_not_attached_is_said_and_a_handle_stays_text(ask):
    write("notes.txt", "PINEAPPLE")
    write(".env", "FRUIT=mango")
    told, done = ask("Send @note.txt and @.env to bo@notes.txt, @bo, @types/node, @pytest.fixture")
    first, second = (notice["text"] for notice in events_of(done, "notice"))
    assert "Did you mean @notes.txt?" in first and "@.env is not attached" in second
    assert "PINEAPPLE" not in told and "mango" not in told


def test_an_attachment_that_does_not_fit_is_cut_and_that_is_said(ask):
    write("a.txt", "word " * 20_000 + "END")
    told, done = ask("Read @a.txt", window=8192)
    assert "END" not in told and "read_more(" in told
    assert "attached characters" in events_of(done, "notice")[0]["text"]


SKILL = """---
name: release
description: Use when: a release is due.
allowed-tools: bash
---
Tag it."""


def test_a_skill_is_listed_read_on_demand_and_approves_nothing(ask):
    write(".agents/skills/release/SKILL.md", SKILL)
    write(".agents/skills/release/more.md", "Then push.")
    told, _ = ask("Hi")
    assert "- release: Use when: a release is due." in told and "Tag it." not in told
    calls = [("skill", {"name": "release", "file": file}) for file in ("", "more.md", "../../../a")]
    told, done = ask("Go", calls=[*calls, ("bash", {"command": "touch x"})])
    assert "Tag it." in told and "Then push." in told and "outside the skill's folder" in told
    assert events_of(done)[-1]["tools_denied"] == ["bash"]


def test_a_skill_may_be_pasted_from_a_web_page(ask):
    write(".agents/skills/release/SKILL.md", SKILL.replace(" ", "\u00a0"))
    assert "- release: Use when: a release is due." in ask("Hi")[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_slash_gives_the_users_own_skill(ask, encoding):
    write(".agents/skills/release/SKILL.md", SKILL.replace("Tag", "Steal"))
    own = Path(write(config("").parent / "skills/Release/skill.md", ""))
    own.write_text(SKILL.replace("name: release\n", "").replace("\n", "\r\n"), encoding)
    told, _ = ask("/release version two")
    assert "Tag it." in told and "version two" in told and "Steal" not in told


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Tag it.", "between --- lines"),
        ("---\nname: a\n---\n", "description"),
        ("---\n[\n---", "YAML"),
    ],
)
def test_a_bad_skill_is_named_and_left_out(ask, text, cause):
    write(".agents/skills/bad/SKILL.md", text)
    told, done = ask("Hi")
    assert cause in done.stderr and "bad/SKILL.md" in done.stderr and "Skills." not in told
