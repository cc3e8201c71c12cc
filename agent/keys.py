"""Keep secrets from models, traces and screens, and mini-agent's own keys from child processes."""

import functools
import json
import os
import re
import weakref
from collections.abc import Container, Iterator
from typing import Any, Protocol

VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "LLM_API_KEY")
SHORTEST = 8  # hiding anything shorter wherever it stands would mangle ordinary words
SHORTEST_PART = 4  # characters of a key that are hidden where a text was cut
HIDDEN = "[key hidden]"
_SECRET_NAME = re.compile(
    r"PASS(WORD|WD|PHRASE)|SECRET|(API|ACCESS|PRIVATE)_?KEY|TOKEN(_|$)|._(KEY|PWD?|PAT)$"
    r"|(^|_)(PASS|AUTH|AUTHORIZATION|CREDENTIALS?|SALT|COOKIE|KEY_DATA)$"
)
# A name that ends so is about a secret at most: PASSWORD_FILE, TOKEN_URL.
ORDINARY_NAME = re.compile(
    r"(?i)(^|_)(FILE|PATH|DIR|UR[LI]|ENDPOINT|HOST|PORT|(HOST|USER)?NAME|USER|TYPE|MODEL?|ENV|TTL"
    r"|PROVIDER|BACKEND|REGION|VERSION|LEVEL|LIMIT|LENGTH|TIMEOUT|ENABLED|PREFIX|HEADER|COMMAND)$"
)
_USUAL_WORDS = ("postgres", "postgresql", "rabbitmq", "localhost", "development", "production")
# What documents and templates write in the place of a secret, and what is a usual word too.
_PLACEHOLDER = re.compile(
    r"(?i)pass(word|wd)?|pwd?|secret|token|(change|replace)[-_ ]?(me|this)|your[-_ ][a-z_ -]*"
    r"|true|false|none|null|x+|\W*|\$[{(].*|(?-i:\$[A-Z_]+)|\{.*\}|<.*>|%(\(\w+\))?s|%\w+%"
)
URL_PASSWORD = re.compile(r"""://[^\s/:@"'<>\[]{0,200}:(?!\d+[?#,])([^\s/"'<>]{1,200})@""")
# The library knows a private key only if it is whole, and not in a diff or cut short.
_KEY_START = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:(?!-----).){,9999})", re.S)
KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}=*")
_KEY_PART = re.compile(r"[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+")
_JOINERS = re.compile(r"\\[nrt]|\x1b\[[\d;]*m")  # they make a token look like part of a word
_SET_IN_A_FILE = re.compile(r"""["']\Z|\b[A-Z_]+(=|: )\Z""")
Span = tuple[int, int]


class Source(Protocol):
    def learn(self, mentions: str) -> None:
        """Call `keys.learn` with its new secrets. `mentions` may name files that hold more."""


_known: set[str] = set()  # mini-agent's own keys, which are never revealed
_names: dict[str, set[str]] = {}  # the user's secrets, each with its variables and files
_beside_name: set[str] = set()  # those of them that are hidden only in NAME=value
_revealed: set[str] = set()
# Whether each has been asked yet. Unlike a weak dictionary, this can be listed from any thread.
_sources: dict[weakref.ref[Source], bool] = {}


def remember(key: str | None) -> None:
    if key and len(key.strip()) >= SHORTEST:
        _known.add(key.strip())


def remember_environment() -> None:
    for name, value in os.environ.items():
        remember(value if name in VARIABLES else None)
        learn_variable(name, value)


def watch(source: Source) -> None:
    """Hide its secrets, for as long as somebody else holds on to it."""
    _sources.setdefault(weakref.ref(source, _sources.pop), False)


def refresh(mentions: str = "") -> None:
    for reference in list(_sources):
        if source := reference():
            source.learn(mentions)
            _sources[reference] = True


def learn_variable(name: str, value: str, file: str = "") -> None:
    """Hide its value if its name says that it is secret, and any password in a URL."""
    for password in URL_PASSWORD.findall(value):
        learn(password, name, file)
    if names_a_secret(name):
        a_path = value.startswith(("/", "~/")) and os.path.exists(os.path.expanduser(value))
        learn("" if a_path else re.sub("^(Bearer|Basic) ", "", value), name, file)


def names_a_secret(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).upper()
    return bool(_SECRET_NAME.search(words)) and not ORDINARY_NAME.search(words)


def learn(secret: str, *names: str, everywhere: bool = True) -> None:
    """A secret of several lines is hidden line by line, so that a text keeps its line numbers."""
    for line in map(str.strip, secret.splitlines()):
        if line.startswith("-----") or _PLACEHOLDER.fullmatch(line) or line == HIDDEN:
            continue
        for value in {line, json.dumps(line)[1:-1]}:  # a tool may give it as JSON
            if everywhere and len(line) >= SHORTEST and line not in _USUAL_WORDS:
                _beside_name.discard(value)
            elif value not in _names:
                _beside_name.add(value)
            _names[value] = _names.get(value, set()) | set(filter(None, names))


