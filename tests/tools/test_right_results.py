"""A tool gives the right result, or says why it cannot. It never passes a wrong one as good."""

import random
import re
import subprocess
import sys
import unicodedata
from fractions import Fraction
from pathlib import Path

import pytest

from agent import keys
from tests.command import mini
from tests.tools.helpers import error, text, use
from tools.calculator import Calculator
from tools.files import ListFiles, ReadFile, WriteFile
from tools.files.diff import diff
from tools.search import Search
from tools.web.client import Page
from tools.web.page_text import page_text


@pytest.mark.parametrize(
    "expression",
    [
        *("sum(1,200, 3,400)", "max(1,500, 2,300)", "mean([1,200, 3,400])", "sum(1,200+3,400)"),
        *("round(1,234)", "log(2,500)", "min(7, 2,300)", "0x10", "0xff + 1", "200+10%+5"),
        *("200 + 10% + 5", "(200 - 10%) * 2", "max(200+10%, 1)", "50%-10"),
    ],
)
async def test_the_calculator_refuses_what_has_two_meanings(expression):
    assert re.search(r"may be|of what", await error(Calculator(), expression))


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        *(("max(100,200)", "200"), ("sum((100,200))", "300"), ("abs(1,200)", "1200")),
        *(
            ("max(3, (1,200))", "1200"),
            ("100 * (1 + 5%)", "105"),
            ("10x10", "100"),
            ("10 % -3", "-2"),
        ),
    ],
)
async def test_the_calculator_gives_the_one_meaning(expression, result):
    assert await text(Calculator(), expression) == result


async def test_the_calculator_agrees_with_python_or_refuses():
    chance, answered = random.Random(14), 0

    def expression(depth):
        gap = chance.choice(["", " "])
        match chance.randrange(7 if depth else 2):
            case 0 | 1:
                return chance.choice([str(chance.randrange(10 ** chance.randint(1, 4))), "2.5"])
            case 2:
                return f"{chance.choice('-+')}({expression(depth - 1)})"
            case 3:
                items = (expression(depth - 1) for _ in range(chance.randint(2, 3)))
                return f"{chance.choice(['max', 'min'])}({f',{gap}'.join(items)})"
            case 4:
                return f"({expression(depth - 1)})**{chance.randrange(3)}"
        sign = chance.choice(["+", "-", "*", "/", "//", "%"])
        return f"{expression(depth - 1)}{gap}{sign}{gap}{expression(depth - 1)}"

    for written in (expression(3) for _ in range(1000)):
        if (seen := await use(Calculator(), written)).ok:
            exact = eval(re.sub(r"[\d.]+", r"F('\g<0>')", written), {"F": Fraction})
            assert float(seen.text) == pytest.approx(float(exact), rel=1e-9), written
            answered += 1
    assert answered > 800


async def test_a_damaged_file_or_another_encoding_is_in_doubt(tmp_path):
    Path("one").write_bytes("Forlì è più".encode() + b"\xff bella")
    assert "or it is damaged" in await text(ReadFile(tmp_path), "one")
    for content, encoding in (
        ("仓库周五关门", "gbk"),
        ("Склад закрыт", "cp1251"),
        ("Łódź", "cp1250"),
    ):
        Path("other.md").write_bytes(content.encode(encoding))
        assert "not UTF-8" in (await text(ReadFile(tmp_path), "other.md")).partition("\n")[0]
        assert "Perhaps misread: other.md" in await text(Search(tmp_path), "warehouse")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("\ufeff", "utf-16-le"),
        ("\ufeff", "utf-16-be"),
        ("", "cp1252"),
    ],
)
async def test_a_rewrite_keeps_the_files_form(tmp_path, bom, encoding, line_end):
    def saved(content):
        return (bom + content.replace("\n", line_end)).encode(encoding)

    Path("a").write_bytes(saved("città\n4 €\n"))
    assert await text(WriteFile(tmp_path), "a", "città\n5 €\n") == "The file was replaced."
    assert Path("a").read_bytes() == saved("città\n5 €\n")


async def test_a_rewrite_that_needs_another_encoding_says_so(tmp_path):
    Path("a").write_bytes("città".encode("cp1252"))
    assert "now UTF-8" in await text(WriteFile(tmp_path), "a", "東京")
    assert Path("a").read_text("utf-8") == "東京"


