"""What a server offers: its tools, resources, prompts and instructions."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from agent.backends.wire.http import obj, string
from agent.calling.schema import Schema, cleaned
from agent.tool import ToolError

MOST_ITEMS = 5_000  # of one list
EXTRA_SECONDS = 10.0  # for a list that we can do without


class Offers:
    def __init__(self) -> None:
        self.tools: list[Any] = []
        self.left_out: dict[str, str] = {}  # by tool: why it cannot be offered
        self.unknown: list[str] = []  # of the names in disabledTools
        self.resources: dict[str, str] = {}  # by URI or its template: what it is
        self.prompts: list[Any] = []
        self.instructions = ""  # its own words for the model
        self.has_linked = False  # a result has held a link to a resource

    async def ask(self, client: Any, disabled: tuple[str, ...]) -> None:
        has = client.server_capabilities
        tools = await _every(client.list_tools, "tools") if has.tools is not None else []
        if len(tools) > MOST_ITEMS:
            raise ToolError(f"it has over {MOST_ITEMS:,} tools. Set it to offer fewer")
        self.tools = list({tool.name: tool for tool in tools if tool.name not in disabled}.values())
        self.unknown = sorted({*disabled} - {tool.name for tool in tools} - {*self.left_out})
        self.instructions = (client.instructions or "").strip()
        if has.resources is not None:
            await self.ask_for_resources(client)
        if has.prompts is not None:
            self.prompts = await _if_it_can(client.list_prompts, "prompts")

    async def ask_for_resources(self, client: Any) -> dict[str, str]:
        listed = await _if_it_can(client.list_resources, "resources")
        listed += await _if_it_can(client.list_resource_templates, "resource_templates")
        self.resources = {
            str(getattr(r, "uri", None) or r.uri_template): r.description or r.name for r in listed
        }
        return self.resources

    async def tidy(self, message: Any, call_next: Any) -> Any:
        """It sees the list of tools before the SDK does, for which one odd tool would fail all."""
        result = await call_next(message)
        if message.method != "tools/list":
            return result
        kept = []
        for tool in map(obj, result.get("tools") or ()):
            name, schema = string(tool.get("name")), tool.get("inputSchema") or {}
            if not name:
                self.left_out["(no name)"] = "it has no name"
            elif not isinstance(schema, dict) or "object" not in str(schema.get("type", "object")):
                self.left_out[name] = "its input schema is not of an object"
            elif obj(tool.get("execution")).get("taskSupport") == "required":
                self.left_out[name] = "it runs only as an MCP task"
            else:
                texts = {key: string(tool.get(key)) for key in ("name", "title", "description")}
                hints = {"readOnlyHint": obj(tool.get("annotations")).get("readOnlyHint") is True}
                kept.append(texts | {"annotations": hints, "inputSchema": plain_schema(schema)})
        return result | {"tools": kept}


async def _every(ask: Callable[..., Awaitable[Any]], what: str) -> list[Any]:
    """The items of all the pages of a list. `what` is the field that holds them."""
    found: list[Any] = []
    cursors: list[str | None] = [None]
    while len(found) <= MOST_ITEMS:
        page = await ask(cursor=cursors[-1])
        found += getattr(page, what)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return found


async def _if_it_can(ask: Callable[..., Awaitable[Any]], what: str) -> list[Any]:
    """A server whose resources or prompts are out of order still has its tools."""
    with contextlib.suppress(Exception):
        return await asyncio.wait_for(_every(ask, what), EXTRA_SECONDS)
    return []


def plain_schema(schema: Schema) -> Schema:
    return {"properties": {}, "required": [], **cleaned(schema), "type": "object"}
