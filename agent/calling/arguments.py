"""Check a call's arguments against its tool's schema, whoever wrote that.

Valid arguments reach the tool as they are. An invalid one is converted if its meaning is plain,
such as "3" for a number, and is otherwise refused with the name of the field.
"""

import contextlib
import difflib
import functools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from agent.calling.schema import Schema, branches, built, cleaned, properties_of, type_text
from agent.support.text import as_json, clip, encodable

Path = tuple[str | int, ...]  # the keys and indexes that lead to a value in the arguments
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# All that a plain signature needs. Any other keyword, such as a bound, is left to `jsonschema`.
_OURS = {"type", "enum", "const", "anyOf", "allOf", "items", "properties", "required"}
_OURS |= {"additionalProperties", "description", "default", "examples", "format"}


class ArgumentError(ValueError):
    """The message says what is wrong, in words for the model."""

    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message)
        self.path = path


def check(schema: Schema, args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments to call the tool with, in the schema's order."""
    known = properties_of(schema)
    unknown = [name for name in args if name not in known]
    # JSON Schema lets an unknown name pass. But it is a misspelling, which a tool would ignore.
    if unknown and known and not any(map(_takes_more, branches(schema))):
        raise ArgumentError(f"there is no parameter {clip(str(unknown[0]), 60)!r}")
    ordered = {name: args[name] for name in [*known, *unknown] if name in args}
    try:
        fitted: dict[str, Any] = _fitted(cleaned(schema), _encodable(ordered), ())
        built(schema, fitted)  # a type may refuse what its schema allows, such as 30 February
    except RecursionError:
        raise ArgumentError("the arguments are nested too deeply") from None
    return fitted


def _takes_more(schema: Schema) -> bool:
    return schema.get("additionalProperties", False) is not False or "patternProperties" in schema


def _fitted(schema: Schema | bool, value: Any, path: Path) -> Any:
    if schema is False:
        raise ArgumentError(f"{name_of(path)} is one too many", path)
    if schema is True:
        return value
    if not isinstance(kind := schema.get("type"), str | None):
        return _union(schema, [schema | {"type": each} for each in kind], value, path)
    try:
        value = _to_type(kind, value)
        if choices := _choices(schema):
            value = _to_choice(choices, value)
    except ValueError:
        raise _Wrong(path, schema, value) from None
    if isinstance(value, list):
        entries = [*schema.get("prefixItems", ()), *[schema.get("items", True)] * len(value)]
        value = [_fitted(entries[at], item, (*path, at)) for at, item in enumerate(value)]
    elif isinstance(value, dict):
        value = _object(schema, value, path)
    for part in schema.get("allOf", ()):
        value = _fitted(part, value, path)
    for options in filter(None, map(schema.get, ("anyOf", "oneOf"))):
        value = _union(schema, options, value, path)
    if schema.keys() - _OURS:
        _check_the_rest(schema, value, path)
    return value


def _object(schema: Schema, value: dict[str, Any], path: Path) -> dict[str, Any]:
    known, required = schema.get("properties", {}), schema.get("required", ())
    if absent := [name for name in required if name not in value]:
        listed = " and ".join(name_of((*path, name)) for name in absent)
        raise ArgumentError(f"{listed} must be given", (*path, absent[0]))
    others, fitted = "patternProperties" in schema or schema.get("additionalProperties", True), {}
    for name, item in value.items():
        if name not in known and others is False:
            raise ArgumentError(f"there is no parameter {clip(name, 60)!r}", (*path, name))
        try:
            fitted[name] = _fitted(known.get(name, others), item, (*path, name))
        except ArgumentError:  # a null for an optional field leaves the field out
            if name in required or not _means_nothing(item):
                raise
    return fitted


def _union(schema: Schema, options: list[Schema], value: Any, path: Path) -> Any:
    results, errors = [], []
    for option in options:
        try:
            results.append(_fitted(option, value, path))
        except ArgumentError as error:
            errors.append(error)
    if results:  # repr tells 1 from "1" and from True, at any depth
        return next((result for result in results if repr(result) == repr(value)), results[0])
    # The options that were meant are those of the value's type, and with the tag that it has.
    tags = [e for e in errors if isinstance(e, _Wrong) and e.is_tag and e.path[:-1] == path]
    meant = [e for e in errors if e not in tags and not (isinstance(e, _Wrong) and e.path == path)]
    if meant:
        raise ArgumentError(", or ".join(dict.fromkeys(map(str, meant[:4]))), meant[0].path)
    if tags:
        raise _Wrong(tags[0].path, {"anyOf": [tag.schema for tag in tags]}, None)
    raise _Wrong(path, schema, value)


class _Wrong(ArgumentError):
    """A value of the wrong type, or none of the choices."""

    def __init__(self, path: Path, schema: Schema, value: Any) -> None:
        problem = f"{name_of(path)} must be {clip(type_text(schema), 400)}"
        # A small model overlooks "metres" when it wrote "meters", so the nearest choice is named.
        words = [choice for choice in schema.get("enum") or () if isinstance(choice, str)]
        if isinstance(value, str) and (close := difflib.get_close_matches(value[:100], words, 1)):
            problem += f". Write {path[-1]}={as_json(close[0])} if you mean that"
        super().__init__(problem, path)
        self.schema, self.is_tag = schema, len(_choices(schema)) == 1


def _choices(schema: Schema) -> Sequence[Any]:
    return [schema["const"]] if "const" in schema else schema.get("enum", ())


def _means_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in ("null", "none"))


