"""Tidy a server's list of tools before the SDK checks it, as one odd tool would fail the list."""

from typing import Any

from agent.calling.schema import cleaned

Json = dict[str, Any]


def tidied(listing: Json, left_out: dict[str, str]) -> Json:
    """The list with only the fields that we use. `left_out` gains each tool that is no use."""
    kept = []
    for tool in listing.get("tools") or ():
        tool = tool if isinstance(tool, dict) else {}
        name, schema = tool.get("name"), tool.get("inputSchema") or {}
        if not (isinstance(name, str) and name):
            left_out["(no name)"] = "it has no name"
        elif not isinstance(schema, dict) or "object" not in str(schema.get("type", "object")):
            left_out[name] = "its input schema is not of an object"
        elif (
            isinstance(how := tool.get("execution"), dict) and how.get("taskSupport") == "required"
        ):
            left_out[name] = "it runs only as an MCP task"
        else:
            texts = {k: tool[k] for k in ("title", "description") if isinstance(tool.get(k), str)}
            hints = tool.get("annotations")
            read_only = isinstance(hints, dict) and hints.get("readOnlyHint") is True
            claims = {"annotations": {"readOnlyHint": read_only}}
            kept.append({"name": name, **texts, **claims, "inputSchema": plain_schema(schema)})
    return listing | {"tools": kept}


def plain_schema(schema: Json) -> Json:
    return {"properties": {}, "required": [], **cleaned(schema), "type": "object"}
