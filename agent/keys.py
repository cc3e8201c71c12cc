"""Keep API keys out of traces, screens and child processes."""

import os

VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "LLM_API_KEY")
SHORTEST = 8  # anything shorter is a placeholder, and hiding it would mangle ordinary words
_known: set[str] = set()


def remember(key: str | None) -> None:
    if key and len(key.strip()) >= SHORTEST:
        _known.add(key.strip())


def remember_environment() -> None:
    for name in VARIABLES:
        remember(os.environ.get(name))


def redact(text: str) -> str:
    for key in sorted(_known, key=len, reverse=True):
        text = text.replace(key, "[key hidden]")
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
