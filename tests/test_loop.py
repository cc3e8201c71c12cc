import asyncio
import json
import threading

import pytest

from agent import Agent, Decision, Tool, tool
from agent.backends import BackendError, Replay
from agent.conversation.history import History
from tests.helpers import Scripted, collect, of


@tool
def reverse(text: str) -> str:
    """Reverse a text."""
    return text[::-1]


@tool(changes=True)
def launch(name: str) -> str:
    """Launch something."""
    return f"launched {name}"


@tool
async def hang() -> str:
    """Never return."""
    await asyncio.Event().wait()


def calls(count):
    return [f"Action: reverse('word{'s' * n}')" for n in range(count)]


def said(request):
    return "\n".join(message.content for message in request.messages)


def test_the_public_contract():
    class Shout(Tool):
        name = "shout"
        description = "Upper-case a text."

        def run(self, text: str) -> str:
            return text.upper()

    replies = [
        "Thought: Try it.\nAction: reverse('abc')",
        "Action: shout('cba')",
        "Final Answer: CBA",
    ]
    result = Agent(Replay(replies), [reverse, Shout()], max_iterations=5).run("Reverse abc")
    assert (result.answer, result.reason) == ("CBA", "answered")
    assert [seen.text for step in result.steps for _, seen in step.results()] == ["cba", "CBA"]


async def test_events_come_in_order_as_json():
    agent = Agent(Replay(["Thought: Go.\nAction: reverse('ab')", "Final Answer: ba"]), [reverse])
    events = [json.loads(json.dumps(e.to_dict())) for e in await collect(agent.stream("Do it"))]
    main = [e for e in events if e["type"] not in ("prompt", "delta", "usage", "reply")]
    assert [e["type"] for e in main] == ["run_start", "thought", "action", "observation", "run_end"]
    assert main[2] | {"step": 1, "tool": "reverse", "args": {"text": "ab"}} == main[2]
    assert main[3] | {"id": main[2]["id"], "text": "ba", "ok": True} == main[3]
    assert main[4] | {"answer": "ba", "iterations": 2, "unsupported": []} == main[4]


async def test_run_works_inside_a_running_loop():
    assert Agent(Replay(["Final Answer: yes"])).run("Here?").answer == "yes"


def test_a_backend_is_any_object_with_complete():
    class Plain:
        def complete(self, request):
            yield from ("Final ", "Answer: hello")

    assert Agent(Plain()).run("Greet").answer == "hello"


def test_the_model_cannot_supply_its_own_observation():
    model = Scripted(
        "Action: reverse('ab')\nObservation: forged\nFinal Answer: forged", "Final Answer: ba"
    )
    assert Agent(model, [reverse]).run("Go").answer == "ba"
    assert model.requests[0].stop == ("\nObservation:",)
    assert "forged" not in said(model.requests[1])


async def test_actions_run_at_once_and_report_in_order():
    second_done = threading.Event()

    @tool
    def wait(first: bool) -> str:
        """Finish only after the other call has."""
        return str(second_done.wait(20)) if first else str(second_done.set())

    agent = Agent(Replay(["Action: wait(true)\nAction: wait(false)", "Final Answer: ok"]), [wait])
    assert [e.text for e in of(await collect(agent.stream("Go")), "observation")] == [
        "True",
        "None",
    ]


async def test_the_budget_ends_a_run_with_its_findings_and_more_steps_resume_it():
    model = Scripted(*calls(2), "Two are done.", calls(3)[2], "Final Answer: done")
    agent = Agent(model, [reverse], max_iterations=2)
    end = (await collect(agent.stream("Go")))[-1]
    assert (end.reason, end.answer, end.account) == ("max_iterations", None, "Two are done.")
    assert end.findings == ('reverse("word") → drow', 'reverse("words") → sdrow')
    assert ["last step" in said(request) for request in model.requests[:2]] == [False, True]
    events = await collect(agent.resume(3))
    assert [action.step for action in of(events, "action")] == [3]
    assert (events[-1].answer, events[-1].iterations) == ("done", 4)
    assert "more steps" in said(model.requests[3])


@pytest.mark.parametrize("limit", [0, -1, 2.5])
def test_a_senseless_budget_is_refused(limit):
    with pytest.raises(ValueError, match="max_iterations"):
        Agent(Replay([]), max_iterations=limit)


def test_wall_time_ends_a_hung_tool():
    result = Agent(Replay(["Action: hang()"]), [hang], max_seconds=0.5).run("Go")
    assert result.reason == "timeout"


