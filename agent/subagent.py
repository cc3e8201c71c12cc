"""An agent as another agent's tool. `Agent.as_tool` makes one."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from agent import events as ev
from agent.calling.context import CALL
from agent.conversation.state import State, caller
from agent.pause import Hook, Pause, Verdict, ask
from agent.receipt import figures
from agent.receipt.end import results_of
from agent.tool import Tool, ToolError


class SubAgent(Tool):
    source = "agent"
    timeout = None  # the caller's budget of time holds, and its own

    def __init__(self, name: str, description: str, make: Callable[[], Awaitable[Any]]) -> None:
        """`make` gives a new Agent for each call."""
        self.name, self.description, self._make = name, description, make

    def needs_approval(self, args: dict[str, Any]) -> bool:
        return False  # each of its own calls asks for itself

    async def run(self, task: str) -> str:
        """Args:
        task: all that it needs to know, as it does not see this conversation
        """
        agent, above, call = await self._make(), caller(), CALL.get()
        if above and call:
            agent.hook = _both(self.name, agent.hook, above)
            limits = filter(None, (agent.budget.cost, above.budget.cost))
            agent.budget.cost = min(limits, default=None)
            agent.without |= above.without
            agent.around = above.around
        async with aclosing(agent.stream(task)) as events:
            async for event in events:
                if above and call and not isinstance(event, ev.PASSING):
                    nested = ev.Nested(call.action.step, call.action.id, self.name, event.to_dict())
                    await above.outbox.put(nested)
        end: ev.RunEnd = agent.history.run.end
        if call and all(seen.changed is not None for _, seen in results_of(agent.history.run)):
            call.changed = end.changed
        if end.answer is None:
            found = "".join(f"\n- {finding}" for finding in end.findings)
            why = f"{end.message} {end.account}".strip()
            raise ToolError(f"{self.name} has no answer. {why}{found}")
        if call:
            call.unsupported = figures.unsupported(end.answer, agent.history)
        return f"{end.answer}\n[{end.doubt}]" if end.doubt else end.answer


def _both(name: str, own: Hook | None, above: State) -> Hook:
    """Its own hook may refuse or replace a call, but cannot overrule the caller's no."""

    async def hook(pause: Pause) -> Verdict:
        # The caller's totals count what this agent spends, so its limits hold here too.
        if not pause.action and (stop := above.budget.spent_for_good(above.history.run)):
            raise stop
        pause = replace(pause, agent=pause.agent or name)
        first = await ask(own, pause)
        if first.allow is False or first.observation is not None:
            return first
        if pause.action and first.args is not None:
            pause = replace(pause, action=replace(pause.action, args=first.args), preview="")
        second = await ask(above.hook, pause)
        if second.allow is None:
            return replace(first, hint=first.hint or second.hint)
        if second.args is None:
            second = replace(second, args=first.args, by_person=False)
        return replace(second, hint=second.hint or first.hint)

    return hook
