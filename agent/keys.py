"""Keep API keys out of traces, screens and child processes."""

import os

VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "LLM_API_KEY")
SHORTEST = 8  # anything shorter is a placeholder, and hiding it would mangle ordinary words
SHORTEST_PART = 4  # characters of a key that are hidden where a text was cut
HIDDEN = "[key hidden]"
_known: set[str] = set()


def remember(key: str | None) -> None:
    if key and len(key.strip()) >= SHORTEST:
        _known.add(key.strip())


def remember_environment() -> None:
    for name in VARIABLES:
        remember(os.environ.get(name))


def redact(text: str) -> str:
    for key in sorted(_known, key=len, reverse=True):
        text = text.replace(key, HIDDEN)
    return text


def redact_cut(text: str, *, start: bool = False, end: bool = False) -> str:
    """For a text that was cut at its start or its end, perhaps through a key."""
    text = redact(text)
    for key in _known:
        for length in range(len(key) - 1, SHORTEST_PART - 1, -1):
            if start and text.startswith(key[-length:]):
                text = HIDDEN + text[length:]
            if end and text.endswith(key[:length]):
                text = text[:-length] + HIDDEN
    return text


def child_environment() -> dict[str, str]:
    """This process's environment, less everything that is or holds an API key."""
    remember_environment()
    return {
        name: value
        for name, value in os.environ.items()
        if name not in VARIABLES
        and not name.upper().endswith(("API_KEY", "APIKEY"))
        and redact(value) == value
    }