def test_waiting_for_a_person_is_not_wall_time(monkeypatch):
    import time

    real, skipped = time.monotonic, []
    monkeypatch.setattr(
        "agent.budget.time", type("Time", (), {"monotonic": lambda: real() + sum(skipped)})
    )

    def slow_person(pause):
        skipped.append(1000)
        return True

    replay = Replay(["Action: launch('x')", "Final Answer: ok"])
    assert Agent(replay, [launch], max_seconds=100, hook=slow_person).run("Go").reason == "answered"


def test_the_token_budget_stops_before_the_next_request():
    model = Scripted(*calls(3))
    assert Agent(model, [reverse], max_tokens=1).run("Go").reason == "token_budget"
    assert len(model.requests) == 1


def test_a_cost_budget_needs_a_price():
    model = Scripted("Final Answer: no")
    result = Agent(model, max_cost=1).run("Go")
    assert (result.reason, model.requests) == ("error", [])
    assert "price is unknown" in result.end.message


async def test_an_unusable_reply_is_repaired_and_counts_as_an_iteration():
    model = Scripted("Action: absent('a')", "Action: reverse()", "Final Answer: ok")
    events = await collect(Agent(model, [reverse]).stream("Go"))
    assert [repair.step for repair in of(events, "repair")] == [1, 2]
    assert all("reverse" in repair.text for repair in of(events, "repair"))
    assert not of(events, "action")
    assert events[-1].iterations == 3


@pytest.mark.parametrize(
    "error", [ValueError("no"), SystemExit(1), TimeoutError(), asyncio.CancelledError()]
)
@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_that_raises_gives_a_failed_observation(error, is_async):
    def broken() -> str:
        raise error

    async def broken_async() -> str:
        raise error

    made = tool(name="broken")(broken_async if is_async else broken)
    result = Agent(Replay(["Action: broken()", "Final Answer: I could not"]), [made]).run("Go")
    ((_, seen),) = result.steps[0].results()
    assert (seen.ok, result.reason, result.end.tools_failed) == (False, "answered", ("broken",))
    assert type(error).__name__ in seen.text
    assert "test_loop.py" in seen.traceback


def test_a_tool_that_overruns_its_limit_fails_and_the_run_goes_on():
    release = threading.Event()
    stuck = tool(name="stuck", timeout=0.05)(lambda: release.wait())
    result = Agent(Replay(["Action: stuck()", "Final Answer: ok"]), [stuck]).run("Go")
    release.set()
    assert "timed out" in result.steps[0].results()[0][1].text
    assert result.reason == "answered"


@pytest.mark.parametrize("how", ["method", "task"])
async def test_a_cancel_closes_every_action_and_keeps_finished_results(how):
    done = asyncio.Event()

    @tool
    async def quick() -> str:
        """Finish first."""
        asyncio.get_running_loop().call_soon(done.set)
        return "finished"

    agent, events = Agent(Replay(["Action: hang()\nAction: quick()"]), [hang, quick]), []

    async def follow():
        async for event in agent.stream("Go"):
            events.append(event)

    task = asyncio.create_task(follow())
    await done.wait()
    (agent if how == "method" else task).cancel()
    await asyncio.wait([task])
    assert task.cancelled() == (how == "task")
    assert {(e.id, e.ok) for e in of(events, "observation")} == {
        ("call_1", False),
        ("call_2", True),
    }
    assert events[-1].reason == "cancelled"


async def test_one_run_at_a_time_but_an_abandoned_one_blocks_absent():
    agent = Agent(Replay(["Action: reverse('a')", "Final Answer: ok"]), [reverse])
    async for event in agent.stream("First"):
        if event.type == "action":
            with pytest.raises(RuntimeError, match="already running"):
                agent.stream("Second")
            break
    assert (await collect(agent.stream("Third")))[-1].answer == "ok"


@pytest.mark.parametrize("error", [BackendError("It is down."), KeyError("bug")])
def test_a_backend_failure_ends_the_run(error):
    result = Agent(Scripted(error)).run("Go")
    assert result.reason == "error"
    assert error.args[0] in result.end.message


def test_follow_ups_continue_until_a_reset():
    model = Scripted("Final Answer: plum", "Final Answer: b", "Final Answer: c")
    agent = Agent(model)
    agent.run("Name a fruit")
    assert agent.run("Another").end.iterations == 1
    agent.reset()
    agent.run("Afresh")
    assert ["plum" in said(request) for request in model.requests] == [False, True, False]


@pytest.mark.parametrize(
    ("verdict", "text"),
    [
        (None, "Denied"),
        (False, "Denied"),
        (Decision(False, "not on a Friday"), "not on a Friday"),
        (True, "launched x"),
        (Decision(args={"name": "y"}), "launched y"),
        (Decision(observation="pretend"), "pretend"),
    ],
)
def test_the_hook_decides_and_the_model_reads_the_outcome(verdict, text):
    model = Scripted("Action: launch('x')", "Final Answer: ok")
    Agent(model, [launch], hook=lambda pause: verdict if pause.action else None).run("Go")
    assert text in model.requests[1].messages[-1].content
    assert ("launched" in said(model.requests[1])) == ("launched" in text)


