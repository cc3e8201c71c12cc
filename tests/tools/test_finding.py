"""A search or a listing never reports an absence that it did not check."""

import os
import random
import re
import unicodedata
from pathlib import Path

import pytest

from tests.command import write
from tests.tools.helpers import text
from tools.files import FindText, ListFiles, ReadFile

RUSSIAN = "Добрый день. Посылка ушла в четверг, и мы ждём её на складе к понедельнику."


async def find(*args):
    return await text(FindText(Path.cwd()), *args)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
async def test_a_hit_in_a_large_log_opens_at_its_line(encoding, end):
    lines = ["one more ordinary line \u0a41\u0100"] * 60_000
    lines[41_000] = "ERROR no space"
    Path("big.log").write_bytes(end.join(lines).encode(encoding))
    assert await find("space$") == "big.log:41001: ERROR no space"
    page = await text(ReadFile(Path.cwd()), "big.log", line=41_001, lines=1)
    assert re.fullmatch(r"ERROR no space\n\n\[.*line=41002\]", page)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (unicodedata.normalize("NFD", "un café noir"), "café"),
        ("un café noir", unicodedata.normalize("NFD", "Un|café")),
        ("it’s late", "it's"),
        ("it's late", r"\bit’s"),
        ("the “big” 10\xa0kg bag", '"big" 10 kg'),
        ("ÉCOLE", "école"),
    ],
)
async def test_letters_that_look_the_same_match(written, typed):
    Path("a").write_text(f"first\n{written}\n", "utf-8")
    assert await find(typed) == f"a:2: {written}"


@pytest.mark.parametrize(
    ("line", "word", "encoding"),
    [
        (RUSSIAN, "посылка", "cp1251"),
        (RUSSIAN, "Посылка", "utf-16"),
        ("荷物は木曜日に発送しました。月曜日までに倉庫へ届く予定です。", "倉庫", "shift_jis"),
        ("荷物は木曜日に発送しました。月曜日までに倉庫へ届く予定です。", "倉庫", "iso2022_jp"),
        ("包裹已于星期四寄出，我们预计星期一之前送到仓库。", "仓库", "gbk"),
    ],
)
async def test_text_in_another_encoding_is_found(line, word, encoding):
    Path("a").write_bytes(f"{line}\n".encode(encoding))
    assert (await find(word)).startswith(f"a:1: {line}")


async def test_what_was_not_searched_is_named(monkeypatch):
    def scandir(folder, real=os.scandir):
        if str(folder).endswith("locked"):  # root may read any folder
            raise PermissionError(13, "Permission denied")
        return real(folder)

    write("locked/a.txt", "thé")
    write("b.txt", "plain")
    Path("photo.jpg").write_bytes(
        b"\xff\xd8\xff\xe0\0\x10JFIF\0" + random.Random(1).randbytes(9999)
    )
    Path("old.txt").write_bytes(RUSSIAN.encode("koi8-r"))
    Path("link").symlink_to("b.txt")
    monkeypatch.setattr(os, "scandir", scandir)
    said = await find("é")
    for note in ("unreadable: locked/", "binary: photo.jpg", "links: link", "guess: old.txt"):
        assert note in said
    listed = await text(ListFiles(Path.cwd()), "**/*.txt")
    assert listed == "b.txt\nold.txt\n[Not looked into: locked (unreadable).]"


async def test_a_search_agrees_with_a_regex_on_each_line():
    chance = random.Random(3)
    pieces = [
        *"ab ab|.*?+()^$",
        "ab",
        "[ab]",
        "[^a|]",
        r"\b",
        r"\x61",
        "{2}",
        "{0,1}",
        "(?:",
        r"\|",
    ]
    lines = ["".join(chance.choices("aab |", k=chance.randrange(6))) for _ in range(12)]
    for number, line in enumerate(lines):
        write(f"{number:02}", f"{line}\n{line[::-1]}\n")
    tool, compared = FindText(Path.cwd()), 0
    for pattern in ("".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(900)):
        try:
            regex = re.compile(f"{pattern}|{re.escape(pattern)}")
        except re.error:
            continue
        expected = [
            f"{number:02}:{at}"
            for number, line in enumerate(lines)
            for at, each in ((1, line), (2, line[::-1]))
            if regex.search(each)
        ]
        assert re.findall(r"(?m)^\d+:\d", tool.run(pattern)) == expected, pattern
        compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("pattern", "listed"),
    [
        ("app/[id]/*.tsx", "page.tsx"),
        ("**/[id]/page.*", "app/[id]/page.tsx"),
        ("ap[pq]/*/*.tsx", "app/[id]/page.tsx"),
        ("**/*.yml", "a.yml\n[Not looked into: .github.]"),
        ("ci.y*", "No files. Not looked into: .github."),
    ],
)
async def test_a_listing_misses_nothing_in_silence(pattern, listed):
    for name in ("app/[id]/page.tsx", "a.yml", ".github/flows/ci.yml", ".cache/x"):
        write(name, "")
    assert await text(ListFiles(Path.cwd()), pattern) == listed
