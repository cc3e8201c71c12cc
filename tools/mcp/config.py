"""The usual `mcpServers` JSON."""

import json
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent import keys
from agent.files import InputError, read_text

LARGEST = 2**20
MOST_SERVERS = 200
_URL = r"https?://([^/@]*@)?([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?([/?]|$)"
_SHAPE = '{"mcpServers": {"NAME": {"command": "...", "args": []}}}'


@dataclass(frozen=True)
class ServerConfig:
    """A server has a `command` or a `url`. One with a `problem` is never started."""

    name: str
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str = ""
    url: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    sse: bool = False
    problem: str = ""


def read_config(path: Path) -> list[ServerConfig]:
    data = _parse(read_text(path, LARGEST), path)
    top = _lower(data) if isinstance(data, dict) else {}
    servers = top.get("mcpservers", top.get("servers", data))
    if not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise InputError(f"{path} does not list MCP servers. Write it as {_SHAPE}.")
    if len(servers) > MOST_SERVERS:
        raise InputError(f"{path} is over the limit of {MOST_SERVERS} servers. Remove some.")
    configs = []
    for name, written in servers.items():
        entry = _lower(written)
        if _says(entry.get("disabled"), "true") or _says(entry.get("enabled"), "false"):
            continue
        try:
            configs.append(_server(name, entry))
        except ValueError as error:
            raise InputError(f"In {path}, the server {name!r}: {error}.") from None
    return configs


def _parse(text: str, path: Path) -> Any:
    def unique(pairs: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found and name.strip("/#"):  # "//" as a key is a comment
                raise ValueError(f"{name!r} is there twice")
            found[name] = value
        return found

    try:
        try:
            return json.loads(text, object_pairs_hook=unique)
        except json.JSONDecodeError:
            import json5

            return json5.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise InputError(f"{path} is not valid JSON: {cause}. Write it as {_SHAPE}.") from None


def _lower(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        key.lower().replace("_", ""): value for key, value in entry.items() if value is not None
    }


def _says(value: Any, word: str) -> bool:
    return str(value).lower() == word


def _server(name: str, entry: dict[str, Any]) -> ServerConfig:
    unset: list[str] = []

    def variable(match: re.Match[str]) -> str:
        value, default = os.environ.get(match[1]), match[2]
        _remember(match[1], value or "")
        if value is None and default is None:
            unset.append(match[1])
        return value or default or ""

    def text(value: Any, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise ValueError(f'"{key}" must hold text')
        written = value if isinstance(value, str) else json.dumps(value)
        expanded = re.sub(r"\$\{(?:env:)?([\w:]+?)(?::-([^}]*))?\}", variable, written)
        return os.path.expanduser(expanded) if expanded.startswith("~/") else expanded

    def table(key: str) -> dict[str, str]:
        if not isinstance(written := entry.get(key, {}), dict):
            raise ValueError(f'"{key}" must be an object, as in {{"NAME": "value"}}')
        values = {item: text(value, key) for item, value in written.items()}
        for item, value in values.items():
            _remember(item, value)
        return values

    command, args = entry.get("command", ""), entry.get("args", [])
    url = entry.get("url") or entry.get("serverurl") or entry.get("httpurl") or ""
    if bool(command) == bool(url):
        raise ValueError('give it either a "command" or a "url"')
    if not isinstance(args, list):
        raise ValueError('"args" must be a list, as in ["-y", "server"]')
    words = [
        text(word, "command") for word in (command if isinstance(command, list) else [command])
    ]
    if isinstance(command, str) and " " in command and not os.path.exists(words[0]):
        words = shlex.split(words[0]) or [""]  # a whole command line
    values = (*words[1:], *(text(arg, "args") for arg in args))
    env, headers = table("env"), table("headers")
    cwd, url = text(entry.get("cwd", ""), "cwd"), text(url, "url").strip()
    problem = f"the variable {unset[0]} is not set. Set it and start again" if unset else ""
    if not (problem or command or re.match(_URL, url, re.IGNORECASE)):
        problem = 'its "url" is not valid. Write it as https://host/path'
    sse = _says(entry.get("type", entry.get("transport")), "sse")
    return ServerConfig(name, words[0], values, env, cwd, url, headers, sse, problem)


def _remember(name: str, value: str) -> None:
    if name.upper().endswith(("KEY", "TOKEN", "SECRET", "AUTHORIZATION")):
        keys.remember(value.rpartition(" ")[2])  # without a "Bearer" before it
    if re.search(r"PASSWORD|PASSWD|PASSPHRASE|(^|_)PASS$|._PWD$", name.upper()):
        keys.remember(value)
