"""Other names for parameters such as `$top`, for which a provider would refuse a whole request."""

import re
from typing import Any

from agent.calling.schema import Schema, properties_of

LONGEST = 64


def stand_ins(schema: Schema) -> dict[str, str]:
    """For each parameter that needs one, the name that the model is given."""
    names, found = list(properties_of(schema)), dict[str, str]()
    for name in names:
        if not re.fullmatch(rf"[A-Za-z0-9_.-]{{1,{LONGEST}}}", name):
            stem = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[: LONGEST - 6] or "_"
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
        elif key in ("allOf", "anyOf", "oneOf") and isinstance(value, list):
            result[key] = [renamed(branch, names) for branch in value]
    return result


def with_keys(values: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in values.items()}
