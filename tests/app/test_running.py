from pathlib import Path

import pytest

from agent import Pause
from agent import events as ev
from agent.backends.catalogue import CATALOGUE
from agent.events import Action
from tests.app.driver import local, opened
from tests.command import script, write
from tests.providers import KEY, ChatServer, OpenAIServer, Say
from tui.app import keymap
from tui.app.widgets import panel
from tui.session.pausing.questions import question_for

WRITE = "Action: write_file('a.txt', 'new\\u202e')"


async def test_enter_plays_the_first_demo_and_it_fits_the_screen():
    async with opened() as app:
        await app.sees("capital", "stumble", "invented")
        await app.press("enter")
        await app.sees("Find the capital", "Rome is the capital", "The capital is Rome", "trace ")
        labels = ("Thought", "Action", "Observation", "Answer")
        inks = {
            s.text.strip(): s.style.color
            for row in app.rows
            for s in row
            if s.text.strip() in labels
        }
        assert len(set(inks.values())) == 4
        await app.press("ctrl+n")
        await app.sees("Demos")


async def test_a_click_plays_a_demo_and_a_click_beside_the_list_plays_none():
    async with opened() as app:
        await app.click("recorded replies")
        assert not app.controller.conversation.demo
        await app.click("The same run, in Italian")
        await app.sees("replay: capitale", "^n new")


async def test_thoughts_stream_and_escape_keeps_the_cards():
    slow = script("Action: calculator('1 + 1')", "Thought: one two " + "three " * 500)
    async with opened(task="Go", script=slow, pace=20) as app:
        await app.sees("one two three", "▏")
        await app.press("escape")
        await app.sees("Stopped", 'calculator("1 + 1")', "cut short")
        assert app.controller.branch.events[-1].reason == "cancelled"


async def test_one_key_grants_more_steps():
    async with opened() as app:
        await app.press(*["down"] * 4, "enter")
        await app.sees("budget of 4 steps", "Found so far", "4 more steps")
        await app.press("enter")
        await app.sees("no largest number", "done in 6 step")
        assert app.controller.history.run.max_iterations == 8


async def test_a_task_under_replay_gets_ways_forward_and_no_canned_answer(serve, monkeypatch):
    server = serve(ChatServer, "Final Answer: Hello there", key=None)
    monkeypatch.setenv("MINI_AGENT_DISCOVER", server.url)
    async with opened(protocol="text") as app:
        await app.send("Greet me")
        await app.sees("cannot answer", "1 local: small", "h be the model", "o other backend")
        await app.press("escape")
        await app.until(lambda: app.main.input.text == "Greet me")
        assert not server.requests and not app.controller.branch.events
        await app.press("enter")
        await app.sees("1 local: small")
        await app.press("1")
        await app.sees("Hello there")


async def test_follow_ups_multi_line_paste_and_history(serve):
    server = serve(ChatServer, "Final Answer: plum", "Final Answer: pear")
    async with opened(**local(server)) as app:
        await app.send("first line\r\nsecond line")
        await app.sees("plum", "From the model's own knowledge")
        await app.send("again")
        await app.sees("pear")
        assert "first line\nsecond line" in server.requests[1]["messages"][-3]["content"]
        await app.press("up", "up")
        assert app.main.input.text == "first line\nsecond line"


async def test_a_failed_step_is_tried_again_and_retries_leave_no_doubles(serve):
    torn = Say("Thought: Only once, please.", fault="torn")
    server = serve(ChatServer, *[torn] * 4, "Thought: Only once, please.\nFinal Answer: fine")
    async with opened(task="Go", size=(100, 40), **local(server)) as app:
        await app.sees("enter try again")
        await app.until(lambda: (app.text.count("Only once"), app.text.count("Retry ")) == (1, 2))
        await app.press("enter")
        await app.sees("fine", "done in 1 step")
        assert app.controller.history.run.max_iterations == 50


async def test_a_hosted_model_is_offered_but_never_asked_unasked(serve, monkeypatch):
    small = serve(ChatServer, *["Action: absent()"] * 3)
    hosted = serve(OpenAIServer, "Final Answer: rescued")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", hosted.url)
    async with opened(task="Go", **local(small)) as app:
        await app.sees("Stuck", "1 openai")
        assert not hosted.headers
        await app.press("1")
        await app.sees("rescued", "openai: gpt-6-luna ▾")


