"""Read a JSON Schema, whoever wrote it, and put it in a form that everyone accepts."""

import re
from collections.abc import Callable, Collection
from typing import Any

from agent.support.text import as_json

Schema = dict[str, Any]
Builder = Callable[[dict[str, Any]], Any]  # from a call's JSON to what one parameter gets
MOST_REFERENCES = 200  # written out in one schema
LONGEST_NAME = 64  # of a parameter, for the providers
_FORMATS = {"date": "YYYY-MM-DD", "date-time": "YYYY-MM-DDThh:mm", "time": "hh:mm", "uuid": "UUID"}
_TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")
UNIONS = ("anyOf", "oneOf", "allOf")
# The keywords of draft 2020-12 that we keep, by the form of their value.
_ONE_SCHEMA = "items additionalProperties not if then else contains propertyNames"
_COUNTS = "minLength maxLength minItems maxItems minProperties maxProperties"
_BOUNDS = "minimum maximum exclusiveMinimum exclusiveMaximum"
_WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("default", "const"), lambda value: True),
    **dict.fromkeys(("description", "format", "pattern"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("enum", "examples"), lambda value: isinstance(value, list | tuple)),
    **dict.fromkeys(_COUNTS.split(), lambda value: type(value) is int and value >= 0),
    **dict.fromkeys(_BOUNDS.split(), lambda value: type(value) in (int, float)),
    "multipleOf": lambda value: type(value) in (int, float) and value > 0,
    "uniqueItems": lambda value: isinstance(value, bool),
    "type": lambda v: v in _TYPES or bool(_are_names(v) and v and set(v) <= set(_TYPES)),
    "required": lambda value: _are_names(value),
    "dependentRequired": lambda v: isinstance(v, dict) and all(map(_are_names, v.values())),
}


class WithTypes(Schema):
    """The schema of a function, which may take more than JSON's types."""

    builders: dict[str, Builder]  # by parameter


def built(schema: Schema, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the function takes them."""
    builders = schema.builders if isinstance(schema, WithTypes) else {}
    return args | {name: build(args) for name, build in builders.items()}


def cleaned(schema: Schema, without: Collection[str] = ()) -> Schema:
    """References are written out, and a keyword that is a vendor's or malformed is dropped."""
    left = MOST_REFERENCES

    def clean(node: Any, inside: tuple[str, ...]) -> Schema:
        nonlocal left
        node, kept = node if isinstance(node, dict) else {}, {}
        if isinstance(reference := node.get("$ref"), str) and reference not in inside and left:
            left -= 1
            kept = clean(_follow(schema, reference), (*inside, reference))
        if isinstance(items := node.get("items"), list):  # how draft 7 wrote a tuple
            node = node | {"prefixItems": items, "items": {"anyOf": items}}
        for key, value in node.items():
            if key in without:
                continue
            if key in _WELL_FORMED:
                kept |= {key: value} if _WELL_FORMED[key](value) else {}
            elif key in ("properties", "patternProperties") and isinstance(value, dict):
                kept[key] = {name: clean(entry, inside) for name, entry in value.items()}
            elif key in (*UNIONS, "prefixItems") and isinstance(value, list) and value:
                entries = [clean(entry, inside) for entry in value]
                # A reference that is not written out fits anything, so two may fit at once.
                kept["anyOf" if key == "oneOf" and {} in entries else key] = entries
            elif key in _ONE_SCHEMA.split():
                kept[key] = value if isinstance(value, bool) else clean(value, inside)
        if "array" in kept.get("type", ()):
            kept.setdefault("items", {})
        return kept

    return clean(schema, ("#",))


def _follow(schema: Schema, reference: str) -> Any:
    node: Any = schema if reference.startswith("#/") else {}
    for key in reference.split("/")[1:]:
        node = node.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else {}
    return node


def _are_names(value: Any) -> bool:
    texts = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
    return texts and len(set(value)) == len(value)


def branches(schema: Schema) -> list[Schema]:
    """The schema, and the alternatives and conditions under it that describe the same value."""
    lists = (schema.get(key) for key in ("allOf", "anyOf", "oneOf"))
    under = [item for items in lists if isinstance(items, list) for item in items]
    under += [schema.get("then"), schema.get("else")]
    return [schema, *(b for item in under if isinstance(item, dict) for b in branches(item))]


def properties_of(schema: Schema) -> dict[str, Any]:
    """Every parameter that the schema names, also in a branch."""
    found: dict[str, Any] = {}
    for branch in branches(schema):
        named = branch.get("properties")
        for name, entry in named.items() if isinstance(named, dict) else ():
            if branch is schema or found.get(name, entry) == entry:
                found[name] = entry
            elif name not in (schema.get("properties") or ()):  # the branches differ on it
                found[name] = {"anyOf": [found[name], entry]}
    return found


def type_text(schema: Any) -> str:
    """A type in a word or two: `string`, `list of integer`, `"a" or "b"`."""
    if not isinstance(schema, dict):
        return "any value"
    if "const" in schema or "enum" in schema:
        return " or ".join(map(as_json, schema.get("enum", [schema.get("const")])))
    if isinstance(schema.get("type"), list):
        options = [schema | {"type": kind} for kind in schema["type"]]
    else:
        options = schema.get("anyOf") or schema.get("oneOf") or []
    if options:
        return " or ".join(dict.fromkeys(map(type_text, options)))
    if isinstance(fixed := schema.get("prefixItems"), list):
        return f"[{', '.join(map(type_text, fixed))}]"
    if str(schema.get("format")) in _FORMATS and schema.get("type") == "string":
        return f"string ({_FORMATS[schema['format']]})"
    if schema.get("type") == "array":
        return f"list of {type_text(schema['items'])}" if schema.get("items") else "list"
    return str(schema.get("type", "any value"))


def stand_ins(schema: Schema) -> dict[str, str]:
    """Other names for parameters such as `$top`, for which a provider would refuse a request."""
    names, found = list(properties_of(schema)), dict[str, str]()
    for name in names:
        if not re.fullmatch(rf"[A-Za-z0-9_.-]{{1,{LONGEST_NAME}}}", name):
            stem = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[: LONGEST_NAME - 6] or "_"
            tries = (f"{stem}{number or ''}" for number in range(len(names) + 1))
            found[name] = next(t for t in tries if t not in names and t not in found.values())
    return found


def renamed(schema: Schema, names: dict[str, str]) -> Schema:
    """The schema with these parameters renamed, also in its branches."""
    if not names or not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for key, value in schema.items():
        if key == "properties" and isinstance(value, dict):
            result[key] = with_keys(value, names)
        elif key == "required" and isinstance(value, list):
            result[key] = [names.get(name, name) for name in value]
        elif key in UNIONS and isinstance(value, list):
            result[key] = [renamed(branch, names) for branch in value]
    return result


def with_keys(values: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in values.items()}
