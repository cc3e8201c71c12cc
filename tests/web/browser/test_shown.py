"""The page shows what was said, keeps what is typed, and sends nothing that was not meant."""

from tests.command import write
from tests.providers import ChatServer
from tests.web.browser.pages import expect, give, visit
from tests.web.helpers import live, script, served

SUM = "Action: calculator('1 + 1')"
WRITE = "Action: write_file('a.txt', 'one')"
LEFT_OF = """(code, at) => {
    const range = new Range();
    range.setStart(code.firstChild, at), range.setEnd(code.firstChild, at + 1);
    return range.getBoundingClientRect().left;
}"""


def test_the_audience_sees_that_a_run_failed_and_not_where(context, serve):
    model = serve(ChatServer, "Final Answer: Never.", key="another-key")
    with served("--share", *live(model)) as (link, audience):
        page, viewer = visit(context, link), visit(context, audience)
        give(page, "Go.")
        address = model.url.split("/")[2]
        expect(page.locator(".card.failure")).to_contain_text(address)
        expect(viewer.locator(".card.failure")).to_contain_text("The run failed")
        assert address not in viewer.content()


def test_a_note_ends_with_the_run_that_it_was_typed_for(context, serve):
    model = serve(ChatServer, WRITE, WRITE, "Final Answer: Done.", key="")
    with served(*live(model)) as (link,):
        give(page := visit(context, link), "Write it.")
        page.fill("#note", "that is my diary")
        page.click("#stop")
        page.click("#new")
        expect(page.locator(".card")).to_have_count(0)
        give(page, "Write another.")
        page.click("#allow")
        expect(page.locator(".card.answer")).to_contain_text("Done.")
    assert "diary" not in str(model.requests)


def test_each_paragraph_has_its_direction_and_code_runs_from_the_left(context):
    answer = "شغّل `./run.sh --all` الآن\n\n./run.sh it.\n\n```\n./run.sh --all\n```\n&lt; \\."
    with served(*script(f"Final Answer: {answer}")) as (link,):
        give(page := visit(context, link), "How?")
        expect(page.locator(".prose")).to_contain_text("&lt; \\.")
        for part in ("p code", "pre code", "p:nth-child(2)"):
            text = page.locator(f".prose {part}")
            assert text.evaluate(LEFT_OF, 0) < text.evaluate(LEFT_OF, 3), part


def test_an_unknown_command_and_a_misspelt_breakpoint_are_refused(context):
    with served(*script("Final Answer: Seen.")) as (link,):
        give(page := visit(context, link), "/udno")
        expect(page.locator("#problem")).to_contain_text("Did you mean /undo?")
        page.click("#breakpoints")
        page.keyboard.type("bsah\n")
        expect(page.locator("#refusal")).to_contain_text("bash, calculator")
        page.keyboard.press("Escape")
        give(page, "/var/log/x.log is long")
        expect(page.locator(".card.task .text")).to_have_text("/var/log/x.log is long")


def test_a_folded_failure_shows_its_end(context):
    write("check.sh", "seq 20000; echo AssertionError; exit 1")
    with served("--yes", *script("Action: bash('sh check.sh')", "Final Answer: No.")) as (link,):
        give(page := visit(context, link), "Test.")
        expect(page.locator(".failure .body > .text").last).to_contain_text("20000\nAssertionError")


def test_a_reload_keeps_the_task_and_enter_steps_on_a_phone_but_approves_nothing(context):
    with served("--step", *script(SUM, WRITE)) as (link,):
        (page := visit(context, link)).set_viewport_size({"width": 360, "height": 700})
        page.keyboard.type("Half a ta")
        page.reload()
        expect(page.locator("#run")).to_be_enabled()
        expect(page.locator("#task")).to_have_value("Half a ta")
        page.press("#task", "Enter")
        for pause in ("before reply 1", "before calculator runs", "before reply 2"):
            expect(page.locator("#title")).to_contain_text(pause)
            expect(page.locator("#stepping")).to_be_in_viewport()
            page.keyboard.press("Enter")
        expect(page.locator("#title")).to_have_text("Allow write_file?")
        page.keyboard.press("Enter")
        page.click("#deny")
        expect(page.locator(".card.failure").first).to_contain_text("Denied")
