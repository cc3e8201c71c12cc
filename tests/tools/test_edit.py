import codecs
import random
from pathlib import Path

import pytest

from tests.command import write
from tests.tools.helpers import error, text, use
from tools.files import EditFile, FindText


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
async def test_an_edit_keeps_the_encoding_the_bom_and_the_line_ends(bom, encoding, end):
    def saved(lines):
        return bom + lines.replace("\n", end).encode(encoding)

    Path("a").write_bytes(saved("café\nb\nc\nlast"))
    seen = await use(EditFile(Path.cwd()), "a", "b\nc", "thé\nx\ny")
    assert Path("a").read_bytes() == saved("café\nthé\nx\ny\nlast")
    assert "-b\n-c\n+thé" in seen.diff


async def test_an_edit_changes_no_other_byte():
    rng = random.Random(7)
    for _ in range(60):
        pieces = [b"a", b"\n", b"\r\n", b"\t", "é".encode(), b" "]
        before, after = (b"".join(rng.choices(pieces, k=30)) for _ in "12")
        Path("a").write_bytes(before + b"OLD" + after)
        await text(EditFile(Path.cwd()), "a", "OLD", r"\1 new")
        assert Path("a").read_bytes() == before + rb"\1 new" + after


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("x = 1", "2 times, on lines 1, 3"),
        ("def  main():", "The nearest text is on line 2:\ndef main():"),
        ("", "old is empty"),
    ],
)
async def test_an_edit_needs_one_exact_match(old, said):
    write("a.py", before := "x = 1\ndef main():\n    x = 1\n")
    assert said in await error(EditFile(Path.cwd()), "a.py", old, "y")
    assert Path("a.py").read_text() == before


async def test_an_edit_stays_in_the_workspace():
    write("outside", "a")
    Path("in").mkdir()
    assert "workspace" in await error(EditFile(Path("in")), "../outside", "a", "b")


async def test_find_text_skips_what_git_ignores_and_what_is_secret():
    write(".gitignore", "\ufeffbuild/\r\n*.log\r\n!keep.log\r\n")
    write("src/.gitignore", "made.py")
    for name in ("src/a.py", "src/made.py", "build/b", "x.log", "keep.log", ".git/c", ".env"):
        write(name, "one\nthe Needle(1)\n")
    tool = FindText(Path.cwd())
    assert (await text(tool, "needle(")).split("\n") == [
        "keep.log:2: the Needle(1)",
        "src/a.py:2: the Needle(1)",
        "[Also in files that git ignores: src/made.py, x.log. Give the path.]",
        "[Not searched, key files: .env.]",
        "[Not searched, ignored by git: build/. Give the path to search one.]",
    ]
    assert await text(tool, r"N\w+e", "build") == "build/b:2: the Needle(1)"
    assert await text(tool, "needle", "x.log") == "x.log:2: the Needle(1)"
    assert (await text(tool, "NEEDLE")).startswith("No match")


async def test_find_text_has_limits(monkeypatch):
    write("many", "hit\n" * 500)
    assert (await text(FindText(Path.cwd()), "hit")).endswith("Narrow the search.]")
    monkeypatch.setattr("tools.files.find.SECONDS", 0.2)
    write("many", "a" * 60 + "c")
    assert "Stopped after" in await text(FindText(Path.cwd()), "(a|aa)+$")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (  # spaces for tabs, and a deeper level
            "f {\n\tif x {\n\t\ta\n\t}\n}\n",
            "  if x {\n    a\n  }",
            "  if x {\n    if y {\n      a\n    }\n  }",
            "f {\n\tif x {\n\t\tif y {\n\t\t\ta\n\t\t}\n\t}\n}\n",
        ),
        (  # moved to the margin, with a blank line
            "class A:\r\n    def f():\r\n        a\r\n  \r\n        b\r\nc\r\n",
            "def f():\n    a\n\n    b\n",
            "def f():\n    a\n\ndef g():\n    b\n",
            "class A:\r\n    def f():\r\n        a\r\n\r\n    def g():\r\n        b\r\nc\r\n",
        ),
        (  # a tab for two spaces, and only one level to learn from
            "a:\n  b: 1\nc:\n  d: 2\n",
            "\tb: 1",
            "\tb:\n\t\te: 1",
            "a:\n  b:\n    e: 1\nc:\n  d: 2\n",
        ),
        (  # the first line starts at its first letter
            "f {\n\t\ta\n\t\tb\n}",
            "a\n        b",
            "z\n        b\n        c",
            "f {\n\t\tz\n\t\tb\n\t\tc\n}",
        ),
        ("a\n    b\n    c\n", "b\nc", "if x:\n    b\nc", "a\n    if x:\n        b\n    c\n"),
        ("a\n\tb\nc\n", "    b\n", "", "a\nc\n"),
    ],
)
async def test_an_edit_is_indented_as_the_file_is(before, old, new, after):
    Path("a").write_bytes(before.encode())
    assert "indentation" in await text(EditFile(Path.cwd()), "a", old, new)
    assert Path("a").read_bytes().decode() == after


async def test_a_loose_edit_equals_the_exact_one():
    chance = random.Random(5)

    def written(lines, unit, shift=0):
        return "".join(f"{unit * (depth + shift)}{word}\n" for depth, word in lines)

    for _ in range(100):
        ours, theirs = chance.sample(["\t", "  ", "    "], 2)
        old = [(0, "if"), (1, "then"), (chance.randrange(3), "end")]
        new = [(chance.randrange(4), f"new{n}") for n in range(4)]
        shift, moved = chance.randrange(3), chance.randrange(3)
        if written(old, theirs, moved) in written(old, ours, shift):
            continue  # an exact match, whose new text is taken as it is
        write("a", f"top\n{written(old, ours, shift)}")
        EditFile(Path.cwd()).run("a", written(old, theirs, moved), written(new, theirs, moved))
        assert Path("a").read_text() == f"top\n{written(new, ours, shift)}"


async def test_a_loose_edit_must_be_plain():
    write("a", before := "if a:\n\tb\nc\nif d:\n\t\tb\n")
    assert "2 times, on lines 2, 5" in await error(EditFile(Path.cwd()), "a", "  b", "  x")
    assert "nested otherwise" in await error(EditFile(Path.cwd()), "a", "  b\n  c", "  x\n  c")
    assert Path("a").read_text() == before


async def test_an_edit_can_replace_every_match_and_shows_the_lines():
    write("a", "x = 1\ny = x\n")
    said = await text(EditFile(Path.cwd()), "a", "x", "z", all=True)
    assert said.endswith("Matches replaced: 2.\n@@ -1,2 +1,2 @@\n-x = 1\n-y = x\n+z = 1\n+y = z")
    assert Path("a").read_text() == "z = 1\ny = z\n"