def _to_type(kind: str | None, value: Any) -> Any:
    """The value as a JSON Schema type. Raises ValueError if it has no plain meaning as one."""
    match kind, value:
        case _, float() if not math.isfinite(value):
            raise ValueError
        case (None, _) | ("string", str()) | ("object", dict()):
            return value
        case _ if _means_nothing(value):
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
            return _to_type(kind, int(value) if whole else float(value))
        case "integer", int() | float() if value == int(value):
            return int(value)
        case "number", int() | float():
            return value
        case "array", list():
            return value
        case "array", str() if not value.lstrip().startswith("["):
            return [value]
        case "array" | "object", str() if not isinstance(parsed := json.loads(value), str):
            return _to_type(kind, _encodable(parsed))
    raise ValueError


def _to_choice(choices: Sequence[Any], value: Any) -> Any:
    """The choice that the value is, perhaps in another letter case. Raises ValueError."""
    if value in choices:
        return value
    (choice,) = (c for c in choices if str(c).lower() == str(value).strip().lower())
    return choice


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {encodable(str(key)): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ArgumentError(f"{value} is not a number that can be sent")
    return encodable(value) if isinstance(value, str) else value


def name_of(path: Path) -> str:
    """Such as 'guests[0].name', in quotes."""
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return repr(clip(text.removeprefix("."), 100)) if path else "the arguments"


def _check_the_rest(schema: Schema, value: Any, path: Path) -> None:
    with contextlib.suppress(re.error):  # in patternProperties
        for error in _validator()(schema).iter_errors(value):
            where = (*path, *error.absolute_path)
            raise ArgumentError(f"in {name_of(where)}, {clip(error.message, 300)}", where)


@functools.cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators

    def multiple_of(validator: Any, step: Any, value: Any, schema: Any) -> Iterator[Exception]:
        """In decimals. As floats, 19.99 is no multiple of 0.01."""
        with contextlib.suppress(ArithmeticError):
            if validator.is_type(value, "number") and Decimal(str(value)) % Decimal(str(step)):
                yield ValidationError(f"{value} is not a multiple of {step}")

    def pattern(validator: Any, wanted: Any, value: Any, schema: Any) -> Iterator[Exception]:
        """One that only JavaScript can read is left to the tool."""
        with contextlib.suppress(re.error):
            if isinstance(value, str) and not re.search(wanted, value):
                yield ValidationError(f"{value!r} does not match {wanted!r}")

    keywords = {"multipleOf": multiple_of, "pattern": pattern}
    return validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
