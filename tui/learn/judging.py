"""What a check is made of: a call of the learner's code, a scripted model, and a judge."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from agent.backends.base import ModelInfo, Piece, Request
from agent.events import Event
from agent.support.text import clip, encodable

LOOPS = 5  # from this exercise on, run() returns the answer alone


class Wrong(Exception):
    """The message says what happened."""


Model = Callable[[Sequence[Request]], str]  # from the requests so far to the next reply
Judge = Callable[["Seen"], None]  # raises Wrong


@dataclass
class Case:
    argument: str
    expected: str
    judges: Sequence[Judge] = ()
    model: Model = lambda requests: "Final Answer: I was not to be asked."
    name: str = "run"  # of the function to call, or of a variable to read
    causes: Sequence[Judge] = ()  # these speak even after a crash, which they may explain
    typed: str = "n"  # the answer to each `input()`
    notes: dict[str, str] = field(default_factory=dict)
    exercise: int = 0


@dataclass
class Seen:
    """What the learner's code did in one case. It is also the backend that answers that code."""

    name, model = "course", "scripted model"
    case: Case
    folder: Path
    requests: list[Request] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)  # of each request: its line and its messages
    events: list[Event] = field(default_factory=list)
    value: Any = None
    returned: str = ""  # that value, for a person
    error: str = ""
    questions: list[str] = field(default_factory=list)  # what was on screen at each `input()`

    async def describe(self) -> ModelInfo:
        return ModelInfo(pricing=lambda tokens: 0.0, author="recording")

    async def complete(self, request: Request) -> AsyncIterator[Piece]:
        self.requests.append(request)
        yield self.case.model(self.requests)

    def answer(self) -> str:
        if not isinstance(self.value, str):
            forgot = " Is a `return` missing?" * (self.value is None)
            raise Wrong(f"run() returned {self.returned}, which is no text.{forgot}")
        return self.value

    def fault(self) -> str:
        causes = self.case.causes if self.requests else ()
        try:
            for judge in (*causes, *(() if self.error else self.case.judges)):
                judge(self)
        except Wrong as wrong:
            return encodable(str(wrong))
        return self.error


class Turn(NamedTuple):
    """A reply of a scripted model, and what the next request must then hold."""

    reply: str
    result: str = ""  # empty: any words will do

    @property
    def line(self) -> str:
        return self.reply.rpartition("\n")[2]

    def answered_in(self, request: Request) -> bool:
        text = text_of(request)
        return self.result in text if self.result else bool(text.partition(self.line)[2].strip())


def text_of(request: Request) -> str:
    return "\n".join([request.system, *(message.content for message in request.messages)])


def scripted(turns: Sequence[Turn], answer: str) -> Model:
    """A model that takes these turns, and gives up if it is not told a result."""

    def reply(requests: Sequence[Request]) -> str:
        taken = turns[: len(requests) - 1]
        if not all(turn.answered_in(requests[-1]) for turn in taken):
            return "Final Answer: I cannot go on, as I do not see the result of my action."
        if len(taken) < len(turns):
            return turns[len(taken)].reply
        return f"Thought: Now I know it.\nFinal Answer: {answer}"

    return reply


def asks(task: str) -> Judge:
    def judge(seen: Seen) -> None:
        if not seen.requests:
            raise Wrong(f"run() returned {seen.returned} without asking the model.")
        if task not in text_of(seen.requests[0]):
            raise Wrong("The request does not hold the task.")

    return judge


def follows(task: str, turns: Sequence[Turn]) -> Judge:
    def judge(seen: Seen) -> None:
        asks(task)(seen)
        for count, turn in enumerate(turns, 1):
            if len(seen.requests) <= count:
                raise Wrong(f"The model wrote `{turn.line}`, and was not asked again.")
            request = seen.requests[count]
            if turn.result and not turn.answered_in(request):
                last = clip(request.messages[-1].content, 100)
                raise Wrong(
                    f"After `{turn.line}` the model should read {turn.result!r}. "
                    f"The last message was {last!r}."
                )
            for part in (task, *(earlier.line for earlier in turns[:count])):
                if part not in text_of(request):
                    raise Wrong(
                        f"Request {count + 1} lacks `{part}`. A model has no memory, so each "
                        "request needs the task, its own replies and every Observation."
                    )
            if not turn.answered_in(request):
                raise Wrong(f"After `{turn.line}` the model was told nothing.")

    return judge


def returns(answer: str) -> Judge:
    def judge(seen: Seen) -> None:
        if answer not in seen.answer():
            raise Wrong(f"run() returned {seen.returned}, and the model's answer is {answer!r}.")
        if seen.case.exercise >= LOOPS and seen.answer().strip() != answer:
            raise Wrong(f'run() returned {seen.returned}. Keep only what follows "Final Answer:".')

    return judge
