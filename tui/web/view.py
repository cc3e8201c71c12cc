"""What each event changes on the page. `static/page.js` applies the changes as they come."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from agent import events as ev
from agent.conversation.history import History, Run
from agent.support.text import backend_text
from tui.present import cards, totals
from tui.present.dealer import Dealer
from tui.present.inspection import Exchange, Exchanges
from tui.session.forks import Editable
from tui.web.markup import card_html, escape, exchange_html, shown

Change = dict[str, Any]
MOST_PIPS = 12
COUNTED = (ev.RunStart, ev.Handover, ev.Prompt, ev.Usage, ev.Nested)
FOLDER = re.compile(r"^([/~.]|\w:\\).*[/\\]")  # of a model that is named by its file
# What an audience reads in the place of a private text, by the label of its card.
KEPT_BACK = {
    "Denied": "Denied, and not run.",
    "Hint": "The presenter gave the model a note.",
    "Error": "The run failed. The presenter can see why.",
    "Retry": "Asking the model again.",
    "Hand-over": "Another model takes over.",
    "Notice": "The presenter got a warning.",
}


def gauge_html(run: Run) -> str:
    full, empty = totals.gauge(run, MOST_PIPS)
    spent = totals.step_of(run) >= run.max_iterations
    texts = [*[totals.SMALL] * run.small, *totals.spent(run)]
    texts += [cards.duration(run.end.seconds)] if run.end else []
    return (
        f'<span class="who">{escape(backend_text(run.backend, run.model))}</span>'
        f'<span class="steps">{totals.steps_text(run)}</span>'
        f'<span class="pips{" spent" * spent}" aria-hidden="true">'
        f"{'<i class=full></i>' * full}{'<i></i>' * empty}</span>"
        f'<span class="totals">{" · ".join(texts)}</span>'
    )


class Shows(NamedTuple):
    """What a reader gets beyond the cards. An audience gets none of it unless it is allowed."""

    requests: bool = False
    private: bool = False  # a person's notes to the model, tracebacks, and the causes of errors
    whole: bool = False  # however long a text is


class View:
    def __init__(self, shows: Shows | None = None, count: int = 0) -> None:
        """Ids are numbered on from `count`, so that none is an id of an earlier view."""
        self.history, self._shows = History(), shows or Shows()
        self.editable: dict[str, Editable] = {}  # by the id of its card
        self._dealer, self._exchanges = Dealer(count), Exchanges()
        self._runs = 0  # on the page
        self._notes: set[str] = set()  # that are kept from this reader
        self._step = 0  # of the last card that had one

    def change(self, event: ev.Event) -> Change:
        if isinstance(event, ev.RunStart | ev.Handover) and not self._shows.private:
            event = replace(event, model=FOLDER.sub("", event.model))
        card, new, gone = self._dealer.deal(event)
        change: Change = {"type": event.type}
        if gone:
            change["gone"] = [f"c{over.id}" for over in gone]
        if isinstance(event, ev.RunStart) and not event.resumed:
            change["run"] = self._runs
            self._runs, self._step, self.history = self._runs + 1, 0, History()
        if isinstance(event, ev.Nested) and (action := self._dealer.actions.get(event.id)):
            change["under"] = f"c{action.id}"
        if isinstance(event, ev.Nested) and (end := event.innermost()[0]).get("reason") == "error":
            self._notes.add(end["message"].strip())  # the sub-agent's observation quotes it
        if self._shows.requests and (found := self._exchanges.add(event, f"x{self._dealer.count}")):
            change["exchange"] = self._exchange_html(found)
        if card and isinstance(event, ev.Delta) and not new:
            change |= {"id": f"c{card.id}", "text": shown(event.text)}
        elif card:
            change |= {"id": f"c{card.id}", "draft" if card.draft else "card": self._html(card)}
        if card and isinstance(event, Editable) and card.label not in ("Not run", "Resumed"):
            self.editable[change["id"]], change["editable"] = event, True
        if isinstance(event, ev.RunEnd):
            self.history.run.end, change["reason"] = event, event.reason
        elif isinstance(event, COUNTED):
            self.history.record(event)  # it holds only the run's totals, and none of its steps
        if isinstance(event, (*COUNTED, ev.RunEnd)):
            change["gauge"] = gauge_html(self.history.run)
        return change

    def _html(self, card: cards.Card) -> str:
        if isinstance(card.event, ev.RunEnd):
            card.footer += f"\n{cards.totals_text(card.event)}"
        if not self._shows.private:
            card.details = card.details if card.kind == "answer" else ()
            if card.event and _is_private(card):
                self._notes.add(card.text)
                card.text = KEPT_BACK[card.label]
            elif card.label == "Failed":
                card.text, card.warning = self._without_notes(card.text), ""
        numbered = card.step not in (0, self._step)
        if not card.draft:
            self._step = card.step or self._step
        return card_html(card, numbered=numbered, whole=self._shows.whole)

    def _exchange_html(self, exchange: Exchange) -> str:
        for card in exchange.cards:
            card.text = self._without_notes(card.text)
        return exchange_html(exchange, whole=self._shows.whole)

    def _without_notes(self, text: str) -> str:
        for note in () if self._shows.private else self._notes:
            text = text.replace(note, "[not shown to the audience]")
        return text


def _is_private(card: cards.Card) -> bool:
    """What a person typed at a pause, or a fault, which may name a server, account or folder."""
    event = card.event
    fields = event.innermost()[0] if isinstance(event, ev.Nested) else vars(event)
    if card.label == "Hint":
        return fields.get("kind") == "person" and bool(card.step)
    return fields.get("kind") == "warning" if card.label == "Notice" else card.label in KEPT_BACK
