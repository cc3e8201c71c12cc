"""What each event changes on the page. `static/page.js` applies the changes as they come."""

from dataclasses import replace
from typing import Any

from agent import events as ev
from agent.history import History, Run
from agent.text import backend_text
from tui.present import cards, totals
from tui.web.markup import card_html, escape, shown

Change = dict[str, Any]
MOST_PIPS = 12


def gauge_html(run: Run) -> str:
    step, (full, empty) = totals.step_of(run), totals.gauge(run, MOST_PIPS)
    spent = step >= run.max_iterations and not (run.end and run.end.answer is not None)
    texts = totals.spent(run) + ([cards.duration(run.end.seconds)] if run.end else [])
    return (
        f'<span class="who">{escape(backend_text(run.backend, run.model))}</span>'
        f'<span class="steps">step {step}/{run.max_iterations}</span>'
        f'<span class="pips{" spent" * spent}" aria-hidden="true">'
        f"{'<i class=full></i>' * full}{'<i></i>' * empty}</span>"
        f'<span class="totals">{" · ".join(texts)}</span>'
    )


class View:
    def __init__(self, *, whole: bool = False) -> None:
        self.history, self._whole = History(), whole
        self._starts: list[ev.RunStart] = []  # of the runs on the page
        self._step = 0  # of the last card that had one
        self._draft: str | None = None  # the part of the reply that is streaming in

    def change(self, event: ev.Event) -> Change:
        change: Change = {"type": event.type}
        if isinstance(event, ev.Delta):
            return change | self._streamed(event)
        if isinstance(event, ev.Running):
            running = card_html(cards.running_card(event), numbered=False, draft=True)
            return change | {"draft": running}
        if isinstance(event, ev.RunStart) and not event.resumed:
            # A run that is on the page starts again when the presenter forks or changes branch.
            same = (at for at, start in enumerate(self._starts) if start is event)
            change["run"] = at = next(same, len(self._starts))
            self._starts[at:], self._step, self.history = [event], 0, History()
        if card := cards.card_for(event):
            if isinstance(event, ev.Observation):
                cards.add_diff(card, event)
            if isinstance(event, ev.RunEnd):
                change["reason"] = event.reason
                card = replace(card, footer=f"{card.footer}\n{cards.totals_text(event)}")
            numbered = card.step not in (0, self._step)
            change["card"] = card_html(card, numbered=numbered, whole=self._whole)
            self._step, self._draft = card.step or self._step, None
        if isinstance(
            event, ev.RunStart | ev.Handover | ev.Prompt | ev.Usage | ev.Nested | ev.RunEnd
        ):
            self._count(event)
            change["gauge"] = gauge_html(self.history.run)
        return change

    def _count(self, event: ev.Event) -> None:
        """The history here holds only the run's totals, and none of its steps."""
        if isinstance(event, ev.RunEnd):
            self.history.run.end = event
        else:
            self.history.record(event)

    def _streamed(self, delta: ev.Delta) -> Change:
        if delta.part == self._draft:
            return {"text": shown(delta.text)}
        if not delta.text.strip():
            return {}
        numbered = delta.part == "thought" and self._draft is None and delta.step != self._step
        card = cards.Card(delta.part, delta.part.title(), delta.text.lstrip(), delta.step)
        self._draft = delta.part
        return {"draft": card_html(card, numbered=numbered, draft=True)}
