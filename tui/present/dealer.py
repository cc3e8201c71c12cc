"""Which cards are on the table after each event. The app and the page only draw them."""

from collections.abc import Iterable

from agent import events as ev
from agent.support.text import clip
from tui.present.cards import Card, add_diff, aligned, card_for, cut_text, is_table

LONGEST_DRAFT = 8_000  # characters; of a longer one, the end is kept


class Dealer:
    def __init__(self, count: int = 0) -> None:
        """Ids are numbered on from `count`, by one for each event."""
        self.count = count
        self._cut = ""  # a warning about the newest reply
        self.actions: dict[str, Card] = {}  # of that reply, by id
        self._waiting: set[str] = set()  # those of them that have no result yet
        self._running: dict[str, Card] = {}  # for the tools that are at work, by the same id
        self._drafts: list[Card] = []  # the parts of a reply that is streaming in
        self._retry: list[Card] = []  # a request shows only its newest retry

    def deal(self, event: ev.Event) -> tuple[Card | None, bool, list[Card]]:
        """Its card; whether that is new, or has only changed; and the drafts that are over."""
        self.count += 1
        gone, card = self._over(event), self._card(event)
        if card is None or card.id:
            return card, False, gone
        card.id = self.count
        if card.label in ("Observation", "Failed", "Hint"):  # a hint may be a `!command`'s output
            card.wide = not card.diff and is_table(card.text)
        return card, True, gone

    def _over(self, event: ev.Event) -> list[Card]:
        gone = []
        match event:
            case ev.Delta() if self._drafts and not self._drafts[-1].text:
                gone = [self._drafts.pop()]
            case ev.Observation() | ev.Nested() if event.id in self._running:
                gone = [self._running.pop(event.id)]
            case ev.Notice(kind="retry"):
                gone, self._drafts = self._drafts + self._retry, []
            case ev.Reply() | ev.Handover() | ev.Notice(kind="partial"):
                gone, self._drafts, self._retry = self._drafts, [], []
            case ev.RunEnd():
                gone = [*self._drafts, *self._running.values()]
                self._drafts, self._retry, self._running = [], [], {}
        return gone

    def _card(self, event: ev.Event) -> Card | None:
        """With what one event alone cannot say."""
        card = card_for(event)
        match event:
            case ev.Delta():
                return self._draft(event)
            case ev.Running():
                return self._at_work(event)
            case ev.Reply():
                self._cut, self.actions, self._waiting = cut_text(event), {}, set()
            case ev.Action() if card:
                return self._action(event, card)
            case ev.Repair() if card:
                card.warning = self._cut
            case ev.Observation() if card:
                self._observe(event, card)
            case ev.Notice(kind="retry") if card:
                self._retry = [card]
            case ev.RunStart(resumed=True) if self._waiting:
                return None  # it would stand between an action and its observation
        return card

    def _draft(self, delta: ev.Delta) -> Card:
        if not self._drafts or self._drafts[-1].kind != delta.part:
            for done in self._drafts:
                done.text, done.typing = done.text.rstrip(), False
            step = delta.step if delta.part == "thought" else 0
            label = delta.part.title()
            self._drafts.append(Card(delta.part, label, "", step, open=True, draft=True))
        card = self._drafts[-1]
        text, card.typing = (card.text + delta.text).lstrip(), True
        card.text = text if len(text) < LONGEST_DRAFT else "…" + text[-LONGEST_DRAFT // 2 :]
        return card

    def _at_work(self, running: ev.Running) -> Card:
        new = Card("notice", "Running", "", running.step, open=True, draft=True)
        card = self._running.setdefault(running.id, new)
        latest = running.output.replace("\r", "\n").strip().split("\n")[-5:]
        card.text, card.aside = "\n".join(latest) or "…", f"{running.seconds:.0f} s"
        return card

    def _action(self, action: ev.Action, card: Card) -> Card:
        """An action that a person has edited takes the card of the original."""
        self._waiting.add(action.id)
        shown = self.actions.setdefault(action.id, card)
        cut = self._cut if action.id == next(iter(self.actions)) else ""
        shown.event, shown.text, shown.aside = action, card.text, card.aside
        shown.warning = f"{cut} {card.warning}".strip()
        return shown

    def _observe(self, seen: ev.Observation, card: Card) -> None:
        self._waiting.discard(seen.id)
        add_diff(card, seen)
        action = self.actions.get(seen.id)
        if action and "sql" in getattr(action.event, "args", ()):
            card.text = aligned(card.text)
        if len(self.actions) > 1 and action:
            card.aside = " · ".join(filter(None, (clip(action.text, 24), card.aside)))


def cards_for(events: Iterable[ev.Event]) -> list[Card]:
    return [card for card, new, _ in map(Dealer().deal, events) if card and new]
