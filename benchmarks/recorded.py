"""Play large models' recorded, successful conversations through the default guards.

Usage: python benchmarks/recorded.py RECORDED.jsonl

Each line has a conversation's `id`, its `messages` in OpenAI's form, and its `tools`.
"""

import json
import sys
import tempfile
from pathlib import Path

from agent import Agent, Tool
from agent.backends.base import Call, Done, ModelInfo
from tools.builtin import builtin_tools


class Recording:
    """The model and the tools of one turn. A reply that is sent back is given again."""

    def __init__(self):
        self.calls, self.results, self.answer = [], [], ""

    async def describe(self):
        return ModelInfo(native=True)

    async def complete(self, request):
        call = self.calls[0] if self.calls else None
        yield Done(calls=(Call("", call["name"], call["arguments"]),)) if call else self.answer

    def tool(self, schema):
        recording = self

        class Recorded(Tool):
            name, description = schema["name"], schema["description"]
            parameters = schema["parameters"]

            async def run(self, **arguments):
                recording.calls.pop(0)
                return recording.results.pop(0)

        return Recorded()


def turns(messages):
    """Each task that was answered, with the messages that followed it."""
    starts = [at for at, message in enumerate(messages) if message["role"] == "user"]
    for start, stop in zip(starts, [*starts[1:], None], strict=True):
        rest = messages[start + 1 : stop]
        if rest and rest[-1]["role"] == "assistant" and rest[-1]["content"]:
            yield messages[start]["content"], rest


def repairs(conversation, workspace):
    """For each turn, the first repair, or None."""
    model, (first, *_) = Recording(), conversation["messages"]
    tools = [*map(model.tool, conversation["tools"] or ())] or builtin_tools(workspace=workspace)
    agent = Agent(model, tools, instructions=first["content"] * (first["role"] == "system"))
    for task, rest in turns(conversation["messages"]):
        model.calls = [call["function"] for m in rest for call in m.get("tool_calls") or ()]
        model.results = [m["content"] for m in rest if m["role"] == "tool"]
        model.answer = rest[-1]["content"]
        yield next((step.repair for step in agent.run(task).steps if step.repair), None)


if __name__ == "__main__":
    conversations = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    with tempfile.TemporaryDirectory() as folder:
        found = [(c["id"], repair) for c in conversations for repair in repairs(c, Path(folder))]
    sent_back = [f"{id}: {repair.text}" for id, repair in found if repair]
    print(*sent_back, f"{len(sent_back)} of {len(found)} turns were sent back.", sep="\n")
