"""Two runs side by side."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import set_cell_size
from rich.console import Console
from rich.text import Text

from agent import events as ev
from agent.budget import Stop
from agent.conversation.history import History
from agent.receipt.end import run_end
from agent.support.text import backend_text, clip
from tui.present.cards import Card, totals_text
from tui.present.dealer import cards_for
from tui.present.safe import inert


class Side(NamedTuple):
    title: str
    totals: str
    cards: list[Card]


def side(events: Sequence[ev.Event], label: str = "") -> Side:
    """Build one side of the comparison, from the last run of a conversation."""
    starts = [at for at, e in enumerate(events) if isinstance(e, ev.RunStart) and not e.resumed]
    events = events[max(starts, default=0) :]
    who = [e for e in events if isinstance(e, ev.RunStart | ev.Handover)]
    title = backend_text(who[-1].backend, who[-1].model) if who else "empty"
    end = run_end(History(events), 0, Stop("", "cancelled"))
    cards = [card for card in cards_for(events) if card.kind != "notice"]
    return Side(f"{label} · {title}" if label else title, totals_text(end), cards)


def rows(left: Side, right: Side) -> list[tuple[Card | None, Card | None]]:
    """Pair up the cards of two runs, so that the same steps line up. None fills a gap."""
    steps: tuple[dict[int, list[Card]], ...] = ({}, {})
    for cards, by_step in zip((left.cards, right.cards), steps, strict=True):
        step = 0
        for card in cards:
            step = card.event.iterations if isinstance(card.event, ev.RunEnd) else card.step or step
            by_step.setdefault(step, []).append(card)
    numbers = sorted(steps[0].keys() | steps[1].keys())
    return [row for n in numbers for row in zip_longest(steps[0].get(n, []), steps[1].get(n, []))]


def differ(one: Card | None, other: Card | None) -> bool:
    return not (one and other and (one.kind, one.text) == (other.kind, other.text))


def as_text(left: Side, right: Side, width: int) -> str:
    column, console = max(20, (width - 3) // 2), Console()

    def pair(one: str, other: str, mark: str = "|") -> list[str]:
        wrapped = (Text(inert(text)).wrap(console, column) for text in (one, other))
        lines = zip_longest(*wrapped, fillvalue=Text())
        return [f"{set_cell_size(a.plain, column)} {mark} {b.plain}".rstrip() for a, b in lines]

    def say(card: Card | None) -> str:
        return (
            f"{card.label} {card.step or ''}".strip() + f": {clip(card.text, 400)}" if card else ""
        )

    rule = "-" * (2 * column + 3)
    lines, same = [*pair(left.title, right.title), rule], True
    for one, other in rows(left, right):
        if same and differ(one, other):
            lines.append(" first difference ".center(len(rule), "="))
            same = False
        lines += pair(say(one), say(other), "!" if differ(one, other) else "|")
    lines += [rule, *pair(left.totals, right.totals)]
    return "\n".join([*lines, *(["The runs do not differ."] if same else [])])
