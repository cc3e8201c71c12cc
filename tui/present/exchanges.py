"""Each step's request and raw reply, for the page and for exports.

A request repeats the one before it. Only what is new is given again, so that a file grows in step
with its run.
"""

from typing import NamedTuple

from agent import events as ev
from agent.conversation.trace import event_from
from tui.present.cards import Card, duration, tokens_text
from tui.present.inspection import AS_BEFORE, Requests, reply_cards


class Exchange(NamedTuple):
    id: str
    title: str
    aside: str  # its tokens and time, and whether the reply was cut
    cards: list[Card]
    earlier: dict[str, str]  # by a card's label: the id of the exchange that has its text


class Exchanges:
    def __init__(self, agent: str = "") -> None:
        self._agent, self._requests = agent, Requests()
        self._sub_agents: dict[str, Exchanges] = {}  # by the id of the action
        self._usages: list[ev.Usage] = []
        self._step = 0  # whose request has no reply yet
        self._purpose = ""  # of that request, if it is no step
        self._last = ""  # the id of the newest exchange
        self._shown: dict[str, str] = {}  # by label: the id of the newest that has such a text

    def add(self, event: ev.Event, id: str) -> Exchange | None:
        """The exchange that this event ends, if it ends one. It is given this `id`."""
        self._requests.add(event)
        match event:
            case ev.Nested() if inner := event_from(event.event):
                return self._sub_agents.setdefault(event.id, Exchanges(event.agent)).add(inner, id)
            case ev.Prompt():
                self._step, self._purpose = event.step, event.purpose
            case ev.Usage():
                self._usages.append(event)
                return self._end(id, None) if self._purpose else None
            case ev.Reply():
                return self._end(id, event)
            case ev.Notice(kind="partial") | ev.Handover() | ev.RunEnd() if self._step:
                return self._end(id, None)
        return None

    def _end(self, id: str, reply: ev.Reply | None) -> Exchange:
        request = self._requests.cards(only_new=True) if self._step else []
        cards = [*request, *reply_cards([*self._usages, reply] if reply else self._usages)]
        whose = self._agent and f" of {self._agent}"
        title = (self._purpose.title() or f"Step {reply.step if reply else self._step}") + whose
        old = (card.label for card in request if card.aside == AS_BEFORE)
        earlier = {label: self._shown.get(label, self._last) for label in old}
        self._shown |= {card.label: id for card in request if card.aside != AS_BEFORE}
        exchange = Exchange(id, title, _aside(self._usages, reply, self._purpose), cards, earlier)
        self._usages, self._step, self._last = [], 0, id
        return exchange


def _aside(usages: list[ev.Usage], reply: ev.Reply | None, purpose: str) -> str:
    tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
    estimated = any(usage.estimated for usage in usages)
    seconds = sum(usage.seconds for usage in usages)
    notes = [tokens_text(tokens, estimated), duration(seconds)] if usages else []
    if not purpose and (reply is None or reply.cut.strip()):
        notes.append("cut" if reply else "no whole reply")
    return " · ".join(notes)
