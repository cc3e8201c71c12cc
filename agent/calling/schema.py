"""JSON Schemas: make one from a function's signature and docstring, and read any other."""

import importlib
import inspect
import re
import types
import typing
from collections import abc
from typing import Any

from agent.text import as_json

Schema = dict[str, Any]


class FromSignature(Schema):
    """A schema that `schema_of` made."""


class WithTypes(Schema):
    """One that it made with pydantic's help, for a function that takes more than JSON's types."""

    builders: dict[str, abc.Callable[[dict[str, Any]], Any]]  # by parameter


def built(schema: Schema, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the function takes them."""
    builders = schema.builders if isinstance(schema, WithTypes) else {}
    return args | {name: build(args) for name, build in builders.items()}


_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_FORMATS = {"date": "YYYY-MM-DD", "date-time": "YYYY-MM-DDThh:mm", "time": "hh:mm", "uuid": "UUID"}
_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Raises)(?::$|\n-+$)|:param|:return)", re.MULTILINE
)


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


def description_of(function: abc.Callable[..., Any]) -> str:
    """The docstring, up to its list of parameters."""
    return " ".join(_SECTION.split(inspect.getdoc(function) or "", maxsplit=1)[0].split())


def schema_of(function: abc.Callable[..., Any]) -> Schema:
    name, doc = getattr(function, "__qualname__", "tool"), inspect.getdoc(function) or ""
    try:
        parameters = inspect.signature(function, eval_str=True).parameters
    except NameError as error:
        raise TypeError(f"A type in {name}() cannot be resolved: {error}. Import it.") from None
    schema = FromSignature(type="object", properties={}, required=[])
    builders = {}
    for key, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            raise TypeError(f"{name}() must take {key!r} by name. Remove the * or the /.")
        if key == "self":
            raise TypeError(f"{name}() is a method. Use tool(instance.method), or a Tool class.")
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = True
            continue
        try:
            entry, required = _plain(parameter), parameter.default is parameter.empty
        except _NotPlain:
            typed = _typed(parameter, name)
            entry, required, builders[key] = typed.schema, typed.required, typed.build
        if text := _parameter_doc(doc, key):
            entry["description"] = text
        schema["required"] += [key] * required
        schema["properties"][key] = entry
    schema.setdefault("additionalProperties", False)
    if not builders:
        return schema
    with_types = WithTypes(schema)
    with_types.builders = builders
    return with_types


class _NotPlain(Exception):
    """The standard library alone does not describe this type."""


def _plain(parameter: inspect.Parameter) -> Schema:
    if type(parameter.default).__module__.startswith(("pydantic.fields", "fastapi.")):  # Field(3)
        raise _NotPlain
    default = {"default": parameter.default} if type(parameter.default) in _SCALARS else {}
    return _type(parameter.annotation) | default


def _typed(parameter: inspect.Parameter, function: str) -> Any:
    typed = importlib.import_module("agent.calling.typed")  # it imports pydantic, and this file
    try:
        return typed.Typed(parameter)
    except TypeError:
        raise TypeError(
            f"The type of {parameter.name!r} of {function}() is {parameter.annotation!r}, which a "
            "model cannot send. Use a type that JSON can hold, a dataclass or a pydantic model."
        ) from None


def _parameter_doc(doc: str, name: str) -> str:
    """A parameter's text in the NumPy, Sphinx or Google style, with its indented next lines."""
    head = rf"{name} : .*\n|:param (?:\S+ )?{name}:|{name}(?: \(.*?\))?:"
    match = re.search(rf"^( *)(?:{head})(.*(?:\n\1 +\S.*)*)", doc, re.MULTILINE)
    return " ".join(match[2].split()) if match else ""


def _type(hint: Any) -> Schema:
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint in (Any, object, inspect.Parameter.empty):
        return {}
    if origin is typing.Annotated:
        texts = [arg for arg in args[1:] if isinstance(arg, str)]
        if any(type(a).__module__.startswith(("pydantic", "annotated_types")) for a in args[1:]):
            raise _NotPlain
        return _type(args[0]) | ({"description": texts[0]} if texts else {})
    if origin is typing.Literal:
        if None in (kinds := {_SCALARS.get(type(arg)) for arg in args}):
            raise _NotPlain
        return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": list(args)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_type(arg) for arg in args]}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if origin in (list, abc.Sequence, abc.Iterable):
        return {"type": "array", "items": _type(args[0]) if args else {}}
    if typing.is_typeddict(origin):
        fields = {key: _type(kind) for key, kind in typing.get_type_hints(origin).items()}
        required = [key for key in fields if key in origin.__required_keys__]
        return {"type": "object", "properties": fields, "required": required}
    if origin in (dict, abc.Mapping):
        return {"type": "object", "additionalProperties": _type(args[1]) if args else True}
    raise _NotPlain
