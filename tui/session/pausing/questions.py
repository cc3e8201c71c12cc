"""Where a run waits for a person, what they are asked, and what they can answer."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from agent import Decision, Pause, Tool
from agent.conversation.history import Run
from agent.events import Action
from agent.pause import NOBODY
from agent.react.parsing.binding import read_arguments
from agent.react.writing import signature
from agent.support.files import InputError
from agent.support.text import as_json, call_text, clip, json_object, listed
from tools.files import WriteFile
from tools.memory import Remember
from tools.shell import Bash
from tui.present.cards import unsourced_text
from tui.present.safe import exposed
from tui.session.conversations.conversation import Conversation
from tui.session.pausing.approval import Approvals, first_words

HOW = "Tool names, step numbers and the word failure, with commas. Empty: none."
LONGEST = 10_000
AUTO = "auto: all that undo covers"
MAY_HAVE_RUN = "This call may have run already: the program ended before its result."
# "always" allows the tool until exit, "like_this" allows commands that start the same way,
# "auto" turns auto mode on, and "run_on" leaves step mode for the rest of this run.
Verdict = Literal["allow", "always", "like_this", "auto", "run_on", "deny", "supply"]


@dataclass
class Breakpoints:
    stepping: bool = False
    points: list[str] = field(default_factory=list)  # tool names, step numbers and "failure"
    running_on: bool = False  # step mode is off until this run ends

    @property
    def stepping_now(self) -> bool:
        return self.stepping and not self.running_on

    def set_stepping(self, on: bool) -> None:
        self.stepping, self.running_on = on, False

    def set_points(self, text: str, tools: set[str] | None) -> None:
        """A point that is none of the `tools` is refused, if they are known."""
        if len(text) > LONGEST:
            raise InputError(f"The breakpoints may have {LONGEST:,} characters in all.")
        for point in (points := text.replace(",", " ").split()):
            if tools and point not in tools and not re.fullmatch("failure|[1-9][0-9]*", point):
                use = f"Use a step's number, failure, or a tool: {listed(sorted(tools), 40)}."
                raise InputError(f"There is no breakpoint {clip(point, 40)!r}. {use}")
        self.points = points

    def hit(self, pause: Pause, run: Run) -> str | None:
        """Why the run waits here, if it does."""
        if pause.action:
            if pause.action.tool in self.points:
                return f"Breakpoint on {pause.action.tool}"
        elif pause.agent:  # the other kinds are about the main agent's steps
            pass
        elif str(pause.step) in self.points:
            return f"Breakpoint on step {pause.step}"
        elif "failure" in self.points and run.steps:
            last = run.steps[-1]
            if last.repair or not all(seen.ok for seen in last.observations.values()):
                return f"Breakpoint: step {last.number} failed"
        return "Step mode" if self.stepping_now else None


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


def question_for(
    pause: Pause, why: str | None, run: Run, approvals: Approvals, warning: str = ""
) -> Question:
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
    gap = approvals.uncovered() if tool and tool.changes else ""
    warnings = [warning, risk, gap, unsourced_text(action)]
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
        given = json_object(text) or {}
        return not isinstance(tool, WriteFile) or ("path" in given and "content" in given)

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


async def settle(
    pause: Pause,
    conversation: Conversation,
    approvals: Approvals,
    breakpoints: Breakpoints,
    ask: Callable[[Question], Awaitable[Answer | None]],
) -> Decision:
    """Ask the person, if the rules of approval or a breakpoint say so."""
    run, tool = conversation.history.run, pause.tool
    if isinstance(judged := approvals.judge(pause), Decision):
        return judged
    # A changing call that may have run before always needs approval, even with --yes.
    if again := tool and tool.changes and any(pause.action is a for a in conversation.interrupted):
        judged = replace(judged, needs_approval=True)
    if not ((why := breakpoints.hit(judged, run)) or judged.needs_approval):
        return Decision()
    answer = await ask(question_for(judged, why, run, approvals, MAY_HAVE_RUN if again else ""))
    if answer is None:
        return Decision(not judged.needs_approval, NOBODY)
    if tool and pause.action:
        approvals.keep(answer.verdict, tool, pause.action.args)
    breakpoints.running_on |= answer.verdict == "run_on"
    return answer.decision()
