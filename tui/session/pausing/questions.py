"""What a person is asked while a run waits, and what they can answer."""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from agent import Decision, Pause, Tool
from agent.conversation.history import Run
from agent.events import Action
from agent.react import read_arguments, signature
from agent.support.text import as_json, call_text, clip, json_object
from tools.files import WriteFile
from tools.memory import Remember
from tools.shell import Bash
from tui.present.cards import unsourced_text
from tui.present.safe import exposed
from tui.session.pausing.approval import Approvals, first_words

AUTO = "auto: all that undo covers"
# "always" allows the tool until exit, "like_this" allows commands that start the same way,
# "auto" turns auto mode on, and "run_on" leaves step mode for the rest of this run.
Verdict = Literal["allow", "always", "like_this", "auto", "run_on", "deny", "supply"]


class Question(NamedTuple):
    step: int
    action: Action | None  # None: the model is about to be asked
    approval: bool  # the action runs only if somebody allows it
    breakpoint: bool  # step mode or a breakpoint has stopped the run here
    title: str
    preview: str  # the whole call or its diff, with hidden characters spelled out
    command: str = ""  # for bash: its words, if commands that start so can be allowed
    always: str = ""  # what allowing the tool until exit would cover; empty if it cannot be
    tool: Tool | None = None  # that the action calls
    warnings: tuple[str, ...] = ()  # what to know before allowing it, a sentence each
    auto: bool = False  # auto mode would have let it through, so that is on offer
    unattended: str = ""  # how to allow it when nobody can be asked


def question_for(pause: Pause, why: str | None, run: Run, approvals: Approvals) -> Question:
    """`why` names the breakpoint that the run has hit, if it has."""
    action = pause.action
    if action is None:
        title = f"{why} · before reply {pause.step}" + f" of {pause.agent}" * bool(pause.agent)
        return Question(pause.step, None, False, True, title, exposed(pause.preview))
    call = call_text(action.tool, action.args)
    name = clip(call, 40) if len(run.pending()) > 1 else action.tool
    tool = pause.tool
    risk = approvals.risk(tool, action.args) if tool else ""
    allow = f"Allow {action.tool}{' outside the sandbox' * bool(risk and isinstance(tool, Bash))}?"
    title = allow if pause.needs_approval else f"{why} · before {name} runs"
    title = f"{pause.agent}: {title}" if pause.agent else title
    title = f"The file has changed. {title}" if pause.again else title
    title = f"Your edit gives this. {title}" if action.edited and not pause.again else title
    warnings = [
        risk,
        approvals.uncovered() if tool and tool.changes else "",
        unsourced_text(action),
    ]
    command = first_words(str(action.args.get("command", ""))) if isinstance(tool, Bash) else ""
    always, unattended = _for_good(action.tool, tool, risk, command)
    return Question(
        pause.step,
        action,
        pause.needs_approval,
        bool(why),
        exposed(title),
        exposed(pause.preview or call),
        exposed(command),
        always,
        tool,
        tuple(map(exposed, filter(None, warnings))),
        bool(tool and pause.needs_approval and approvals.auto_would_allow(tool, action.args)),
        exposed(unattended),
    )


def _for_good(name: str, tool: Tool | None, risk: str, command: str) -> tuple[str, str]:
    """What "always" would cover, and how a flag or a rule would allow the call."""
    rule = 'put {} = "allow" under [approval] in config.toml'
    if isinstance(tool, Bash) and risk:
        how = f", or {rule.format(json.dumps(f'bash:{command}'))}" * bool(command)
        return "ANY command until exit" * bool(tool.impossible), f"pass --yes --no-sandbox{how}"
    if risk:
        return "", "run mini-agent on a terminal"
    if isinstance(tool, Remember):
        return "", rule.format(name)
    always = "ANY command until exit" if isinstance(tool, Bash) else "until exit"
    return always, f"pass --yes, or {rule.format(name)}"


class Edit(NamedTuple):
    """Something as text, for a person to change."""

    title: str
    read: Callable[[str], Any]  # raises ValueError if the text will not do
    text: str
    hint: str


def edit_call(tool: Tool, args: dict[str, Any]) -> Edit:
    """It reads as the new arguments. A file that is to be written is edited as its own text."""

    def is_call(text: str) -> bool:
        return not isinstance(tool, WriteFile) or {"path", "content"} <= {
            *(json_object(text) or ())
        }

    def read(text: str) -> dict[str, Any]:
        return read_arguments(tool, text if is_call(text) else as_json(args | {"content": text}))

    if not isinstance(content := args.get("content"), str) or is_call(content):
        return Edit("Edit the arguments", read, as_json(args), signature(tool))
    hint = 'Or replace it all by {"path": "…", "content": "…"}.'
    return Edit(f"Edit the text for {args.get('path')}", read, content, hint)


class Answer(NamedTuple):
    verdict: Verdict = "allow"
    text: str = ""  # the reason for "deny", or the observation for "supply"
    args: dict[str, Any] | None = None  # run the tool with these instead
    hint: str = ""

    def decision(self) -> Decision:
        if self.verdict == "deny":
            return Decision(False, self.text, hint=self.hint)
        if self.verdict == "supply":
            return Decision(observation=self.text, hint=self.hint)
        return Decision(True, args=self.args, hint=self.hint, by_person=True)
