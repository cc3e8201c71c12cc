"""Check a call's arguments against its tool's schema.

Valid arguments reach the tool as they are. An invalid one is converted if its meaning is plain,
such as "3" for a number, and is otherwise refused with the name of the field.
"""

from collections.abc import Mapping
from typing import Any

from agent.calling import converting
from agent.calling.converting import ArgumentError, Path
from agent.calling.schema import FromSignature, Schema, branches, built, properties_of, type_text
from agent.text import clip

__all__ = ["ArgumentError", "check", "type_text"]


def check(schema: Schema, args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments to call the tool with, in the schema's order."""
    known = properties_of(schema)
    unknown = [name for name in args if name not in known]
    # JSON Schema lets an unknown name pass. But it is a misspelling, which a tool would ignore.
    if unknown and known and not any(map(_takes_more, branches(schema))):
        raise ArgumentError(f"there is no parameter {clip(str(unknown[0]), 60)!r}")
    ordered = {name: args[name] for name in [*known, *unknown] if name in args}
    try:
        if isinstance(schema, FromSignature):  # so simple that it needs no library
            return _object(schema, ordered, ())
        from agent.calling.foreign import validated

        valid = validated(schema, converting.encodable_copy(ordered))
        built(schema, valid)  # a type may refuse what its schema allows, such as 30 February
        return valid
    except RecursionError:
        raise ArgumentError("the arguments are nested too deeply") from None


def _takes_more(schema: Schema) -> bool:
    return schema.get("additionalProperties", False) is not False or "patternProperties" in schema


def _fitted(schema: Schema, value: Any, path: Path) -> Any:
    if "anyOf" in schema:
        return _union(schema, value, path)
    try:
        value = converting.to_type(schema.get("type"), value)
        if "enum" in schema:
            value = converting.to_choice(schema["enum"], value)
    except ValueError:
        raise converting.wrong(path, schema, value) from None
    if schema.get("type") == "array":
        return [_fitted(schema["items"], item, (*path, at)) for at, item in enumerate(value)]
    if schema.get("type") == "object":
        return _object(schema, value, path)
    return converting.encodable_copy(value)


def _object(schema: Schema, value: dict[str, Any], path: Path) -> dict[str, Any]:
    known, required = schema.get("properties", {}), schema.get("required", ())
    if absent := [name for name in required if name not in value]:
        raise converting.missing(path, absent)
    others, fitted = schema.get("additionalProperties", True), {}
    for name, item in value.items():
        if name not in known and others is False:
            raise ArgumentError(f"there is no parameter {clip(str(name), 60)!r}")
        entry = known.get(name, {} if isinstance(others, bool) else others)
        try:
            fitted[converting.encodable_copy(str(name))] = _fitted(entry, item, (*path, name))
        except ArgumentError:  # a null for an optional field leaves the field out
            if name in required or name not in known or not converting.means_nothing(item):
                raise
    return fitted


def _union(schema: Schema, value: Any, path: Path) -> Any:
    results, deeper = [], None
    for option in schema["anyOf"]:
        try:
            results.append(_fitted(option, value, path))
        except ArgumentError as error:
            deeper = error if len(error.path) > len(path) else deeper
    if not results:
        raise deeper or converting.wrong(path, schema, value)
    # repr tells 1 from "1" and from True, at any depth.
    unchanged = [result for result in results if repr(result) == repr(value)]
    return (unchanged or results)[0]
