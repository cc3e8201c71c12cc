"""Make a tool's schema from a function's signature and docstring."""

import inspect
import re
import types
import typing
import warnings
from collections import abc
from typing import Annotated, Any

from agent.calling.arguments import ArgumentError, name_of
from agent.calling.schema import Builder, Schema, WithTypes, cleaned
from agent.support.text import as_json, clip

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Raises)(?::$|\n-+$)|:param|:return)", re.MULTILINE
)


def description_of(function: abc.Callable[..., Any]) -> str:
    """The docstring, up to its list of parameters."""
    return " ".join(_SECTION.split(inspect.getdoc(function) or "", maxsplit=1)[0].split())


def schema_of(function: abc.Callable[..., Any]) -> Schema:
    name, doc = getattr(function, "__qualname__", "tool"), inspect.getdoc(function) or ""
    try:
        parameters = inspect.signature(function, eval_str=True).parameters
    except NameError as error:
        raise TypeError(f"A type in {name}() cannot be resolved: {error}. Import it.") from None
    schema = WithTypes(type="object", properties={}, required=[])
    schema.builders = builders = {}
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
            entry, required, builders[key] = _rich(parameter, name)
        if text := _parameter_doc(doc, key):
            entry["description"] = text
        schema["required"] += [key] * required
        schema["properties"][key] = entry
    schema.setdefault("additionalProperties", False)
    return schema


class _NotPlain(Exception):
    """The standard library alone does not describe this type."""


def _plain(parameter: inspect.Parameter) -> Schema:
    if type(parameter.default).__module__.startswith(("pydantic.fields", "fastapi.")):  # Field(3)
        raise _NotPlain
    default = {"default": parameter.default} if type(parameter.default) in _SCALARS else {}
    return _type(parameter.annotation) | default


def _parameter_doc(doc: str, name: str) -> str:
    """A parameter's text in the NumPy, Sphinx or Google style, with its indented next lines."""
    head = rf"{name} : .*\n|:param (?:\S+ )?{name}:|{name}(?: \(.*?\))?:"
    match = re.search(rf"^( *)(?:{head})(.*(?:\n\1 +\S.*)*)", doc, re.MULTILINE)
    return " ".join(match[2].split()) if match else ""


def _type(hint: Any) -> Schema:
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint in (Any, object, inspect.Parameter.empty):
        return {}
    if origin is Annotated:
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


def _rich(parameter: inspect.Parameter, function: str) -> tuple[Schema, bool, Builder]:
    """pydantic describes and builds a type such as `date`, as the one field of a model."""
    from pydantic import PydanticUserError, ValidationError, create_model

    name = parameter.name
    hint = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = ... if parameter.default is parameter.empty else parameter.default
    try:
        with warnings.catch_warnings(action="ignore"):
            model = create_model("Argument", value=(hint, default))
            ((key, schema),) = cleaned(model.model_json_schema())["properties"].items()
    except (PydanticUserError, TypeError):
        raise TypeError(
            f"The type of {name!r} of {function}() is {hint!r}, which a model cannot send. "
            "Use a type that JSON can hold, a dataclass or a pydantic model."
        ) from None
    field = model.model_fields["value"]
    if texts := [text for text in field.metadata if isinstance(text, str)]:
        schema["description"] = field.description or texts[0]

    def build(args: dict[str, Any]) -> Any:
        sent = as_json({key: args[name]} if name in args else {})
        try:
            return dict(model.model_validate_json(sent))["value"]
        except ValidationError as error:
            fault = error.errors()[0]
            path = (name, *fault["loc"][1:])
            raise ArgumentError(f"in {name_of(path)}, {clip(fault['msg'], 300)}", path) from None

    return schema, field.is_required(), build
