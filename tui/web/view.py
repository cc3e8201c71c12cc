"""What each event changes on the page. `static/page.js` applies the changes as they come."""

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
KEPT_BACK = {"Denied": "Denied, and not run.", "Hint": "The presenter gave the model a note."}


def gauge_html(run: Run) -> str:
    step, (full, empty) = totals.step_of(run), totals.gauge(run, MOST_PIPS)
    spent = step >= run.max_iterations and not (run.end and run.end.answer is not None)
    texts = [*[totals.SMALL] * run.small, *totals.spent(run), *totals.window(run)]
    texts += [cards.duration(run.end.seconds)] if run.end else []
    return (
        f'<span class="who">{escape(backend_text(run.backend, run.model))}</span>'
        f'<span class="steps">step {step}/{run.max_iterations}</span>'
        f'<span class="pips{" spent" * spent}" aria-hidden="true">'
        f"{'<i class=full></i>' * full}{'<i></i>' * empty}</span>"
        f'<span class="totals">{" · ".join(texts)}</span>'
    )


class Shows(NamedTuple):
    """What a reader gets beyond the cards. An audience gets none of it unless it is allowed."""

    requests: bool = False
    private: bool = False  # a person's notes to the model, and what tools printed or raised
    whole: bool = False  # however long a text is


class View:
    def __init__(self, shows: Shows | None = None, count: int = 0) -> None:
        """Ids are numbered on from `count`, so that none is an id of an earlier view."""
        self.history, self._shows = History(), shows or Shows()
        self.editable: dict[str, Editable] = {}  # by the id of its card
        self._dealer, self._exchanges = Dealer(count), Exchanges()
        self._starts: list[ev.RunStart] = []  # of the runs on the page
        self._notes: set[str] = set()  # that are kept from this reader
        self._step = 0  # of the last card that had one

    def change(self, event: ev.Event) -> Change:
        card, new, gone = self._dealer.deal(event)
        change: Change = {"type": event.type}
        if gone:
            change["gone"] = [f"c{over.id}" for over in gone]
        if isinstance(event, ev.RunStart) and not event.resumed:
            change["run"] = self._begin(event)
        if isinstance(event, ev.Nested) and (action := self._dealer.actions.get(event.id)):
            change["under"] = f"c{action.id}"
        if self._shows.requests and (found := self._exchanges.add(event, f"x{self._dealer.count}")):
            change["exchange"] = self._exchange_html(found)
        if card and isinstance(event, ev.Delta) and not new:
            change |= {"id": f"c{card.id}", "text": shown(event.text)}
        elif card:
            change |= {"id": f"c{card.id}", "draft" if card.draft else "card": self._html(card)}
        if isinstance(event, Editable) and not getattr(event, "skipped", False):
            self.editable[change["id"]], change["editable"] = event, True
        if isinstance(event, ev.RunEnd):
            self.history.run.end, change["reason"] = event, event.reason
        elif isinstance(event, COUNTED):
            self.history.record(event)  # it holds only the run's totals, and none of its steps
        if isinstance(event, (*COUNTED, ev.RunEnd)):
            change["gauge"] = gauge_html(self.history.run)
        return change

    def _begin(self, start: ev.RunStart) -> int:
        """The run's place. One that is on the page starts again when the presenter forks."""
        places = (at for at, other in enumerate(self._starts) if other is start)
        at = next(places, len(self._starts))
        if at < len(self._starts):
            self._exchanges = Exchanges()
        self._starts[at:], self._step, self.history = [start], 0, History()
        return at

    def _html(self, card: cards.Card) -> str:
        if isinstance(card.event, ev.RunEnd):
            card.footer += f"\n{cards.totals_text(card.event)}"
        if not self._shows.private:
            card.details = ()
            if card.event and _holds_note(card):
                self._notes.add(card.text)
                card.text = KEPT_BACK[card.label]
        numbered = card.step not in (0, self._step)
        if not card.draft:
            self._step = card.step or self._step
        return card_html(card, numbered=numbered, whole=self._shows.whole)

    def _exchange_html(self, exchange: Exchange) -> str:
        for card in exchange.cards:
            for note in self._notes:
                card.text = card.text.replace(note, "[not shown to the audience]")
        return exchange_html(exchange, whole=self._shows.whole)


def _holds_note(card: cards.Card) -> bool:
    """Whether it may have what a person typed at a pause."""
    event = card.event
    fields = event.innermost()[0] if isinstance(event, ev.Nested) else vars(event)
    return bool(fields.get("denied") or (fields.get("kind") == "person" and card.step))
