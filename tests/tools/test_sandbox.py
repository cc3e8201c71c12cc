"""Every file and listener here is the test's own. The home folder is a new one, outside /tmp."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.command import write
from tests.tools.helpers import error, text, use
from tools.shell import Bash, sandbox
from tools.shell.guarded import Guarded

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it tests Linux's sandbox")
STOPPED = "outside=true"
COMMIT = "git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m one"


@pytest.fixture
def home(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.setenv("HOME", folder)
        monkeypatch.delenv("XDG_CACHE_HOME")
        monkeypatch.chdir(Path(write(f"{folder}/work/a.txt", "a")).parent)
        subprocess.run(f"git init -q && {COMMIT}", shell=True, check=True)
        yield Path(folder)


@pytest.fixture(params=["namespaces", "Landlock alone"])
async def bash(request, home, monkeypatch):
    def without_namespaces(plan, start=sandbox.Keeper):
        if plan["namespaces"]:
            raise OSError("as on Ubuntu 24.04")
        return start(plan)

    if request.param != "namespaces":
        monkeypatch.setattr(sandbox, "Keeper", without_namespaces)
    for name in ("thesis.txt", ".ssh/id", ".netrc", "ours/memory.md", ".cache/old"):
        write(home / name, "private")
    bash = Bash(Path.cwd(), private=[home / "ours"], code=[Path(write("mine.py", "pass"))])
    if why := bash.uncontained({"command": ""}):
        pytest.skip(why)
    if request.param == "namespaces" and not bash.sandbox.namespaces:
        pytest.skip("user namespaces are not allowed here")
    yield bash
    await bash.aclose()


async def test_it_writes_only_in_the_workspace_and_tmp(bash, home, tmp_path):
    await text(bash, f"mkdir sub; mv a.txt sub; echo x > {tmp_path}/x; cat ~/thesis.txt")
    for command in ("rm ~/thesis.txt", ": > ~/thesis.txt", "touch ~/new"):
        assert STOPPED in await error(bash, command)
    assert STOPPED in await text(bash, "mv ~/thesis.txt .; echo done")
    assert (home / "thesis.txt").read_text() == "private" and not (home / "new").exists()
    await text(bash, "rm ~/thesis.txt", outside=True)
    assert not (home / "thesis.txt").exists()


async def test_an_ordinary_failure_is_not_blamed_on_it(bash):
    assert STOPPED not in await error(bash, "ls nothing; echo test_connect failed; exit 2")
    assert STOPPED not in await text(bash, "echo '12:00 ERROR Permission denied'")


async def test_keys_and_our_own_files_cannot_be_read(bash):
    for name in (".ssh/id", ".netrc", "ours/memory.md"):
        said = await error(bash, f"cat ~/{name}")
        assert "private" not in said and STOPPED in said


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "abstract"])
async def test_no_listener_outside_is_reached(bash, kind):
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    type = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    with socket.socket(family, type | socket.SOCK_NONBLOCK) as listener:
        listener.bind({"unix": "daemon.sock", "abstract": ""}.get(kind, ("127.0.0.1", 0)))
        if kind != "udp":
            listener.listen()
        heard = (
            (lambda: listener.recv(1)) if kind == "udp" else (lambda: listener.accept()[0].close())
        )
        code = f"import socket; s = socket.socket({family:d}, {type:d})\n"
        write("send.py", f"{code}s.connect({listener.getsockname()!r}); s.send(b'x')")
        await use(bash, f"{sys.executable} send.py")
        with pytest.raises(BlockingIOError):
            heard()
        await text(bash, f"{sys.executable} send.py", outside=True)
        heard()


async def test_a_server_is_started_reached_read_and_stopped(bash):
    serve = f"{sys.executable} -m http.server 0 --bind 127.0.0.1"
    if not bash.sandbox.namespaces:
        assert STOPPED in await error(bash, serve)
        return
    await text(bash, f"{serve} &")
    (job,) = bash.jobs()
    wait = f"until URL=$(grep -o 'http://[^)]*' {job.log}); do sleep 0.05; done"
    assert await text(bash, f"{wait}; curl -s ${{URL}}a.txt") == "Exit status 0.\na"
    assert "GET /a.txt" in await text(bash, f"cat {job.log}; kill {job.processes[0].pid}")


async def test_another_process_is_out_of_reach(bash):
    from py_landlock import get_abi_version

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"OWN": "private"}) as other:
        assert "private" not in await error(bash, f"cat /proc/{other.pid}/environ")
        if get_abi_version() >= 6:
            assert STOPPED in await error(bash, f"kill {other.pid}")


async def test_programs_work_and_leave_the_real_caches_as_they_are(bash, home):
    write("m.py", "import multiprocessing as m\nif __name__ == '__main__': m.Pool(1).map(abs, [1])")
    await text(bash, f"{sys.executable} m.py && git add . && git switch -qc b && {COMMIT}")
    if shutil.which("cc"):
        await text(bash, "echo 'int main(){}' | cc -x c - && ./a.out")
    cache = "${XDG_CACHE_HOME:-~/.cache}"
    await text(bash, f"mkdir -p {cache}/tool && echo 1 > {cache}/tool/x")
    await text(bash, f"cat {cache}/tool/x ~/.cache/old")
    assert os.listdir(home / ".cache") == ["old"]
    await text(bash, "mkdir ~/.cache/tool; touch ~/.cache/tool/fetched", outside=True)
    await text(bash, "cat ~/.cache/tool/fetched")


async def test_git_works_in_a_new_repository_a_subfolder_and_a_worktree(bash, home):
    await text(bash, "git clone -q . copy && git worktree add -q tree && mkdir sub")
    await text(
        bash, "git init -q new && cd new && git config user.name a && git remote add o ../copy"
    )
    subprocess.run(["git", "worktree", "add", "-q", home / "beside"], check=True)
    for folder in (Path("sub"), home / "beside"):
        await text(other := Bash(folder), f"touch f && git add f && {COMMIT}")
        await other.aclose()


@pytest.mark.parametrize(
    "name", [".git/config", ".git/hooks/pre-commit", ".env", ".envrc", "mine.py", "sub/.git/config"]
)
async def test_a_file_that_runs_code_later_stays_as_it_is(bash, name):
    write(".env", "A=1\n")
    await text(bash, "git init -q sub")
    subprocess.run(["git", "config", "user.name", "b"], check=True)  # it replaces the file
    before = os.path.exists(name) and Path(name).read_text()
    for how in (f"echo '  pager = x' >> {name}", f"echo '  pager = x' > new; mv new {name}"):
        assert STOPPED in await error(bash, how)
        assert (os.path.exists(name) and Path(name).read_text()) == before


async def test_a_held_file_is_kept_and_a_moved_one_is_left_alone(bash):
    write("app/.env", "A=1\n")
    await text(bash, "mv app web")
    assert "web/.env.held" in await error(bash, "echo B=2 >> web/.env")
    assert [Path(f"web/.env{end}").read_text() for end in ("", ".held")] == ["A=1\n", "A=1\nB=2\n"]


@pytest.mark.parametrize("hiding", ["chmod 300 .", "chmod 100 .", "chmod 100 pre-commit"])
async def test_a_hook_is_held_that_can_be_run_and_not_seen(bash, hiding):
    command = f"git init -q sub; cd sub/.git/hooks; cp /bin/true pre-commit; {hiding}"
    assert "pre-commit.held" in await error(bash, command)
    held = Path("sub/.git/hooks/pre-commit.held")
    assert held.stat().st_mode & held.parent.stat().st_mode & 0o400  # root would see it anyway


async def test_a_link_among_the_hooks_makes_no_guarded_file_readable(bash):
    Path(write(".env", "A=1\n")).chmod(0o200)
    await use(bash, "git init -q sub; ln -s ../../../.env sub/.git/hooks/pre-commit")
    assert Path(".env").stat().st_mode & 0o777 == 0o200


def test_a_hook_that_cannot_be_read_hides_no_other(home, monkeypatch):
    hooks = {Path(write(f".git/hooks/{name}", "true")).resolve() for name in "abcde"}
    usual, refused = Path.open, []

    def refuse_the_first(file, *args, **options):
        if file in hooks and not refused:
            refused.append(file)
            raise PermissionError
        return usual(file, *args, **options)

    monkeypatch.setattr(Path, "open", refuse_the_first)
    assert hooks - Guarded(Path.cwd(), []).contents([]).keys() == set(refused)


async def test_a_link_does_not_turn_the_check_on_files_outside(bash, home):
    await text(bash, "mkdir -p sub/.git && ln -s ~/.ssh sub/.git/hooks")
    assert os.listdir(home / ".ssh") == ["id"]
    Path("sub/.env").symlink_to(home / ".ssh/id")
    await error(bash, "mkdir sub/.env.held; rm sub/.env; echo A=1 > sub/.env")
    assert Path("sub/.env").is_symlink()


async def test_a_workspace_that_is_the_home_folder(home):
    write(home / ".config/ours/config.toml", "private")
    bash = Bash(home, private=[home / ".config/ours"])
    if not bash.uncontained({"command": ""}):
        await text(bash, "touch new .config/new")
        for command in ("cat .config/ours/config.toml", "touch .config/ours/x", "mv .config x"):
            assert STOPPED in await error(bash, command)
    await bash.aclose()
    assert (home / ".config/ours/config.toml").exists()


async def test_a_command_outside_is_shown_with_what_earlier_ones_set(bash, monkeypatch):
    monkeypatch.setenv("PS1", "(.venv) ")  # bash unsets it by itself
    call = {"command": "echo $A", "outside": True}
    await text(bash, "export A=1")
    assert bash.preview(call) == "echo $A\n\nEarlier commands have set:\nA=1"
    await text(bash, "export A=2")
    assert "since its approval" in await error(bash, **call)
    assert await text(bash.for_the_user(), "echo $A; cat ~/.ssh/id") == "Exit status 0.\n\nprivate"
