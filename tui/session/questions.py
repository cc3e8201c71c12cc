"""What a person is asked while a run waits, and what they can answer."""

from dataclasses import dataclass
from typing import Any, Literal

from agent import Decision, Pause, Tool
from agent.events import Action
from agent.history import Run
from agent.text import call_text, clip
from tools.memory import Remember
from tools.shell import Bash
from tui.present.safe import exposed
from tui.session.approval import first_words


@dataclass(frozen=True)
class Question:
    step: int
    action: Action | None  # None: the model is about to be asked
    approval: bool  # the action runs only if somebody allows it
    breakpoint: bool  # step mode or a breakpoint has stopped the run here
    title: str
    preview: str  # the whole call or its diff, with hidden characters spelled out
    command: str = ""  # for bash: the first words, if commands that start so can be allowed
    always: str = ""  # what allowing the tool until exit would cover; empty if it cannot be
    tool: Tool | None = None  # that the action calls


def question_for(pause: Pause, why: str | None, run: Run) -> Question:
    """`why` names the breakpoint that the run has hit, if it has."""
    action = pause.action
    if action is None:
        title = f"{why} · before reply {pause.step}" + f" of {pause.agent}" * bool(pause.agent)
        return Question(pause.step, None, False, True, title, "")
    call = call_text(action.tool, action.args)
    name = clip(call, 40) if len(run.pending()) > 1 else action.tool
    title = f"Allow {action.tool}?" if pause.needs_approval else f"{why} · before {name} runs"
    title = f"{pause.agent}: {title}" if pause.agent else title
    title = f"The file has changed. {title}" if pause.again else title
    texts = exposed(title), exposed(pause.preview or call)
    command, always = "", "" if action.tool == Remember.name else "until exit"
    if action.tool == Bash.name:
        command, always = first_words(str(action.args.get("command", ""))), "ANY command until exit"
    return Question(
        pause.step,
        action,
        pause.needs_approval,
        bool(why),
        *texts,
        exposed(command),
        always,
        pause.tool,
    )


@dataclass(frozen=True)
class Answer:
    # "always" allows the tool until exit, "like_this" allows commands that start the same way,
    # and "run_on" leaves step mode for the rest of this run.
    verdict: Literal["allow", "always", "like_this", "run_on", "deny", "supply"] = "allow"
    text: str = ""  # the reason for "deny", or the observation for "supply"
    args: dict[str, Any] | None = None  # run the tool with these instead
    hint: str = ""

    def decision(self) -> Decision:
        if self.verdict == "deny":
            return Decision(False, self.text, hint=self.hint)
        if self.verdict == "supply":
            return Decision(observation=self.text, hint=self.hint)
        return Decision(True, args=self.args, hint=self.hint)
