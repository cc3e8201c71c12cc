"""Fill in VS Code's ${input:ID}: from a variable, or else by asking once."""

import asyncio
import os
import re
from dataclasses import replace

from agent import keys
from agent.tool import ToolError
from tools.host import Field, Form, Host, NobodyThere
from tools.mcp.config import ServerConfig
from tools.mcp.variables import INPUT, remember


class Inputs:
    """Several servers may share an input. What a person types is kept in memory only."""

    def __init__(self, host: Host) -> None:
        self._host, self._turn = host, asyncio.Lock()
        self._known: dict[Field, str] = {}

    async def filled(self, config: ServerConfig) -> ServerConfig:
        values = {field.name: await self._value(field, config.name) for field in config.inputs}
        if not values:
            return config

        def fill(text: str) -> str:
            return re.sub(INPUT, lambda match: values[match[1]], text)

        env, headers = ({k: fill(v) for k, v in t.items()} for t in (config.env, config.headers))
        for name, value in (env | headers).items():
            remember(name, value)
        texts = {name: fill(getattr(config, name)) for name in ("command", "cwd", "url")}
        args = tuple(map(fill, config.args))
        return replace(config, env=env, headers=headers, args=args, **texts)  # type: ignore[arg-type]

    async def _value(self, field: Field, server: str) -> str:
        variable = "MCP_INPUT_" + re.sub(r"\W", "_", field.name).upper()
        async with self._turn:
            if field not in self._known:
                value = os.environ.get(variable) or await self._asked(field, server)
                if not value:
                    raise ToolError(f"it needs the input {field.name}. Type it, or set {variable}")
                keys.remember(value if field.secret else None)
                self._known[field] = value
        return self._known[field]

    async def _asked(self, field: Field, server: str) -> str:
        try:
            entries = await self._host.fill(Form(f"The MCP server {server} needs", "", (field,)))
        except NobodyThere:
            return field.default
        return str(entries[field.name]).strip() if entries else ""
