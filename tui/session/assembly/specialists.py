"""The sub-agents that config.toml declares under [agents.NAME]."""

from collections.abc import Awaitable, Callable
from functools import partial

from agent import Agent, Tool, ToolError
from agent.subagent import SubAgent
from agent.support.files import InputError
from tui.session.pausing.approval import covers
from tui.settings import Specialist


class Specialists:
    def __init__(self, declared: dict[str, Specialist]) -> None:
        self._declared = declared
        self.make: Callable[[Specialist], Awaitable[Agent]] | None = None  # the session sets it
        self.tools = [
            SubAgent(name, each.description, partial(self._agent, each))
            for name, each in declared.items()
        ]

    async def _agent(self, specialist: Specialist) -> Agent:
        if self.make is None:
            raise ToolError("a sub-agent works only inside a run.")
        try:
            return await self.make(specialist)
        except InputError as error:
            raise ToolError(str(error)) from None

    def left_over(self, offered: list[Tool]) -> list[Tool]:
        """The main agent's tools. It reaches a specialist's own only through that specialist."""
        taken: set[Tool] = set()
        for specialist in self.tools:
            own = tools_of(self._declared[specialist.name], offered)
            specialist.changes = any(tool.changes for tool in own)  # then it waits its turn too
            taken.update(tool for tool in own if tool.source != "built-in")
        return [tool for tool in offered if tool not in taken]

    def idle(self, tools: list[Tool]) -> list[str]:
        return [
            f"{pattern!r} under [agents.{name}] matches no tool. `mini-agent tools` lists them."
            for name, specialist in self._declared.items()
            for pattern in specialist.tools
            if not any(covers(pattern, tool) for tool in tools)
        ]


def tools_of(specialist: Specialist, offered: list[Tool]) -> list[Tool]:
    own = (tool for tool in offered if not isinstance(tool, SubAgent))
    return [tool for tool in own if any(covers(pattern, tool) for pattern in specialist.tools)]
