import asyncio
import textwrap
import threading

import pytest

from agent.calling.context import CALL
from agent.support.files import InputError
from tests.tools.helpers import error, text, until, use
from tools.search import NEAR_MATCH, NO_MATCH, Search, library
from tools.search import notes as notes_module

KEY = "sk-ant-api03-" + "a1B2c3D4e5F6g7H8" * 5 + "a1B2c3D4e5F6gAA"
FACTS = """The host alder has 64 GB of memory.

The host birch has 128 GB of memory.

A copper kettle costs 31 euros.

The village of Upper Marsh has 910 inhabitants.

The village of Dunmore has 402 inhabitants.

The capital of Westmark is Dunmore.
"""


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "facts.md").write_text(FACTS)
    return Search(tmp_path)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("capital of Italy", "Rome is the capital of Italy."),
        ("What's the CAPITAL of italy?!", "Rome is the capital of Italy."),
        ("capitale d'Italia", "Roma è la capitale d'Italia."),
        ("capitale d’Italia", "Roma è la capitale d'Italia."),
        ("reykjavik", "Reykjavík is the capital of Iceland."),
        ('"Japan" AND (capitals*) -:^', "Tokyo is the capital of Japan."),
        ("capital of Atlantis", NO_MATCH),
        ("atlantis capital", NO_MATCH),
        ("mayor of Brindleport", NO_MATCH),
        ("???", NO_MATCH),
    ],
)
async def test_knowledge_base(query, found):
    assert await text(Search(), query) == found


@pytest.mark.parametrize(
    ("query", "figures"),
    [
        ("How much memory does birch have?", ["128"]),
        ("price of a copper kettle", ["31"]),
        ("price of 3 copper kettles", ["31"]),
        ("Marsh population", ["910"]),
        ("population of Upper Marsh", ["910"]),
        ("alder and birch memory", ["64", "128"]),
        ("inhabitants of Upper Marsh and Dunmore", ["910", "402"]),
    ],
)
async def test_a_clear_hit_comes_alone_with_its_source(notes, query, figures):
    lines = (await text(notes, query)).splitlines()
    assert len(lines) == len(figures)
    assert all(any(figure in line for line in lines) for figure in figures)
    assert all(line.endswith(" (facts.md)") for line in lines)


async def test_an_absent_subject_does_not_look_like_a_hit(notes):
    assert await text(notes, "capital of Eastmark") == NO_MATCH
    assert await text(notes, "capital of eastmark") == NO_MATCH
    assert (await text(notes, "memory of the host cedar")).startswith(NEAR_MATCH)


async def test_headings_and_file_names_count(tmp_path):
    (tmp_path / "Hosts").mkdir()
    (tmp_path / "Hosts/alder.MD").write_text(
        "Care\n====\n## Backups\nNightly at two.\n```\n# not a heading\n\nrsync\n```\n## Lonely"
    )
    found = await text(Search(tmp_path), "alder backups")
    assert found.startswith("Nightly at two.\n```\n# not a heading\nrsync")
    assert found.endswith("(Hosts/alder.MD > Care > Backups)")
    assert await text(Search(tmp_path), "lonely") == "Lonely (Hosts/alder.MD)"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_notes_as_people_save_them(tmp_path, encoding, newline):
    note = "Le café de la Straße ouvre à 7.\n \t\n\nOther things.\n".replace("\n", newline)
    (tmp_path / "a.txt").write_bytes(note.encode(encoding))
    assert await text(Search(tmp_path), "CAFE strasse") == "Le café de la Straße ouvre à 7. (a.txt)"


@pytest.mark.parametrize(
    ("query", "found"),
    [("中国的首都", "北京是中国的首都。"), ("МОСКВА", "Москва большая."), ("दिल्ली", "दिल्ली बड़ी है")],
)
async def test_other_scripts(tmp_path, query, found):
    (tmp_path / "a.md").write_text(
        "北京是中国的首都。\n\n东京很大。\n\nМосква большая.\n\nदिल्ली बड़ी है"
    )
    assert await text(Search(tmp_path), query) == f"{found} (a.md)"


async def test_a_long_paragraph_gives_only_the_part_that_matches(tmp_path):
    (tmp_path / "a.md").write_text("Filler here. " * 5000 + "The code is 4471. " + "More. " * 5000)
    found = await text(Search(tmp_path), "code")
    assert "The code is 4471." in found
    assert len(found) < 900