async def test_a_row_that_is_not_available_is_dim_and_can_be_read_on_the_highlight():
    def light(text):
        pen = next(part.style for row in app.rows for part in row if text in part.text)
        return sum(pen.color.triplet), sum(pen.bgcolor.triplet)

    async with opened() as app:
        await app.press("ctrl+o")
        await app.sees("no server with a model")
        assert light("no server with a model") < light("you write the replies")
        lit = light("recorded demos")[1]
        await app.press(*["down"] * (2 + len(CATALOGUE)))
        await app.until(lambda: light("no server with a model")[1] == lit)
        assert light("no server with a model")[0] < lit / 2


async def test_the_picker_explains_a_missing_key_and_takes_one(serve, monkeypatch):
    hosted = serve(OpenAIServer, "Hello")
    monkeypatch.setenv("OPENAI_BASE_URL", hosted.url)
    async with opened() as app:
        await app.press("ctrl+o")
        await app.sees("no server with a model", "OPENAI_API_KEY is not set")
        await app.send("openai")
        await app.sees("in memory")
        await app.paste(KEY)
        assert KEY[-8:] not in app.text
        await app.press("enter")
        await app.sees("gpt-6-luna")
        await app.press("enter")
        await app.sees("a task for openai: gpt-6-luna")
        await app.send("Greet me")
        await app.sees("Hello", "trace ")
    assert not [
        file for file in Path.home().rglob("*") if file.is_file() and KEY in file.read_text()
    ]


@pytest.mark.parametrize("key", ["y", "n", "e"])
async def test_a_write_waits_for_approval(key):
    write("a.txt", "old\n")
    async with opened(task="Go", script=script(WRITE, "Final Answer: over")) as app:
        await app.sees("Allow write_file?", "-old", "+new\\u202e")
        assert Path("a.txt").read_text() == "old\n"
        await app.press(key)
        if key == "n":
            await app.sees("Why not?")
            await app.send("keep it")
        if key == "e":
            await app.sees("Edit the text for a.txt")
            assert app.app.focused.text == "new\\u202e"
            await app.replace("mine")
            await app.sees("Your edit gives this", "+mine")
            assert Path("a.txt").read_text() == "old\n"
            await app.press("y")
        await app.sees(
            "over", {"y": "Observation", "n": "not run: keep it", "e": "edited by a person"}[key]
        )
    assert Path("a.txt").read_text("utf-8") == {"y": "new\u202e", "n": "old\n", "e": "mine"}[key]


async def test_allowing_until_exit_asks_once():
    async with opened(
        task="Go",
        script=script("Action: bash('echo a')", "Action: bash('echo b')", "Final Answer: over"),
    ) as app:
        await app.sees("Allow bash?")
        await app.press("a")
        await app.sees("over")


async def test_a_long_command_is_shown_from_its_start():
    command = "echo first\\n" + "true\\n" * 2000 + "echo last"
    async with opened(task="Go", script=script(f'Action: bash("{command}")')) as app:
        await app.sees("There is more", "Approval    echo first")
        await app.press("tab", "end")
        await app.sees("echo last")


async def test_a_long_command_is_shown_from_its_start_before_the_cards_have_a_size():
    command = "echo first\n" + "true\n" * 200
    pause = Pause(1, Action(1, "a", "bash", {"command": command}), True, command)
    async with opened() as app:
        assert not app.main.deck.size.height
        app.main.tell("It begins.")
        run, approvals = app.controller.history.run, app.controller.toolbox.approvals
        app.main.spawn(app.main.ask(question_for(pause, None, run, approvals)))
        await app.sees("There is more", "Approval    echo first")


async def test_a_sentence_being_typed_approves_nothing(monkeypatch):
    monkeypatch.setattr("tui.app.widgets.question.QUIET", 600)
    async with opened(
        task="Go", script=script("Thought: " + "hm " * 40 + "\n" + WRITE), pace=20
    ) as app:
        await app.press(*"he")
        await app.sees("Allow write_file?")
        await app.press(*"ya")
        assert (app.main.input.text, Path("a.txt").exists()) == ("heya", False)


