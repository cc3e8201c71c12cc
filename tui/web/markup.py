"""Render cards and whole pages as HTML, live and for exports.

All untrusted text, such as a model's or a tool's, is escaped here. A page has its style and script
inline, and its Content Security Policy (CSP) lists their hashes, so the browser runs no others.
"""

import base64
import functools
import hashlib
import html
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from agent import events as ev
from agent.keys import redact
from tui.present.cards import Card, any_of, fold
from tui.present.colours import THEMES, Colours
from tui.present.inspection import AS_BEFORE, Exchange
from tui.present.markdown import parser
from tui.present.safe import inert
from tui.settings import Settings

FOLD_ROWS, ROW = 12, 120  # what a card shows before it is unfolded, and the characters of a row
DIFF = {"+": "added", "-": "removed", "@": "hunk"}
LONGEST_LIVE = 50_000  # characters of a live card; an export has them all
LONGEST_MARKDOWN = 20_000  # parsing more would hold up the run
Draw = Callable[[str], str]  # makes HTML of a text


def shown(text: str) -> str:
    """Make control codes visible and hide API keys. This does not escape HTML."""
    return redact(inert(text))


def escape(text: str) -> str:
    return html.escape(shown(text))


def card_html(card: Card, *, numbered: bool = False, whole: bool = False) -> str:
    """`numbered` shows the step number. `whole` leaves nothing out, for an export."""
    text, event = _limited(card.text, whole), card.event
    draw = diff_html if card.diff else html.escape
    if isinstance(event, ev.RunEnd) and card.kind == "answer":
        body = _answer(text, event.unsupported)
    elif isinstance(event, ev.RunEnd) or card.label in ("Notice", "Retry", "Hand-over"):
        body = _plain(text, _with_code)
    elif card.kind == "action":
        body = _folded(card, 2, whole, _with_name)  # a call may hold a whole file
    elif card.open:
        body = _plain(text, draw)
    else:
        body = _folded(card, FOLD_ROWS, whole, draw)
    for detail in card.details:
        title, text = detail.label, _limited(detail.text, whole)
        if detail.shut:
            place, _, text = text.partition("\n")
            title += f": {html.escape(place)}"
        body += _details(
            title, _plain(text, functools.partial(_marked, words=detail.marks, why="In the answer"))
        )
    for name, note in (("warning", card.warning), ("footer", card.footer)):
        body += note and f'<p class="{name}">{escape(note)}</p>'
    marks = {"numbered": numbered, "draft": card.draft, "typing": card.typing, "wide": card.wide}
    classes = " ".join(["card", card.kind, *(name for name, on in marks.items() if on)])
    return (
        f'<article class="{classes}" id=c{card.id}>'
        f'<span class="step">{card.step if numbered else ""}</span>'
        f'<span class="label">{escape(card.label)}</span><div class="body">{body}</div>'
        f'<span class="aside">{escape(card.aside)}</span></article>'
    )


def exchange_html(exchange: Exchange, *, whole: bool = False) -> str:
    rows = []
    for card in exchange.cards:
        mark = f"<i>{escape(card.aside)}</i>"
        if card.label in exchange.earlier and card.aside == AS_BEFORE:
            mark = f'<a href="#{exchange.earlier[card.label]}">{AS_BEFORE}</a>'
        look = "cut" if card.kind == "failure" else "new" * (card.aside == "new")
        body = _folded(card, 1 if card.shut else 40, whole) if card.text else ""
        rows.append(f'<div class="part {look}"><b>{escape(card.label)}</b>{mark}{body}</div>')
    return (
        f'<details class="exchange"><summary>{escape(exchange.title)}: request and raw reply'
        f"<i>{escape(exchange.aside)}</i></summary><div id={exchange.id}>{''.join(rows)}</div>"
        "</details>"
    )


def diff_html(text: str) -> str:
    lines = ((DIFF.get(line[:1]), html.escape(line)) for line in text.split("\n"))
    return "\n".join(f"<span class={look}>{line}</span>" if look else line for look, line in lines)


def _limited(text: str, whole: bool) -> str:
    text = shown(text)
    if whole or len(text) <= LONGEST_LIVE:
        return text
    return f"{text[:LONGEST_LIVE]}\n[{len(text) - LONGEST_LIVE:,} more characters in the trace]"


