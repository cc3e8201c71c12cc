import os
import random
import re
from pathlib import Path

import pytest

from agent import Agent
from tests.helpers import Scripted
from tests.tools.helpers import error, text, use
from tools.files import ListFiles, ReadFile, WriteFile

DOUBT = r"\[Its encoding is not UTF-8.*\]\n"


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work-other").mkdir()
    (tmp_path / "work-other/a.txt").write_text("outside")
    return tmp_path / "work"


@pytest.mark.parametrize(
    "path",
    [
        *("../work-other/a.txt", "{other}/a.txt", "sub/../../work-other/a.txt", "~/a.txt"),
        *("file-link", "folder-link/a.txt", "dangling", "loop/../folder-link/a.txt"),
    ],
)
async def test_nothing_outside_the_workspace_is_reached(work, path):
    other = work.with_name("work-other")
    (work / "file-link").symlink_to(other / "a.txt")
    (work / "folder-link").symlink_to(other)
    (work / "dangling").symlink_to(other / "new.txt")
    (work / "loop").symlink_to("loop")
    path = path.format(other=other)
    assert "outside the workspace" in await error(ReadFile(work), path)
    assert "outside the workspace" in await error(ListFiles(work), path)
    assert "outside the workspace" in await error(WriteFile(work), path, "x")
    assert "will be refused" in WriteFile(work).preview({"path": path, "content": "x"})
    assert [(file.name, file.read_text()) for file in other.iterdir()] == [("a.txt", "outside")]


async def test_listing(work):
    (work / "src").mkdir()
    (work / "out").symlink_to(work.with_name("work-other"))
    for name in ("b.py", "A.txt", "src/c.PY", "two\nlines"):
        (work / name).touch()
    tool = ListFiles(work)
    assert await text(tool) == "A.txt\nb.py\nout/\nsrc/\n'two\\nlines'"
    assert await text(tool, "*.py") == "b.py"
    assert await text(tool, "**/*.py") == "b.py\nsrc/c.PY"
    assert await text(tool, "**/*.txt") == "A.txt"
    assert await text(tool, str(work / "src")) == "c.PY"
    assert await text(tool, "*.rs") == "No files. Not looked into: out."
    assert "no such file" in await error(tool, "missing")
    assert "outside" in await error(tool, "../*")
    for number in range(1010):
        (work / f"src/{number}.log").touch()
    assert (await text(tool, "src/*.log")).endswith("[10 more. Use a narrower pattern.]")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
@pytest.mark.parametrize("newlines", ["", "\n"])
async def test_pages_add_up_to_the_file(work, encoding, newlines):
    words = ["Die Straße ", "führt über ", "die schöne Brücke. ", newlines]
    letters = words if encoding == "latin-1" else "abc é£語🙂" + newlines
    content = "x" * 9000 + "".join(random.Random(1).choices(letters, k=30_000)) + "é"
    bom = "\ufeff" if encoding == "utf-16-be" else ""
    (work / "a").write_bytes((bom + content).encode(encoding))
    read, offset = "", 0
    while True:
        page = re.sub(DOUBT, "", await text(ReadFile(work), "a", offset))
        assert len(page) < 10_200
        if not (more := re.search(r"\n\[\d+ more bytes.*offset=(\d+)\]$", page)):
            break
        read, offset = read + page[: more.start()], int(more[1])
    assert read + page == content


async def test_reading_odd_files(work):
    tool = ReadFile(work)
    (work / "crlf").write_bytes(b"a\r\ncaf\xe9")
    (work / "picture").write_bytes(b"\x89PNG\0\0")
    (work / "empty").touch()
    os.mkfifo(work / "pipe")
    assert re.fullmatch(f"{DOUBT}a\ncafé", await text(tool, "crlf"))
    assert re.fullmatch(f"{DOUBT}café", await text(tool, "crlf", -4))
    assert await text(tool, "empty") == "The file is empty."
    assert "only 7 bytes" in await error(tool, "crlf", 99)
    assert "binary file of 6 bytes" in await error(tool, "picture")
    assert not tool.needs_approval({"path": "pipe"})
    assert "pipe" in await error(tool, "pipe")
    assert "folder" in await error(tool, ".")
    assert "valid path" in await error(tool, "a\0")
    assert "too long" in await error(tool, "a" * 300)


