"""The page in real headless Chromium, against the real command."""

import re
from pathlib import Path

from agent.conversation.trace import Trace
from tests.web.browser.pages import CAPITAL, expect, give, play, visit
from tests.web.helpers import one_step, script, served
from tui.present.colours import THEMES
from tui.web.export import as_html


def background(page):
    colour = page.evaluate("() => getComputedStyle(document.documentElement).backgroundColor")
    return "#" + bytes(map(int, colour[4:-1].split(","))).hex()


def test_the_demo_plays_for_driver_and_audience_and_links_to_its_trace(context):
    with served("--share") as (link, audience):
        viewer, page = visit(context, audience), visit(context, link)
        give(page, "What is the capital of Peru?")
        expect(page.locator("#problem")).to_contain_text("cannot answer a new task")
        expect(page.locator("#task")).to_have_value("What is the capital of Peru?")
        page.click("#demos button")
        with page.expect_popup() as opened:
            page.get_by_text("Open the trace").click()
        for each in (page, viewer, opened.value):
            expect(each.locator(".label")).to_have_text(CAPITAL)
            expect(each.locator(".answer strong")).to_have_text(["Rome", "12", "3"])
            expect(each.locator("#gauge")).to_contain_text("done in 4 steps")
        assert viewer.locator("form, a").count() == 0
        for theme in ("dark", "light", "presenter"):
            assert background(page) == THEMES[theme].background
            page.click("#theme")
        play(page, "invented")
        expect(viewer.locator("mark")).to_have_text("87%")
        expect(viewer.locator(".task")).to_have_count(1)
    expect(viewer.locator("#status")).to_have_text("ended")


def test_the_page_shows_a_diff_and_a_running_tool_and_allows_commands_by_their_start(context):
    Path("a.txt").write_text("old\n")
    calls = "edit_file('a.txt', 'old', 'new')", "bash('sleep 0')", "bash('sleep 0 60')"
    with served(*script(*(f"Action: {call}" for call in calls))) as (link,):
        page = visit(context, link)
        give(page, "Go.")
        page.click("#allow")
        expect(page.locator(".card.observation")).to_contain_text("+new")
        page.click("#like_this")
        expect(page.locator(".draft .aside")).to_have_text([re.compile(r"[2-9] s")])


def test_a_call_is_approved_and_another_denied(context):
    write = 'Action: write_file(path="{}", content="a\u200bb{}")'.format
    calls = write("yes.txt", ""), write("no.txt", "\\nmore" * 60)
    with served(*script(*calls, "Final Answer: One.")) as (link,):
        page = visit(context, link)
        give(page, "Write two files.")
        expect(page.locator("#preview")).to_contain_text(r"a\u200bb")
        page.keyboard.press("Enter")  # a stray key approves nothing
        page.reload()
        expect(page.locator("#preview")).to_contain_text("yes.txt")
        assert not Path("yes.txt").exists()
        page.click("#allow")
        expect(page.locator("#preview")).to_contain_text("no.txt")
        expect(page.locator("#title")).to_contain_text("Scroll to read all")
        page.fill("#note", "one is enough")
        page.click("#deny")
        expect(page.locator(".card.failure")).to_contain_text("Denied, and not run: one is enough")
        expect(page.locator(".card.answer")).to_contain_text("One.")
    assert Path("yes.txt").read_text() == "a\u200bb" and not Path("no.txt").exists()


def test_markup_in_an_observation_or_an_answer_is_text(context):
    markup = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"
    Path("page.html").write_text(markup)
    answer = f"Final Answer: {markup} ![a](http://other.example/a.png)\n\n|a|\n|-:|\n|b|"
    with served(*script(f'Thought: {markup}\nAction: read_file("page.html")', answer)) as (link,):
        page, asked = visit(context, link), []
        page.on("request", lambda request: asked.append(request.url))
        give(page, markup)
        for kind in ("task", "thought", "observation", "answer"):
            expect(page.locator(f".card.{kind}:not(.draft)")).to_contain_text(markup)
        assert page.locator("main script, main img").count() == 0 and page.title() == "mini-agent"
        assert all(url.startswith(link) for url in asked)


def test_a_streaming_thought_is_stopped_and_carried_on(context):
    words = " ".join(f"w{number}" for number in range(3000))
    with served(*script(f"Thought: {words}\nFinal Answer: Done."), pace="30") as (link,):
        page = visit(context, link)
        give(page, "Think.")
        expect(page.locator(".thought.draft")).to_contain_text("w0 w1 w2")
        page.keyboard.press("Escape")
        expect(page.locator(".label")).to_have_text(["Task", "Thought", "Stopped"])
        expect(page.locator("#resume")).to_be_visible()
        page.set_viewport_size({"width": 320, "height": 600})
        assert page.evaluate("() => document.documentElement.scrollWidth") == 320
        page.click("#resume")
        expect(page.locator(".label")).to_have_text(
            ["Task", "Thought", "Stopped", "Resumed", "Thought"]
        )
        page.click("#stop")
        page.click("#new")
        expect(page.locator("#welcome")).to_be_visible()


def test_an_export_is_styled_from_a_file_and_fits_a_phone(context):
    table = "|" + "a_long_heading|" * 9 + "\n|" + "-|" * 9
    events = one_step("x" * 500, f"{table}\n\n```\n{'y' * 300}\n```", task="z" * 300)
    Path("run.html").write_text(as_html(Trace("abc", events), "auto"))
    page = visit(context, Path("run.html").resolve().as_uri())
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 320
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert background(page) == THEMES[scheme].background
