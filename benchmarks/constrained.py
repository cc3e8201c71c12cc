"""The same prompt with each reply as JSON, which the server holds to the tools' schemas.

python -m benchmarks.constrained SET MODEL URL [IDS]
"""

import asyncio
import json
import sys
from dataclasses import replace
from pathlib import Path

from agent import ToolRegistry
from agent.backends import Chat
from agent.react import parse, write_reply
from benchmarks.tasks import score, tools_for


def table(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


class Constrained(Chat):
    """The loop still sees text ReAct, so all else in the run stays the same."""

    def __init__(self, model, url, tools):
        super().__init__(model, url)
        self.tools, text = ToolRegistry(tools), {"type": "string"}
        calls = [table(tool={"const": tool.name}, args=tool.parameters) for tool in tools]
        actions = {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": 4}
        replies = [table(thought=text, actions=actions), table(thought=text, final_answer=text)]
        self.schema = {"name": "reply", "schema": {"anyOf": replies}}

    def as_json(self, message):
        if message.role != "assistant":
            return message
        reading = parse(message.content, self.tools)
        actions = [{"tool": call.tool, "args": call.args} for call in reading.calls]
        rest = {"actions": actions} if actions else {"final_answer": reading.answer or ""}
        return replace(message, content=json.dumps({"thought": reading.thought, **rest}))

    def _write(self, request):
        system, messages = f"{request.system} Reply in JSON.", map(self.as_json, request.messages)
        body, reader = super()._write(replace(request, system=system, messages=(*messages,)))
        held = {"type": "json_schema", "json_schema": self.schema}
        return body | {"stop": None, "response_format": held}, reader

    async def complete(self, request):
        *pieces, done = [piece async for piece in super().complete(request)]
        if done.finish != "length":
            reply = json.loads("".join(pieces), strict=False)
            calls = [(action["tool"], action["args"]) for action in reply.get("actions", ())]
            yield write_reply(reply["thought"], calls, reply.get("final_answer"))
        yield done


async def main(name, model, url, only=""):
    backend = Constrained(model, url, tools_for(name, Path.cwd()))
    try:
        await score(backend, name, only and only.split(","), verbose=True, protocol="text")
    finally:
        await backend.aclose()


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])) if len(sys.argv) in (4, 5) else __doc__)
