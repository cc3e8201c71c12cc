"""The inspector, which shows one step in three tabs.

Request is what the model saw. Reply is what it sent, and how that was parsed. Tools is what the
tools did.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from agent import events as ev
from tui.app.screens.page import Page
from tui.present.cards import Card, Kind, card_for, cost_text, duration, tokens_text
from tui.session.branch import Branch

TABS = ("Request", "Reply", "Tools")
ROLES: dict[str, Kind] = {"user": "observation", "assistant": "thought", "tool": "observation"}


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2)


def message_card(message: dict[str, Any], new: bool) -> Card:
    role = str(message.get("role"))
    rest = {key: value for key, value in message.items() if key not in ("role", "content")}
    text = "\n".join(filter(None, (str(message.get("content", "")), _json(rest) if rest else "")))
    if not new:
        return Card("notice", role, text)
    return Card(ROLES.get(role, "task"), role, text, aside="new", open=len(text) < 1500)


def request_cards(events: Sequence[ev.Event]) -> list[Card]:
    """Cards for the last request among these events.

    A Prompt event holds only what changed since the request before. So all of them are applied
    in order to rebuild the whole request.
    """
    prompts = [event for event in events if isinstance(event, ev.Prompt)]
    if not prompts:
        return []
    last, system, tools = prompts[-1], "", ""
    messages: list[dict[str, Any]] = []
    before: tuple[str, str, list[dict[str, Any]]] | None = None
    step_starts = len(prompts) - 1
    while (
        step_starts
        and prompts[step_starts - 1].step == last.step
        and not prompts[step_starts].messages
    ):
        step_starts -= 1  # a retry sends the same again
    for at, prompt in enumerate(prompts):
        if at == step_starts:
            before = system, tools, list(messages)
        messages[prompt.kept :] = prompt.messages
        system = system if prompt.system is None else prompt.system
        tools = tools if prompt.tools is None else _json(prompt.tools) if prompt.tools else ""
    assert before
    old = {_json(message) for message in before[2]}
    cards = [message_card({"role": "system", "content": system}, system != before[0])]
    cards += [message_card({"role": "tools", "content": tools}, tools != before[1])] * bool(tools)
    for at, message in enumerate(messages):
        appended = at >= len(before[2]) and messages[: len(before[2])] == before[2]
        cards.append(message_card(message, appended or _json(message) not in old))
    size = tokens_text(last.tokens, True) + (f" of {last.window:,}" if last.window else "")
    return [
        *cards,
        Card("task", "stop", json.dumps(last.stop) if last.stop else "none", aside=size),
    ]


def reply_cards(events: Sequence[ev.Event]) -> Iterator[Card]:
    for event in events:
        match event:
            case ev.Reply():
                yield Card(
                    "task", "Raw reply", event.text or "(no text)", open=len(event.text) < 2000
                )
                if event.calls:
                    yield Card("task", "Raw calls", _json(event.calls))
                if event.cut:
                    yield Card("failure", "Cut", event.cut.strip("\n"), aside="ignored")
            case ev.Action():
                text = f"{event.tool} with {json.dumps(event.args, ensure_ascii=False)}"
                yield Card("action", "Action", text, aside="edited" if event.edited else "as read")
            case ev.Thought() | ev.Repair() | ev.Notice() | ev.RunEnd() if card := card_for(event):
                card.step, card.aside = 0, card.aside or "as read" * (card.kind != "notice")
                yield card
    for usage in (event for event in events if isinstance(event, ev.Usage)):
        counts = f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), "
        counts += f"{usage.output_tokens:,} out{' (estimated)' * usage.estimated}"
        yield Card(
            "notice", "Usage", f"{counts} · {cost_text(usage.cost)} · {duration(usage.seconds)}"
        )


def tool_cards(events: Sequence[ev.Event]) -> Iterator[Card]:
    for event in events:
        if isinstance(event, ev.Action | ev.Observation) and (card := card_for(event)):
            yield card
            if isinstance(event, ev.Observation):
                if event.printed:
                    yield Card("notice", "Printed", event.printed.rstrip(), event.step)
                if event.traceback:
                    yield Card(
                        "failure", "Traceback", event.traceback.rstrip(), event.step, open=True
                    )


class Inspector(Page):
    BINDINGS = [
        *((str(at + 1), f"tab({at})") for at in range(len(TABS))),
        ("tab", "next_tab"),
        ("left,h", "step(-1)"),
        ("right,l", "step(1)"),
    ]
    KEYS = [
        ("1 2 3", "view"),
        ("←→", "step"),
        ("↑↓", "move"),
        ("enter", "unfold"),
        ("c", "copy"),
        ("esc", "back"),
    ]

    def __init__(self, branch: Branch, event: ev.Event) -> None:
        super().__init__("")
        self._branch, self._span = branch, branch.span(event)
        self._tab = 2 if isinstance(event, ev.Observation) else int(isinstance(event, ev.Repair))
        if not any(
            isinstance(e, ev.Prompt) for e in branch.events[self._span.start : self._span.stop]
        ):
            self._span = self._neighbour(1) or self._neighbour(-1) or self._span

    def on_mount(self) -> None:
        self.action_tab(self._tab)

    def _neighbour(self, by: int) -> range | None:
        """The range of events of the next step (`by` is 1) or the previous one (-1), if any."""
        events = self._branch.events
        places = (
            range(self._span.stop, len(events)) if by > 0 else reversed(range(self._span.start))
        )
        prompt = next((events[at] for at in places if isinstance(events[at], ev.Prompt)), None)
        return self._branch.span(prompt) if prompt else None

    def action_step(self, by: int) -> None:
        self._span = self._neighbour(by) or self._span
        self.action_tab(self._tab)

    def action_next_tab(self) -> None:
        self.action_tab((self._tab + 1) % len(TABS))

    def action_tab(self, tab: int) -> None:
        self._tab, events = tab, self._branch.events
        own = events[self._span.start : self._span.stop]
        step = next((event.step for event in own if isinstance(event, ev.Prompt)), "")
        tabs = [
            (f" {at + 1} {name} ", "accent bold reverse" if at == tab else "quiet")
            for at, name in enumerate(TABS)
        ]
        self.heading.show((f" Step {step}   ", "text bold"), *tabs)
        if tab == 0:
            cards = request_cards(events[: self._span.stop])
        else:
            cards = list((reply_cards if tab == 1 else tool_cards)(own))
        self.panel.load(cards or [Card("notice", "", "Nothing at this step.")], follow=tab != 1)
