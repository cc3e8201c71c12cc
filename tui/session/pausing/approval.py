"""Which calls run at once, which wait for a person, and which never run."""

import difflib
import itertools
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from agent import Decision, Pause, Tool
from agent.subagent import SubAgent
from agent.support.files import own_folder
from agent.support.text import call_text
from tools.files.changing import ChangingTool
from tools.memory import Remember
from tools.shell import Bash
from tools.shell.guarded import Guarded
from tui.settings import Settings

# With any of these, a line may run more than the command that it starts with.
_SHELL_SYNTAX = r"[;&|<>$`(){}\\\n\r]"
RUNS_LATER = "This file can run code later, outside the sandbox."


def own_files(settings: Settings) -> tuple[list[Path], list[Path]]:
    """mini-agent's folders, and the files whose code it runs."""
    return [own_folder("config"), own_folder("data")], [*settings.tools, *settings.mcp]


class Approvals:
    def __init__(self, settings: Settings, memory: Path) -> None:
        self._settings, self._memory = settings, memory
        self.tools: set[str] = set()  # that a person has allowed until exit
        self.commands: set[str] = set()  # likewise: the first words of commands
        self.outside: set[tuple[str, str]] = set()  # likewise, each with the `Bash.setting` then
        self.auto = settings.auto
        self.uncovered: Callable[[], str] = lambda: ""  # why undo will not cover the next call

    def rule(self, tool: Tool, args: dict[str, Any] | None = None) -> str | None:
        """`deny`, `ask`, `allow`, or None to leave it to the tool."""
        auto = "allow" if self.auto and self._can_be_undone(tool) else None
        return self._given(tool, args or {}) or auto

    def left_to_auto(self, bash: Bash, command: str) -> bool:
        return self.auto and self._given(bash, {"command": command}) is None

    def _given(self, tool: Tool, args: dict[str, Any]) -> str | None:
        """What the flags, the rules and earlier answers say. The strictest rule wins."""
        command = str(args.get("command", "")) if isinstance(tool, Bash) else ""
        written = self._settings.approval.items()
        rules = {rule for pattern, rule in written if covers(pattern, tool)}
        for_command = {rule for pattern, rule in written if _covers_command(pattern, rule, command)}
        if "deny" in rules | for_command:
            return "deny"
        if isinstance(tool, Remember):  # it outlasts the run, so no blanket approval covers it
            return "allow" if self._settings.approval.get(tool.name) == "allow" else "ask"
        files = tool.targets(args) if isinstance(tool, ChangingTool) and args else []
        if self.risk(tool, args):
            outside = isinstance(tool, Bash) and self._may_leave(tool, args, for_command)
            return "allow" if outside else "ask"
        if any(map(self._instructs, files)):
            return "ask"
        allowed = any(_starts_with(command, words) for words in self.commands)
        if self._settings.yes or tool.name in self.tools or allowed:
            return "allow"
        return next((rule for rule in ("ask", "allow") if rule in (for_command or rules)), None)

    def risk(self, tool: Tool, args: dict[str, Any]) -> str:
        """Why neither --yes nor a rule for the whole tool covers this call, if that is so."""
        if isinstance(tool, Bash) and args:
            return tool.uncontained(args)
        if isinstance(tool, ChangingTool) and args and (files := tool.targets(args)):
            guarded = Guarded(tool.workspace, itertools.chain(*own_files(self._settings)))
            as_written = Path(str(args.get("to") or args.get("path")).strip())  # it may be a link
            if any(map(guarded.has, [*files, as_written])):
                return RUNS_LATER
        return ""

    def _may_leave(self, bash: Bash, args: dict[str, Any], rules: set[str]) -> bool:
        """A variable such as PATH changes what the same words run, so it has to be as it was."""
        command = str(args.get("command", ""))
        words = (words for words, setting in self.outside if setting == bash.setting)
        return (
            (rules == {"allow"} and not bash.setting)
            or any(_starts_with(command, start) for start in words)
            or bool(bash.impossible and bash.name in self.tools)
        )

    def _can_be_undone(self, tool: Tool) -> bool:
        contained = isinstance(tool, ChangingTool) or (isinstance(tool, Bash) and tool.sandboxed)
        return contained and not self.uncovered()

    def auto_would_allow(self, tool: Tool, args: dict[str, Any]) -> bool:
        return not self.auto and self.rule(tool, args) is None and self._can_be_undone(tool)

    def keep(self, verdict: str, tool: Tool, args: dict[str, Any]) -> None:
        """Remember an answer that reaches beyond its call."""
        self.auto |= verdict == "auto"
        if verdict == "always":
            self.tools.add(tool.name)
        if verdict == "like_this" and isinstance(tool, Bash):
            words = first_words(str(args.get("command", "")))
            if tool.uncontained(args):
                self.outside.add((words, tool.setting))
            else:
                self.commands.add(words)

    def _instructs(self, file: Path) -> bool:
        """Later conversations would take what is written there as instructions."""
        return file == self._memory.resolve() or (
            file.name.lower() == "agents.md" and not self._settings.yes
        )

    def judge(self, pause: Pause) -> Pause | Decision:
        """A denial, or the pause with the rules applied to its need for approval."""
        action = pause.action
        if action is None or pause.tool is None:
            return pause
        rule = self.rule(pause.tool, action.args)
        if rule == "deny":
            return Decision(False, "the user's settings forbid this tool")
        if rule is None:
            return pause
        preview = pause.preview or call_text(action.tool, action.args)
        return replace(pause, needs_approval=rule == "ask", preview=preview)

    def access(self, tool: Tool) -> str:
        risky = (tool.changes or tool.network) and tool.source != SubAgent.source
        rule = self.rule(tool) or ("ask" if risky else "allow")
        return {"deny": "denied", "ask": "asks first", "allow": "runs at once"}[rule]

    def idle_rules(self, tools: list[Tool]) -> list[str]:
        """A notice for each rule that covers no tool, as it may be a misspelling."""
        notices = []
        for pattern, rule in self._settings.approval.items():
            special = _words_of(pattern) or pattern.lower().startswith("sampling:")
            if not (special or any(covers(pattern, tool) for tool in tools)):
                close = difflib.get_close_matches(pattern.lower(), [t.name for t in tools], 1)
                fix = f"Did you mean {close[0]}?" if close else "`mini-agent tools` lists them."
                notices.append(f'The [approval] rule {pattern} = "{rule}" matches no tool. {fix}')
        return notices


def first_words(command: str) -> str:
    """What "commands that start like this" would allow: all of it, as `uv run` runs anything."""
    words = _simple(command)
    return shlex.join(words) if words and "=" not in words[0] else ""


def _simple(command: str) -> list[str]:
    """The words of one plain command, or none if the line could run anything else."""
    try:
        return [] if re.search(_SHELL_SYNTAX, command.strip()) else shlex.split(command)
    except ValueError:
        return []


def _starts_with(command: str, start: str) -> bool:
    words = _simple(start)
    return bool(words) and _simple(command)[: len(words)] == words


def _words_of(pattern: str) -> str:
    """The `git status` of the rule "bash:git status"."""
    name, _, words = pattern.partition(":")
    return words.strip() if name.strip().lower() == Bash.name else ""


def _covers_command(pattern: str, rule: str, command: str) -> bool:
    """A rule that allows must cover the whole line. One that restricts may cover any part."""
    parts = [command] if rule == "allow" else re.split(_SHELL_SYNTAX, command)
    return any(_starts_with(part, _words_of(pattern)) for part in parts)


def covers(pattern: str, tool: Tool) -> bool:
    pattern = pattern.strip().lower()
    return fnmatchcase(tool.name.lower(), pattern) or tool.source.lower() == pattern
