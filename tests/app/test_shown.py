"""The app shows what was said, an audience no more than it should, and typing stays typing."""

import random

import pytest

from agent import events as ev
from tests.app.driver import local, opened
from tests.command import script, write
from tests.providers import ChatServer
from tui.present.cards import fold
from tui.web.feed import Feed
from tui.web.view import Shows, View

DONE = "Final Answer: over"
SUM = "Action: calculator('1 + 1')"
FAILING = "for n in range(150): print(f'test_{n} ... ok')\nraise SystemExit('Wrong: 3 != 4')"


async def seen_by_a_new_viewer(feed):
    stream = feed.follow(0)
    await anext(stream)
    return (await anext(stream)).decode()


async def test_a_new_conversation_takes_the_old_one_from_the_audience():
    async with opened(script=script(DONE)) as app:
        feed = app.controller.audience = Feed()
        await app.send("My diary")
        await app.sees("over", "done in 1 step")
        assert "My diary" in await seen_by_a_new_viewer(feed)
        await app.press("ctrl+n")
        await app.gone("My diary")
        shown = await seen_by_a_new_viewer(feed)
        assert '"clear"' in shown and "My diary" not in shown


def test_no_fault_tells_an_audience_of_a_server_or_a_folder():
    why, model = "No answer from http://private:8080.", "/home/private/small.gguf"
    failed, nested = (ev.RunEnd("error", None, 1, message=m) for m in (why, "private is down"))
    events = [
        ev.RunStart("Go", "local", model, 5),
        ev.Notice(1, why, "retry"),
        ev.Notice(1, "Cannot write /home/private/trace.", "warning"),
        ev.Handover(1, f"It failed. {why}", "local", model, 5),
        ev.Action(1, "a", "helper", {}),
        ev.Nested(1, "a", "helper", ev.Notice(1, f"{why} Retry 1.", "retry").to_dict()),
        ev.Nested(1, "a", "helper", nested.to_dict()),
        ev.Observation(1, "a", "It has no answer. private is down", False, hung_at="private.py"),
        failed,
        ev.RunStart("Go", "local", model, 5, resumed=True),
    ]
    audience = str([*map(View().change, events)])
    assert "private" not in audience and "small.gguf" in audience and "has no answer" in audience
    driver = map(View(Shows(private=True)).change, events)
    assert sum("private" in str(change) for change in driver) == len(events) - 1


async def test_an_answer_keeps_its_backslashes_entities_and_cells():
    said = [r"C:\Users\me\.config", r"\\server\share", r"\d+\.\d+", "&lt;"]
    table = f"| a | b |\n|-|-|\n| `ps aux | grep pg` | last |\n| /{'long/' * 14}END | c |"
    async with opened(
        task="Go", script=script(f"Final Answer: {' '.join(said)}\n\n{table}")
    ) as app:
        await app.sees(*said, "ps aux | grep pg", "last", "END")


async def test_a_list_keeps_its_numbers():
    said = "These failed:\n\n1. build\n5. test\n   1. unit\n   9. slow\n6. deploy"
    async with opened(task="Go", script=script(f"Final Answer: {said}")) as app:
        await app.sees("1 build", "5 test", "1 unit", "9 slow", "6 deploy")


@pytest.mark.parametrize("start", ["explain @vers", "explain"])
async def test_tab_with_nothing_to_complete_leaves_the_typing_in_the_input(start):
    async with opened(task="Go", script=script(SUM, DONE)) as app:
        await app.sees("over")
        await app.press(*start, "tab", "space", *"please")
        await app.sees("shift+tab cards")
        assert app.main.input.text == f"{start} please"
        assert len(app.controller.conversation.branches) == 1
        await app.press("shift+tab")
        await app.sees("i inspect")


async def test_letters_typed_at_an_offer_fork_nothing():
    async with opened(task="Go", script=script(SUM, SUM, DONE), max_iterations=1) as app:
        await app.sees("Go on?", "ended at step 1/1")
        await app.press(*"prefer")
        assert app.app.screen is app.main and len(app.controller.conversation.branches) == 1


@pytest.mark.parametrize(
    ("typed", "said"),
    [("/udno", "Did you mean /undo?"), ("/diff now", "Did you mean /diff?"), ("/zzz", "/stop, ")],
)
async def test_an_unknown_command_is_not_sent(serve, typed, said):
    server = serve(ChatServer, DONE)
    async with opened(**local(server)) as app:
        await app.send(typed)
        await app.until(lambda: any(said in note.message for note in app.app._notifications))
        assert app.main.input.text == typed and not server.requests


@pytest.mark.parametrize(
    "typed", ["/var/log/x.log", "/tmp is full", "/app:12: error", "/health 500\n/up 200", " /udno"]
)
async def test_a_path_or_a_log_is_sent(typed):
    async with opened(script=script(DONE)) as app:
        await app.send(typed)
        await app.sees("over")
        assert app.controller.history.run.task == typed.strip()


async def test_a_misspelt_breakpoint_is_refused_with_the_names_of_the_tools():
    async with opened(script=script(SUM, DONE), breakpoints="calculater") as app:
        await app.send("Go")
        await app.sees("no breakpoint 'calculater'", "calculator,")
        await app.press("f4")
        await app.sees("with commas")
        await app.replace("2, bsah")
        await app.sees("no breakpoint 'bsah'", "bash,")
        await app.replace("calculator")
        await app.gone("with commas")
        await app.press("enter")
        await app.sees("Breakpoint on calculator")


@pytest.mark.parametrize("first", ["", "seq 40 > made.txt; "])
async def test_a_folded_failure_shows_its_end(first):
    write("check.py", FAILING)
    replies = script(f"Action: bash('{first}python3 -u check.py')", DONE)
    async with opened(task="Go", script=replies, yes=True, size=(80, 30)) as app:
        await app.sees("over", "enter shows all", "test_149 ... ok", "Wrong: 3 != 4")
        assert "test_70" not in app.text


def test_a_fold_is_at_the_end_of_a_line_and_loses_nothing():
    rng = random.Random(3)
    for _ in range(300):
        lines = [f"<{'x' * rng.randint(0, 50)}>" for _ in range(rng.randint(1, 30))]
        parts = fold("\n".join(lines), 6, 60, rng.choice(["Failed", "Observation"]))
        assert "\n".join(filter(None, parts)).split() == lines
        assert len(parts[0].split()) + len(parts[2].split()) <= 13
    assert fold(f"one\n{'a' * 90}\n{'b' * 90}\n{'c' * 900}", 6, 60)[0].endswith("b")


async def test_cards_come_back_when_the_terminal_grows_again():
    calls = [f"Action: calculator('{n} + 1')" for n in range(3)]
    replies = script(*calls, "Action: bash('sleep 30')")
    async with opened(task="The first card", script=replies, yes=True) as app:
        await app.sees("The first card", "sleep 30")
        await app.pilot.resize_terminal(60, 15)
        await app.gone("The first card")
        await app.pilot.resize_terminal(80, 24)
        await app.sees("The first card", "sleep 30")
