"""Show what is set up, what is missing, and the fix. It never shows a key."""

import os
import platform
import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path
from urllib.parse import urlsplit

from agent import __version__
from agent.backends import BackendError, catalogue
from agent.backends.embedded import machine
from agent.backends.embedded.engine import check_memory, window_for
from agent.backends.environment import NO_SERVER
from agent.support.files import InputError, own_folder
from tui.commands import console, show, usage
from tui.session.assembly import backends, downloads
from tui.session.assembly.toolbox import Toolbox
from tui.session.conversations import traces
from tui.settings import KEY_VARIABLES, Choice, Settings

Finding = tuple[bool | None, str, str]  # fine, broken, or None for optional and absent
MARKS = {True: "ok", False: "FIX", None: "--"}
USAGE = usage.Usage("", "mini-agent doctor --backend anthropic", usage.AGENT)


async def main(args: Namespace, settings: Settings) -> int:
    broken = False
    for section in (_settings(settings), _models(settings), _tools(settings)):
        async for fine, subject, text in section:
            show(_line(f"{MARKS[fine]:<4}{subject:<12}", text))
            broken |= fine is False
    return int(broken)


def _line(head: str, text: str) -> str:
    """On a terminal a long finding stays in its column. In a pipe it stays one line."""
    if not sys.stdout.isatty():
        return head + text
    width = max(20, shutil.get_terminal_size().columns - len(head))
    rows = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return head + f"\n{' ' * len(head)}".join(rows)


async def _settings(settings: Settings) -> AsyncIterator[Finding]:
    yield True, "mini-agent", f"{__version__} on Python {platform.python_version()}"
    file = own_folder("config") / "config.toml"
    yield file.exists() or None, "settings", f"{file}{'' if file.exists() else ' (none yet)'}"
    if Path(".env").is_file():
        yield True, ".env", "found in this folder"
    while settings.notices:
        yield None, "notice", settings.notices.pop(0)
    folder = next(path for path in (traces.folder(), *traces.folder().parents) if path.exists())
    if not settings.traces:
        yield None, "traces", "switched off"
    elif os.access(folder, os.W_OK):
        size = traces.size_of(traces.older_than(0))
        yield True, "traces", f"{traces.folder()}: {size}. `traces prune` deletes old ones."
    else:
        yield False, "traces", f"{folder} is not writable. Fix its mode, or set XDG_DATA_HOME."


async def _models(settings: Settings) -> AsyncIterator[Finding]:
    servers = await backends.local_servers(settings)
    choice = backends.settled(settings, servers)
    host = f" at {urlsplit(choice.base_url).netloc.rpartition('@')[2]}" if choice.base_url else ""
    origin = f"set by {settings.origins['backend']}" if "backend" in settings.origins else "default"
    chosen = f"{backends.label(choice)}{host} ({origin})"
    yield await _backend(choice, settings, chosen)
    yield _embedded()
    for server in servers:
        names = ", ".join(server.models) or "no models; pull or load one"
        yield bool(server.models) or None, "local", f"{server.kind} at {server.url}: {names}"
    if not servers:
        yield None, "local", "discovery is switched off" if settings.discover == [] else NO_SERVER
    for backend, variable in KEY_VARIABLES.items():
        if backend in settings.keys:
            yield True, backend, f"its key is set in {settings.origins[variable]} (not tried)"
        else:
            yield None, backend, f"no key. Set {variable}, or paste one in the app (ctrl+o)."
    for name, profile in settings.profiles.items():
        key = "with a key" if profile.api_key else "no key"
        yield True, "profile", f"{name}: {backends.label(profile)}, {key}"


def _embedded() -> Finding:
    if problem := machine.why_no_engine():
        return None, "embedded", problem
    names = ", ".join(model.name for model in catalogue.installed())
    engine = f"xllamacpp {machine.engine_version()} on {machine.cores()} cores"
    if not names:
        return None, "embedded", f"{engine}; no model yet. Run `mini-agent models pull`."
    return True, "embedded", f"{engine}; {names} in {catalogue.folder()}"


async def _backend(choice: Choice, settings: Settings, chosen: str) -> Finding:
    if choice.backend in KEY_VARIABLES and not choice.api_key:
        return False, "backend", f"{chosen} has no key. Set {KEY_VARIABLES[choice.backend]}."
    try:
        if choice.backend == "local":
            async with aclosing(await backends.connect_server(choice, settings)) as backend:
                await backend.models()
            return True, "backend", f"{chosen} answers"
        if model := downloads.missing(choice):
            raise InputError(catalogue.how_to_pull(model))
        if choice.backend == "embedded":
            file = catalogue.find(choice.model).file
            check_memory(file, choice.window or window_for(file))
    except (InputError, BackendError) as error:
        return False, "backend", f"{chosen}: {error}"
    return True, "backend", chosen


async def _tools(settings: Settings) -> AsyncIterator[Finding]:
    try:
        toolbox = Toolbox(settings)
    except InputError as error:
        yield False, "tools", str(error)
        return
    async with console.started(toolbox):
        names = [tool.name for tool in toolbox.offered() if not tool.source.startswith("mcp:")]
        states = toolbox.servers.states if toolbox.servers else {}
    yield True, "tools", ", ".join(names)
    for name, state in states.items():
        yield state == "ready", "mcp", f"{name}: {state}"
    if not states:
        file = own_folder("config") / "mcp.json"
        yield None, "mcp", f"no servers. Pass --mcp FILE, or write {file}."
