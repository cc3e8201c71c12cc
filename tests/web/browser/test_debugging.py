"""Stepping, breakpoints and forks in the page, and the way back to earlier conversations."""

from pathlib import Path

from tests.providers import ChatServer
from tests.web.browser.pages import CAPITAL, expect, give, play, visit
from tests.web.helpers import configure, live, script, served

DOUBLE = "Thought: I double it.\nAction: calculator(expression='21 * 2')"


def repeats(body):
    """A model that calculates, and answers with what it has read."""
    last = body["messages"][-1]["content"]
    return f"Final Answer: {last.split()[1]}" if last.startswith("Observation") else DOUBLE


def edit(page, text):
    page.fill("#text", text)
    page.press("#text", "Enter")


def test_step_mode_and_breakpoints_are_set_in_the_page_and_hold_for_every_tab(context):
    with served() as (link,):
        page, other = visit(context, link), visit(context, link)
        page.click("#stepping")
        page.click("#breakpoints")
        edit(page, "word_count")
        expect(other.locator("[aria-pressed=true]")).to_have_count(2)
        page.click("#demos button")
        expect(page.locator("#title")).to_have_text("Step mode · before reply 1")
        page.click("#allow")
        expect(other.locator("#title")).to_contain_text("runs")
        other.click("#run_on")
        expect(page.locator("#title")).to_contain_text("Breakpoint on word_count")
        page.click("#allow")
        expect(page.locator(".label")).to_have_text(CAPITAL)
        page.click("#stepping[aria-pressed=true]")
        expect(other.locator("#stepping")).to_have_attribute("aria-pressed", "false")


def test_an_edited_action_and_an_edited_observation_each_fork_the_run(context, serve):
    with served("--share", *live(serve(ChatServer, repeats, key=""))) as (link, audience):
        page, viewer = visit(context, link), visit(context, audience)
        give(page, "Double 21.")
        expect(page.locator(".answer .prose")).to_have_text("42")
        page.click(".card.action .edit")
        edit(page, '{"formula": "1", "other": 2}')
        expect(page.locator("#refusal")).to_contain_text("formula")
        expect(page.locator("#hint")).to_contain_text("calculator(expression")
        edit(page, '{"expression": "21 * 3"}')
        expect(viewer.locator(".answer .prose")).to_have_text("63")
        page.click(".card.observation .edit")
        edit(page, "7")
        expect(page.locator(".answer .prose")).to_have_text("7")
        expect(page.locator("#branch option")).to_have_count(3)
        page.select_option("#branch", index=0)
        for each in (page, viewer):
            expect(each.locator(".answer .prose")).to_have_text("42")
        assert viewer.locator(".edit").count() == 0


def test_a_fork_takes_a_file_back(context, serve):
    write = "Action: write_file(path='a.txt', content='one')"
    model = serve(ChatServer, write, "Final Answer: Done.", "Final Answer: Again.", key="")
    with served("--yes", *live(model)) as (link,):
        give(page := visit(context, link), "Write it.")
        expect(page.locator(".card.answer")).to_contain_text("Done.")
        page.click(".card.action .edit")
        expect(page.locator("#text")).to_have_value("one")
        edit(page, '{"path": "b.txt", "content": "two"}')
        expect(page.locator("#form")).to_contain_text("It will delete: a.txt.")
        page.click("#form .primary")
        expect(page.locator(".card.answer")).to_contain_text("Again.")
        assert not Path("a.txt").exists() and Path("b.txt").read_text() == "two"
        page.select_option("#branch", index=0)
        expect(page.locator(".card").last).to_contain_text("Put back: a.txt. Deleted: b.txt.")
    assert Path("a.txt").read_text() == "one" and not Path("b.txt").exists()


def test_the_page_has_undo_redo_and_the_diff(context):
    Path("a.txt").write_text("<b>old</b>\n")
    replies = script("Action: bash('rm a.txt; echo new > b.txt')", "Final Answer: Done.")
    with served("--yes", *replies) as (link,):
        give(page := visit(context, link), "Go")
        expect(page.locator(".card.answer")).to_contain_text("Done.")
        expect(page.locator(".card.observation")).to_contain_text("Deleted a.txt")
        page.click("#diff")
        expect(page.locator("#choices .removed")).to_have_text("-<b>old</b>")
        page.click("#chooser .cancel")
        give(page, "/undo a.txt")
        expect(page.locator("#form")).to_contain_text("It will put back: a.txt.")
        page.click("#form .primary")
        expect(page.locator(".card").last).to_contain_text("Put back: a.txt.")
        assert Path("a.txt").exists() and Path("b.txt").exists()
        page.click("#redo")
        expect(page.locator(".card").last).to_contain_text("Deleted: a.txt.")