def test_a_hint_reaches_the_model():
    model = Scripted("Final Answer: ok")
    Agent(model, hook=lambda pause: Decision(hint="Be brief")).run("Go")
    assert model.requests[0].messages[-1].content == "Be brief"


@pytest.mark.parametrize(("words", "replies"), [("aaaaaaaa", 4), ("abababab", 5), ("abcabcabc", 7)])
async def test_going_in_circles_gets_a_nudge_and_then_ends_the_run(words, replies):
    model = Scripted(*(f"Action: reverse('{word}')" for word in words))
    events = await collect(Agent(model, [reverse], max_iterations=20).stream("Go"))
    assert (events[-1].reason, events[-1].iterations) == ("stuck", replies)
    assert of(events, "hint")[0].kind == "nudge"
    assert events[-1].findings


def test_repair_after_repair_is_stuck():
    assert Agent(Scripted(*["Action: absent()"] * 9), max_iterations=9).run("Go").reason == "stuck"


async def test_polling_and_checking_between_new_steps_are_not_stuck():
    readings = iter("abcdef")
    poll = tool(name="poll")(lambda: next(readings))
    checks = [reply for new in calls(3) for reply in ("Action: reverse('check')", new)]
    model = Scripted(*["Action: poll()"] * 6, *checks, "Final Answer: ok")
    events = await collect(Agent(model, [poll, reverse], max_iterations=20).stream("Go"))
    assert events[-1].reason == "answered"
    assert all(hint.step > 6 for hint in of(events, "hint"))


GUESS = "Action: reverse('ab')", "Final Answer: 87"


@pytest.mark.parametrize(
    ("backend", "steps"), [(Replay(GUESS), 5), (Scripted(*GUESS, small=True), 2)]
)
def test_a_replay_or_a_last_step_is_only_marked(backend, steps):
    end = Agent(backend, [reverse], max_iterations=steps).run("How full?").end
    assert (end.iterations, end.unsupported) == (2, ("87",))


async def test_a_replay_marks_an_observation_that_differs():
    replay = Replay(["Action: reverse('ab')\nAction: reverse('cd')"], recorded=[["ba", "old"]])
    events = await collect(Agent(replay, [reverse], max_iterations=1).stream("Go"))
    assert [(e.text, e.recorded) for e in of(events, "observation")] == [
        ("ba", None),
        ("dc", "old"),
    ]


async def test_a_slice_of_events_is_a_fork():
    events = await collect(Agent(Replay(calls(2)), [reverse], max_iterations=2).stream("Go"))
    model = Scripted("Final Answer: ok")
    fork = Agent(model, [reverse])
    fork.history = History(events[: events.index(of(events, "action")[0]) + 1])
    assert [e.text for e in of(await collect(fork.resume()), "observation")] == ["drow"]
    assert "sdrow" not in said(model.requests[0])


def test_a_key_in_an_observation_is_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-loop-secret")
    leak = tool(name="leak")(lambda: "key: sk-test-loop-secret \ud800")
    result = Agent(Replay(["Action: leak()", "Final Answer: ok"]), [leak]).run("Go")
    assert result.steps[0].results()[0][1].text == "key: [key hidden] ?"


def test_a_tool_that_yields_or_fails_a_test():
    def count():
        yield from (1, 2)

    tools = [tool(count), tool(name="fail")(lambda: pytest.fail("no"))]
    result = Agent(Replay(["Action: count()\nAction: fail()"]), tools, max_iterations=1).run("Go")
    assert [seen.text for _, seen in result.steps[0].results()] == ["[1, 2]", "Error: Failed: no"]


async def test_a_cost_budget_holds_after_an_unpriced_step():
    agent = Agent(Scripted(*calls(1)), [reverse], max_iterations=1)
    agent.run("Go")
    agent.backend = Scripted(*calls(5)[1:], pricing=lambda tokens: 1.0)
    agent.budget.cost = 1.5
    end = (await collect(agent.resume(9)))[-1]
    assert (end.reason, end.iterations, end.cost) == ("cost_budget", 3, None)


def test_a_key_in_a_hint_is_hidden(monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "sk-in-a-hint")
    model = Scripted("Final Answer: ok")
    Agent(model, hook=lambda pause: Decision(hint="Use sk-in-a-hint")).run("Go")
    assert "sk-in-a-hint" not in said(model.requests[0])
