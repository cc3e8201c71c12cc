"""What each event changes on the page. `static/page.js` applies the changes as they come."""

from typing import Any, NamedTuple

from agent import events as ev
from agent.history import History, Run
from agent.text import backend_text
from tui.present import cards, totals
from tui.present.exchanges import Exchange, Exchanges
from tui.web.markup import card_html, escape, exchange_html, shown

Change = dict[str, Any]
MOST_PIPS = 12
COUNTED = (ev.RunStart, ev.Handover, ev.Prompt, ev.Usage, ev.Nested)
Editable = ev.Thought | ev.Action | ev.Observation | ev.Summary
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
        self.history, self._shows, self._count = History(), shows or Shows(), count
        self.editable: dict[str, Editable] = {}  # by the id of its card
        self._dealer, self._exchanges = cards.Dealer(), Exchanges()
        self._starts: list[ev.RunStart] = []  # of the runs on the page
        self._actions: dict[str, str] = {}  # of the newest reply: the id of each one's card
        self._notes: set[str] = set()  # that are kept from this reader
        self._step = 0  # of the last card that had one
        self._draft: str | None = None  # the part of the reply that is streaming in

    def change(self, event: ev.Event) -> Change:
        change: Change = {"type": event.type}
        if isinstance(event, ev.Delta):
            return change | self._streamed(event)
        self._count += 1
        id = self._id_for(event)
        if isinstance(event, ev.Running):
            draft = card_html(cards.running_card(event), id=id, draft=True)
            return change | {"id": id, "draft": draft}
        if isinstance(event, ev.RunStart) and not event.resumed:
            change["run"] = self._begin(event)
        if isinstance(event, ev.Nested):
            change["under"] = self._actions.get(event.id)
        if self._shows.requests and (exchange := self._exchanges.add(event, f"x{self._count}")):
            change["exchange"], self._draft = self._exchange_html(exchange), None
        if card := self._dealer.card(event):
            change |= {"id": id, "card": self._card_html(card, id)}
        if isinstance(event, Editable) and not getattr(event, "skipped", False):
            self.editable[id], change["editable"] = event, True
        if isinstance(event, ev.RunEnd):
            self.history.run.end, change["reason"] = event, event.reason
        elif isinstance(event, COUNTED):
            self.history.record(event)  # it holds only the run's totals, and none of its steps
        if isinstance(event, (*COUNTED, ev.RunEnd)):
            change["gauge"] = gauge_html(self.history.run)
        return change

    def _id_for(self, event: ev.Event) -> str:
        """A card takes the place of one with the same id: an edited action, or a tool's result."""
        fresh = f"c{self._count}"
        match event:
            case ev.Reply():
                self._actions = {}
            case ev.Action():
                return self._actions.setdefault(event.id, fresh)
            case ev.Running() | ev.Observation(skipped=False):
                return f"{self._actions.get(event.id, fresh)}r"
        return fresh

    def _begin(self, start: ev.RunStart) -> int:
        """The run's place. One that is on the page starts again when the presenter forks."""
        places = (at for at, other in enumerate(self._starts) if other is start)
        at = next(places, len(self._starts))
        if at < len(self._starts):
            self._exchanges = Exchanges()
        self._starts[at:], self._step, self.history = [start], 0, History()
        return at

    def _card_html(self, card: cards.Card, id: str) -> str:
        if isinstance(card.event, ev.RunEnd):
            card.footer += f"\n{cards.totals_text(card.event)}"
        if not self._shows.private:
            card.details = ()
            if _holds_note(card):
                self._notes.add(card.text)
                card.text = KEPT_BACK[card.label]
        numbered = card.step not in (0, self._step)
        self._step, self._draft = card.step or self._step, None
        return card_html(card, id=id, numbered=numbered, whole=self._shows.whole)

    def _exchange_html(self, exchange: Exchange) -> str:
        for card in exchange.cards:
            for note in self._notes:
                card.text = card.text.replace(note, "[not shown to the audience]")
        return exchange_html(exchange, whole=self._shows.whole)

    def _streamed(self, delta: ev.Delta) -> Change:
        if delta.part == self._draft:
            return {"text": shown(delta.text)}
        if not delta.text.strip():
            return {}
        numbered = delta.part == "thought" and self._draft is None and delta.step != self._step
        card = cards.Card(delta.part, delta.part.title(), delta.text.lstrip(), delta.step)
        self._draft = delta.part
        return {"draft": card_html(card, numbered=numbered, draft=True)}


def _holds_note(card: cards.Card) -> bool:
    """Whether it may have what a person typed at a pause."""
    event = card.event
    fields = event.innermost()[0] if isinstance(event, ev.Nested) else vars(event)
    return bool(fields.get("denied") or (fields.get("kind") == "person" and card.step))
