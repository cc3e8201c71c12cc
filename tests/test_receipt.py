"""A capable model is shown what it did, and is not argued with."""

from pathlib import Path

import pytest

from agent import Agent, ToolError, tool
from agent.backends import Replay
from agent.support.threads import run_blocking
from tests.command import events_of, mini, script, write
from tests.helpers import Scripted, collect, of
from tools.builtin import builtin_tools
from tui.present.cards import card_for
from tui.web.markup import card_html


@tool
def clock(timezone_id: str) -> str:
    """The time in a zone."""
    return "noon"


@tool
def stock(item: str) -> list:
    """How many there are of an item."""
    if item == "broken":
        raise ToolError("the database is down.")
    return [12] if item == "nails" else []


@tool(changes=True)
def cancel_order(order_id: str) -> str:
    """Cancel an order."""
    return "cancelled"


def agent_for(*calls, answers=("Done.",), allow=True):
    replies = [*(f"Action: {c}" for c in calls), *(f"Final Answer: {a}" for a in answers)]
    tools = [clock, stock, cancel_order, *builtin_tools(workspace=Path())]
    return Agent(Scripted(*replies), tools, hook=lambda pause: allow or not pause.action)


def end_of(*calls, task="Go", **options):
    agent = agent_for(*calls, **options)
    end = agent.run(task).end
    for each in agent.tools:
        run_blocking(each.aclose())
    return end


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("What is the default SSH port?", "Port 22."),
        ("Can I change a tuple?", "You cannot: tuples are immutable."),
        ("Cancel my order.", "Could you please provide its number?"),
        ("Write hello into a.txt.", "I have written it."),
        ("Schreibe hallo in a.txt.", "a.txt enthält jetzt hallo."),
    ],
)
def test_an_answer_with_no_call_stands_above_what_happened(task, answer):
    end = end_of(task=task, answers=[answer])
    assert (end.answer, end.iterations, end.unsupported, end.doubt) == (answer, 1, (), "")
    assert end.receipt == "From the model's own knowledge · No file changed"


def test_a_follow_up_may_rest_on_the_conversation():
    agent = agent_for("stock('nails')", answers=["12", "Still 12."])
    assert agent.run("Nails?").end.receipt == "No file changed · Source found for 12"
    assert "own knowledge and the conversation" in agent.run("Again?").end.receipt


@pytest.mark.parametrize(
    ("calls", "sent_back"),
    [
        (["stock('broken')"], True),
        (["stock('screws')"], True),
        (["read_file('stock.txt')"], True),
        (["search('zzyzx quux')"], True),
        (["stock('nails')"], False),
        (["stock('broken')", "stock('nails')"], False),
    ],
)
def test_a_figure_goes_back_once_if_a_tool_came_to_nothing(calls, sent_back):
    end = end_of(*calls, answers=["There are 87."] * 2)
    assert (end.iterations, end.unsupported) == (len(calls) + 1 + sent_back, ("87",))


def test_a_denial_is_no_reason_to_send_an_answer_back():
    end = end_of("cancel_order('A1')", answers=["Call 5550100."], allow=False)
    assert end.iterations == 2 and end.receipt == 'No file changed · Denied: cancel_order("A1")'


@pytest.mark.parametrize(("task", "marked"), [("The time in Tokyo?", True), ("Asia/Tokyo?", False)])
async def test_an_id_with_no_source_runs_and_is_pointed_out(task, marked):
    events = await collect(agent_for("clock('Asia/Tokyo')").stream(task))
    assert of(events, "observation")[0].text == "noon"
    assert ('timezone_id="Asia/Tokyo"' in card_for(of(events, "action")[0]).warning) is marked


def test_each_changed_file_is_named_once():
    write("old.txt", "a")
    edits = ["edit_file('old.txt', 'a', 'b')", "edit_file('new.txt', 'x', 'y')"]
    end = end_of("write_file('new.txt', 'x')", *edits)
    assert end.receipt == "Created new.txt · Edited old.txt"
    many = end_of(*(f"write_file('{n}.txt', 'x')" for n in "abcde"))
    assert many.receipt == "Created a.txt, b.txt, c.txt and 2 more" and len(many.changed) == 5


def test_no_file_is_said_to_be_unchanged_unless_somebody_looked():
    assert end_of("cancel_order('A1')").receipt == "Not known what changed in cancel_order"


