"""What each event changes on the page. `static/page.js` applies the changes as they come."""

from dataclasses import replace
from typing import Any

from agent import events as ev
from tui import cards
from tui.web.markup import card_html, escape, shown

Change = dict[str, Any]
MOST_PIPS = 12


class Gauge:
    """How much of its budget the last run has spent."""

    def __init__(self) -> None:
        self.who, self.step, self.steps, self.tokens, self.estimated = "", 0, 0, 0, False
        self.cost: float | None = 0.0
        self.end: ev.RunEnd | None = None

    def record(self, event: ev.Event) -> None:
        match event:
            case ev.RunStart() | ev.Handover():
                self.who = cards.backend_text(event.backend, event.model)
                self.steps, self.end = event.max_iterations, None
            case ev.Prompt():
                self.step = event.step
            case ev.Usage():
                self.tokens += event.input_tokens + event.output_tokens
                self.estimated |= event.estimated
                known = self.cost is not None and event.cost is not None
                self.cost = (self.cost or 0) + (event.cost or 0) if known else None
            case ev.RunEnd():
                self.step, self.end = event.iterations, event

    def html(self) -> str:
        pips = min(self.steps, MOST_PIPS)
        full = max(0, min(pips, -(-self.step * pips // max(self.steps, 1))))
        spent = self.step >= self.steps and not (self.end and self.end.answer is not None)
        totals = [cards.tokens_text(self.tokens, self.estimated)]
        totals += [cards.cost_text(self.cost)] if self.cost else []
        totals += [cards.duration(self.end.seconds)] if self.end else []
        return (
            f'<span class="who">{escape(self.who)}</span>'
            f'<span class="steps">step {self.step}/{self.steps}</span>'
            f'<span class="pips{" spent" * spent}" aria-hidden="true">'
            f"{'<i class=full></i>' * full}{'<i></i>' * (pips - full)}</span>"
            f'<span class="totals">{" · ".join(totals)}</span>'
        )


class View:
    def __init__(self, *, whole: bool = False) -> None:
        self.gauge, self._whole = Gauge(), whole
        self._starts: list[ev.RunStart] = []  # of the runs on the page
        self._step = 0  # of the last card that had one
        self._draft: str | None = None  # the part of the reply that is streaming in

    def change(self, event: ev.Event) -> Change:
        change: Change = {"type": event.type}
        if isinstance(event, ev.Delta):
            return change | self._streamed(event)
        if isinstance(event, ev.RunStart) and not event.resumed:
            # A run that is on the page starts again when the presenter forks or changes branch.
            same = (at for at, start in enumerate(self._starts) if start is event)
            change["run"] = at = next(same, len(self._starts))
            self._starts[at:], self._step, self.gauge = [event], 0, Gauge()
        if card := cards.card_for(event):
            if isinstance(event, ev.RunEnd):
                change["reason"] = event.reason
                card = replace(card, footer=f"{card.footer}\n{cards.totals_text(event)}")
            numbered = card.step not in (0, self._step)
            change["card"] = card_html(card, numbered=numbered, whole=self._whole)
            self._step, self._draft = card.step or self._step, None
        if isinstance(event, ev.RunStart | ev.Handover | ev.Prompt | ev.Usage | ev.RunEnd):
            self.gauge.record(event)
            change["gauge"] = self.gauge.html()
        return change

    def _streamed(self, delta: ev.Delta) -> Change:
        if delta.part == self._draft:
            return {"text": shown(delta.text)}
        if not delta.text.strip():
            return {}
        numbered = delta.part == "thought" and self._draft is None and delta.step != self._step
        card = cards.Card(delta.part, delta.part.title(), delta.text.lstrip(), delta.step)
        self._draft = delta.part
        return {"draft": card_html(card, numbered=numbered, draft=True)}
