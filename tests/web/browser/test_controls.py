"""The controls do what the person meant, whatever the timing, the tab or the screen."""

from pathlib import Path

import pytest

from tests.command import wait_for, write
from tests.providers import ChatServer, Say
from tests.tools.helpers import gone
from tests.web.browser.pages import expect, give, visit
from tests.web.helpers import configure, live, script, served

SUM = "Action: calculator('1 + 1')"
WRITE = "Action: write_file('a.txt', 'one')"


def test_a_double_click_runs_once_and_a_refusal_goes_with_its_cause(context):
    with served("--break", "calculator", *script(SUM, "Final Answer: Two.")) as (link,):
        give(page := visit(context, link), " ")
        expect(page.locator("#problem")).to_contain_text("The task is empty")
        page.fill("#task", "Add.")
        page.dblclick("#run", delay=100)
        expect(page.locator("#title")).to_contain_text("Breakpoint")
        give(page, "Another.")
        expect(page.locator("#problem")).to_contain_text("A run is under way")
        page.click("#allow")
        expect(page.locator(".label")).to_have_text(["Task", "Action", "Observation", "Answer"])
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#task")).to_have_value("Another.")


def test_a_pause_takes_no_keys_from_a_person_who_is_typing(context):
    with served("--break", "calculator", *script(SUM, WRITE, "Final Answer: No.")) as (link,):
        give(page := visit(context, link), "Add.")
        expect(page.locator("#title")).to_contain_text("Breakpoint")
        page.keyboard.type("my next task")
        expect(page.locator("#task")).to_have_value("my next task")
        page.fill("#note", "Be brief.")
        page.keyboard.press("Escape")
        expect(page.locator("#note")).not_to_be_focused()
        page.press("#note", "Enter")
        expect(page.locator("#title")).to_have_text("Allow write_file?")
        expect(page.locator("#note")).to_have_value("")
        page.keyboard.type("not that file\n")
        expect(page.locator(".card.failure")).to_contain_text("not run: not that file")
        expect(page.locator("main")).to_contain_text("Be brief.")
    assert not Path("a.txt").exists()


def test_many_tabs_keep_working_and_agree_on_the_model(context, serve):
    first, second = (serve(ChatServer, f"Final Answer: {name}", key="") for name in "AB")
    configure(f'[profiles.lab]\nbackend = "local"\nmodel = "small"\nbase_url = "{second.url}"\n')
    with served(*live(first)) as (link,):
        tabs = [visit(context, link) for _ in range(7)]
        tabs[0].select_option("#backend", "profile lab")
        expect(tabs[-1].locator("#backend")).to_have_value("profile lab")
        give(tabs[-1], "Who?")
        expect(tabs[0].locator(".answer .prose")).to_have_text("B")
    assert not first.requests


def test_a_stopped_reply_keeps_its_text_and_has_a_cost(context, serve):
    configure("[prices.small]\ninput = 100\noutput = 100\n")
    model = serve(ChatServer, Say("Thought: I was about to say", fault="stall"), key="")
    with served(*live(model)) as (link,):
        give(page := visit(context, link), "Think.")
        expect(page.locator(".draft")).to_contain_text("I was about")
        page.click("#stop")
        expect(page.locator(".card.thought:not(.draft)")).to_contain_text("stopped")
        expect(page.locator(".card.thought")).to_contain_text("I was about to say")
        expect(page.locator("#gauge")).to_contain_text("$")


def test_a_spent_budget_names_the_next_step_and_commands_are_set_as_code(context, serve):
    with served("--max-tokens", "10", *live(serve(ChatServer, SUM, key=""))) as (link,):
        give(page := visit(context, link), "Add.")
        expect(page.locator(".card.stopped")).to_contain_text("A new task gets a new one")
        expect(page.locator("#resume")).to_be_hidden()
    with served() as (link,):
        give(page := visit(context, link), "Add.")
        expect(page.locator("#problem code")).to_have_text("mini-agent models pull")