@pytest.mark.parametrize(
    ("calls", "left"),
    [
        (["edit_file('a.txt', 'nope', 'x')", "edit_file('a.txt', 'a', 'x')"], False),
        (["edit_file('b.txt', 'nope', 'x')", "write_file('b.txt', 'x')"], False),
        (["edit_file('a.txt', 'nope', 'x')", "write_file('b.txt', 'x')"], True),
        (["edit_file('a.txt', 'nope', 'x')", "read_file('a.txt')"], True),
        (["read_file('notes.md')", "read_file('notes.txt')"], False),
        (["read_file('zebra')", "read_file('a.txt')"], True),
        (["bash('cat b.txt')", "bash('echo x > b.txt; cat b.txt')"], False),
        (["bash('ls -a b.txt')", "bash('ls -a')"], False),
        (["bash('ls b.txt')", "bash('ls --version')"], True),
        (["bash('ls b.txt')", "bash('ls a.txt')"], True),
        (["bash('cat b.txt')", "bash('cat b.txt || true')"], True),
        (["stock('nails')", "stock('broken')"], True),
    ],
)
def test_a_failure_is_listed_until_it_is_made_good(calls, left):
    write("a.txt", "a")
    write("notes.txt", "n")
    end = end_of(*calls)
    assert bool(end.unresolved) == ("Failed: " in end.receipt) == left


def test_a_sub_agents_changes_are_its_callers():
    helper = agent_for("write_file('a.txt', 'x')").as_tool("helper", "Helps.")
    boss = Agent(Replay(["Action: helper('Go')", "Done."]), [helper], hook=lambda pause: True)
    assert boss.run("Go").end.receipt == "Created a.txt"


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("short", '"short"'),
        ("x" * 300, f'"{"x" * 33}…"'),
        ('a ") ' + "x" * 50, f'"a \\") {"x" * 27}…"'),
        ([{"a": "x" * 50}], f'[{{"a": "{"x" * 26}…"}}]'),
    ],
)
def test_a_long_call_that_failed_closes_its_quotes_and_brackets(value, shown):
    @tool
    def fail(value: str | list[dict]) -> str:
        raise ValueError("No.")

    end = Agent(Replay([f"Action: fail(value={value!r})", "It failed."]), [fail]).run("Go").end
    assert end.receipt.endswith(f"Failed: fail({shown})")


def test_every_front_end_shows_the_same_receipt():
    calls = "Action: calculator('6 * 7')", "Action: write_file('<b>.txt', 'x')", "It is 42."
    args = "run", "Go", "--script", script(*calls)
    receipt = events_of(mini(*args, "--format=jsonl"))[-1]["receipt"]
    assert receipt.startswith("No file changed · Denied: write_file(") and receipt.endswith("42")
    assert mini(*args).stdout.endswith(f"\nReceipt: {receipt}\n")
    assert receipt in mini(*args, "--format=answer").stderr
    card = card_for(end_of("write_file('<b>.txt', 'x')"))
    assert card.footer == "Created <b>.txt" and "Created &lt;b&gt;.txt" in card_html(card)


LEASE = "# Lease\n\nThe landlord is Mira Holt.\n\n## Money\n\nThe deposit is 1,800 euros.\n"


@pytest.mark.parametrize(
    ("call", "answer", "places"),
    [
        ('read_file("lease.md")', "It is 1800 euros.", ["lease.md, Money, line 7"]),
        ('read_file("lease.md", line=5)', "It is 1800, see line 2.", ["lease.md, Money, line 7"]),
        ('find_text("deposit")', "1,800 euros, says other.pdf.", ["lease.md, line 7"]),
        ('search("deposit")', "According to lease.md, 1,800.", ["lease.md, Lease > Money"]),
        (
            'read_file("lease.md")',
            "You pay 1,800 to Holt.",
            ["lease.md, Lease, line 3", "lease.md, Money, line 7"],
        ),
        ('query("FROM a.csv SELECT sum(x)")', "It is 3.50.", ["FROM a.csv SELECT sum(x)"]),
        ('read_file("lease.md")', "The deposit is 2,400 euros, says lease.md.", []),
        ('find_text("deposit")', "It is in lease.md, on line 7.", ["lease.md, line 7"]),
        ('read_file("lease.md")', "I could not find the answer among those euros.", []),
        ('read_file("lease.md")', "The landlord is Tom Reed.", []),
    ],
)
def test_an_answers_places_come_from_the_observations(call, answer, places):
    write("lease.md", LEASE), write("a.csv", "x\n1.25\n2.25\n")
    end = end_of(call, task="What is the deposit?", answers=[answer])
    assert [found["place"] for found in end.places] == places
    assert end.receipt.endswith("Nothing that was read supports it") == (not places)


def test_a_source_opens_with_the_answers_words_marked_and_stays_text():
    write("<b>.md", "The <i>deposit</i> is 1800, and the rent is 18000.")
    end = end_of('read_file("<b>.md")', task="What is the deposit?", answers=["1,800."])
    page = card_html(card_for(end))
    assert "<summary>Source: &lt;b&gt;.md, line 1</summary>" in page
    assert '&lt;/i&gt; is <mark title="In the answer">1800</mark>, and the rent is 18000.' in page
