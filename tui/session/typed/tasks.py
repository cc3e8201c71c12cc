"""A task as it was typed, with what its `/skill`, `/server:prompt` and `@path` stand for."""

import asyncio
import difflib
import os
import re
import shlex
from collections.abc import Awaitable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from agent.support.files import InputError
from agent.support.text import clip, listed
from agent.support.threads import in_thread
from agent.tool import ToolError
from tools.host import Field, Form, NobodyThere
from tui.session.assembly.toolbox import Toolbox
from tui.session.typed import attachments
from tui.session.typed.attachments import MENTION, PUNCTUATION, Attached

if TYPE_CHECKING:
    from tools.mcp.content import Content
    from tools.mcp.server import Server


class Suggestion(NamedTuple):
    name: str
    about: str
    text: str  # all of the input, once this is taken


def skill_in(task: str, toolbox: Toolbox) -> str:
    command = re.match(r"\s*/(\S+)", task.lower())
    return command[1] if command and command[1] in toolbox.skills.found else ""


def unknown_command(text: str, commands: Iterable[str], toolbox: Toolbox) -> str:
    """Why it is not sent, if it is one line that starts with a /word that is no skill or path."""
    typed = re.fullmatch(r"(/[^\W\d][\w-]*)( .*)?", text.rstrip())
    if not typed or skill_in(text, toolbox) or os.path.lexists(typed[1]):
        return ""
    known = [f"/{name}" for name in (*commands, *toolbox.skills.found)]
    close = difflib.get_close_matches(typed[1].lower(), known, 1)
    fix = f"Did you mean {close[0]}?" if close else f"The commands: {listed(known, 8)}."
    return f"“{clip(text, 40)}” is no command. {fix} To send it as a task, put a space before it."


async def expanded(task: str, toolbox: Toolbox, piped: str = "") -> tuple[str, Attached]:
    attached = await in_thread(attachments.mentioned, task, toolbox.settings.workspace)
    name = skill_in(task, toolbox)
    skill = name and f"\n\nFollow this.\n{toolbox.skills.run(name)}"
    return await _served(task, attached._replace(text=skill + attached.text + piped), toolbox)


def _servers(toolbox: Toolbox) -> "dict[str, Server]":
    return toolbox.servers.by_name if toolbox.servers else {}


def suggestions(text: str, commands: dict[str, str], toolbox: Toolbox) -> list[Suggestion]:
    """What can be typed next, the best first: commands after a `/`, and files after an `@`."""
    servers = _servers(toolbox).items()
    if typed := re.search(r'(?<!\S)@(?:"([^"\n]*)|([^\s"]*))\Z', text):
        start, before = typed[1] or typed[2] or "", text[: typed.start()]
        uris = (f"{name}:{uri}" for name, server in servers for uri in server.offers.resources)
        found = [uri for uri in uris if uri.lower().startswith(start.lower())]
        found = attachments.completions(start, toolbox.settings.workspace) + found
        return [Suggestion(name, "", before + attachments.mention(name)) for name in found]
    every = {name: skill.description for name, skill in toolbox.skills.found.items()} | commands
    for name, server in servers:
        every |= {f"{name}:{p.name}": p.description or p.title or "" for p in server.offers.prompts}
    fitting = (name for name in every if text and f"/{name.lower()}".startswith(text.lower()))
    return [Suggestion(f"/{name}", clip(every[name], 100), f"/{name}") for name in fitting]


async def _served(task: str, attached: Attached, toolbox: Toolbox) -> tuple[str, Attached]:
    """The task with a prompt's text in place of its command, and with the resources it names."""
    servers, (text, images, notices) = _servers(toolbox), attached
    mentions = dict.fromkeys(quoted or bare for quoted, bare in re.findall(MENTION, task))
    if (command := re.match(r"(?s)/([\w-]+):(\S+)(.*)", task.strip())) and command[1] in servers:
        server = servers[command[1]]
        await server.ready()
        arguments = await _arguments(server, command[2], command[3].strip(), toolbox)
        texts, more = await _from(server, server.prompt(command[2], arguments), command[2])
        task, images = "\n\n".join(texts), (*images, *more)
    for name, _, uri in (mention.partition(":") for mention in mentions):
        if name in servers and uri:
            server = servers[name]
            uri = uri if uri in server.offers.resources else uri.rstrip(PUNCTUATION)
            texts, more = await _from(server, server.read(uri), uri)
            text, images = "\n".join([f"{text}\n\nThe resource {uri}:", *texts]), (*images, *more)
    return task, Attached(text, images, notices)


async def _from(server: "Server", request: "Awaitable[Content]", what: str) -> "Content":
    try:
        return await asyncio.wait_for(request, server.config.timeout)
    except (ToolError, TimeoutError) as error:
        why = str(error).rstrip(".") or "it took too long"
        raise InputError(f"{server.config.name} did not give {clip(what, 200)}: {why}.") from None


async def _arguments(server: "Server", name: str, typed: str, toolbox: Toolbox) -> dict[str, str]:
    """Those that were typed, in order or as NAME=VALUE. A form asks for any that are missing."""
    prompt = next((prompt for prompt in server.offers.prompts if prompt.name == name), None)
    if prompt is None:
        known = ", ".join(prompt.name for prompt in server.offers.prompts) or "none"
        raise InputError(f"{server.config.name} has no prompt {name!r}. It has: {known}.")
    wanted = prompt.arguments or []
    given = _typed(typed, [argument.name for argument in wanted])

    def read(entries: dict[str, str]) -> dict[str, Any]:
        if absent := [a.name for a in wanted if a.required and not entries.get(a.name, "").strip()]:
            raise InputError(f"The prompt {name} needs {', '.join(f'{a}=...' for a in absent)}")
        return {key: value.strip() for key, value in entries.items() if value.strip()}

    if all(a.name in given for a in wanted if a.required):
        return given
    fields = (Field(a.name, a.name, a.description or "", given.get(a.name, "")) for a in wanted)
    try:
        entries = await toolbox.host.fill(Form(name, prompt.description or "", tuple(fields), read))
    except NobodyThere:
        entries = None
    return read(entries or given)


def _typed(text: str, names: list[str]) -> dict[str, str]:
    if len(names) == 1 and text:
        return {names[0]: text.removeprefix(f"{names[0]}=").strip("\"'")}
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"The prompt's arguments cannot be read: {error}.") from None
    parts = (word.partition("=") for word in words)
    named = {name: value for name, equals, value in parts if equals and name in names}
    rest = [word for word in words if word.split("=")[0] not in named]
    free = [name for name in names if name not in named]
    if len(rest) > len(free):
        raise InputError(f"This prompt takes only: {', '.join(names) or 'no arguments'}.")
    return named | dict(zip(free, rest, strict=False))
