"""What the program gives each of a user's servers: a folder, a host, and a log."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent import keys
from agent.keys import redact
from agent.support.text import clip
from agent.tool import ToolError
from tools.host import Field, Form, Host, NobodyThere
from tools.mcp.config import INPUT, ServerConfig, remember

LARGEST = 2**20  # characters; past this, the file is emptied and starts again


class Setup:
    def __init__(
        self, workspace: Path, folder: Path, host: Host, on_change: Callable[[], None]
    ) -> None:
        """`folder` is for saved images, and the tokens of sign-ins."""
        self.workspace, self.folder, self.host, self.on_change = workspace, folder, host, on_change
        self._inputs: dict[Field, str] = {}  # what a person types is kept in memory only
        self._turn = asyncio.Lock()

    async def filled(self, config: ServerConfig) -> ServerConfig:
        """Fill in VS Code's ${input:ID}: from a variable, or else by asking once."""
        if config.problem:
            raise ToolError(config.problem)
        values = {field.name: await self._value(field, config.name) for field in config.inputs}

        def fill(text: str) -> str:
            return re.sub(INPUT, lambda match: values.get(match[1], match[0]), text)

        env, headers = ({k: fill(v) for k, v in t.items()} for t in (config.env, config.headers))
        for name, value in (env | headers).items():
            remember(name, value)
        texts = {name: fill(getattr(config, name)) for name in ("command", "cwd", "url")}
        args = tuple(map(fill, config.args))
        return replace(config, env=env, headers=headers, args=args, **texts)  # type: ignore[arg-type]

    async def _value(self, field: Field, server: str) -> str:
        variable = "MCP_INPUT_" + re.sub(r"\W", "_", field.name).upper()
        async with self._turn:
            if field not in self._inputs:
                value = os.environ.get(variable) or await self._asked(field, server)
                if not value:
                    raise ToolError(f"it needs the input {field.name}. Type it, or set {variable}")
                keys.remember(value if field.secret else None)
                self._inputs[field] = value
        return self._inputs[field]

    async def _asked(self, field: Field, server: str) -> str:
        try:
            entries = await self.host.fill(Form(f"The MCP server {server} needs", "", (field,)))
        except NobodyThere:
            return field.default
        return str(entries[field.name]).strip() if entries else ""


class Log:
    """What a server prints besides its replies. It goes to a file, never to the terminal."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.last = ""  # the line most likely to say why the server failed
        self._size = 0

    def copy(self, pipe: Any) -> None:
        """Until it ends. In whole lines where it can, so that a key is not split and so missed."""
        with pipe:
            while chunk := pipe.read1(2**16):
                self.write(chunk if chunk.endswith(b"\n") else chunk + pipe.readline(2**16))
                time.sleep(0.005)  # an endless talker waits, rather than taking a whole core

    def write(self, data: bytes) -> None:
        text = redact(data.decode("utf-8", "replace"))
        lines = [line for line in text[-4000:].splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower() and not line[0].isspace()]
        if errors or (lines and "error" not in self.last.lower()):
            self.last = clip((errors or lines)[-1], 160)
        self._size = 0 if self._size > LARGEST else self._size
        with contextlib.suppress(OSError):  # a full disk must not stop the server
            if not self._size:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            with self.path.open("a" if self._size else "w", encoding="utf-8") as file:
                self._size += file.write(text)


def first_of(error: BaseException) -> BaseException:
    """The SDK's task groups wrap a failure in layers of exception groups."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