def _with_code(text: str) -> str:
    """Our own messages put commands in backticks."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text))


def _with_name(call: str) -> str:
    return re.sub(r"^[\w-]+(?=\()", r"<b>\g<0></b>", html.escape(call))


def _plain(text: str, draw: Draw = html.escape) -> str:
    return f'<div class="text" dir="auto">{draw(text)}</div>'


def _details(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>{body}</details>"


def _folded(card: Card, rows: int, whole: bool, draw: Draw = html.escape) -> str:
    head, rest, end = fold(shown(card.text), rows, ROW * (10 if card.wide else 1), card.label)
    more = rest and _details(f"{len(rest):,} more characters", _plain(_limited(rest, whole), draw))
    return _plain(head, draw) + more + (end and _plain(end, draw))


def _answer(text: str, unsupported: Sequence[str]) -> str:
    if len(text) > LONGEST_MARKDOWN:
        return _plain(text, lambda text: _marked(text, unsupported))
    prose = _markdown().render(text, {"unsupported": unsupported})
    return f'<div class="prose" dir="auto">{prose}</div>'


def _marked(text: str, words: Sequence[str], why: str = "Not found in any observation") -> str:
    """Escape the text, and highlight the words in it."""
    parts, mark = re.split(any_of(words), text), f'<mark title="{why}">{{}}</mark>'
    escaped = enumerate(map(html.escape, parts))
    return "".join(mark.format(part) if at % 2 else part for at, part in escaped)


@functools.cache
def _markdown() -> MarkdownIt:
    markdown = parser()
    for kind in ("text", "code_inline", "code_block", "fence"):
        markdown.add_render_rule(kind, _content)
    for kind in ("link", "table", "th", "td", "bullet_list", "ordered_list"):
        markdown.add_render_rule(f"{kind}_open", _opening)
    return markdown


def _content(renderer: RendererHTML, tokens: Sequence[Token], at: int, _: Any, env: Any) -> str:
    token = tokens[at]
    text = _marked(inert(token.content), env["unsupported"])  # a link's %1b is a control code
    if token.block:
        text = diff_html(inert(token.content)) if token.info == "diff" else text
        return f"<pre><code>{text}</code></pre>"
    return text if token.type == "text" else f"<code>{text}</code>"


def _opening(renderer: RendererHTML, tokens: Sequence[Token], at: int, *context: Any) -> str:
    attributes = tokens[at].attrs
    if "href" in attributes:
        attributes.update(target="_blank", rel="noreferrer", title=attributes["href"])
    if tokens[at].tag in ("table", "ul", "ol"):
        attributes["dir"] = "auto"
    if style := attributes.pop("style", None):  # the Content Security Policy forbids it
        attributes["class"] = str(style).removeprefix("text-align:")
    return renderer.renderToken(tokens, at, *context)


def theme_of(settings: Settings) -> str:
    """The theme that the user chose, or else "auto", which follows the reader's system."""
    return settings.theme if "theme" in settings.origins else "auto"


def live_page(role: str, theme: str) -> str:
    """The page that follows a run. `role` is "driver" or "audience".

    Only the driver gets the controls and their script.
    """
    controls = ["driver.js", "dialogs.js", "asking.js", "typing.js", "reading.js"]
    scripts = ["page.js", *(controls if role == "driver" else ()), "connection.js"]
    parts = {"buttons": _static("buttons.html"), "controls": _static(f"{role}.html")}
    return page_of("mini-agent", theme, "".join(map(_static, scripts)), **parts)


def page_of(title: str, theme: str, script: str = "", **parts: str) -> str:
    """An export has no script. The `parts` are HTML, for the places in `page.html`."""
    style = _themes() + _static("cards.css") + (_static("live.css") if script else "")
    policy = f"default-src 'none'; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    if script:
        policy += f"; script-src {_hash(script)}; connect-src 'self'"
    return Template(_static("page.html")).substitute(
        dict.fromkeys(("buttons", "controls", "gauge", "runs"), "") | parts,
        title=escape(title),
        theme=theme,
        policy=policy,
        style=style,
        script=script and f'<script type="module">{script}</script>',
    )


def _static(name: str) -> str:
    return (Path(__file__).with_name("static") / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _themes() -> str:
    rules = [
        f":root{{{_variables(THEMES['light'])}}}",
        f"@media screen and (prefers-color-scheme:dark){{:root{{{_variables(THEMES['dark'])}}}}}",
        *(f":root[data-theme={name}]{{{_variables(theme)}}}" for name, theme in THEMES.items()),
        *(f".{kind}{{--kind:var(--{kind})}}" for kind in THEMES["dark"].kinds),
    ]
    return "\n".join(rules) + "\n"


def _variables(colours: Colours) -> str:
    named = {name: value for name, value in vars(colours).items() if isinstance(value, str)}
    values = {**named, **colours.kinds, "tint": f"{colours.tint:.0%}"}
    scheme = f"color-scheme:{'dark' if colours.dark else 'light'};"
    return scheme + "".join(f"--{name}:{value};" for name, value in values.items())