@pytest.mark.parametrize("flags", [[], ["--share-requests"]])
def test_the_audience_sees_that_the_run_waits_and_never_a_private_note(context, serve, flags):
    model = serve(ChatServer, WRITE, "Final Answer: I could not.", key="")
    with served("--share", *flags, *live(model)) as (link, audience):
        page, viewer = visit(context, link), visit(context, audience)
        give(page, "Write it.")
        waiting = viewer.get_by_text("waiting for the presenter.")
        expect(waiting).to_be_visible()
        page.fill("#note", "that is my diary")
        page.click("#deny")
        expect(viewer.locator(".card.answer")).to_contain_text("I could not.")
        expect(waiting).to_be_hidden()
        expect(viewer.locator(".exchange")).to_have_count(2 if flags else 0)
        expect(page.locator(".card.failure")).to_contain_text("diary")
        assert "diary" not in viewer.content()


def test_a_phone_folds_a_long_call_and_shows_the_models_name_and_the_question(context, serve):
    model = serve(ChatServer, f"Action: write_file('a.txt', '{'some words ' * 200}')", key="")
    model.model = "an-organisation/a-model-with-a-long-name-30B-A3B-Instruct-GGUF"
    with served(*live(model)) as (link,):
        (page := visit(context, link)).set_viewport_size({"width": 360, "height": 700})
        give(page, "Write it.")
        expect(page.locator(".card.action summary")).to_contain_text("more characters")
        expect(page.locator(".who")).to_contain_text(model.model)
        assert page.locator(".who").evaluate("who => who.scrollWidth <= who.clientWidth")
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
        page.set_viewport_size({"width": 740, "height": 320})
        for part in ("#title", "#allow"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
            page.locator(part).click(trial=True)  # nothing covers it


def test_the_page_attaches_a_file_and_passes_on_what_is_typed_during_a_run(context, serve):
    Path("n.txt").write_text("PINEAPPLE")
    model = serve(ChatServer, SUM, "Final Answer: Heard.", key="")
    with served("--break", "calculator", "--window", "8192", *live(model)) as (link,):
        give(page := visit(context, link), "Sum up @n.txt")
        expect(page.locator("#title")).to_contain_text("Breakpoint")
        give(page, "In Welsh.")
        expect(page.locator("#task")).to_have_value("")
        page.click("#allow")
        expect(page.locator(".card.answer")).to_contain_text("No file changed")
        expect(page.locator("#gauge")).to_contain_text("window")
    assert "PINEAPPLE" in str(model.requests[0]) and "In Welsh." in str(model.requests[1])


def test_a_secret_is_revealed_on_the_page(context):
    first, second = (f"{word}-made-up" for word in ("first", "second"))
    write(".env", f"A_PASSWORD={first}\nB_PASSWORD={second}")
    write("log", f"{first} {second}")
    with served(*script("Action: read_file('log')", "Final Answer: Seen.")) as (link,):
        give(page := visit(context, link), "/reveal A_PASSWORD")
        expect(page.locator("main")).to_contain_text("no longer hidden")
        give(page, "Read it.")
        expect(page.locator("main")).to_contain_text(f"{first} [key hidden]")


def test_the_page_has_auto_mode_the_warning_and_the_jobs(context):
    calls = "bash('sleep 60 & echo $! > pid')", "bash('true')", "bash(command='true', outside=True)"
    with served(*script(*(f"Action: {call}" for call in calls))) as (link,):
        give(page := visit(context, link), "Go.")
        page.click("#auto")
        expect(page.locator("#auto-mode")).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#warnings")).to_contain_text("OUTSIDE the sandbox")
        expect(page.locator("#auto")).to_be_hidden()
        page.click("#deny")
        page.click("#jobs")
        page.click("#choices button:has-text('sleep 60')")
        wait_for(lambda: gone(Path("pid").read_text()))
