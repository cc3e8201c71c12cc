"""Where a person has asked a run to wait."""

import re
from dataclasses import dataclass, field

from agent import Pause
from agent.conversation.history import Run
from agent.support.files import InputError
from agent.support.text import clip, listed

HOW = "Tool names, step numbers and the word failure, with commas. Empty: none."
LONGEST = 10_000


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
