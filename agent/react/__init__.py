"""The text protocol: ReAct as Thought, Action and Observation, for any model that can chat."""

from agent.backends.base import Call, Message, Request
from agent.conversation.history import Step
from agent.conversation.protocol import ParsedReply, Preview, Shown
from agent.react import prompt
from agent.react.parsing.parser import parse
from agent.react.parsing.preview import Sorter
from agent.react.writing import examples_of
from agent.tool import Tool, ToolRegistry


class Text:
    how_to_call = "Reply with a Thought and an Action that gets it from a tool."
    offered = staticmethod(ToolRegistry.shown)  # a tool that is found later is in an observation

    def for_tools(self, tools: list[Tool]) -> Request:
        theirs = [tool for tool in tools if tool.source != "built-in"]
        return prompt.for_tools(tools, examples_of(theirs, tools))

    def task(self, text: str) -> Message:
        return prompt.write_task(text)

    def write(self, step: Step, shown: Shown) -> list[Message]:
        return prompt.write_step(step, shown)

    def parse(self, text: str, calls: tuple[Call, ...], tools: ToolRegistry) -> ParsedReply:
        # Some servers lift a call out of the text even when they were offered no tools.
        if calls:
            lifted = "".join(f"\nAction: {call.name}({call.arguments})" for call in calls)
            reply = parse(lifted, tools)
            return ParsedReply(text.strip(), reply.calls, reply.answer, reply.repair)
        return parse(text, tools)

    def preview(self) -> Preview:
        return Sorter().feed
