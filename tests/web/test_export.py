import random
from dataclasses import replace
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from agent import Agent, tool
from agent import events as ev
from agent.conversation.trace import Trace, Writer
from tests.command import mini
from tests.helpers import Scripted, collect
from tests.web.helpers import one_step
from tui.cli import main
from tui.present import colours
from tui.web.export import as_html, as_markdown
from tui.web.view import View

ACTIVE = (
    "<script>document.title = 1</script> <img src=x> ![a](http://other.example/a.png) "
    "[b](javascript:alert(1)) </title></style> $title\n# Answer\n````\n<b>x</b>"
)


def page(events):
    return BeautifulSoup(as_html(Trace("abc", events), "auto"), "html.parser")


def rendered(events):
    """The Markdown export, as a reader that allows HTML would show it."""
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return BeautifulSoup(reader.render(as_markdown(Trace("abc", events))), "html.parser")


@pytest.fixture
def trace():
    writer = Writer(Path("run.jsonl"), "../abc")
    for event in one_step():
        writer.write(event)
    writer.close()
    return writer.path


def test_the_file_has_the_live_cards_and_loads_nothing():
    events = one_step(ACTIVE, ACTIVE, ACTIVE, ACTIVE)
    html = as_html(Trace("abc", events), "auto")
    live = [change["card"] for change in map(View().change, events) if "card" in change]
    assert len(live) == 5 and all(card in html for card in live)
    soup = page(events)
    assert not soup.select("script, img, link, [src], [style], a:not([href^=http])")
    assert soup.select_one(".observation .text").text == ACTIVE
    policy = soup.select_one("meta[http-equiv]")["content"]
    assert "default-src 'none'" in policy and "script-src" not in policy and "unsafe" not in policy


def test_the_colours_are_the_apps(monkeypatch):
    monkeypatch.setitem(colours.THEMES["dark"].kinds, "thought", "#123456")
    assert "--thought:#123456" in page(one_step()).style.text


def test_an_unsupported_figure_is_marked_only_where_it_stands_whole():
    answer = "**87%** of 187, 0.27 or 27.5; it's 27 (`27`) in [x](http://other.example/27)."
    soup = page(one_step(answer=answer, unsupported=("87%", "27")))
    assert [mark.text for mark in soup.select("mark")] == ["87%", "27", "27"]
    assert soup.select_one(".warning").text.endswith("87%, 27")
    assert soup.a["href"] == "http://other.example/27"


def test_a_long_observation_is_folded_and_whole_but_cut_when_live():
    text = "\n".join(f"line {number}" for number in range(20_000))
    events = one_step(text)
    assert "\n".join(part.text for part in page(events).select(".observation .text")) == text
    live = View().change(events[4])["card"]
    assert "<details>" in live and "more characters in the trace" in live and len(live) < 60_000


def test_control_codes_are_shown():
    soup = page(one_step("a\x1b[2J\u202eb", "<https://c/%E2%80%AEd>"))
    assert soup.select_one(".observation .text").text == r"a\x1b[2J\u202eb"
    assert soup.select_one(".prose").text.strip() == r"https://c/\u202ed"


@pytest.mark.parametrize("read", [page, rendered])
@pytest.mark.parametrize("kept", [0, 4])
def test_a_trace_that_was_cut_off_says_so(read, kept):
    assert "The trace ends here" in read(one_step()[:kept]).text
    assert "The trace ends here" not in read(one_step()).text


def test_markdown_keeps_any_text_as_text():
    pieces = [*ACTIVE.split(), *"\n\n\n  `*_#>-+=|~[]()<\\&!", "```", "1. ", "&lt;", "---", "x"]
    rng, plain = random.Random(7), rendered(one_step())
    for _ in range(150):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 12)))
        soup = rendered(one_step(text, text, text, text))
        tags = {tag.name for tag in soup.find_all()}
        assert tags <= {"h1", "h2", "h3", "p", "strong", "blockquote", "br", "pre", "code"}, text
        assert soup.select("h1, h2, h3") == plain.select("h1, h2, h3"), text
        assert "".join(soup.text.split()).count("".join(text.split())) >= 4, text


def test_markdown_keeps_bold_and_arithmetic_in_an_answer():
    quote = rendered(one_step(answer="**Rome**, and 2**3**4.")).select("blockquote")[-1]
    assert (quote.strong.text, quote.text.strip()) == ("Rome", "Rome, and 2**3**4.")


def test_export_never_overwrites_a_file_that_was_not_named(trace, capsys):
    Path("run.html").write_text("mine")
    assert main(["export", "run.jsonl"]) == 0
    assert capsys.readouterr().out == "run-2.html\n"
    assert Path("run.html").read_text() == "mine" and "It is 12." in Path("run-2.html").read_text()
    assert main(["export", "run.jsonl", "--output", "run.html"]) == 0
    assert Path("run.html").read_text() == Path("run-2.html").read_text()


def test_the_format_comes_from_the_flag_or_the_name(trace, capsys):
    assert main(["export", "run.jsonl", "--format", "MD", "--output", "-"]) == 0
    text = capsys.readouterr().out
    assert main(["export", "run.jsonl", "--output", "notes.md"]) == 0
    assert text.startswith("# mini-agent") and Path("notes.md").read_text() == text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "takes ID|FILE|last"),
        ("nothing", "There is no trace"),
        ("run.jsonl --format pdf", "one of html, md"),
        ("run.jsonl --output run.jsonl", "is a trace"),
        ("run.jsonl --output no/folder.html", "Cannot write"),
        ("run.jsonl --output .", "Cannot write"),
    ],
)
def test_a_wrong_export_says_why_and_loses_nothing(trace, words, message):
    before, done = trace.read_bytes(), mini("export", *words.split())
    assert done.returncode == 2 and message in done.stderr
    assert list(Path().iterdir()) == [trace] and trace.read_bytes() == before


def test_a_traceback_is_in_the_file_but_not_shown_to_an_audience():
    failed = ev.Observation(1, "a", "Error: no", False, traceback="File secret.py")
    assert "secret.py" in page([*one_step()[:4], failed]).text
    assert "secret.py" not in View().change(failed)["card"]


@tool
def probe(number: int) -> str:
    """Look at a number."""
    return f"fine {100 // number} " + "word " * 100


async def probing(*numbers, then=""):
    calls = [f"Thought: I look.\nAction: probe({number}){then}" for number in numbers]
    agent = Agent(Scripted(*calls, "Final Answer: Done."), [probe], max_iterations=100)
    return await collect(agent.stream("Probe them."))


async def test_both_exports_explain_each_step():
    events = await probing(0, then="\nObservation: 99")
    events = [
        replace(e, printed="looking closely") if e.type == "observation" else e for e in events
    ]
    first, second = page(events).select(".exchange")
    assert "Observation: 99" in first.select_one(".cut").text
    assert "tokens" in first.summary.text and "Look at a number." in first.text
    new = " ".join(part.text for part in second.select(".new"))
    assert "ZeroDivisionError" in new and "Look at a number." not in second.text
    assert all(page(events).find(id=link["href"][1:]) for link in second.select("a"))
    for export in (page(events), rendered(events)):
        for text in ("Observation: 99", "Look at a number.", "looking closely", "100 // number"):
            assert text in export.text


async def test_an_export_grows_in_step_with_its_run():
    runs = [await probing(*range(1, steps + 1)) for steps in (20, 40, 60)]
    for export in (page, rendered):
        short, middle, long = (len(str(export(events))) for events in runs)
        assert long - middle < 1.1 * (middle - short)
