"""An agent as another agent's tool. `Agent.as_tool` makes one."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from agent import events as ev
from agent.calling.context import CALL
from agent.conversation.state import State, caller
from agent.guards import Guard
from agent.pause import Decision, Hook, Pause, Verdict, ask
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
            agent.hook = _both(self.name, agent.hook, above.hook)
            agent.guards.append(_CallersBudget(above))
            agent.budget.cost = min(
                filter(None, (agent.budget.cost, above.budget.cost)), default=None
            )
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
            raise ToolError(
                f"{self.name} has no answer. {end.message} {end.account}".strip() + found
            )
        if call:
            call.unsupported = figures.unsupported(end.answer, agent.history)
        return f"{end.answer}\n[{end.doubt}]" if end.doubt else end.answer


class _CallersBudget(Guard):
    """The callers' totals count what this agent spends, so their limits stop it too."""

    def __init__(self, above: State) -> None:
        self._above = above

    def before_request(self, state: State) -> None:
        run: State | None = self._above
        while run:
            if stop := run.budget.spent_for_good(run.history.run):
                raise stop
            run = run.caller


def _both(name: str, own: Hook | None, callers: Hook | None) -> Hook:
    """Its own hook may refuse or replace a call, but cannot overrule the caller's no."""

    async def hook(pause: Pause) -> Verdict:
        pause = replace(pause, agent=pause.agent or name)
        first = await ask(own, pause)
        if first.allow is False or first.observation is not None:
            return first
        if pause.action and first.args is not None:
            pause = replace(pause, action=replace(pause.action, args=first.args), preview="")
        second = await ask(callers, pause)
        if second.allow is None:
            return replace(first, hint=first.hint or second.hint)
        args = first.args if second.args is None else second.args
        return Decision(
            second.allow, second.reason, args, second.observation, second.hint or first.hint
        )

    return hook
