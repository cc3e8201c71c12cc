"""A trace as one file: the live page's cards with no script, or Markdown."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agent import events as ev
from agent.conversation.trace import FORMAT, Trace
from agent.support.files import InputError, decode, trying_to, write_bytes
from agent.support.text import backend_text, clip
from tui.present import cards
from tui.present.dealer import cards_for
from tui.present.inspection import Exchanges
from tui.session.conversations.traces import free_path
from tui.settings import Settings
from tui.web.markup import card_html, page_of, shown, theme_of
from tui.web.view import Shows, View, gauge_html

FORMATS = {"html": "html", "md": "md", "markdown": "md"}
UNFINISHED = cards.Card("stopped", "Unfinished", "The trace ends here, before its run did.")
SUB_AGENT = '<details class="sub" open><summary>Steps of the sub-agent</summary>{}</details>'
VERBATIM = ("action", "observation", "failure")


def format_of(name: str) -> str:
    return FORMATS.get(Path(name).suffix[1:].lower(), "html")


def rendered(trace: Trace, format: str, settings: Settings) -> str:
    return as_markdown(trace) if format == "md" else as_html(trace, theme_of(settings))


def save(text: str, name: str, usual: str, mode: int) -> Path:
    """Under the `name` that a person gave, or else the `usual` one or the next that is free."""
    path = Path(os.path.expanduser(name)) if name else free_path(Path(usual))
    with trying_to(f"write {path}", "Choose another name."):
        if _is_trace(path):
            raise InputError(f"{path} is a trace. Choose another name.")
        if path.exists() and not path.is_file():
            path.write_bytes(text.encode())  # a pipe or a device is written to, not replaced
        else:
            write_bytes(path, text.encode("utf-8", "replace"), mode=mode)
    return path


def _is_trace(path: Path) -> bool:
    """Of any version, so not by `trace.check`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rf'\s*{{.*"format":\s*"{FORMAT}"', decode(file.read(1000)).text))


def as_html(trace: Trace, theme: str) -> str:
    view = View(Shows(requests=True, private=True, whole=True))
    parts: dict[object, str] = {}
    nested: dict[object, list[str]] = {}  # by the id of the action that has called a sub-agent
    for at, change in enumerate(map(view.change, trace.events)):
        html = "</section><section>" * bool(change.get("run"))
        html += change.get("exchange", "") + change.get("card", "")
        if html and change.get("under"):
            nested.setdefault(change["under"], []).append(html)
        elif html:
            parts[change.get("id", at)] = html
    for id, steps in nested.items():
        parts[id] += SUB_AGENT.format("\n".join(steps))
    ending = [] if view.history.run.end else [card_html(UNFINISHED)]
    task = next((event.task for event in trace.events if isinstance(event, ev.RunStart)), "")
    runs = "\n".join(["<section>", *parts.values(), *ending, "</section>"])
    title = f"{clip(task, 60)} · mini-agent"
    return page_of(title, theme, gauge=gauge_html(view.history.run), runs=runs)


def as_markdown(trace: Trace) -> str:
    title = f"# mini-agent trace {_escaped(clip(trace.id, 60))}"
    return "\n\n".join(filter(None, [title, *_steps(trace), *_exchanges(trace)])) + "\n"


def _steps(trace: Trace) -> Iterator[str]:
    found, step = cards_for(trace.events), 0
    ended = found and isinstance(found[-1].event, ev.RunEnd)
    for card in found if ended else [*found, UNFINISHED]:
        event = card.event
        if card.step not in (0, step):
            yield f"### Step {card.step}"
        step = 0 if card.kind == "task" else card.step or step
        titled = card.kind == "task" or isinstance(event, ev.RunEnd)
        yield from (f"## {card.label}" if titled else _head(card), _body(card))
        for detail in card.details:
            yield from (_head(detail), _fenced(detail.text))
        notes = [card.warning, card.footer]
        if isinstance(event, ev.RunStart):
            notes.append(backend_text(event.backend, event.model))
        elif isinstance(event, ev.RunEnd):
            notes.append(cards.totals_text(event))
        yield from (_escaped(" ".join(note.split())) for note in notes)


def _exchanges(trace: Trace) -> Iterator[str]:
    """These come last, as Markdown cannot fold them away."""
    exchanges, tasks = Exchanges(), 0
    yield "## Requests and raw replies"
    for event in trace.events:
        tasks += isinstance(event, ev.RunStart) and not event.resumed
        if exchange := exchanges.add(event, ""):
            yield f"### {_escaped(clip(exchange.title, 100))}" + f", task {tasks}" * (tasks > 1)
            for card in exchange.cards:
                yield from (_head(card), card.text and _fenced(card.text))


def _head(card: cards.Card) -> str:
    aside = _escaped(" ".join(card.aside.split()))
    return f"**{_escaped(clip(card.label, 40))}**{aside and f' ({aside})'}"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{shown(text)}\n{fence}"


def _body(card: cards.Card) -> str:
    text = shown(card.text)
    laid_out = re.search(r"^([ \t|]|```)", text, re.MULTILINE)  # a quote would lose the layout
    if card.kind in VERBATIM or laid_out:
        return _fenced(text)
    text = _escaped(text)
    if card.kind == "answer":  # bold is the one mark that is kept
        text = re.sub(r"(?<!\S)\\\*\\\*(\w(?:[^*\n]*\w)?)\\\*\\\*(?![\w\\])", r"**\1**", text)
    return "> " + re.sub(r"(?<=[^\n])\n(?=[^\n])", "  \n", text).replace("\n", "\n> ")


def _escaped(text: str) -> str:
    marks = r"[\\`*_\[\]<>&~|$#]|^[-+=]|(?<=\d)[.)](?=\s|$)"
    return re.sub(marks, r"\\\g<0>", shown(text), flags=re.MULTILINE)