def test_secrets_need_approval(work):
    (work / ".env").write_text("A=1")
    (work / "innocent.txt").symlink_to(".env")
    (work / "backup").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nnot a real one")
    secret = [".env", ".ENV", " .env ", "a/../.env.local", "prod.env", "innocent.txt", "backup"]
    secret += ["id_ed25519", "tls/Server.KEY", ".aws/config", ".netrc", "credentials.json"]
    plain = ["README.md", "keys.py", "id_rsa.pub", "environment.yml", "secrets.py"]
    assert [
        path for path in secret + plain if ReadFile(work).needs_approval({"path": path})
    ] == secret
    assert ".env" in ReadFile(work).preview({"path": "innocent.txt"})


async def test_a_write_keeps_mode_newlines_and_links(work):
    tool, script = WriteFile(work), work / "new/run.sh"
    assert await text(tool, "new/run.sh", "a\r\n") == "The file was created."
    script.chmod(0o750)
    (work / "link").symlink_to(script)
    assert await text(tool, "link", "b\nc\n") == "The file was replaced."
    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"b\r\nc\r\n", 0o750)
    script.chmod(0o444)
    assert "read-only" in await error(tool, "link", "d")


async def test_a_failed_write_loses_nothing(work, monkeypatch):
    def full(*args):
        raise OSError(28, "No space left on device")

    (work / "a").write_text("old")
    monkeypatch.setattr(Path, "replace", full)
    assert "No space left" in await error(WriteFile(work), "a", "new")
    assert [(file.name, file.read_text()) for file in work.iterdir()] == [("a", "old")]


def test_a_write_is_previewed_as_a_diff(work):
    def preview(path, content):
        return WriteFile(work).preview({"path": path, "content": content})

    (work / "a").write_text("one\ntwo\n")
    (work / "binary").write_bytes(b"\0")
    assert preview("a", "one\n2\n") == "--- a\n+++ a\n@@ -1,2 +1,2 @@\n one\n-two\n+2"
    assert preview("b", "x\n") == "--- /dev/null\n+++ b\n@@ -0,0 +1 @@\n+x"
    assert preview("a", "one\ntwo\n").endswith("(no change)")
    assert preview("binary", "x").startswith("Replaces a binary")
    assert preview("a", "".join(f"{n}\n" for n in range(9000))).endswith("+8998\n+8999")


async def test_a_write_says_which_file_it_changed(work):
    async def changed(*args):
        return (await use(WriteFile(work), *args)).changed

    assert await changed("new/a", "1") == ({"path": "new/a", "change": "created"},)
    assert await changed(str(work / "new/a"), "2") == ({"path": "new/a", "change": "edited"},)
    assert await changed("new/a", "2") == await changed("new", "2") == ()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_reading_by_lines(work, end):
    (work / "a").write_bytes(end.join(["one", "two", "three", "four", ""]).encode())
    tool = ReadFile(work)
    assert re.fullmatch(r"two\nthree\n\n\[.*line=4\]", await text(tool, "a", line=2, lines=2))
    assert await text(tool, "a", line=-2) == await text(tool, "a", line=3) == "three\nfour\n"
    assert await text(tool, "a", line=-99, lines=99) == await text(tool, "a")
    assert "only 4 lines" in await error(tool, "a", line=10**30)
    assert "not both" in await error(tool, "a", offset=2, line=2)


async def test_an_encoding_can_be_named(work):
    (work / "a").write_bytes("Łódź".encode("cp1250"))
    assert "pass its encoding" in await text(ReadFile(work), "a")
    assert await text(ReadFile(work), "a", encoding="cp1250") == "Łódź"
    for wrong in ("klingon", "base64", "idna"):
        assert "no encoding" in await error(ReadFile(work), "a", encoding=wrong)


async def test_a_page_ends_with_a_line_and_grows_with_the_window(work):
    async def first_page(window):
        model = Scripted('Action: read_file("a")', "Final Answer: read", window=window)
        result = await Agent(model, [ReadFile(work)]).arun("Read it")
        page = result.steps[0].results()[0][1].text
        assert page in model.requests[1].messages[-1].content
        assert re.search(r"of the file\n\n\[\d+ more bytes", page)
        return len(page)

    (work / "a").write_text("".join(f"line {n} of the file\n" for n in range(20_000)))
    assert await first_page(4096) < 4000 < 60_000 < await first_page(131_072)
