"""What a day's work needs on the page: to read, to search, to write, and to come back."""

from pathlib import Path

from tests.app.test_day import DIFF, DONE, TABLE
from tests.command import write
from tests.providers import ChatServer, Say
from tests.web.browser.pages import expect, give, visit
from tests.web.helpers import live, script, served

NOTICES = """window.Notification = class {
    static permission = "granted";
    constructor(title, { body }) { window.told = body; }
};
document.hasFocus = () => false;"""


def test_a_search_goes_into_folded_text_and_a_table_scrolls_sideways_on_a_phone(context):
    write("t.txt", TABLE)
    write("d.txt", DIFF)
    calls = (f"Action: bash('{command}')" for command in ("seq 1500", "cat t.txt", "cat d.txt"))
    with served("--yes", *script(*calls, DONE)) as (link,):
        (page := visit(context, link)).set_viewport_size({"width": 360, "height": 700})
        give(page, "Go.")
        expect(page.locator(".card.answer")).to_contain_text("over")
        expect(page.locator(".observation .removed").last).to_have_text("-gone")
        give(page, "/find 333")
        for key, count in [("Enter", "2 of 2"), ("Shift+Enter", "1 of 2"), ("Escape", "2 of 2")]:
            expect(page.locator("#count")).to_have_text(count)
            expect(page.locator("#hit")).to_be_in_viewport()
            page.keyboard.press(key)
        expect(page.locator("#hit")).to_have_count(0)
        page.locator("#task").blur()
        page.keyboard.type("/END-2")
        expect(page.locator("#hit")).to_be_in_viewport()
        assert page.locator(".wide .body").evaluate("body => body.scrollLeft") > 0
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_a_block_is_copied_a_long_paste_is_folded_and_the_branch_is_exported(context):
    code = "\n".join(f"step {n}" for n in range(30))
    answer = f"Final Answer: So:\n```\n{DIFF}```\n```\n{code}\n```"
    with served(*script(answer, DONE)) as (link,):
        give(page := visit(context, link), "Go.")
        expect(page.locator(".prose .removed").last).to_have_text("-gone")
        page.locator(".copy").last.press("Enter")
        page.press("#task", "Control+v")
        expect(page.locator("#task")).to_have_value("[paste 1: 30 lines]")
        page.keyboard.press("Enter")
        expect(page.locator(".card.task").last).to_contain_text("step 29")
        expect(page.locator(".card.answer").last).to_contain_text("over")
        with page.expect_download() as download:
            give(page, "/export")
        assert "step 29" in Path(download.value.path()).read_text("utf-8")


def test_a_mention_is_completed_and_the_usual_commands_work(context):
    write("packaging/version.py", "PLUM")
    with served(*script(DONE)) as (link,):
        (page := visit(context, link)).keyboard.type("explain @vers")
        expect(page.locator("#suggestions button")).to_have_text(["packaging/version.py"])
        page.keyboard.press("Tab")
        page.keyboard.type("please\n")
        expect(page.locator(".card.task")).to_contain_text("@packaging/version.py please")
        expect(page.locator(".card.answer")).to_contain_text("over")
        give(page, "/clear")
        expect(page.locator("#welcome")).to_be_visible()
        expect(page.locator("#task")).to_have_value("")
        give(page, "/model")
        expect(page.locator("#backend")).to_be_focused()
        for word, said in [("/learn", "mini-agent learn"), ("/exit", "Close this tab")]:
            give(page, word)
            expect(page.locator("#problem")).to_contain_text(said)
        give(page, "/edit")
        page.keyboard.type("At length\n")
        expect(page.locator(".card.task .text")).to_have_text("At length")


def test_an_approval_is_news_and_its_file_is_edited_as_text(context):
    context.add_init_script(NOTICES)
    with served(*script("Action: write_file('a.txt', 'one\\n\"two\"')", DONE)) as (link,):
        give(page := visit(context, link), "Go.")
        expect(page).to_have_title("Waiting for you · mini-agent")
        while not page.evaluate("() => window.told"):
            page.wait_for_timeout(50)
        page.click("#arguments")
        expect(page.locator("#text")).to_have_value('one\n"two"')
        page.keyboard.type("only \n")
        expect(page.locator("#title")).to_contain_text("Your edit gives this")
        page.click("#allow")
        expect(page.locator(".card.answer")).to_contain_text("over")
    assert Path("a.txt").read_text() == 'only one\n"two"'


def test_a_silent_model_is_waited_for_and_an_idle_page_sends_nothing(context, serve):
    model = serve(ChatServer, Say("Thought: Well", fault="stall"), key="")
    with served(*live(model)) as (link,):
        give(page := visit(context, link), "Think.")
        expect(page.locator("#silence")).to_have_text("Waiting for the model · 2 s")
        page.keyboard.press("Escape")
        expect(page.locator("#resume")).to_be_visible()
        sent = []
        page.on("request", sent.append)
        page.wait_for_timeout(1500)
        expect(page.locator("#silence")).to_be_hidden()
        assert not sent


def test_an_edited_task_is_a_fork_that_is_found_by_its_answer_after_a_restart(context, serve):
    model = serve(ChatServer, "Final Answer: A lion.", "Final Answer: A zebra.", key="")
    with served(*live(model)) as (link,):
        give(page := visit(context, link), "Name one.")
        expect(page.locator(".card.answer")).to_contain_text("lion")
        page.click(".card.task .edit")
        expect(page.locator("#text")).to_have_value("Name one.")
        page.keyboard.type("Stripes! \n")
        expect(page.locator(".card.answer")).to_contain_text("zebra")
    with served(*live(model)) as (link,):
        (page := visit(context, link)).click("#earlier")
        expect(page.locator("#choices button")).to_have_count(2)
        page.keyboard.type("zebra")
        expect(page.locator("#choices b")).to_have_text(["(fork: task edited) Stripes! Name one."])
        expect(page.locator("#choices button")).to_contain_text(str(Path.cwd()))
        page.click("#choices button")
        with page.expect_popup() as opened:
            page.get_by_text("Open the trace").click()
        expect(opened.value.locator(".card.answer")).to_contain_text("zebra")
