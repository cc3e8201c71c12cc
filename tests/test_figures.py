import random

import pytest

from agent import Agent, Decision, ToolError, tool
from agent.backends import Replay
from agent.receipt import figures
from tests.helpers import Scripted

PADDING = "Nothing to see here. " * 200  # a long observation is read another way


def run(observation, answer, task="Look."):
    @tool
    def look() -> str:
        return observation

    agent = Agent(Replay(["Action: look()", f"Final Answer: {answer}"]), [look])
    return agent.run(task).end.unsupported, agent.history


@tool
def echo(text: str) -> str:
    return text


@tool
def broken(text: str) -> str:
    raise ToolError(f"status 503 for {text}")


@pytest.mark.parametrize("padding", ["", PADDING], ids=["short", "long"])
@pytest.mark.parametrize(
    ("observation", "answer"),
    [
        ("1411381", "It is 1,411,381."),
        ("1,411,381", "1411381"),
        ("1411381", "1.411.381 or 1 411 381 or 1'411'381 or 14,11,381"),
        ("1234.5", "1.234,5 and 1,234.50 and 1234,5"),
        ("1.234,5 kg", "1234.5"),
        ("1\u202f234", "1234"),
        ("12", "12.0"),
        ("12.0", "12"),
        ("0.5", ".5"),
        ("0.8712", "87% or 87.1 percent"),
        ("87%", "0.87"),
        ("86.96", "87.0 %"),
        ("3.14159", "3.14 or 3.142 or 3"),
        ("2.5", "2 or 3"),
        ("99.96", "100.0"),
        ("0.7", "1"),
        ("0.0", "0"),
        ("48210", "about 48,000, or 48k"),
        ("1411381", "1.4 million"),
        ("2.5 million", "2,500,000"),
        ("1.5e-05", "0.000015"),
        ("-40", "It fell by 40."),
        ("cinder,912,37", "912 and 37"),
        ("[384,912]", "912"),
        ("7,8.25,9", "8.25"),
        ("disks 384 912", "912"),
        ("384 and 912", "384 912"),
        ("2024-03-05T09:15:00", "5 March 2024 at 9:15"),
        ("version 3.11.4 on 10.0.0.1", "3.11.4 at 10.0.0.1"),
        ("912GB", "912 GB"),
        ("人口为90344人", "共有90344人"),
        ("Rome", "1. Rome\n2. Rome\n\n**3)** Rome"),
        ("Rome", "Step 1: go. Step 2: (1) x86, (2) utf8"),
    ],
)
def test_a_figure_with_a_source(observation, answer, padding):
    assert run(f"{padding}{observation} {padding}", answer)[0] == ()


@pytest.mark.parametrize("padding", ["", PADDING], ids=["short", "long"])
@pytest.mark.parametrize(
    ("observation", "answer", "missing"),
    [
        ("The disk is full.", "It is 87% full, yes 87%.", ("87%",)),
        ("1870 and 187 and 8.7 and 0.087", "87", ("87",)),
        ("1,234", "234 or 1", ("234", "1")),
        ("146", "150", ("150",)),
        ("1912", "In 1900.", ("1900",)),
        ("48210", "about 47,000", ("47,000",)),
        ("3.14159", "3.15", ("3.15",)),
        ("12", "12.4", ("12.4",)),
        ("1", "100%", ("100%",)),
        ("1 and 234", "1,234", ("1,234",)),
        ("3.11.4", "3.11.5", ("3.11.5",)),
        ("9" * 40, "9" * 39 + "8", ("9" * 39 + "8",)),
        ("Rome", "42. That is all.", ("42",)),
        ("Rome", "1. Rome has 7 hills", ("7",)),
        ("Rome", "共有90344人", ("90344",)),
        ("3", "3x4", ("4",)),
    ],
)
def test_a_figure_with_none(observation, answer, missing, padding):
    assert run(f"{padding}{observation} {padding}", answer)[0] == missing


def test_the_task_is_a_source_also_in_words():
    assert run("x", "3 of 250", task="Take three of 250.")[0] == ()


def test_a_long_observation_is_judged_like_a_short_one():
    rng = random.Random(1)
    for _ in range(60):
        value = rng.uniform(0, 10) * 10 ** rng.randint(-2, 7)
        seen = format(value, rng.choice([",.3f", ".4f", ".0f"]))
        said = format(value * rng.choice([1, 1, 1.01]), rng.choice([",.0f", ".1f", ",.2f"]))
        assert run(seen, said)[0] == run(f"{PADDING}{seen}", said)[0], (seen, said)


@pytest.mark.parametrize(
    "reply",
    ["Thought: It is 87.\nAction: echo('x')", "Action: echo('87')", "Action: broken('disk 87')"],
)
def test_the_models_own_words_are_no_source(reply):
    result = Agent(Replay([reply, "Final Answer: 87"]), [echo, broken]).run("How full?")
    assert result.end.unsupported == ("87",)


def test_what_a_failure_adds_is_a_source():
    agent = Agent(Replay(["Action: broken('x')", "Final Answer: It gave 503."]), [broken])
    assert agent.run("Try.").end.unsupported == ()


def test_an_earlier_answer_is_no_source_but_an_earlier_task_is():
    agent = Agent(
        Replay(["Final Answer: 87", "Action: echo('x')", "Final Answer: 87 of 250"]), [echo]
    )
    agent.run("Of 250, how many?")
    assert agent.run("Again?").end.unsupported == ("87",)


def test_a_persons_hint_is_a_source():
    agent = Agent(Replay(["Final Answer: 87"]), hook=lambda pause: Decision(hint="It is 87."))
    assert agent.run("How full?").end.unsupported == ()


def test_a_small_model_is_sent_back_once_and_that_message_is_no_source():
    model = Scripted(
        "Final Answer: 87%", "Action: echo('x')", "Final Answer: Still 87%.", small=True
    )
    result = Agent(model, [echo]).run("How full?")
    assert (result.answer, result.end.unsupported) == ("Still 87%.", ("87%",))
    assert "not found in any observation" in model.requests[1].messages[-1].content


def test_source_names_the_observation():
    _, history = run("48210 people", "About 48,000, not 48,200 or 7.", task="Is it 7?")
    (id,) = history.observations
    found = [figures.source(text, history) for text in ("48,000", "48,200", "7", "none")]
    assert found == [id, None, None, None]


def test_find_gives_places_in_any_text():
    rng = random.Random(2)
    for _ in range(120):
        text = "".join(rng.choices("0123456789.,,  '%ek\n)-x٣３²", k=rng.randint(1, 30))) + "!"
        assert all(text[f.start : f.end] == f.text for f in figures.find(text))
        assert run("x", text, task=text)[0] == (), text
