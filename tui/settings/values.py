"""Check one setting's value. Each reader raises ValueError with what it wanted."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.backends.wire.http import is_web_address
from agent.support.files import InputError
from agent.support.text import clip

Reader = Callable[[Any], Any]


def checked(reader: Reader, value: Any, where: str) -> Any:
    try:
        return reader(value)
    except ValueError as error:
        given = "" if "key" in where.lower() else f", not {clip(repr(value), 60)}"
        raise InputError(f"{where} must be {error}{given}.") from None


def number(kind: type[int] | type[float], least: float, most: float = 1e12) -> Reader:
    def read(value: Any) -> float:
        try:
            amount = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            amount = math.nan
        if not least <= amount <= most or kind(amount) != amount:
            if most < amount <= 1e12:
                raise ValueError(f"at most {most:,}")
            whole = "whole " * (kind is int)
            bound = "above 0" if 0 < least < 1 else f"of {least} or more"
            raise ValueError(f"a {whole}number {bound}")
        return kind(amount)

    return read


def share(value: Any) -> float:
    """From 0 to 1, or a percentage."""
    whole = 100 if (digits := str(value).strip()).endswith("%") else 1
    try:
        return float(number(float, 0, whole)(digits.removesuffix("%")) / whole)
    except ValueError:
        raise ValueError("a share such as 0.8 or 80%") from None


def one_of(*choices: str) -> Reader:
    def read(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return word

    return read


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text in quotes")
    return value.strip()


def switch(value: Any) -> bool:
    return bool(one_of("true", "false")(value) == "true")


def path(value: Any) -> Path:
    try:
        return Path(text(value)).expanduser()
    except RuntimeError:
        raise ValueError("a path whose ~ names a real user") from None


def url(value: Any) -> str:
    if not (isinstance(value, str) and is_web_address(text(value))):
        raise ValueError("a URL such as http://127.0.0.1:11434/v1")
    return text(value)


def words(value: Any) -> list[str]:
    """A list, or one text with commas."""
    items = value if isinstance(value, list) else [value]
    return [word.strip() for item in items for word in text(item).split(",") if word.strip()]


def some_of(*choices: str) -> Reader:
    return lambda value: [one_of(*choices)(word) for word in words(value)]


def paths(value: Any) -> list[Path]:
    return [path(item) for item in (value if isinstance(value, list) else [value])]


def table(read: Reader, wanted: str) -> Reader:
    def read_table(value: Any) -> dict[str, Any]:
        try:
            return {name: read(item) for name, item in value.items()}
        except (AttributeError, ValueError):
            raise ValueError(f"a table of {wanted}") from None

    return read_table


def price(value: Any) -> dict[str, float]:
    if not {"input", "output"} <= value.keys() <= {"input", "output", "cached", "cache_write"}:
        raise ValueError
    return {name: number(float, 0)(amount) for name, amount in value.items()}


prices = table(price, "models, each {input = 1.0, output = 5.0} in USD per million tokens")
approval = table(one_of("allow", "ask", "deny"), 'tools, each "allow", "ask" or "deny"')
