"""Check a call's arguments against a tool's schema, and convert what is plainly meant."""

import contextlib
import json
import math
from collections.abc import Mapping
from typing import Any

from agent.schema import Schema
from agent.text import as_json, clip, valid

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class ArgumentError(ValueError):
    """The message says what is wrong, in words for the model."""


def check(schema: Schema, args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, converted and in the schema's order."""
    properties, required = schema.get("properties") or {}, schema.get("required") or ()
    extra = {name: value for name, value in args.items() if name not in properties}
    if extra and not schema.get("additionalProperties", not properties):
        raise ArgumentError(f"there is no parameter {clip(str(next(iter(extra))), 60)!r}")
    if missing := [name for name in required if name not in args]:
        raise ArgumentError(f"{' and '.join(map(repr, missing))} must be given")
    checked = {}
    for name, entry in [*properties.items(), *((name, {}) for name in extra)]:
        if name not in args or (args[name] is None and name not in required and _no_null(entry)):
            continue
        try:
            checked[name] = _convert(entry, args[name])
        except (ValueError, TypeError, OverflowError, RecursionError):
            raise ArgumentError(_wrong(name, entry, args[name])) from None
    return checked


def _wrong(name: str, schema: Any, value: Any) -> str:
    """A small model overlooks "meters" among "metres" and "miles" until it is pointed out."""
    import difflib

    problem = f"{name!r} must be {type_text(schema)}"
    choices = schema.get("enum") or () if isinstance(schema, dict) else ()
    words = [choice for choice in choices if isinstance(choice, str)]
    if isinstance(value, str) and (close := difflib.get_close_matches(value[:100], words, 1)):
        return f"{problem}. Write {name}={as_json(close[0])} if you mean that"
    return problem


def type_text(schema: Any) -> str:
    """A type in a word or two: `string`, `list of integer`, `"a" or "b"`."""
    if not isinstance(schema, dict):
        return "any value"
    if options := _options(schema):
        return " or ".join(dict.fromkeys(map(type_text, options)))
    if "enum" in schema:
        return " or ".join(map(as_json, schema["enum"]))
    if schema.get("type") == "array":
        return f"list of {type_text(schema['items'])}" if schema.get("items") else "list"
    return str(schema.get("type", "any value"))


def _options(schema: Schema) -> list[Any]:
    if isinstance(schema.get("type"), list):
        return [schema | {"type": kind} for kind in schema["type"]]
    return schema.get("anyOf") or schema.get("oneOf") or []


def _no_null(schema: Any) -> bool:
    return "null" not in type_text(schema).split(" or ")


def _convert(schema: Any, value: Any) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    if options := _options(schema):
        results = []
        for option in options:
            with contextlib.suppress(ValueError, TypeError):
                results.append(_convert(option, value))
        if not results:
            raise ValueError
        return next((result for result in results if type(result) is type(value)), results[0])
    value = _as(schema.get("type"), schema, value)
    if "enum" not in schema or value in schema["enum"]:
        return value
    (choice,) = (c for c in schema["enum"] if str(c).lower() == str(value).strip().lower())
    return choice


def _as(kind: str | None, schema: Schema, value: Any) -> Any:
    if isinstance(value, str) and kind in ("array", "object"):
        lone = kind == "array" and not value.lstrip().startswith("[")
        value = [value] if lone else json.loads(value)
    match kind, value:
        case "string" | None, str():
            return valid(value)
        case "boolean", bool() | str() | int() if str(value).strip().lower() in _TRUTH:
            return _TRUTH[str(value).strip().lower()]
        case "string" | "integer" | "number", bool():
            raise ValueError
        case "string", int() | float():
            return str(value)
        case "integer" | "number", str():
            whole = value.strip().lstrip("+-").isdigit()
            return _as(kind, schema, int(value) if whole else float(value))
        case "integer", int() | float() if value == int(value):
            return int(value)
        case "number" | None, int() | float() if isinstance(value, int) or math.isfinite(value):
            return value
        case "null" | None, None:
            return None
        case "array" | None, list() | tuple():
            return [_convert(schema.get("items"), item) for item in value]
        case "object" | None, dict() if value.keys() >= set(schema.get("required") or ()):
            known, other = schema.get("properties") or {}, schema.get("additionalProperties")
            return {valid(str(k)): _convert(known.get(k, other), v) for k, v in value.items()}
        case str(), _ if kind not in _KINDS:
            return _as(None, schema, value)  # a type name that some server made up
    raise ValueError


_KINDS = ("string", "boolean", "integer", "number", "null", "array", "object")