@pytest.mark.parametrize(
    ("label", "body", "read"),
    [
        ("gb2312", "倉庫".encode("gbk"), "倉庫"),
        ("iso-8859-1", "“5 €”".encode("cp1252"), "“5 €”"),
        ("shift_jis", "①".encode("cp932"), "①"),
        ("euc-kr", "똠".encode("cp949"), "똠"),
        ("iso-8859-1", "é".encode("utf-8-sig"), "é"),
        ("utf-8", "é".encode("utf-16"), "é"),
        ("no-such", "é".encode(), "é"),
        (None, b"<base href='/docs/'><a href=a>A</a>", "[A](http://site.test/docs/a)"),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(label, body, read):
    assert page_text(Page("http://site.test/x/y", 200, "text/html", label, body)) == read


@pytest.mark.parametrize(
    ("pattern", "listed"),
    [
        ("**/*.{md,txt}", "docs/guide.md todo.txt"),
        ("sites/*/*.toml", "a/site.toml b/Site.TOML"),
        ("*/a/", "sites/a/"),
        ("**.md", "docs/guide.md"),
        ("{docs,sites/a}/*", "docs/guide.md sites/a/site.toml"),
        ("**/.github/*.yml", ".github/ci.yml"),
        ("**/*.yml", "No files. Not looked into: .github."),
    ],
)
async def test_usual_globs(tmp_path, pattern, listed):
    for name in (
        "docs/guide.md",
        "todo.txt",
        "sites/a/site.toml",
        "sites/b/Site.TOML",
        ".github/ci.yml",
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    assert (await text(ListFiles(tmp_path), pattern)).replace("\n", " ") == listed


async def test_a_name_that_only_looks_the_same_is_found_and_not_doubled(tmp_path):
    folder = Path(unicodedata.normalize("NFD", "Café"))
    folder.mkdir()
    (file := folder / "Ann’s 9.15\u202fAM.txt").write_text("old")
    assert await text(ReadFile(tmp_path), "Café/Ann's 9.15 AM.txt") == "old"
    assert "9.15" in await text(ListFiles(tmp_path), "Café*/* AM.txt")
    await text(WriteFile(tmp_path), "Café/Ann's 9.15 AM.txt", "new")
    assert ([*folder.iterdir()], file.read_text()) == ([file], "new")


async def test_a_look_alike_link_does_not_lead_out_of_the_workspace(tmp_path):
    Path("work").mkdir()
    Path("outside").write_text("private")
    Path("work/a\xa0b").symlink_to("../outside")
    assert "outside the workspace" in await error(ReadFile(Path("work")), "a b")


@pytest.mark.parametrize(
    ("note", "query", "found"),
    [
        ("회의는 화요일에 열립니다.", "회의", "화요일"),
        ("Мы ждём поставками в среду.", "поставка", "среду"),
        ("---\ntitle: Alder host\n---\nIt has 64 GB.", "alder GB", "It has 64 GB."),
        (
            "---\ndate: 2026\naliases:\n  - Alder\n---\n# Memory\nIt has 64 GB.",
            "alder memory",
            "It has 64 GB.",
        ),
        ('+++\ntitle = "Alder"\n+++\n\nIt has 64 GB.', "Alder GB", "It has 64 GB."),
    ],
)
async def test_a_note_is_found_by_its_subject(tmp_path, note, query, found):
    Path("1.md").write_text(note, "utf-8")
    Path("2.md").write_text("Birch has 8 GB of memory. 점심은 정오입니다.", "utf-8")
    assert found in (await text(Search(tmp_path), query)).partition("\n")[0]


@pytest.mark.parametrize(("zone", "hours"), [("Asia/Tokyo", 9), ("XYZ+3", -3)])
def test_pythons_clock_is_the_users(zone, hours):
    code = "from datetime import datetime\ndatetime.now().astimezone().utcoffset().total_seconds()"
    assert float(mini("tools", "call", "python", code, TZ=zone).stdout) == hours * 3600


def test_a_program_that_used_python_exits_cleanly_on_a_busy_machine():
    code = (
        "import asyncio; from tools.python import Python; print(asyncio.run(Python().run('1+1')))"
    )
    runs = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in range(10)
    ]
    assert [(run.communicate()[0], run.returncode) for run in runs] == [(b"2\n", 0)] * 10


async def test_a_key_across_a_pages_edge_is_hidden_on_both_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_known", {key := "sk-ABCDEFGHIJKLMNOPQRSTUVWX"})
    Path("a").write_text("." * 9990 + key + "." * 99)
    pages = [await text(ReadFile(tmp_path), "a", offset) for offset in (0, 10_000)]
    assert all("[key hidden]" in page and not re.search("[A-X]{3}", page) for page in pages)


def test_a_diff_of_many_scattered_changes_applies():
    chance = random.Random(14)
    old = [f"row {chance.randrange(500)}\n" for _ in range(20_000)]
    new = [
        line if chance.random() < 0.9 else chance.choice(["", "new\n", f"{line}more\n"])
        for line in old
    ]
    Path("a").write_text("".join(old))
    patch = diff("".join(old), "".join(new), "a")
    subprocess.run(["git", "apply", "-p0"], input=f"{patch}\n".encode(), check=True)
    assert Path("a").read_text() == "".join(new) and patch.count("\n-") < 2500
