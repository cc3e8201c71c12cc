"""The panel that shows a conversation: events in, cards out."""

from collections.abc import Iterable

from textual.strip import Strip

from agent import events as ev
from agent.receipt import figures
from tui.app.widgets.panel import Panel
from tui.present.cards import Card, cost_text, tokens_text
from tui.present.dealer import Dealer
from tui.session.controller import Controller


class Deck(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._folded: dict[Card, list[Card]] = {}  # by action: its sub-agent's hidden cards
        self._dealer, self._usage = Dealer(), ""
        self._figure: tuple[Card | None, int] = (None, 0)  # the last jump: its answer and figure

    def open(self, events: Iterable[ev.Event]) -> None:
        self._folded, self._dealer = {}, Dealer()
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
            case ev.Prompt(purpose=""):
                self.show(ev.Delta(event.step, ""))  # something to see until the first token
            case ev.Usage():
                tokens = tokens_text(event.input_tokens + event.output_tokens, False)
                cost = f" · {cost_text(event.cost)}" if event.cost else ""
                self._usage = "" if event.estimated else tokens + cost
            case ev.Action() if card:
                card.aside, self._usage = card.aside or self._usage, ""
        self.discard(*gone)  # which also redraws a card that has changed
        if card and isinstance(event, ev.Nested) and event.id in self._dealer.actions:
            self._nest(card, self._dealer.actions[event.id])
        elif card and new:
            self.add(card)

    def _nest(self, card: Card, action: Card) -> None:
        if action in self._folded:
            self._folded[action].append(card)
        else:
            at = self._nested_under(action).stop
            self.cards.insert(at, card)
            if self.selected is not None and self.selected >= at:
                self.selected += 1
        self._say_folded(action)

    def _nested_under(self, action: Card) -> range:
        start = next(at for at in reversed(range(len(self.cards))) if self.cards[at] is action) + 1
        rest = range(start, len(self.cards))
        return range(start, next((at for at in rest if not self.cards[at].depth), len(self.cards)))

    def _say_folded(self, action: Card) -> None:
        hidden = len(self._folded.get(action, ()))
        action.aside = f"▸ {hidden} folded" if hidden else "▾ enter folds"
        self.touch()

    def action_fold(self) -> None:
        """On the call of a sub-agent, it hides and shows that agent's cards."""
        action = self.card
        under = self._nested_under(action) if action and not action.depth else range(0)
        if action is None or not (under or action in self._folded):
            super().action_fold()
        elif under:
            self._folded[action] = self.cards[under.start : under.stop]
            del self.cards[under.start : under.stop]
            self._say_folded(action)
        else:
            self.cards[under.start : under.start] = self._folded.pop(action)
            self._say_folded(action)

    def select_latest(self) -> None:
        """Select the last card of the run itself that is on screen, passing over notices."""
        shown = [index for index, _ in self._rows if 0 <= index < len(self.cards)]
        self.selected = next((at for at in reversed(shown) if self.cards[at].event), None)
        self.redraw()

    def next_figure(self) -> None:
        """Jump to the source of one figure of the answer after another."""
        if self.card and self.card.kind == "answer":
            answer: Card | None = self.card
        elif self.mark:
            answer = self._figure[0]
        else:
            answer = next((card for card in reversed(self.cards) if card.kind == "answer"), None)
        found = list(dict.fromkeys(f.text for f in figures.find(answer.text))) if answer else []
        if not found:
            self.notify("There is no answer with a figure.")
            return
        at = (self._figure[1] + 1) % len(found) if self._figure[0] is answer else 0
        self._figure = answer, at
        self._jump(found[at])

    def clicked(self, card: Card, row: Strip, x: int) -> None:
        at = len(row.crop(0, x).text)
        for figure in figures.find(row.text):
            if card.kind == "answer" and figure.start <= at < figure.end:
                self._jump(figure.text)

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
            self.select(at, figure)