async def test_hostile_and_huge_text_leaves_the_screen_whole():
    text = "'[/tmp] \\x1b[2J 日本語 🎉\\n' + 'x' * 10**7 + ' the end'"
    tools = write("t.py", f"from agent import tool\n@tool\ndef dump():\n    return {text}")
    replies = script(
        "Thought: [bold]\x1b]0;x\x07\nAction: dump()", "Final Answer: [/b] <i>a</i> &#x202e; 2*3*4"
    )
    async with opened(task="[/x]", script=replies, tools=tools) as app:
        await app.sees("[/tmp] \\x1b[2J 日本語 🎉", "[/b] <i>a</i>", "2*3*4", "enter shows all")
        assert {row.cell_length for row in app.rows} == {80}
        assert not {"\x1b", "\x07", "\u202e"} & set(app.text)
        await app.select("[/tmp]")
        await app.press("c")
        assert len(app.app.clipboard) > 10**7
        await app.press("enter", "end")
        await app.sees("the end")


async def test_cards_fold_and_are_selected_by_mouse():
    write("lines.txt", "\n".join(f"row-{n}" for n in range(12)))
    async with opened(
        task="Go", script=script("Action: read_file('lines.txt')", "Final Answer: over")
    ) as app:
        await app.sees("over", "enter shows all")
        assert "row-7" not in app.text and "row-11" in app.text
        await app.click("row-2")
        await app.press("enter")
        await app.sees("row-7")


async def test_the_view_follows_until_scrolled_up_and_draws_only_what_shows(monkeypatch):
    async with opened() as app:
        deck = app.main.deck
        deck.open(ev.Thought(n, f"thought-{n}.") for n in range(1, 3001))
        app.main.sync()
        await app.sees("thought-3000.")
        await app.press("pageup")
        deck.show(ev.Thought(3001, "thought-3001."))
        await app.gone("thought-3000.")
        await app.press("pagedown", "pagedown")
        deck.show(ev.Thought(3002, "thought-3002."))
        await app.sees("thought-3002.")
        drawn, draw = [], panel.draw
        monkeypatch.setattr(
            panel, "draw", lambda card, look: drawn.append(card) or draw(card, look)
        )
        await app.pilot.resize_terminal(60, 15)
        await app.sees("thought-3002.")
        assert 0 < len(drawn) < 30


async def test_a_figure_jumps_to_its_source():
    async with opened() as app:
        await app.press(*["down"] * 6, "enter")
        await app.sees("Not found in any observation: 87%")
        await app.click("87% full")
        await app.sees("87% was not found")
        await app.select("87% full")
        await app.press("f")
        assert app.main.deck.card.kind == "observation"


async def test_the_tools_screen_switches_and_calls():
    async with opened(script=script("Action: calculator('1 + 1')", "Final Answer: over")) as app:
        await app.press("ctrl+l")
        await app.paste("calcul")
        await app.gone("read_file")
        await app.press("ctrl+r")
        await app.sees("Call calculator")
        await app.send("6 * 7")
        await app.sees("Observation 42")
        await app.press("escape", "enter")
        await app.sees("○ calculator")
        await app.press("escape")
        await app.send("Go")
        await app.sees('no tool "calculator"')


async def test_a_failed_mcp_server_is_reported():
    servers = write("mcp.json", '{"mcpServers": {"gone": {"command": "no-such-program-here"}}}')
    async with opened(mcp=servers) as app:
        await app.sees("MCP server gone failed", "MCP 0/1", "Demos")


async def test_every_command_is_in_the_palette_and_survives_an_empty_screen():
    async with opened() as app:
        commands = list(app.app.get_system_commands(app.main))
        assert len(commands) == len(keymap.COMMANDS)
        for command in (c for c in commands if c.title != "Quit"):
            await command.callback()
            await app.pilot.pause()
            await app.press("escape")
            assert app.app.screen is app.main
        await app.press("ctrl+p", *"help")
        await app.sees("Show the keys")
        await app.press("enter")
        await app.sees("^ is Ctrl")


async def test_a_change_of_backend_in_a_paused_run_takes_effect_at_once(serve):
    server = serve(ChatServer, "Action: calculator('1 + 1')")
    async with opened(task="Go", breakpoints="2", **local(server)) as app:
        await app.sees("before reply 2")
        await app.press("ctrl+o")
        await app.sees("from your settings")
        await app.send("human")
        await app.sees("Resumed", "before reply 2")
        await app.press("enter")
        await app.sees("You are the model", "Observation: 2")
    assert len(server.requests) == 1
