"""Every tool that the settings call for: built in, from the user's files, and from MCP servers."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from agent import Decision, Pause, Tool, ToolRegistry
from agent.files import InputError
from agent.text import call_text
from agent.threads import in_thread
from tools.builtin import builtin_tools
from tools.python import Python
from tools.search import Search
from tui.session import usertools
from tui.settings import Settings, data_folder

if TYPE_CHECKING:
    from tools.mcp import Servers


class Toolbox:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.switched: set[str] = set()  # by hand: off, or on although --only left it out
        self.allowed: set[str] = set()  # approved until exit
        self.on_change: Callable[[], None] = lambda: None
        self.servers: Servers | None = None
        self._built_in = builtin_tools(
            notes=settings.notes,
            workspace=settings.workspace,
            allow_hosts=settings.allow_hosts,
            searxng=settings.searxng,
        )
        self._home = Path.cwd()  # a tool may change the current folder
        self._stamps = {path: _stamp(path) for path in settings.tools}
        self._files: dict[Path, list[Tool]] = {}
        with contextlib.redirect_stdout(sys.stderr):
            for path in self._stamps:
                self._keep(path, usertools.load(path, self._home))
        if settings.mcp:
            from tools import mcp

            configs, logs = mcp.read_config(settings.mcp), data_folder() / "logs"
            self.servers = mcp.Servers(configs, log_folder=logs, on_change=lambda: self.on_change())
        self._check_only()

    def all(self) -> list[Tool]:
        """A user's tool takes the place of a built-in one with its name."""
        own = [tool for tools in self._files.values() for tool in tools]
        served = self.servers.tools() if self.servers else []
        return list({tool.name: tool for tool in [*self._built_in, *served, *own]}.values())

    def offered(self) -> list[Tool]:
        return [tool for tool in self.all() if self.is_on(tool)]

    def is_on(self, tool: Tool) -> bool:
        only = self.settings.only
        left_out = only is not None and not any(fnmatchcase(tool.name, name) for name in only)
        return not self.barred(tool) and left_out == (tool.name in self.switched)

    def barred(self, tool: Tool) -> bool:
        """`--read-only` keeps it off, whatever is switched by hand."""
        return self.settings.read_only and tool.changes

    def switch(self, tool: Tool) -> None:
        self.switched ^= {tool.name}

    def rule(self, tool: Tool) -> str | None:
        """`deny`, `ask`, `allow`, or None to leave it to the tool. The strictest rule wins."""
        rules = {
            rule
            for pattern, rule in self.settings.approval.items()
            if fnmatchcase(tool.name, pattern) or tool.source == pattern
        }
        if "deny" not in rules and (self.settings.yes or tool.name in self.allowed):
            return "allow"
        return next((rule for rule in ("deny", "ask", "allow") if rule in rules), None)

    def judge(self, pause: Pause, tools: ToolRegistry) -> Pause | Decision:
        """A denial, or the pause with the rules applied to its need for approval."""
        action = pause.action
        rule = self.rule(tools[action.tool]) if action and action.tool in tools else None
        if rule == "deny":
            return Decision(False, "the user's settings forbid this tool")
        if rule is None or action is None:
            return pause
        preview = pause.preview or call_text(action.tool, action.args)
        return replace(pause, needs_approval=rule == "ask", preview=preview)

    def access(self, tool: Tool) -> str:
        rule = self.rule(tool) or ("ask" if tool.changes or tool.network else "allow")
        return {"deny": "denied", "ask": "asks first", "allow": "runs at once"}[rule]

    async def reload(self) -> list[tuple[str, bool]]:
        """Load the files that were saved since. For each: what changed, and whether it worked."""
        news = []
        for path, before in self._stamps.items():
            stamp = _stamp(self._home / path)
            if stamp in (before, None):  # None: an editor is replacing it
                continue
            self._stamps[path], old = stamp, self._files[path]
            try:
                self._keep(path, await in_thread(usertools.load, path, self._home))
            except InputError as error:
                news.append((f"{error}\nThe old tools stay.", False))
            else:
                news.append((f"Reloaded {path.name}: {_changes(old, self._files[path])}.", True))
        return news

    def _keep(self, path: Path, tools: list[Tool]) -> None:
        for other, theirs in self._files.items():
            if other != path and (both := {t.name for t in tools} & {t.name for t in theirs}):
                raise InputError(f"{path} and {other} both have a tool {min(both)!r}. Rename one.")
        built_in = {tool.name: tool for tool in self._built_in}
        for tool in tools:  # one that replaces a built-in tool is taught to the model like that one
            if (replaced := built_in.get(tool.name)) and not tool.examples:
                tool.examples, tool.calculates = replaced.examples, replaced.calculates
                tool.advice = tool.advice or replaced.advice
        self._files[path] = tools

    def _check_only(self) -> None:
        names = [tool.name for tool in self.all()]
        for wanted in self.settings.only or ():
            served = self.servers and "__" in wanted  # those are not known yet
            if not served and not any(
                fnmatchcase(name, wanted) for name in [*names, "tool_search"]
            ):
                raise InputError(f"--only: there is no tool {wanted!r}. Use: {', '.join(names)}.")

    def report_progress(self, report: Callable[[int, int], None]) -> None:
        """Have slow indexing report the files done and their total, from its own thread."""
        for tool in self._built_in:
            if isinstance(tool, Search):
                tool.progress = report

    def forget(self) -> None:
        """Drop the sandbox's variables, which belong to one conversation."""
        for tool in self._built_in:
            if isinstance(tool, Python):
                tool.reset()

    @property
    def starting(self) -> bool:
        return self.servers is not None and self.servers.starting

    def start(self) -> None:
        if self.servers:
            self.servers.start()

    async def ready(self) -> list[str]:
        """Wait for the MCP servers, and name those that failed."""
        if not self.servers:
            return []
        await self.servers.ready()
        return [f"MCP server {name} {state}" for name, state in self.servers.not_ready.items()]

    async def aclose(self) -> None:
        for tool in self.all():
            await tool.aclose()
        if self.servers:
            await self.servers.aclose()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _changes(old: list[Tool], new: list[Tool]) -> str:
    before, after = ({tool.name: _fingerprint(tool) for tool in tools} for tools in (old, new))
    groups = {
        "added": [name for name in after if name not in before],
        "changed": [name for name in after if before.get(name, after[name]) != after[name]],
        "removed": [name for name in before if name not in after],
    }
    parts = [f"{verb} {', '.join(names)}" for verb, names in groups.items() if names]
    return "; ".join(parts) or "the tools' own code is as it was"


def _fingerprint(tool: Tool) -> object:
    code = getattr(tool.run, "__code__", None)
    constants = code and [getattr(item, "co_code", item) for item in code.co_consts]
    return tool.description, tool.parameters, code and (code.co_code, code.co_names, constants)
