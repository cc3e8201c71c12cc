"""A schema as every provider accepts it: references written out, and no vendor's keywords."""

from typing import Any

Schema = dict[str, Any]
MOST_REFERENCES = 200  # written out in one schema


def written_out(schema: Schema) -> Schema:
    left = MOST_REFERENCES

    def plain(node: Any, inside: tuple[str, ...]) -> Any:
        nonlocal left
        if isinstance(node, list):
            return [plain(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        result: Schema = {}
        if isinstance(reference := node.get("$ref"), str) and reference not in inside and left:
            left -= 1
            result = plain(_follow(schema, reference), (*inside, reference))
        for key, value in node.items():
            if key == "properties" and isinstance(value, dict):
                result[key] = {name: plain(entry, inside) for name, entry in value.items()}
            elif key in ("default", "const", "enum", "examples"):
                result[key] = value
            elif not (key.startswith(("$", "x-")) or key in ("definitions", "title", "properties")):
                result[key] = plain(value, inside)
        return result

    result: Schema = plain(schema, ("#",))
    return result


def _follow(schema: Schema, reference: str) -> Schema:
    node: Any = schema if reference.startswith("#/") else {}
    for key in reference.split("/")[1:]:
        node = node.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else {}
    return node if isinstance(node, dict) else {}