def reveal(name: str) -> None:
    """Stop hiding the value of a variable, those of a key file, or one that starts like this."""
    _revealed.add(name.strip())


def hidden_names() -> list[str]:
    remember_environment()
    refresh()
    return sorted(set().union(*_names.copy().values()) - _revealed - set(VARIABLES))


def spans(text: str) -> list[Span]:
    """Where the secrets stand, in order. None of them reaches over a line's end."""
    if not all(_sources.values()):  # a program's first text comes before its first run
        remember_environment()
        refresh()
    theirs = (span for span in _secrets_in(text) if not _is_revealed(text[slice(*span)]))
    ours = (span for key in (*_known, HIDDEN) for span in _places(key, text))
    merged: list[Span] = []
    for start, end in sorted([*ours, *theirs]):
        if merged and start < merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _secrets_in(text: str) -> Iterator[Span]:
    yield from _by_their_look(text)
    for value in [value for value in list(_names) if value in text]:
        if value not in _beside_name:
            yield from _places(value, text)
            continue
        names = "|".join(map(re.escape, _names[value]))
        setting = rf"""\b(?:{names})\\?["']?(?: ?[=:] ?| )\\?["']?({re.escape(value)})(?![\w.(-])"""
        yield from (match.span(1) for match in re.finditer(setting, text))


def _by_their_look(text: str) -> Iterator[Span]:
    """Tokens, private keys, and passwords in URLs."""
    for match in URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.fullmatch(match[1]):
            yield match.span(1)
    yield from (line.span() for line in private_key_lines(text))
    if len(text) < 12 or not (library := _library()):
        return
    plain = _JOINERS.sub(lambda match: "\n" * len(match[0]), text)
    plain = plain if plain.isascii() else plain.encode("utf-8", "replace").decode()
    limits = library.WholeInputLimits(max_input_bytes=4 * len(text), max_findings=len(text))
    for found in library.scan(plain, limits=limits):
        value, before = plain[found.start : found.end], plain[max(0, found.start - 9) : found.start]
        if not (_PLACEHOLDER.fullmatch(value) or _is_code(found.type, value, before)):
            lines = re.finditer(r"(?m)^[ \t]*(?![ \t]|-----)([^\r\n]+)", value)
            yield from ((found.start + x.start(1), found.start + x.end(1)) for x in lines)


def private_key_lines(text: str) -> Iterator[re.Match[str]]:
    for key in _KEY_START.finditer(text):
        if KEY_LINE.search(key[1]):  # and not only code that names such a key
            yield from _KEY_PART.finditer(text, *key.span(1))


def _is_code(kind: str, value: str, before: str) -> bool:
    """The library takes anything after `api_key =` for a secret, a variable's name included."""
    literal = _SET_IN_A_FILE.search(before) and not re.search(r"[\s_.(\[{]", value)
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return kind == "contextual_secret" and not (literal and mixed)


@functools.cache
def _library() -> Any:
    try:
        import redact_secret
    except ImportError:  # `agent` runs on the standard library alone
        return None
    return redact_secret


def _places(value: str, text: str) -> Iterator[Span]:
    return (match.span() for match in re.finditer(re.escape(value), text if value in text else ""))


def _is_revealed(value: str) -> bool:
    starts = tuple(name for name in _revealed if len(name) >= SHORTEST_PART)
    return value.startswith(starts) or not _revealed.isdisjoint(_names.get(value, ()))


def redact(text: str, only: Container[str] | None = None) -> str:
    """The text with its secrets hidden, or `only` those that are named."""
    found = [(a, b) for a, b in spans(text) if only is None or text[a:b] in only]
    return _without(found, text, 0, len(text))


def redact_part(before: str, part: str, after: str) -> str:
    """A part of a longer text. What is around it tells if it starts or ends inside a secret."""
    text, start, end = before + part + after, len(before), len(before) + len(part)
    return _without([(a, b) for a, b in spans(text) if a < end and b > start], text, start, end)


def _without(found: list[Span], text: str, start: int, end: int) -> str:
    starts, ends = [start, *(b for _, b in found)], [*(a for a, _ in found), end]
    return HIDDEN.join(text[a:b] for a, b in zip(starts, ends, strict=True))


def redact_keys(text: str) -> str:
    """For what a person approves. It must be whole, and a command could hide in a "password"."""
    return redact(text, _known)


def redact_data(data: Any) -> Any:
    """Each text inside JSON data. Hiding something in the JSON itself could break it."""
    if isinstance(data, dict):
        return {redact_data(key): redact_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(redact_data, data))
    return redact(data) if isinstance(data, str) and not data.startswith("data:image/") else data


def redact_cut(text: str, *, start: bool = False, end: bool = False) -> str:
    """For a text that was cut at its start or its end, perhaps through a secret."""
    text = redact(text)
    for key in _known | (set(_names) - _beside_name):
        for length in range(min(len(key) - 1, 200), SHORTEST_PART - 1, -1):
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
        and not any(key in value for key in list(_known))
    }
