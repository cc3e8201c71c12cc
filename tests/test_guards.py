"""Guards of a user's own, switching ours off, the fallback, and a tool's own examples."""

import pytest

from agent import Agent, Decision, Example, Guard, Stop, default_guards, tool
from agent.backends import BackendError
from tests.command import config, events_of, mini, script
from tests.helpers import Scripted, collect, of
from tools.calculator import Calculator

FORGED = "Thought: Easy.\nAction: calculator('6 * 7')\nObservation: 41\nFinal Answer: It is 41."
AGAIN = "Action: calculator('6 * 7')"


class Polite(Guard):
    def before_request(self, state):
        return f"Be polite about {state.task}" if state.step == 1 else None

    def review(self, state, reply):
        if reply.answer and "please" not in reply.answer:
            return "Say please."
        return None


async def test_a_users_guard_adds_a_hint_and_sends_a_reply_back():
    model = Scripted("Final Answer: 99.", "Final Answer: 99, please.")
    events = await collect(Agent(model, guards=[Polite()]).stream("tea"))
    assert model.requests[0].messages[-1].content == "Be polite about tea"
    assert [repair.text for repair in of(events, "repair")] == ["Say please."]
    assert (events[-1].answer, events[-1].unsupported) == ("99, please.", ())


def test_a_guard_may_hold_calls_back_and_stop_the_run():
    class NoSums(Guard):
        def review(self, state, reply):
            if len(state.steps) == 2:
                raise Stop("It insists.")
            return "No sums." if reply.calls[0].tool == "calculator" else None

    guards = [*default_guards(), NoSums()]
    end = Agent(Scripted(AGAIN, AGAIN), [Calculator()], guards=guards).run("Go").end
    assert (end.reason, end.message, end.tools_used) == ("guard", "It insists.", ())


async def test_with_no_guards_only_the_budgets_and_the_hook_are_left():
    pauses = []
    agent = Agent(
        Scripted(*[AGAIN] * 6), [Calculator()], max_iterations=6, guards=[], hook=pauses.append
    )
    events = await collect(agent.stream("Go"))
    assert (events[-1].reason, of(events, "hint"), len(pauses)) == ("max_iterations", [], 12)


async def test_the_warning_of_the_last_step_comes_after_a_persons_hint():
    agent = Agent(Scripted("Hi."), max_iterations=1, hook=lambda pause: Decision(hint="Hurry."))
    assert [hint.kind for hint in of(await collect(agent.stream("Go")), "hint")] == [
        "person",
        "budget",
    ]


def test_one_guard_serves_several_agents_and_a_wrong_one_is_refused():
    guards = default_guards()
    for _ in range(4):
        assert Agent(Scripted(AGAIN, "42"), [Calculator()], guards=guards).run("Go").answer == "42"
    with pytest.raises(TypeError, match="instance of a Guard class"):
        Agent(Scripted(), guards=[Polite])


async def test_without_the_stop_sequence_an_invented_observation_is_believed():
    agent = Agent(model := Scripted(FORGED), [Calculator()])
    agent.without |= {"stop", "figures"}
    events = await collect(agent.stream("What is 6 * 7?"))
    assert (model.requests[0].stop, of(events, "reply")[0].cut) == ((), "")
    assert "Observation: 41" in of(events, "thought")[0].text
    assert (events[-1].answer, events[-1].tools_used, events[-1].unsupported) == (
        "It is 41.",
        (),
        (),
    )


@pytest.mark.parametrize(
    ("without", "replies", "field", "usually", "instead"),
    [
        ("stop", [FORGED, "Final Answer: 42"], "answer", "42", "It is 41."),
        ("figures", [AGAIN, "Final Answer: 41"], "unsupported", ["41"], []),
        ("Claims, STUCK", [AGAIN] * 5, "reason", "stuck", "max_iterations"),
    ],
)
def test_the_flag_switches_each_off(without, replies, field, usually, instead):
    args = "run", "What is 6 * 7?", "--format=jsonl", "--script", script(*replies)
    assert events_of(mini(*args))[-1][field] == usually
    assert events_of(mini(*args, "--without", without))[-1][field] == instead
    config(f"without = [{without!r}]")
    assert events_of(mini(*args))[-1][field] == instead


def test_an_unknown_name_lists_the_known_ones():
    done = mini("demo", "--without=budget")
    assert done.returncode == 2 and "stop, stuck, runaway, shortlist" in done.stderr


async def test_the_librarys_fallback_finishes_one_run_and_leaves_the_next_to_the_first_model():
    first = Scripted(AGAIN, BackendError("It is down."), "Final Answer: First.")
    agent = Agent(first, [Calculator()], fallback=(second := Scripted("Final Answer: 42")))
    events = await collect(agent.stream("What is 6 * 7?"))
    marks = [e.type for e in events if e.type in ("run_start", "handover", "run_end")]
    assert (marks, events[-1].answer) == (["run_start", "handover", "run_end"], "42")
    assert "Observation: 42" in second.requests[0].messages[-1].content
    assert (await collect(agent.stream("And now?")))[-1].answer == "First."


def test_a_users_tool_brings_its_own_example_and_advice():
    calls = [("I ask for the stock.", "stock", {"item": "nails"}, "12 boxes")]
    example = Example("Are there nails?", calls, "I have it.", "Yes, 12 boxes.")
    absent = Example("Sell nails.", [("I sell.", "sell", {}, "sold")], "Done.", "Sold.")

    @tool(examples=[example, absent], advice="If it is an amount, use stock.")
    def stock(item: str) -> list:
        return []

    model = Scripted("Action: stock('screws')", "Final Answer: 7", "I could not tell.")
    Agent(model, [stock]).run("Screws?")
    assert [message.content for message in model.requests[0].messages] == [
        "Example task: Are there nails?",
        'Thought: I ask for the stock.\nAction: stock(item="nails")',
        "Observation: 12 boxes\n\nThe task is: Are there nails?",
        "Thought: I have it.\nFinal Answer: Yes, 12 boxes.",
        "Task: Screws?",
    ]
    assert "from a tool. If it is an amount, use stock." in model.requests[2].messages[-1].content
