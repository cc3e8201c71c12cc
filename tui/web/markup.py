"""Render cards as HTML, for the live page and for exports.

All untrusted text, such as a model's or a tool's, is escaped here.
"""

import functools
import html
import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from agent import events as ev
from agent.keys import redact
from tui.present.cards import Card
from tui.present.markdown import parser
from tui.present.safe import inert

FOLD_LINES, FOLD_CHARACTERS = 12, 1_500  # what an observation shows before it is unfolded
LONGEST_LIVE = 50_000  # characters of a live card; an export has them all
LONGEST_MARKDOWN = 20_000  # parsing more would hold up the run


def shown(text: str) -> str:
    """Make control codes visible and hide API keys. This does not escape HTML."""
    return redact(inert(text))


def escape(text: str) -> str:
    return html.escape(shown(text))


def card_html(card: Card, *, numbered: bool, whole: bool = False, draft: bool = False) -> str:
    """Render one card.

    `numbered` shows the step number, on a step's first card. `whole` leaves nothing out, for an
    export.
    """
    text = shown(card.text)
    if not whole and len(text) > LONGEST_LIVE:
        text = f"{text[:LONGEST_LIVE]}\n[{len(text) - LONGEST_LIVE:,} more characters in the trace]"
    event, body = card.event, _plain(text)
    if isinstance(event, ev.RunEnd) and card.kind == "answer":
        body = _answer(text, event.unsupported)
    elif isinstance(event, ev.Action):
        name, bracket, rest = map(html.escape, text.partition("("))
        body = f'<div class="text"><b>{name}</b>{bracket}{rest}</div>'
    elif isinstance(event, ev.Observation):
        body = _folded(text)
        for title, detail in (("Printed", event.printed), ("Traceback", event.traceback)):
            body += _details(title, shown(detail)) if whole and detail else ""
    for name, note in (("warning", card.warning), ("footer", card.footer)):
        body += note and f'<p class="{name}">{escape(note)}</p>'
    classes = (
        f"card {card.kind}"
        + " numbered" * numbered
        + " draft" * draft
        + " nested" * bool(card.depth)
    )
    return (
        f'<article class="{classes}"><span class="step">{card.step if numbered else ""}</span>'
        f'<span class="label">{escape(card.label)}</span><div class="body">{body}</div>'
        f'<span class="aside">{escape(card.aside)}</span></article>'
    )


def _plain(text: str) -> str:
    return f'<div class="text" dir="auto">{html.escape(text)}</div>'


def _details(title: str, text: str) -> str:
    return f"<details><summary>{title}</summary>{_plain(text)}</details>"


def _folded(text: str) -> str:
    head = "\n".join(text[:FOLD_CHARACTERS].split("\n")[:FOLD_LINES])
    rest = text[len(head) :].removeprefix("\n")
    if len(rest) < 200 and rest.count("\n") < 3:
        return _plain(text)
    return _plain(head) + _details(f"{len(rest):,} more characters", rest)


def _answer(text: str, unsupported: Sequence[str]) -> str:
    if len(text) > LONGEST_MARKDOWN:
        return f'<div class="text" dir="auto">{_marked(text, unsupported)}</div>'
    prose = _markdown().render(text, {"unsupported": unsupported})
    return f'<div class="prose" dir="auto">{prose}</div>'


def _marked(text: str, figures: Sequence[str]) -> str:
    """Escape the text and highlight the figures in it. 12 is not highlighted inside 123."""
    if not figures:
        return html.escape(text)
    either = "|".join(map(re.escape, sorted(figures, key=len, reverse=True)))
    parts = re.split(rf"(?<![A-Za-z\d])(?<!\d[.,])({either})(?![.,]?\d)", text)
    mark = '<mark title="Not found in any observation">{}</mark>'
    escaped = enumerate(map(html.escape, parts))
    return "".join(mark.format(part) if at % 2 else part for at, part in escaped)


@functools.cache
def _markdown() -> MarkdownIt:
    markdown = parser()
    for kind in ("text", "code_inline", "code_block", "fence"):
        markdown.add_render_rule(kind, _content)
    for kind in ("link_open", "th_open", "td_open"):
        markdown.add_render_rule(kind, _opening)
    return markdown


def _content(renderer: RendererHTML, tokens: Sequence[Token], at: int, _: Any, env: Any) -> str:
    token = tokens[at]
    text = _marked(inert(token.content), env["unsupported"])  # an entity may be a control code
    if token.block:
        return f"<pre><code>{text}</code></pre>"
    return text if token.type == "text" else f"<code>{text}</code>"


def _opening(renderer: RendererHTML, tokens: Sequence[Token], at: int, *context: Any) -> str:
    attributes = tokens[at].attrs
    if "href" in attributes:
        attributes.update(target="_blank", rel="noreferrer", title=attributes["href"])
    if style := attributes.pop("style", None):  # the Content Security Policy forbids it
        attributes["class"] = str(style).removeprefix("text-align:")
    return renderer.renderToken(tokens, at, *context)