async def test_the_index_is_kept_for_its_owner_and_follows_changes(tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    for number in range(120):
        (work / f"{number}.md").write_text(f"Box b{number} is red.")
    read, usual = [], library.read_decoded
    monkeypatch.setattr(library, "read_decoded", lambda f, n: read.append(f.name) or usual(f, n))
    assert "red" in await text(Search(None, work, tmp_path / "store"), "b7")
    (index,) = (tmp_path / "store").iterdir()
    assert len(read) == 120 and not (index.stat().st_mode | index.parent.stat().st_mode) & 0o77
    (work / "7.md").write_text("Box b7 is green.")
    (work / "8.md").unlink()
    search = Search(None, work, tmp_path / "store")
    assert await text(search, "b7") == "Box b7 is green. (7.md)"
    assert (await text(search, "b8")).startswith(NO_MATCH)
    assert read[120:] == ["7.md"]
    assert b"Box b8 " not in index.read_bytes()
    await search.aclose()
    index.write_bytes(b"damaged" * 1000)
    assert "green" in await text(search, "b7")


async def test_a_first_build_shows_progress_and_keeps_its_work_when_stopped(tmp_path, monkeypatch):
    for number in range(120):
        (tmp_path / f"{number:03}.md").write_text(f"Box b{number} is red.")
    read, usual, go_on = [], library.read_decoded, threading.Event()

    def slowly(file, limit):
        read.append(CALL.get().latest)
        assert len(read) != 60 or go_on.wait(20)
        return usual(file, limit)

    monkeypatch.setattr(library, "read_decoded", slowly)
    search = Search(tmp_path)
    first = asyncio.create_task(use(search, "b7"))
    await until(lambda: len(read) == 60)
    assert read[-1] == "Indexing files: 59 of 120"
    first.cancel()
    await asyncio.wait([first])
    go_on.set()
    assert "red" in await text(search, "b119")
    assert read[60] == "Indexing files: 0 of 70"


async def test_with_no_flag_it_searches_the_workspace_and_nothing_private(tmp_path):
    (tmp_path / "outside.md").write_text("The otter lives outside.")
    work = tmp_path / "work"
    for name in ("papers/a.md", "build/a.md", ".ssh/a.md", "gcloud/a.txt"):
        (work / name).parent.mkdir(parents=True)
        (work / name).write_text(f"The otter has the key {KEY}.")
    (work / ".gitignore").write_text("build/")
    (work / "link.md").symlink_to("../outside.md")
    search = Search(None, work, tmp_path / "store")
    assert await text(search, "otter") == "The otter has the key [key hidden]. (papers/a.md)"
    assert KEY.encode() not in next((tmp_path / "store").iterdir()).read_bytes()
    assert await text(search, "capital of Italy") == "Rome is the capital of Italy."
    assert "use find_text" in await text(search, "parse_args")


async def test_a_note_that_cannot_be_read_is_named(notes, tmp_path):
    (tmp_path / "broken.txt").write_bytes(b"\0\1\2")
    assert "broken.txt is not a text file" in await text(notes, "unicorns")


async def test_a_link_to_a_key_file_is_not_a_note(notes, tmp_path):
    (tmp_path / ".env").write_text("PASSWORD=swordfish")
    (tmp_path / "link.md").symlink_to(".env")
    assert await text(notes, "password") == NO_MATCH


async def test_bad_folders(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        Search(tmp_path / "missing")
    assert "no Markdown or text files" in await error(Search(tmp_path), "a")
    (tmp_path / "a.md").write_text("a")
    monkeypatch.setattr(notes_module, "MOST_NOTES", 0)
    assert "over the limit" in await error(Search(tmp_path), "a")


async def test_a_query_may_open_with_one_of_its_two_subjects(notes):
    found = await text(notes, "Dunmore population minus Upper Marsh population")
    assert "910" in found and "Dunmore" in found


async def test_the_first_word_of_a_sentence_is_no_subject(notes, tmp_path):
    (tmp_path / "more.md").write_text("Sort the nails according to their length.")
    found = await text(notes, "According to you, what does a copper kettle cost?")
    assert "31 euros" in found and "nails" not in found


async def test_a_page_of_wrapped_lines_is_split_between_sentences(tmp_path):
    sentences = (f"The firm number {n} won a prize for its work in {1900 + n}." for n in range(60))
    (tmp_path / "page.txt").write_text(textwrap.fill(" ".join(sentences), 71))
    for n in range(60):
        found = " ".join((await text(Search(tmp_path), str(1900 + n))).split())
        assert f"The firm number {n} won a prize for its work in {1900 + n}." in found


async def test_a_hit_in_the_file_that_the_query_names_is_clear(tmp_path):
    rooms = "".join(f"Room {n} is let as seen.\n\n" for n in range(90))
    (tmp_path / "lease.md").write_text(f"{rooms}The tenant pays a deposit of 900 euros.")
    tool = Search(workspace=tmp_path)
    found = await text(tool, "In lease.md, how large is the deposit?")
    assert found.startswith("The tenant pays") and "read_file" not in found
    assert "read_file" in await text(tool, "In lease.md, are pets allowed?")
