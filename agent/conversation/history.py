"""The conversation so far. It is folded from events, so a slice of events is a fork."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agent import events as ev


@dataclass
class Step:
    """One reply of the model, and what came of it."""

    number: int
    reply: ev.Reply
    task: str = ""
    thought: str = ""
    actions: dict[str, ev.Action] = field(default_factory=dict)
    observations: dict[str, ev.Observation] = field(default_factory=dict)
    repair: ev.Repair | None = None
    answer: str | None = None
    edited: bool = False  # a person changed the thought or an action

    def results(self) -> list[tuple[ev.Action, ev.Observation]]:
        """Every action with its observation, even if the program died before there was one."""
        return [
            (action, self.observations.get(id) or unfinished(action))
            for id, action in self.actions.items()
        ]


def unfinished(action: ev.Action) -> ev.Observation:
    return ev.Observation(action.step, action.id, "Stopped before the tool gave a result.", False)


def skipped(action: ev.Action) -> ev.Observation:
    text = "The run was stopped before this call began."
    return ev.Observation(action.step, action.id, text, False, skipped=True)


@dataclass
class Run:
    """One task, its steps and its totals."""

    task: str
    max_iterations: int
    steps: list[Step] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost: float = 0.0
    priced: bool = True  # every reply had a price
    seconds: float = 0.0
    worked: float = 0.0  # seconds in replies and tools
    estimated: bool = False
    warned: bool = False  # the model has been told that it is on its last step
    backend: str = ""  # who writes its replies now
    model: str = ""
    small: bool = False  # that model gets the help for small ones
    prompt: ev.Prompt | None = None  # its newest request
    end: ev.RunEnd | None = None  # None while it is going on
    attachment: ev.Observation | None = None  # the end of `task`, which is paged like a result
    images: tuple[str, ...] = ()

    @property
    def question(self) -> str:
        """The task without the text that is attached to it."""
        return self.task.removesuffix(self.attachment.text) if self.attachment else self.task

    @property
    def cost(self) -> float | None:
        return self.known_cost if self.priced else None

    def spend(self, usage: dict[str, Any]) -> None:
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage["output_tokens"]
        self.estimated |= usage["estimated"]
        self.known_cost += usage["cost"] or 0
        self.priced &= usage["cost"] is not None

    def pending(self) -> list[ev.Action]:
        """The calls of its newest step that have no observation yet."""
        return [
            a for s in self.steps[-1:] for id, a in s.actions.items() if id not in s.observations
        ]


Entry = Run | Step | ev.Hint | ev.Summary


class History:
    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.events: list[ev.Event] = []
        self.entries: list[Entry] = []
        self.observations: dict[str, ev.Observation] = {}
        self.run = Run("", 0)
        # The newest request, which its Prompt event holds only as a difference.
        self.messages: list[dict[str, Any]] = []
        self.system: str | None = None
        self.tools: tuple[dict[str, Any], ...] | None = None
        self._ids: set[str] = set()
        for event in events:
            self.record(event)

    def new_id(self, wanted: str = "") -> str:
        """An id for the next action: the provider's own, unless that is missing or taken."""
        number = len(self._ids)
        while not wanted or wanted in self._ids:
            number += 1
            wanted = f"call_{number}"
        return wanted

    def record(self, event: ev.Event) -> None:
        run = self.run
        if not isinstance(event, ev.PASSING):
            self.events.append(event)
        match event:
            case ev.Prompt():
                run.prompt = run.prompt if event.purpose else event
                self.messages[event.kept :] = event.messages
                self.system = self.system if event.system is None else event.system
                self.tools = self.tools if event.tools is None else event.tools
            case ev.Reply():
                run.steps.append(Step(event.step, event, run.question))
                self.entries.append(run.steps[-1])
            case ev.Thought():
                run.steps[-1].thought = event.text
                run.steps[-1].edited |= event.edited
            case ev.Action():
                self._ids.add(event.id)
                run.steps[-1].actions[event.id] = event
                run.steps[-1].edited |= event.edited
            case ev.Observation():
                run.steps[-1].observations[event.id] = self.observations[event.id] = event
                run.worked += event.seconds
            case ev.Usage():
                run.worked += event.seconds
                run.spend(vars(event))
            case ev.Nested() if (inner := event.innermost()[0])["type"] == ev.Usage.type:
                run.spend(inner)
            case ev.Repair():
                run.steps[-1].repair = event
            case ev.Hint():
                self.entries.append(event)
                run.warned ^= event.kind == "budget"
            case ev.RunStart(resumed=False):
                run = self.run = Run(event.task, event.max_iterations, images=event.images)
                run.backend, run.model, run.small = event.backend, event.model, event.small
                self.entries.append(run)
                if event.attached:
                    id, text = f"attached_{len(self.entries)}", event.task[-event.attached :]
                    run.attachment = self.observations[id] = ev.Observation(0, id, text, True)
            case ev.Summary():
                self.entries.append(event)
            case ev.RunStart() | ev.Handover():
                run.max_iterations, run.small = event.max_iterations, event.small
                run.backend, run.model, run.end = event.backend, event.model, None
                run.seconds = run.seconds or run.worked  # a fork has no run_end to take it from
                for step in run.steps[-1:]:
                    step.observations = {
                        i: o for i, o in step.observations.items() if not o.skipped
                    }
            case ev.RunEnd():
                run.seconds, run.end = event.seconds, event
                if event.answer is not None:
                    run.steps[-1].answer = event.answer