def test_at_a_pause_the_arguments_are_edited_or_the_result_is_supplied(context):
    with served("--break", "calculator", *script(DOUBLE, DOUBLE, "Final Answer: Done.")) as (link,):
        give(page := visit(context, link), "Double 21.")
        page.click("#arguments")
        edit(page, '{"expression": "2 + 2"}')
        expect(page.locator(".observation .text")).to_have_text(["4"])
        page.click("#supply")
        edit(page, "many")
        expect(page.locator(".observation .text")).to_have_text(["4", "many"])
        expect(page.locator(".card.action")).to_contain_text(["2 + 2", "21 * 2"])


def test_a_call_that_was_stopped_at_a_pause_is_not_run_and_is_offered_again(context):
    with served(*script("Action: write_file('a.txt', 'one')", "Final Answer: Done.")) as (link,):
        give(page := visit(context, link), "Write it.")
        expect(page.locator("#title")).to_have_text("Allow write_file?")
        page.keyboard.press("Escape")
        expect(page.locator(".label")).to_have_text(["Task", "Action", "Not run", "Stopped"])
        expect(page.locator("main")).not_to_contain_text("failed")
        page.click("#resume")
        page.click("#allow")
        expect(page.locator(".card.answer")).to_contain_text("Done.")
    assert Path("a.txt").read_text() == "one"


def test_nothing_vanishes_without_a_way_back(context):
    with served("--no-trace", *script("Final Answer: Mine.", "Final Answer: More.")) as (link,):
        give(page := visit(context, link), "My task.")
        expect(page.locator(".card.answer")).to_contain_text("Mine.")
        page.press("#demo:enabled", "ArrowDown")
        play(page, "capital")
        expect(page.locator(".label")).to_have_text(CAPITAL)
        expect(page.locator("#away")).to_contain_text("My task.")
        page.click("#reopen")
        expect(page.locator(".label")).to_have_text(["Task", "Answer"])
        give(page, "Go on.")
        expect(page.locator(".card.answer")).to_contain_text(["Mine.", "More."])
        page.click("#earlier")
        page.click("#choices button:has-text('demo')")
        expect(page.locator(".label")).to_have_text(CAPITAL)
        give(page, "After a demo.")
        expect(page.locator("#away")).to_contain_text("capital")


def test_a_conversation_of_an_earlier_server_is_reopened_and_followed_up(context, serve):
    model = serve(ChatServer, "Final Answer: Hello, Ada.", "Final Answer: Ada.", key="")
    with served(*live(model)) as (link,):
        give(page := visit(context, link), "I am Ada.")
        expect(page.locator(".card.answer")).to_contain_text("Hello")
    with served(*live(model)) as (link,):
        (page := visit(context, link)).click("#earlier")
        page.click("#choices button:has-text('I am Ada.')")
        expect(page.get_by_text("Open the trace")).to_be_visible()
        give(page, "Who am I?")
        expect(page.locator(".card.answer")).to_have_count(2)
    assert "I am Ada." in str(model.requests[-1])


def test_a_sub_agents_steps_stand_under_its_call_in_the_page_and_the_trace(context, serve):
    configure('[agents.sums]\ndescription = "Does sums."\ntools = ["calculator"]\n')
    replies = "Action: sums('Double 21.')", DOUBLE, "Final Answer: 42", "Final Answer: It is 42."
    with served(*live(serve(ChatServer, *replies, key=""))) as (link,):
        give(page := visit(context, link), "Ask the specialist.")
        with page.expect_popup() as opened:
            page.get_by_text("Open the trace").click()
        for each in (page, opened.value):
            steps = each.locator(".card.action + .sub")
            expect(steps.locator(".label")).to_have_text(["Thought", "Action", "Observation"])
            expect(steps.locator(".exchange")).to_have_count(2)
            expect(each.locator(".sub + .card.observation")).to_contain_text("42")
