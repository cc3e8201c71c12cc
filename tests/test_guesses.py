import pytest

from agent import Agent, tool
from tests.helpers import Scripted, collect, of
from tools.calculator import Calculator


@tool
def price(item: str) -> str:
    return f"A {item} costs 83 euros." if item == "blanket" else "No price is known."


async def nudges(task, *calls, **info):
    reply = "\n".join(f"Action: {call}" for call in calls)
    model = Scripted(reply, "Final Answer: Done.", **{"small": True} | info)
    events = await collect(Agent(model, [price, Calculator()]).stream(task))
    texts = [hint.text for hint in of(events, "hint")]
    assert all(text == model.requests[-1].messages[-1].content for text in texts)
    return texts


@pytest.mark.parametrize(
    ("expression", "guess"), [("1 * 27", "1"), ("27 * (10 + 2)", "10"), ("27 * 19.99", "19.99")]
)
async def test_a_guess_for_what_a_look_up_would_find_is_pointed_out(expression, guess):
    (text,) = await nudges("Price 27 blankets.", "price('blanket')", f"calculator('{expression}')")
    assert f"used {guess}, which is not in the task or in an observation" in text


@pytest.mark.parametrize(
    "expression", ["27 * 83", "27 ** 3", "27^4", "27 / 2", "27 * 0.15", "27 * 15 / 100", "6 * 7"]
)
async def test_a_calculation_with_no_guess_is_left_alone(expression):
    task = "Price a blanket, and work on 27 and 15%."
    assert not await nudges(task, "price('blanket')", f"calculator('{expression}')")


async def test_no_nudge_without_a_figure_to_use_instead_or_for_a_recording():
    task, guess = "Price 27 of them.", "calculator('27 * 60')"
    assert not await nudges(task, guess)
    assert not await nudges(task, "price('rug')", guess)
    assert not await nudges(task, "price('blanket')", guess, author="recording")
