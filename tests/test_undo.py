"""Snapshots, undo and redo, with the real tools on real files."""

import asyncio
import hashlib
import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from agent import keys
from agent.conversation import trace
from agent.support.files import InputError, own_folder
from tests.app.driver import local
from tests.command import COMMAND, events_of, mini, script, start, wait_for, write
from tests.command import config as write_config
from tests.helpers import of
from tests.providers import ChatServer
from tools.workspace.snapshots import scanner, store
from tui.session.controller import Controller
from tui.session.undo import journal
from tui.settings import config

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It runs bash.")
DONE = "Final Answer: over"


@pytest.fixture(autouse=True)
def work(isolated, tmp_path, monkeypatch):
    """Scripts lie beside the workspace."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def bash(command):
    return f"Action: bash({command!r})"


def flags(*replies):
    return "--yes", "--no-sandbox", "--script", script(*replies, DONE, name="../script.json")


@asynccontextmanager
async def after(*replies, **more):
    """A conversation in which these steps have been taken."""
    given = {"yes": True, "sandbox": False, "max_iterations": 20, "pace": 0}
    given |= {"script": flags(*replies)[-1]} if replies else {}
    controller = Controller(config.load(given | more))
    async with aclosing(controller.toolbox), aclosing(controller):
        await controller.run("Go")
        yield controller


def seen(controller):
    return of(controller.branch.events, "observation")


async def yes(question, details):
    return True


async def nobody(question, details):
    return None


async def keep_mine(question, details):
    return "edited since" not in question


def tree():
    def state(path):
        status = path.lstat()
        held = os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        return status.st_mode, status.st_uid, held

    walked = (Path(top, name) for top, folders, files in os.walk(".") for name in folders + files)
    return {str(path): state(path) for path in walked}


def random_command(rng):
    def path():
        return "/".join(rng.choices(["a", "b", "c"], k=rng.randint(1, 3)))

    forms = ["rm -rf {}", "mkdir -p {}", "echo $RANDOM > {}", "echo $RANDOM >> {}", "mv {} {}"]
    forms += ["ln -s {} {}", "chmod 750 {}", "chmod 700 {}", "cp -R {} {}", "mkdir -p {}"]
    return "; ".join(rng.choice(forms).format(path(), path()) for _ in range(12)) + "; date +%N > n"


@pytest.mark.parametrize("seed", range(4))
async def test_any_steps_are_undone_and_redone_exactly(seed, monkeypatch):
    monkeypatch.setattr(scanner, "MOST_NEWER", 5)
    rng = random.Random(seed)
    subprocess.run(["bash", "-c", random_command(rng)], capture_output=True)
    states = [tree()]
    for _ in range(5):
        async with after(bash(random_command(rng))) as controller:
            states.append(tree())
    for state in reversed(states[:-1]):
        assert not (await controller.undo.undo(nobody, anywhere=True)).left
        assert tree() == state
    for state in states[1:]:
        await controller.undo.redo(nobody)
        assert tree() == state


async def test_hard_links_and_read_only_folders():
    write("a", "one"), write("b", "two"), write("c", "three"), write("old/f", ""), write("ro/f", "")
    os.link("c", "twin"), os.chmod("ro", 0o555)
    before = tree()
    command = "ln -f b a; echo more >> c; mkdir new; touch new/f; chmod 555 new; chmod 0 old"
    async with after(bash(f"{command}; chmod +w ro; rm -r ro")) as controller:
        assert not (await controller.undo.undo(nobody)).left
    assert tree() == before and Path("c").samefile("twin")


async def test_a_sub_agents_changes_are_those_of_its_call(serve):
    write_config('[agents.helper]\ndescription = "Helps."\ntools = ["bash"]')
    server = serve(ChatServer, "Action: helper('Go')", bash("touch a"), DONE, DONE)
    async with after(**local(server)) as controller:
        assert seen(controller)[0].changed == ({"path": "a", "change": "created"},)
        assert "Created a" in await controller.undo.diff(controller.branch.events)


def test_the_commands_name_what_they_do_and_go_a_step_at_a_time():
    write("a", "one"), write("old/b", "kept")
    steps = "Action: edit_file('a', 'one', 'two')", bash("mv old new; touch c"), bash("true")
    mini("run", "Go", *flags(*steps))
    done = mini("undo", "c")
    assert (done.stdout, "It will delete: c." in done.stderr) == ("Deleted: c.\n", True)
    assert mini("undo").stdout == "Put back: old/b. Deleted: new/b.\n"
    write("a", "mine")
    assert (mini("undo").returncode, Path("a").read_text()) == (1, "mine")
    assert mini("redo", "--continue").stdout == "Put back: new/b. Deleted: old/b.\n"
    assert "has a change of nope to undo" in mini("undo", "nope").stderr


async def test_an_observation_says_what_its_call_changed(monkeypatch):
    monkeypatch.setattr(keys, "_known", {"sk-dummy-4471-dummy"})
    write("a", "one\n"), write("gone", "x\n"), write("key", "sk-dummy-4471-dummy\n")
    command = "echo two > a; rm gone; mkdir empty; mv key k; rev <<< 2retnuh=P > .env"
    async with after(bash(command), bash("ls"), "Action: read_file('a')") as controller:
        changing, idle, reading = seen(controller)
        whole = "\n".join(await controller.undo.diff(controller.branch.events))
    words = {file["path"]: file["change"] for file in changing.changed}
    assert {"a": "edited", "gone": "deleted", "empty/": "created"}.items() < words.items()
    assert "Edited a\n@@ -1 +1 @@\n-one\n+two" in whole and whole == changing.diff
    assert "Created .env" in whole and "hunter2" not in whole and "4471" not in whole
    assert (idle.changed, reading.changed) == ((), ())
    assert stat.S_IMODE((own_folder("data") / "snapshots").stat().st_mode) == 0o700


async def test_a_tool_that_does_not_declare_its_changes_is_covered_also_side_by_side():
    code = "from agent import tool\n@tool\ndef stamp(name: str):\n    open(name, 'w').close()\n"
    steps = "Action: stamp('a')\nAction: stamp('b')"
    async with after(steps, tools=[write("../mine.py", code)]) as controller:
        assert sorted(f["path"] for o in seen(controller) for f in o.changed) == ["a", "b"]
        assert str(await controller.undo.undo(nobody)) == "Deleted: a, b."


async def test_git_has_no_part_in_it(monkeypatch):
    for folder in (".", "inner"):
        write(f"{folder}/.git/config", '[filter "x"]\nclean = touch ran\n[core]\nautocrlf = true')
        write(f"{folder}/.gitattributes", "* text eol=lf filter=x")
        write(f"{folder}/.gitignore", "*.log")
        Path(folder, "a.log").write_bytes(b"one\r\n")
    before = tree()
    async with after(bash("rm a.log inner/a.log")) as controller:
        monkeypatch.setenv("PATH", "")
        await controller.undo.undo(nobody)
    assert tree() == before


async def test_a_persons_edit_belongs_to_no_step_and_needs_a_yes(serve):
    write("a", "0\n")
    server = serve(ChatServer, bash("echo 1 >> a"), DONE, bash("echo 2 >> a"), DONE, DONE)
    async with after(**local(server)) as controller:
        write("a", "0\n1\nmine\n"), write("b", "mine")
        await controller.run("More")
        assert "+mine" not in "".join(await controller.undo.diff(controller.branch.events))
        await controller.undo.undo(nobody)
        assert (Path("a").read_text(), Path("b").exists()) == ("0\n1\nmine\n", True)
        assert (await controller.undo.undo(keep_mine)).left
        with pytest.raises(InputError, match="No step"):  # it does not jam on that file
            await controller.undo.undo(yes)
        await controller.undo.undo(yes, "a")
        assert Path("a").read_text() == "0\n"
        await controller.undo.redo(nobody)
        assert Path("a").read_text() == "0\n1\nmine\n"
        await controller.run("And now?")
    told = json.dumps(server.requests[-1]["messages"]).split("And now?")[-1]
    assert "I have undone" in told and "I have redone" in told


async def test_undo_belongs_to_its_conversation_and_passes_a_failed_write():
    steps = "Action: write_file('a', 'x')", "Action: write_file('a/b', 'x')"
    async with after(*steps) as one, after("Action: write_file('b', 'x')"):
        assert str(await one.undo.undo(nobody)) == "Deleted: a."
        with pytest.raises(InputError, match="this conversation"):
            await one.undo.undo(nobody)
    assert Path("b").exists()


async def test_another_windows_edit_during_a_command_is_not_the_commands():
    async def slow():
        command = "touch began; until [ -e ../go ]; do sleep 0.02; done"
        async with after(bash(command)) as controller:
            return seen(controller)[0].changed

    waiting = asyncio.create_task(slow())
    await asyncio.to_thread(wait_for, Path("began").exists)
    async with after("Action: write_file('theirs', 'x')"):
        write("../go", "")
    assert await waiting == ({"path": "began", "change": "created"},)


async def test_edits_of_one_file_at_the_same_time_are_undone_one_by_one():
    write("a", start := "".join(f"slot {n} empty\n" for n in range(8)))

    async def client(n):
        async with after(f"Action: edit_file('a', '{n} empty', '{n} full')"):
            pass

    await asyncio.gather(*map(client, range(8)))
    async with after(DONE) as controller:
        for left in reversed(range(8)):
            await controller.undo.undo(nobody, anywhere=True)
            assert Path("a").read_text().count("full") == left
    assert Path("a").read_text() == start


async def test_the_files_follow_the_branch_also_after_a_restart(serve):
    replies = [reply for name in "abc" for reply in (bash(f"touch {name}"), DONE)]
    server = serve(ChatServer, *replies)

    async def fork(controller):
        kept = controller.branch.before(of(controller.branch.events, "action")[0])
        await controller.undo.follow(controller.undo.moves_to(kept), nobody)
        controller.switch(controller.branch.fork("again", kept))
        await controller.resume()

    async with after(**local(server)) as controller:
        original = controller.branch.writer.path
        await fork(controller)
        assert os.listdir() == ["b"] and "Deleted: a" in json.dumps(server.requests[-1])
        await controller.undo.follow(
            controller.undo.moves_to(controller.conversation.branches[0].events), nobody
        )
        assert os.listdir() == ["a"]
        await controller.undo.follow(controller.undo.moves_to(controller.branch.events), nobody)
    async with aclosing(Controller(controller.settings)) as controller:
        controller.frontend.show = (shown := []).append
        controller.open(trace.read(original))
        assert "not as this branch left them: a, b." in shown[0].text
        await fork(controller)
        await controller.toolbox.aclose()
    assert os.listdir() == ["c"]


async def test_a_stopped_command_can_be_undone():
    write("a", "one")
    script_file = flags(bash("rm a; sleep 60"))[-1]
    controller = Controller(config.load({"yes": True, "sandbox": False, "script": script_file}))
    async with aclosing(controller.toolbox), aclosing(controller):
        controller.run("Go")
        await asyncio.to_thread(wait_for, lambda: not Path("a").exists())
        await controller.stop()
        await asyncio.to_thread(
            wait_for, lambda: list(own_folder("data").glob("snapshots/*/calls/*"))
        )
        assert not controller.undo.moves_to(controller.branch.events)
        assert str(await controller.undo.undo(nobody)) == "Put back: a."


def test_a_command_in_which_the_program_was_killed_can_be_undone():
    write("a", "one"), write("b", "one")
    with start("run", "Go", *flags(bash("rm a; until [ -e ../go ]; do sleep 0.05; done"))) as run:
        wait_for(lambda: not Path("a").exists())
        run.send_signal(signal.SIGKILL)
        write("../go", "")
    write("b", "mine")
    assert mini("undo").returncode == 1
    assert (Path("a").read_text(), Path("b").read_text()) == ("one", "mine")


def test_an_undo_that_was_killed_goes_on_where_it_was():
    for number in range(400):
        write(f"d/{number}", str(number))
    before = tree()
    mini("run", "Go", *flags(bash("rm -r d")))
    with start("undo") as undo:
        while not Path("d/0").exists() and undo.poll() is None:
            pass
        undo.send_signal(signal.SIGKILL)
    mini("undo")
    assert before.items() <= tree().items()


def with_little_space(*args):
    """No file may grow past 100 kB."""
    code = "import os, resource as r, sys; r.setrlimit(r.RLIMIT_FSIZE, (10**5, 10**5))"
    command = [sys.executable, "-c", f"{code}; os.execv(sys.argv[1], sys.argv[1:])", COMMAND, *args]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_a_full_disk_loses_nothing():
    write("a", text := "x" * 200_000)
    done = with_little_space("run", "Go", *flags(bash("echo cut > a")))
    assert "Undo will not cover" in done.stdout and Path("a").read_text() == text
    mini("run", "Go", *flags(bash("echo cut > a")))
    done = with_little_space("undo")
    assert (done.returncode, "Failed" in done.stdout, Path("a").read_text()) == (1, True, "cut\n")
    assert (mini("undo").returncode, Path("a").read_text()) == (0, text)


def test_in_a_home_folder_only_the_file_tools_are_covered_and_that_is_said_first():
    steps = flags("Action: write_file('a', 'x')", bash("touch b"))
    events = events_of(mini("run", "Go", *steps, "--format", "jsonl", HOME=os.getcwd()))
    _, notice, command = (e for e in events if e["type"] in ("notice", "observation"))
    assert "Undo will not cover" in notice["text"] and command["changed"] is None
    said = mini("undo", HOME=os.getcwd()).stdout
    assert said.startswith("Deleted: a.\nUndo did not cover") and "touch b" in said


async def test_a_file_with_no_copy_is_named_first_and_never_deleted_unasked(monkeypatch):
    for module in (store, scanner):
        monkeypatch.setattr(module, "LARGEST", 1000)
    write("film", "x" * 2000), write("node_modules/m/a.js", "")
    async with after(bash("mv film moved; rm -r node_modules")) as controller:
        assert of(controller.branch.events, "notice")[0].text.endswith("MB: film.")
        said = str(await controller.undo.undo(nobody))
    assert "no copy, so left as it is: film, node_modules/." in said and os.listdir() == ["moved"]


async def test_past_the_limit_of_files(monkeypatch):
    monkeypatch.setattr(scanner, "MOST_FILES", 10)
    monkeypatch.setattr(scanner, "MOST_IGNORED", 3)
    write(".gitignore", "build/\n"), write("a", "one")
    for number in range(20):
        write(f"build/{number}", "")
    async with after(bash("rm a; touch {1..20}"), bash("rm 1")) as controller:
        assert [event.changed for event in seen(controller)] == [None, None]
        assert "over 10 files" in of(controller.branch.events, "notice")[0].text
        assert "Put back: a." in str(await controller.undo.undo(nobody))


async def test_a_full_store_drops_the_oldest_steps(monkeypatch):
    monkeypatch.setattr(journal, "FULL", 50_000)
    steps = [bash(f"yes {number} | head -c 10000 > a") for number in range(12)]
    async with after(*steps) as controller:
        objects = own_folder("data").glob("snapshots/*/objects/*/*")
        assert sum(file.stat().st_size for file in objects) < 65_000
        with pytest.raises(InputError, match="No step"):
            for number in reversed(range(11)):
                await controller.undo.undo(nobody)
                assert Path("a").read_text().startswith(f"{number}\n")
        assert number < 10


def test_the_released_undo_folder_still_undoes():
    """That release edited a.txt twice, wrote sub/b.txt and ran a command, in /tmp/project."""
    (released,) = (Path(__file__).parent / "data/649e491/undo").iterdir()
    here = Path.cwd().resolve()
    old = own_folder("data") / "undo" / hashlib.sha256(bytes(here)).hexdigest()[:16]
    for record in shutil.copytree(released, old).glob("*.json"):
        record.write_text(record.read_text().replace("/tmp/project", str(here)))
    write("a.txt", "three\n"), write("sub/b.txt", "mine")
    done = mini("undo")
    assert done.returncode == 1 and "touch c" in done.stdout and not old.parent.exists()
    for text in ("two\n", "one\n"):
        assert (mini("undo", "a.txt").returncode, Path("a.txt").read_text()) == (0, text)
    mini("redo")
    assert (Path("a.txt").read_text(), Path("sub/b.txt").read_text()) == ("two\n", "mine")


async def test_a_move_and_a_copy_are_undone_and_replace_nothing():
    Path("a.bin").write_bytes(b"\0\xff"), Path("b.txt").write_text("b"), Path(".env").touch()
    calls = (
        'copy_file("a.bin", "b.txt")',
        'copy_file(".env", "env.txt")',
        'move_file("a.bin", "../a")',
    )
    calls += ('copy_file("b.txt", "c.txt")', 'move_file("a.bin", "new/folder/")')
    async with after(*(f"Action: {call}" for call in calls)) as controller:
        assert [each.ok for each in seen(controller)] == [False, False, False, True, True]
        assert controller.history.run.end.receipt.startswith(
            "Created c.txt, new/folder/a.bin · Deleted a.bin"
        )
        assert Path("new/folder/a.bin").read_bytes() == b"\0\xff"
    assert mini("undo").returncode == mini("undo").returncode == 0
    assert sorted(os.listdir()) == [".env", "a.bin", "b.txt"]
    assert Path("a.bin").read_bytes() == b"\0\xff"
