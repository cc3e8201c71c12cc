"""The text protocol: ReAct as Thought, Action and Observation, for any model that can chat."""

from collections.abc import Callable

from agent import figures
from agent.backends.base import Call, Message, Request
from agent.events import Observation
from agent.history import Step
from agent.protocol import GO_ON, Reading
from agent.react.binding import read_arguments
from agent.react.parser import parse
from agent.react.preview import Preview
from agent.react.prompt import frame, reminder, write_observations, write_reply
from agent.react.writing import describe, signature
from agent.tool import Tool, ToolRegistry

__all__ = ["Text", "describe", "parse", "read_arguments", "signature", "write_reply"]

LONGEST_THOUGHT = 600  # characters of a past thought that the model reads again


class Text:
    name = "text"

    def __init__(self) -> None:
        self._tools: list[Tool] = []
        self._frame: Request | None = None

    def frame(self, tools: ToolRegistry) -> Request:
        shown = tools.shown()
        if self._frame is None or shown != self._tools:
            self._tools, self._frame = shown, frame(shown)
        return self._frame

    def task(self, text: str) -> Message:
        return Message("user", f"Task: {text}")

    def write(self, step: Step, shown: Callable[[Observation], str]) -> list[Message]:
        after = reminder(step.task)
        if step.repair:
            said = step.reply.text.strip() or "(no reply)"
            # A small model that sees its invented figure again repeats it, whatever the tool said.
            for figure in reversed(figures.find(said)) if step.repair.unsupported else ():
                if figure.text in step.repair.unsupported:
                    said = f"{said[: figure.start]}?{said[figure.end :]}"
            return [Message("assistant", said), Message("user", step.repair.text + after)]
        thought, results = step.thought, step.results()
        if len(thought) > LONGEST_THOUGHT and not step.edited:
            thought = "…" + " ".join(thought[-LONGEST_THOUGHT:].split()[1:])  # its conclusion
        calls = [(action.tool, action.args) for action, _ in results]
        reply = Message("assistant", write_reply(thought, calls, step.answer) or "(no reply)")
        if step.answer is not None:
            return [reply]
        if not results:
            return [reply, Message("user", GO_ON)]
        texts = []
        for _, seen in results:
            failed = "" if seen.ok or seen.text.lower().startswith("error") else "Error: "
            texts.append(failed + shown(seen))
        # While the model pages through a long result, the next page is the thing to do.
        paging = results[-1][0].tool == "read_more"
        return [
            reply,
            Message("user", write_observations(calls, texts) + ("" if paging else after)),
        ]

    def read(self, text: str, calls: tuple[Call, ...], tools: ToolRegistry) -> Reading:
        # Some servers lift a call out of the text even when they were offered no tools.
        if calls:
            lifted = "".join(f"\nAction: {call.name}({call.arguments})" for call in calls)
            reading = parse(lifted, tools)
            return Reading(text.strip(), reading.calls, reading.answer, reading.repair)
        return parse(text, tools)

    def preview(self) -> Preview:
        return Preview()
