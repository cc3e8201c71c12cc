"""Time an agent-loop library against a scripted, zero-latency, in-process model.

    python loop_peers.py smolagents 100 [--warmup]

Run it with the Python of an environment that has the peer. A step is one model
call: STEPS - 1 calls of the tool ``add``, then the answer. Prints one JSON line.
For cold time, time the whole process from outside and leave out ``--warmup``.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TASK, ANSWER = "Add some numbers.", "done"
OFFLINE = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


@dataclass
class Script:
    """What the model says next, and the CPU clock at each time it was asked."""

    steps: int
    stamps: list[float] = field(default_factory=list)
    tool_runs: int = 0

    def next_call(self) -> tuple[str, dict[str, object]] | None:
        """Return a call id and arguments for ``add``, or None when it is time to answer."""
        self.stamps.append(time.process_time())
        n = len(self.stamps)
        return (f"call_{n}", {"a": n, "b": 1}) if n < self.steps else None

    def tool(self) -> Callable[[int, int], int]:
        def add(a: int, b: int) -> int:
            """Add two integers.

            Args:
                a: First integer.
                b: Second integer.
            """
            self.tool_runs += 1
            return a + b

        return add


Run = Callable[[], object]


def smolagents(script: Script) -> Run:
    from smolagents import ChatMessage, LogLevel, Model, ToolCallingAgent, tool

    class Scripted(Model):
        def generate(self, *_: Any, **__: Any) -> ChatMessage:
            call = script.next_call()
            name = "add" if call else "final_answer"
            call_id, args = call or ("call_end", {"answer": ANSWER})
            function = {"name": name, "arguments": args}
            calls = [{"id": call_id, "type": "function", "function": function}]
            return ChatMessage(role="assistant", content="", tool_calls=calls)

    agent = ToolCallingAgent(
        [tool(script.tool())], Scripted(), max_steps=script.steps, verbosity_level=LogLevel.OFF
    )
    return lambda: agent.run(TASK)


def pydantic_ai(script: Script) -> Run:
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.usage import RequestUsage, UsageLimits

    async def reply(*_: Any) -> ModelResponse:
        call = script.next_call()
        part = ToolCallPart("add", call[1], call[0]) if call else TextPart(ANSWER)
        # Without a usage, FunctionModel re-counts the whole history at every step.
        return ModelResponse([part], usage=RequestUsage(input_tokens=1, output_tokens=1))

    agent = Agent(FunctionModel(reply), tools=[script.tool()])
    return lambda: agent.run_sync(TASK, usage_limits=UsageLimits(request_limit=None)).output


def langchain(script: Script) -> Run:
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        @property
        def _llm_type(self) -> str:
            return "scripted"

        def bind_tools(self, *_: Any, **__: Any) -> Scripted:
            return self

        def _generate(self, *_: Any, **__: Any) -> ChatResult:
            call = script.next_call()
            calls = [{"name": "add", "id": call[0], "args": call[1]}] if call else []
            message = AIMessage("" if call else ANSWER, tool_calls=calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    agent = create_agent(Scripted(), [script.tool()])
    config = {"recursion_limit": 2 * script.steps + 10}
    return lambda: agent.invoke({"messages": [("user", TASK)]}, config)["messages"][-1].content


def openai_agents(script: Script) -> Run:
    from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

    class Scripted(Model):
        async def get_response(self, *_: Any, **__: Any) -> ModelResponse:
            if call := script.next_call():
                item = ResponseFunctionToolCall(
                    type="function_call", name="add", call_id=call[0], arguments=json.dumps(call[1])
                )
            else:
                text = [{"type": "output_text", "text": ANSWER, "annotations": []}]
                item = ResponseOutputMessage(
                    type="message", id="end", role="assistant", status="completed", content=text
                )
            return ModelResponse([item], Usage(), None)

        def stream_response(self, *_: Any, **__: Any) -> Any:
            raise NotImplementedError

    agent = Agent(name="bench", model=Scripted(), tools=[function_tool(script.tool())])
    return lambda: Runner.run_sync(agent, TASK, max_turns=script.steps).final_output


def mini_agent(script: Script, native: bool = False) -> Run:
    from agent import Agent, tool
    from agent.backends.base import Call, Done

    class Scripted:
        async def complete(self, _: Any) -> Any:
            call = script.next_call()
            if native:
                yield Done(calls=(Call(call[0], "add", json.dumps(call[1])),)) if call else ANSWER
            elif call:
                yield f"Thought: Add them.\nAction: add(a={call[1]['a']}, b={call[1]['b']})"
            else:
                yield f"Final Answer: {ANSWER}"

    protocol = "native" if native else "text"
    agent = Agent(Scripted(), [tool(script.tool())], max_iterations=script.steps, protocol=protocol)
    return lambda: agent.run(TASK).answer


PEERS: dict[str, Callable[[Script], Run]] = {
    "mini-agent": mini_agent,
    "mini-agent-native": lambda script: mini_agent(script, native=True),
    "smolagents": smolagents,
    "pydantic-ai": pydantic_ai,
    "langchain": langchain,
    "openai-agents": openai_agents,
}


def measure(peer: str, steps: int) -> dict[str, object]:
    script = Script(steps)
    start = time.process_time()
    run = PEERS[peer](script)
    ready, wall = time.process_time(), time.perf_counter()
    answer = run()
    cpu, wall = time.process_time() - ready, time.perf_counter() - wall
    if (answer, len(script.stamps), script.tool_runs) != (ANSWER, steps, steps - 1):
        raise SystemExit(f"{peer} left the script: {answer!r} after {script.tool_runs} tool runs")
    gaps = [b - a for a, b in itertools.pairwise(script.stamps)]
    # Not getrusage, whose peak includes the memory of whatever started this process.
    rss = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return {
        "peer": peer,
        "steps": steps,
        "setup_cpu_ms": round(1e3 * (ready - start), 1),
        "run_cpu_ms": round(1e3 * cpu, 1),
        "run_wall_ms": round(1e3 * wall, 1),
        "step_cpu_ms": round(1e3 * cpu / steps, 3),
        "first_10_steps_cpu_ms": round(1e3 * statistics.median(gaps[:10]), 3),
        "last_10_steps_cpu_ms": round(1e3 * statistics.median(gaps[-10:]), 3),
        "peak_rss_mib": round(rss / 2**10, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Time an agent loop against a scripted model.")
    commands = parser.add_subparsers(dest="peer", required=True)
    for name in PEERS:
        command = commands.add_parser(name)
        command.add_argument("steps", type=int, help="model calls, at least 2")
        command.add_argument("--warmup", action="store_true", help="do a 4-step run first")
    args = parser.parse_args()
    if args.steps < 2:
        parser.error("steps must be at least 2")
    os.environ.update(OFFLINE)
    if args.warmup:
        measure(args.peer, 4)
    print(json.dumps(measure(args.peer, args.steps)))


if __name__ == "__main__":
    main()
