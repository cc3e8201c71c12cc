"""Convert one value that a model sent in the wrong type, or say what is wrong with it."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from agent.calling.schema import type_text
from agent.text import as_json, clip, encodable

Path = tuple[str | int, ...]  # the keys and indexes that lead to a value in the arguments
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class ArgumentError(ValueError):
    """The message says what is wrong, in words for the model."""

    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message)
        self.path = path


def means_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in ("null", "none"))


def to_type(kind: str | None, value: Any) -> Any:
    """The value as a JSON Schema type. Raises ValueError if it has no plain meaning as one."""
    match kind, value:
        case _, float() if not math.isfinite(value):
            raise ValueError
        case (None, _) | ("string", str()) | ("object", dict()):
            return value
        case _ if means_nothing(value):
            if kind == "null":
                return None
        case "boolean", bool() | str() | int() if str(value).strip().lower() in _TRUTH:
            return _TRUTH[str(value).strip().lower()]
        case _, bool():
            raise ValueError
        case "string", int() | float():
            return str(value)
        case "integer" | "number", str():
            whole = re.fullmatch(r"\s*[-+]?\d+\s*", value)
            return to_type(kind, int(value) if whole else float(value))
        case "integer", int() | float() if value == int(value):
            return int(value)
        case "number", int() | float():
            return value
        case "array", list() | tuple():
            return list(value)
        case "array", str() if not value.lstrip().startswith("["):
            return [value]
        case "array" | "object", str() if not isinstance(parsed := json.loads(value), str):
            return to_type(kind, parsed)
    raise ValueError


def to_choice(choices: Sequence[Any], value: Any) -> Any:
    """The choice that the value is, perhaps in another letter case. Raises ValueError."""
    if value in choices:
        return value
    (choice,) = (c for c in choices if str(c).lower() == str(value).strip().lower())
    return choice


def encodable_copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {encodable(str(key)): encodable_copy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encodable_copy(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ArgumentError(f"{value} is not a number that can be sent")
    return encodable(value) if isinstance(value, str) else value


def name_of(path: Path) -> str:
    """Such as 'guests[0].name', in quotes."""
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return repr(clip(text.removeprefix("."), 100)) if path else "the arguments"


def missing(path: Path, names: Sequence[str]) -> ArgumentError:
    listed = " and ".join(name_of((*path, name)) for name in names)
    return ArgumentError(f"{listed} must be given", (*path, names[0]))


def wrong(path: Path, schema: Any, value: Any) -> ArgumentError:
    """It names the nearest choice: a small model overlooks "metres" when it wrote "meters"."""
    import difflib

    problem = f"{name_of(path)} must be {clip(type_text(schema), 400)}"
    words = [choice for choice in schema.get("enum") or () if isinstance(choice, str)]
    if isinstance(value, str) and (close := difflib.get_close_matches(value[:100], words, 1)):
        problem += f". Write {path[-1]}={as_json(close[0])} if you mean that"
    return ArgumentError(problem, path)
