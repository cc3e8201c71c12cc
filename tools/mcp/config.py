"""Read the usual `mcpServers` JSON, with the ${...} variables of Claude, Cursor and VS Code."""

import contextlib
import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agent import keys
from agent.support.files import InputError, parse_json, read_dotenv, read_text
from tools.host import Field

LARGEST = 2**20
MOST_SERVERS = 200
_URL = r"https?://([^/@]*@)?([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?([/?]|$)"
_KEYS = """command args env envfile cwd url serverurl httpurl headers type transport timeout
disabled enabled disabledtools"""
_SHAPE = '{"mcpServers": {"NAME": {"command": "...", "args": []}}}'
INPUT = r"\$\{input:([^}]+)\}"  # these are filled in when the server starts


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
    timeout: float = 120.0  # seconds for one call
    disabled_tools: tuple[str, ...] = ()
    inputs: tuple[Field, ...] = ()  # that are still to be filled in
    ignored: tuple[str, ...] = ()  # keys of its entry


def merged(paths: Iterable[Path], workspace: Path, notices: list[str]) -> list[ServerConfig]:
    """The servers of all these files. Of two with one name, the later file's is used."""
    found: dict[str, ServerConfig] = {}
    for path in paths:
        for config in read_config(path, workspace):
            if found.get(config.name, config) != config:
                notices.append(
                    f"Two files have an MCP server {config.name}. That of {path} is used."
                )
            found[config.name] = config
    if len(found) > MOST_SERVERS:
        raise InputError(f"These files are over the limit of {MOST_SERVERS} servers. Remove some.")
    ignored = defaultdict(list)
    for config in found.values():
        for key in config.ignored:
            ignored[key].append(config.name)
    for key, names in ignored.items():
        fix = " Allow calls under [approval] in config.toml." * bool(re.search("pprove|llow", key))
        notices.append(f'"{key}" is ignored in the MCP settings of {", ".join(names)}.{fix}')
    return list(found.values())


def read_config(path: Path, workspace: Path = Path()) -> list[ServerConfig]:
    data = _parse(read_text(path, LARGEST), path)
    top = _lower(data) if isinstance(data, dict) else {}
    if isinstance(inner := top.get("mcp"), dict) and "servers" in inner:  # VS Code's settings.json
        top = _lower(inner)
    servers = next(
        (top[key] for key in ("mcpservers", "servers", "mcp.servers") if key in top), data
    )
    if not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise InputError(f"{path} does not list MCP servers. Write it as {_SHAPE}.")
    folder = path.resolve().parent
    workspace = folder.parent if folder.name in (".vscode", ".cursor") else workspace.resolve()
    inputs, configs = _inputs(top.get("inputs", top.get("mcp.inputs"))), []
    for name, written in servers.items():
        entry = _lower(written)
        if _says(entry.get("disabled"), "true") or _says(entry.get("enabled"), "false"):
            continue
        try:
            config = _server(name, entry, workspace)
        except ValueError as error:
            raise InputError(f"In {path}, the server {name!r}: {str(error).rstrip('.')}.") from None
        used = {key: value for key, value in entry.items() if key in _KEYS.split()}
        needed = dict.fromkeys(re.findall(INPUT, json.dumps(used, ensure_ascii=False)))
        asked = tuple(inputs.get(id, Field(id, id, secret=True)) for id in needed)
        ignored = (k for k, v in written.items() if _lower({k: v}).keys() - used and k.strip("/#"))
        configs.append(replace(config, inputs=asked, ignored=tuple(ignored)))
    return configs


def _inputs(declared: Any) -> dict[str, Field]:
    found = {}
    for entry in declared if isinstance(declared, list) else ():
        if isinstance(entry, dict) and (id := str(entry.get("id", ""))):
            label, default = str(entry.get("description") or id), str(entry.get("default", ""))
            options = entry.get("options")
            hint = ", ".join(map(str, options)) if isinstance(options, list) else ""
            found[id] = Field(id, label, hint, default, _says(entry.get("password"), "true"))
    return found


def _parse(text: str, path: Path) -> Any:
    def unique(pairs: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found and name.strip("/#"):  # "//" as a key is a comment
                raise ValueError(f"{name!r} is there twice")
            found[name] = value
        return found

    try:
        return parse_json(text, object_pairs_hook=unique)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Write it as {_SHAPE}.") from None


def _lower(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        key.lower().replace("_", ""): value for key, value in entry.items() if value is not None
    }


def _says(value: Any, word: str) -> bool:
    return str(value).lower() == word


def _server(name: str, entry: dict[str, Any], workspace: Path) -> ServerConfig:
    unset: list[str] = []

    def text(value: Any, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise ValueError(f'"{key}" must hold text')
        return _expanded(value if isinstance(value, str) else json.dumps(value), workspace, unset)

    def table(key: str) -> dict[str, str]:
        if not isinstance(written := entry.get(key, {}), dict):
            raise ValueError(f'"{key}" must be an object, as in {{"NAME": "value"}}')
        return {item: text(value, key) for item, value in written.items()}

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
    problem = ""
    if file := text(entry.get("envfile", ""), "envFile"):
        try:
            env = read_dotenv(workspace / file)[0] | env
        except InputError as error:
            problem = f'its "envFile" is no use. {error}'.rstrip(".")
    for item, value in (env | headers).items():
        remember(item, value)
    if unset:
        problem = f"the variable {unset[0]} is not set. Set it and start again"
    if not (problem or command or re.match(_URL, url, re.IGNORECASE) or re.search(INPUT, url)):
        problem = 'its "url" is not valid. Write it as https://host/path'
    kind = entry.get("type", entry.get("transport"))
    sse = _says(kind, "sse") if kind else url.partition("?")[0].rstrip("/").endswith("/sse")
    if not isinstance(disabled := entry.get("disabledtools", []), list):
        raise ValueError('"disabledTools" must be a list, as in ["delete_file"]')
    config = ServerConfig(name, words[0], values, env, cwd, url, headers, sse, problem)
    return replace(config, timeout=_timeout(entry), disabled_tools=tuple(map(str, disabled)))


def _timeout(entry: dict[str, Any]) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(str(entry.get("timeout", ServerConfig.timeout)))) <= 1e9:
            return seconds
    raise ValueError('"timeout" must be a number of seconds above 0')


def _expanded(text: str, workspace: Path, unset: list[str]) -> str:
    """With its variables filled in. `unset` gains those that have no value."""
    editors = {
        "workspaceFolder": str(workspace),
        "workspaceFolderBasename": workspace.name,
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
        "/": os.sep,
    }

    def value_of(match: re.Match[str]) -> str:
        value, default = editors.get(match[1], os.environ.get(match[1])), match[2]
        remember(match[1], value or "")
        if value is None and default is None:
            unset.append(match[1])
        return value or default or ""

    text = re.sub(r"\$\{(?!input:)(?:env:)?([\w:]+?|/)(?::-([^}]*))?\}", value_of, text)
    return os.path.expanduser(text) if text.startswith("~/") else text


def remember(name: str, value: str) -> None:
    """Keep a value off every screen and log, if its name says that it is secret."""
    if re.search(INPUT, value):
        return
    if name.upper().endswith(("KEY", "TOKEN", "SECRET", "AUTHORIZATION")):
        keys.remember(value.rpartition(" ")[2])  # without a "Bearer" before it
    if re.search(r"PASSWORD|PASSWD|PASSPHRASE|(^|_)PASS$|._PWD$", name.upper()):
        keys.remember(value)
