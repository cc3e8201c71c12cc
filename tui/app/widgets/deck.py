"""The panel that shows a conversation: events in, cards out."""

import re
from collections import deque
from collections.abc import Iterable

from textual.events import Click
from textual.strip import Strip

from agent import events as ev
from agent.receipt import figures
from tui.app.widgets.line import copy
from tui.app.widgets.panel import Panel
from tui.present.cards import Card, cost_text, tokens_text
from tui.present.dealer import Dealer
from tui.session.controller import Controller


class Deck(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._calls: dict[Card, Card] = {}  # for a sub-agent's card, the card of its call
        self._folded: set[Card] = set()  # calls whose sub-agent's cards are hidden
        self._dealer, self._usage = Dealer(), ""
        self._figures = deque[str]()  # of one answer, the next to jump to first

    def open(self, events: Iterable[ev.Event]) -> None:
        self._calls, self._dealer = {}, Dealer()
        self.load([])
        for event in events:
            self.show(event)
        self.live = False

    def show(self, event: ev.Event) -> None:
        card, new, gone = self._dealer.deal(event)
        match event:
            case ev.RunStart():
                self.live = self.follow = True
            case ev.RunEnd():
                self.live = False
            case ev.Usage():
                tokens = tokens_text(event.input_tokens + event.output_tokens, False)
                cost = f" · {cost_text(event.cost)}" if event.cost else ""
                self._usage = "" if event.estimated else tokens + cost
            case ev.Action() if card:
                card.aside, self._usage = card.aside or self._usage, ""
        if gone:
            self.discard(*gone)
        self.touch()
        if card and isinstance(event, ev.Nested) and event.id in self._dealer.actions:
            self._nest(card, self._dealer.actions[event.id])
        elif card and new:
            for each in (card, *card.details) if card.kind == "answer" else (card,):
                self.add(each)

    def _nest(self, card: Card, call: Card) -> None:
        places = reversed(range(len(self.cards)))
        at = 1 + next(i for i in places if self._calls.get(self.cards[i], self.cards[i]) is call)
        self.cards.insert(at, card)
        if self.selected is not None and self.selected >= at:
            self.selected += 1
        self._calls[card] = call
        self._say_folded(call)

    def _say_folded(self, call: Card) -> None:
        hidden = call in self._folded and [*self._calls.values()].count(call)
        call.aside = f"▸ {hidden} folded" if hidden else "▾ enter folds"
        self.touch()

    def rows_of(self, index: int) -> list[Strip]:
        hidden = self._calls.get(self.cards[index]) in self._folded and index != self.selected
        return [] if hidden else super().rows_of(index)

    def action_fold(self) -> None:
        """On the call of a sub-agent, it folds that agent's cards. On an answer, its sources."""
        if self.card and self.card.kind == "answer" and (sources := self.card.details):
            self._unfolded ^= set(sources)
            self.select(self.cards.index(sources[-1]))
        elif self.card and self.card in self._calls.values():
            self._folded ^= {self.card}
            self._say_folded(self.card)
        else:
            super().action_fold()

    def select_latest(self) -> None:
        """Select the last card of the run itself that is on screen, passing over notices."""
        self.selected = next((at for at in reversed(self.shown()) if self.cards[at].event), None)
        self.redraw()

    def action_copy_code(self) -> None:
        """One block of code after another."""
        from tui.present.markdown import parser

        last = self.app.clipboard
        if blocks := [token.content for token in parser().parse(self.text) if token.tag == "code"]:
            at = (blocks.index(last) + 1) % len(blocks) if last in blocks else 0
            copy(self, blocks[at], f"Copied block {at + 1} of {len(blocks)}.")
        else:
            self.notify("This card has no block of code. c copies all of it.")

    def action_figure(self) -> None:
        """Jump to the source of one figure after another, of the answer that was last selected."""
        answers = [c for c in (*self.cards, self.card) if c and c.kind == "answer"]
        text = answers[-1].text if answers else ""
        if not (self._figures and self.pointed and self.pointed is self.card):  # not after a jump
            found = list(dict.fromkeys(figure.text for figure in figures.find(text)))
            self._figures = self._figures if {*self._figures} == {*found} else deque(found)
        if self._figures:
            self._figures.rotate(-1)
            self._jump(self._figures[-1])
        else:
            self.notify("There is no answer with a figure.")

    def on_click(self, event: Click) -> None:
        if event.y < len(shown := self.shown()) and self.cards[shown[event.y]].kind == "answer":
            row = self.render_line(event.y)
            for figure in figures.find(row.text):
                if figure.start <= len(row.crop(0, event.x).text) < figure.end:
                    self._jump(figure.text)
                    event.prevent_default()

    def _jump(self, figure: str) -> None:
        history = self._controller.history
        source = history.observations.get(figures.source(figure, history) or "")
        at = next(
            (at for at, card in enumerate(self.cards) if source and card.event is source), None
        )
        if at is None and not figures.unsupported(figure, history):
            tasks = [at for at, card in enumerate(self.cards) if card.kind == "task"]
            at = next((at for at in reversed(tasks) if figure in self.cards[at].text), tasks[-1])
        if at is None:
            self.notify(f"{figure} was not found in any observation.", markup=False)
        else:
            pattern = r"(?<!\d)" + r"\D?".join(re.findall(r"\d", figure)) + r"(?!\d)"
            found = re.search(pattern, self.cards[at].text)
            self.point_out(at, pattern, found.start() if found else 0)
