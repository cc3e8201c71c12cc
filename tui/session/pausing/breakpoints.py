"""When a run should wait for the person who is debugging it."""

from dataclasses import dataclass, field

from agent import Pause
from agent.conversation.history import Run
from agent.support.files import InputError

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

    def set_points(self, text: str) -> None:
        if len(text) > LONGEST:
            raise InputError(f"The breakpoints may have {LONGEST:,} characters in all.")
        self.points = text.replace(",", " ").split()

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
