"""One step in detail: its request, its raw reply and its tools' results."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agent import events as ev
from agent.backends.base import Call, Message, Request
from agent.conversation.trace import event_from
from agent.react.prompt import EXAMPLE
from agent.support.text import plural
from tui.present.cards import Card, Kind, card_for, cost_text, duration, tokens_text

ROLES: dict[str, Kind] = {"user": "observation", "assistant": "thought", "tool": "observation"}
AS_BEFORE = "as before"
READINGS = (ev.Thought, ev.Repair, ev.Notice, ev.RunEnd)
Json = dict[str, Any]


class Requests:
    """The newest request. A Prompt event holds only what has changed since the one before."""

    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.prompt: ev.Prompt | None = None
        self.system = ""
        self.tools: tuple[Json, ...] = ()
        self.messages: list[Json] = []
        self._new: set[int | str] = set()  # places among the messages, "system" and "tools"
        self._replied = True
        for event in events:
            self.add(event)

    def add(self, event: ev.Event) -> None:
        self._replied |= isinstance(event, ev.Reply | ev.RunStart)
        if not isinstance(event, ev.Prompt):
            return
        if self._replied:  # what was new in a request that failed is still new when it goes again
            self._new = set()
        old = Counter(map(_json, self.messages[event.kept :]))
        for at, text in enumerate(map(_json, event.messages), event.kept):
            self._new |= {at} if not old[text] else set()
            old[text] = max(0, old[text] - 1)
        self.messages[event.kept :] = event.messages
        if event.system not in (None, self.system):
            self.system, self._new = event.system or "", self._new | {"system"}
        if event.tools not in (None, self.tools):
            self.tools, self._new = event.tools or (), self._new | {"tools"}
        self.prompt, self._replied = event, False

    def request(self) -> Request:
        messages = tuple(
            Message(
                m["role"],
                m.get("content", ""),
                tuple(Call(**call) for call in m.get("calls", ())),
                call_id=m.get("call_id", ""),
            )
            for m in self.messages
        )
        return Request(self.system, messages, self.tools, fixed=examples_in(self.messages))

    def cards(self, *, only_new: bool = False) -> list[Card]:
        """With `only_new`, one short card stands for each stretch that was sent before."""
        if self.prompt is None:
            return []
        cards = []
        for role, text in (("system", self.system), ("tools", self.tools and _json(self.tools))):
            if text and (role in self._new or not only_new):
                cards.append(message_card({"role": role, "content": text}, role in self._new))
            elif text:
                cards.append(Card("notice", role, "", aside=AS_BEFORE))
        at = examples = examples_in(self.messages)
        if examples:
            old = only_new and 0 not in self._new
            shown = examples_card(self.messages[:examples])
            cards.append(Card("notice", shown.label, "", aside=AS_BEFORE) if old else shown)
        count = len(self.messages)
        new = sorted(place for place in self._new if isinstance(place, int) and at <= place < count)
        for place in new if only_new else range(at, count):
            cards += _earlier(place - at)
            cards.append(message_card(self.messages[place], place in self._new))
            at = place + 1
        prompt = self.prompt
        size = tokens_text(prompt.tokens, True) + (
            f" of {prompt.window:,}" if prompt.window else ""
        )
        stop = Card("task", "stop", json.dumps(prompt.stop) if prompt.stop else "none", aside=size)
        return [*cards, *_earlier(count - at), stop]


def _earlier(count: int) -> list[Card]:
    return [Card("notice", plural(count, "message"), "", aside=AS_BEFORE)] if count else []


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2)


def message_card(message: Json, new: bool) -> Card:
    role = str(message.get("role"))
    rest = {key: value for key, value in message.items() if key not in ("role", "content")}
    text = "\n".join(filter(None, (str(message.get("content", "")), _json(rest) if rest else "")))
    if not new:
        return Card("notice", role, text)
    return Card(ROLES.get(role, "task"), role, text, aside="new", open=len(text) < 1500)


def examples_in(messages: Sequence[Json]) -> int:
    """How many of the first messages are worked examples."""
    count = 0
    for at, message in enumerate(messages):
        text = str(message.get("content"))
        if at == count and not text.startswith(EXAMPLE):
            break
        calls = message.get("calls") or "\nAction: " in text
        if message.get("role") == "assistant" and not calls:
            count = at + 1
    return count


def examples_card(messages: Sequence[Json]) -> Card:
    turns = [f"{message.get('role')}: {message.get('content')}" for message in messages]
    count = sum(turn.startswith(f"user: {EXAMPLE}") for turn in turns)
    head = f"{plural(count, 'worked example')}, not part of this run"
    return Card("notice", "examples", "\n".join([head, *turns]), shut=True)


def reply_cards(events: Sequence[ev.Event]) -> Iterator[Card]:
    """What the model sent, and what that took."""
    for event in events:
        if isinstance(event, ev.Reply):
            yield Card("task", "Raw reply", event.text or "(no text)", open=len(event.text) < 2000)
            if event.calls:
                yield Card("task", "Raw calls", _json(event.calls))
            if event.cut:
                yield Card("failure", "Cut", event.cut.strip("\n"), aside="ignored")
        elif isinstance(event, ev.Action):
            text = f"{event.tool} with {json.dumps(event.args, ensure_ascii=False)}"
            yield Card("action", "Action", text, aside="edited" if event.edited else "as read")
        elif isinstance(event, READINGS) and (card := card_for(event)):
            card.step, card.aside = 0, card.aside or "as read" * (card.kind != "notice")
            yield card
    yield from (Card("notice", "Usage", usage_text(e)) for e in events if isinstance(e, ev.Usage))


def usage_text(usage: ev.Usage) -> str:
    counts = f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), "
    counts += f"{usage.output_tokens:,} out{' (estimated)' * usage.estimated}"
    return f"{counts} · {cost_text(usage.cost)} · {duration(usage.seconds)}"


def tool_cards(events: Iterable[ev.Event]) -> Iterator[Card]:
    for event in events:
        if isinstance(event, ev.Action | ev.Observation) and (card := card_for(event)):
            yield card
            yield from card.details


class Exchange(NamedTuple):
    id: str
    title: str
    aside: str  # its tokens and time, and whether the reply was cut
    cards: list[Card]
    earlier: dict[str, str]  # by a card's label: the id of the exchange that has its text


class Exchanges:
    """Each step's request and raw reply, for the page and for exports.

    Only what is new in a request is given, so that a file grows in step with its run.
    """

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
