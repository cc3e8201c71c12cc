"""Build a complete HTML page, with its style and script inline.

The page's Content Security Policy (CSP) lists their hashes, so the browser runs no others.
"""

import base64
import hashlib
from pathlib import Path
from string import Template
from typing import NamedTuple

from tui.present.colours import THEMES, Colours
from tui.settings import Settings
from tui.web.markup import escape


class Page(NamedTuple):
    html: str
    policy: str


def theme_of(settings: Settings) -> str:
    """The theme that the user chose, or else "auto", which follows the reader's system."""
    return settings.theme if "theme" in settings.origins else "auto"


def live_page(role: str, theme: str) -> Page:
    """The page that follows a run. `role` is "driver" or "audience".

    Only the driver gets the controls and their script.
    """
    controls = (
        ["driver.js", "dialogs.js", "asking.js", "typing.js", "reading.js"]
        if role == "driver"
        else []
    )
    scripts = ["page.js", *controls, "connection.js"]
    parts = {"buttons": _static("buttons.html"), "controls": _static(f"{role}.html")}
    return page_of("mini-agent", theme, "".join(map(_static, scripts)), **parts)


def page_of(title: str, theme: str, script: str = "", **parts: str) -> Page:
    """An export has no script. The `parts` are HTML, for the places in `page.html`."""
    style = _themes() + _static("cards.css") + (_static("live.css") if script else "")
    policy = f"default-src 'none'; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    if script:
        policy += f"; script-src {_hash(script)}; connect-src 'self'"
    html = Template(_static("page.html")).substitute(
        dict.fromkeys(("buttons", "controls", "gauge", "runs"), "") | parts,
        title=escape(title),
        theme=theme,
        policy=policy,
        style=style,
        script=script and f'<script type="module">{script}</script>',
    )
    return Page(html, policy)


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
