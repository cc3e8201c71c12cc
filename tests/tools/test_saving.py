"""A change by the file tools loses nothing: not another writer's, and not what the file is."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent import Agent
from tests.command import write
from tests.helpers import Scripted, collect, of
from tests.tools.helpers import error, text
from tools.files import EditFile, ReadFile, WriteFile

ROOT = Path(__file__).parents[2]
CLIENT = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tools.files import EditFile, WriteFile
from tools.memory import Remember

def work(name):
    edit = EditFile(Path.cwd())
    args = {"path": "list", "old": f"{name} open", "new": f"{name} done"}
    edit.preview(args)
    edit.run(**args)
    WriteFile(Path.cwd()).run("logs/all", name, append=True)
    Remember(Path("data/memory.md")).run(name)

input()
with ThreadPoolExecutor(10) as pool:
    list(pool.map(work, sys.argv[1:]))
"""


def test_threads_and_processes_that_change_one_file_lose_nothing():
    names = [f"job{n:02}" for n in range(30)]
    write("list", "".join(f"{name} open\n" for name in names))
    options = {"stdin": subprocess.PIPE, "env": os.environ | {"PYTHONPATH": str(ROOT)}}
    clients = [
        subprocess.Popen([sys.executable, "-c", CLIENT, *names[at::3]], **options)
        for at in range(3)
    ]
    for client in clients:
        with client.stdin as start:
            start.write(b"\n")
    assert [client.wait() for client in clients] == [0, 0, 0]
    assert Path("list").read_text().count("done") == 30
    assert sorted(Path("logs/all").read_text().split()) == names
    assert sorted(Path("data/memory.md").read_text().replace("-", "").split()) == names


async def test_an_edit_keeps_hard_links_and_the_mode():
    write("a", "one, and more")
    os.link("a", "b")
    Path("a").chmod(0o640)
    await text(EditFile(Path.cwd()), "a", "one, and more", "two")
    assert (Path("b").read_text(), Path("a").stat().st_mode & 0o777) == ("two", 0o640)
    assert sorted(os.listdir()) == ["a", "b"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("owners", [(1234, 0), (0, 4321)])
async def test_a_write_keeps_the_owner_and_the_group(owners):
    os.chown(write("a", "one"), *owners)
    await text(WriteFile(Path.cwd()), "a", "two")
    assert (Path("a").stat().st_uid, Path("a").stat().st_gid) == owners


@pytest.mark.parametrize("room", [2, 100])
async def test_a_write_in_place_that_runs_out_of_room_loses_nothing(room):
    import resource

    write("a", "old text")
    os.link("a", "b")
    tool, limits = WriteFile(Path.cwd()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        said = await error(tool, "a", "new" * 99)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in said
    assert {file.name: file.read_text() for file in Path().iterdir()} == dict.fromkeys(
        "ab", "old text"
    )


class Model(Scripted):
    """A reply may be a function, which stands for the user at work meanwhile."""

    def complete(self, request):
        while callable(self.replies[0]):
            self.replies.pop(0)()
        return super().complete(request)


def agent_that(*steps):
    def reply(tool, args):
        return f"Action: {tool}\nAction Input: {json.dumps({'path': 'plan'} | args)}"

    replies = [step if callable(step) else reply(*step) for step in steps]
    tools = [kind(Path.cwd()) for kind in (ReadFile, WriteFile, EditFile)]
    return Agent(Model(*replies, "Final Answer: Done."), tools, hook=lambda _: True, guards=[])


async def last_result(agent, **more):
    return of(await collect(agent.stream("Work on the plan", **more)), "observation")[-1]


READ, WRITE = ("read_file", {}), ("write_file", {"content": "one\nours\n"})
EDIT = ("edit_file", {"old": "one", "new": "first"})


def user_saves(content="one\ntwo\nmine\n"):
    return lambda: write("plan", content)


@pytest.mark.parametrize(
    "steps",
    [
        (READ, user_saves()),
        (READ, user_saves("one\n")),
        (READ, user_saves(), EDIT),
        (READ, user_saves(), ("read_file", {"lines": 1})),
        (("write_file", {"content": "new"}), user_saves()),
        (lambda: os.remove("plan"), READ, user_saves()),
    ],
)
async def test_a_write_from_a_stale_read_is_refused(steps):
    write("plan", "one\ntwo\n")
    seen = await last_result(agent_that(*steps, WRITE))
    assert "changed since you last saw it" in seen.text
    assert "ours" not in Path("plan").read_text()


@pytest.mark.parametrize(
    "steps",
    [(), (READ, EDIT), (READ, user_saves(), READ), (READ, user_saves("one\ntwo\n")), (WRITE, EDIT)],
)
async def test_a_write_over_what_the_model_knows_is_made(steps):
    write("plan", "one\ntwo\n")
    assert (await last_result(agent_that(*steps, WRITE))).ok
    assert Path("plan").read_text() == "one\nours\n"


async def test_a_read_goes_stale_in_a_stored_conversation_too():
    write("plan", "one\ntwo\n")
    await last_result(first := agent_that(READ))
    first.save("trace.jsonl")
    (second := agent_that(user_saves(), WRITE)).load("trace.jsonl")
    assert not (await last_result(second)).ok


@pytest.mark.parametrize(("saved", "ok"), [("one\ntwo\n", True), ("one\ntwo\nmine\n", False)])
async def test_an_attached_file_goes_stale_too(saved, ok):
    agent = agent_that(user_saves(saved), WRITE)
    assert (await last_result(agent, attached="\n\nThe file plan:\none\ntwo")).ok == ok


async def test_an_encoding_that_was_named_holds_for_later_changes():
    Path("plan").write_bytes("Łódź\none\n".encode("cp1250"))
    edit = ("edit_file", {"old": "one", "new": "Kędzierzyn"})
    await last_result(agent_that(("read_file", {"encoding": "cp1250"}), edit))
    assert Path("plan").read_bytes() == "Łódź\nKędzierzyn\n".encode("cp1250")
