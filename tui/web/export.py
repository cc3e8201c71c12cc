"""A trace as one file: the live page's cards with no script, or Markdown."""

import re

from agent import events as ev
from agent.text import backend_text, clip
from agent.trace import Trace
from tui.present import cards
from tui.web.markup import card_html, shown
from tui.web.page import Page, still_page
from tui.web.view import View, gauge_html

UNFINISHED = "The trace ends here, before its run did."
VERBATIM = ("action", "observation", "failure")


def as_html(trace: Trace, theme: str) -> Page:
    view, parts = View(whole=True), []
    for change in map(view.change, trace.events):
        parts += ["</section><section>"] if change.get("run") else []
        parts += [change["card"]] if "card" in change else []
    if not view.history.run.end:
        parts.append(card_html(_unfinished(), numbered=False))
    task = next((event.task for event in trace.events if isinstance(event, ev.RunStart)), "")
    runs = "\n".join(["<section>", *parts, "</section>"])
    return still_page(f"{clip(task, 60)} · mini-agent", theme, gauge_html(view.history.run), runs)


def as_markdown(trace: Trace) -> str:
    blocks, step = [f"# mini-agent trace {_escaped(clip(trace.id, 60))}"], 0
    found = cards.cards_for(trace.events)
    ended = found and isinstance(found[-1].event, ev.RunEnd)
    for card in found if ended else [*found, _unfinished()]:
        event = card.event
        if card.step not in (0, step):
            blocks.append(f"### Step {card.step}")
        step = 0 if card.kind == "task" else card.step or step
        titled = card.kind == "task" or isinstance(event, ev.RunEnd)
        aside = card.aside and f" ({card.aside})"
        blocks += [f"## {card.label}" if titled else f"**{card.label}**{aside}", _body(card)]
        notes = [card.warning, card.footer]
        if isinstance(event, ev.RunStart):
            notes.append(backend_text(event.backend, event.model))
        elif isinstance(event, ev.RunEnd):
            notes.append(cards.totals_text(event))
        blocks += [_escaped(" ".join(note.split())) for note in notes]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _unfinished() -> cards.Card:
    return cards.Card("stopped", "Unfinished", UNFINISHED)


def _body(card: cards.Card) -> str:
    text = shown(card.text)
    laid_out = re.search(r"^([ \t|]|```)", text, re.MULTILINE)  # a quote would lose the layout
    if card.kind in VERBATIM or laid_out:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}text\n{text}\n{fence}"
    text = _escaped(text)
    if card.kind == "answer":  # bold is the one mark that is kept
        text = re.sub(r"(?<!\S)\\\*\\\*(\w(?:[^*\n]*\w)?)\\\*\\\*(?![\w\\])", r"**\1**", text)
    return "> " + re.sub(r"(?<=[^\n])\n(?=[^\n])", "  \n", text).replace("\n", "\n> ")


def _escaped(text: str) -> str:
    marks = r"[\\`*_\[\]<>&~|$#]|^[-+=]|(?<=\d)[.)](?=\s|$)"
    return re.sub(marks, r"\\\g<0>", shown(text), flags=re.MULTILINE)
