"""Act: run the calls of one reply. Each one gets an observation.

A tool that fails does not end the run. The model reads the error as its
observation, and can try something else.
"""

from dataclasses import replace

from agent.calling import observations
from agent.calling.arguments import check
from agent.calling.execute import execute
from agent.calling.observations import Recorder
from agent.conversation.state import State
from agent.events import Action, Events, Hint, Observation
from agent.pause import Decision, approve
from agent.tool import Tool


async def act(state: State) -> Events:
    calls = []
    for action in state.history.run.pending():
        # Approve: a person or a rule may allow, change or deny the call.
        tool = state.tools.get(action.tool)
        decision = await approve(action, tool, state.hook, state.clock)
        if decision.args is not None and decision.args != action.args:
            action = replace(action, args=decision.args, edited=True, unsourced=())
            yield action
        if decision.hint:
            yield Hint(action.step, decision.hint, "person")
        calls.append((action, decision, state.tools.get(action.tool)))

    # Calls run together, but those that change things run in order.
    async for event in state.together(observe, calls):
        yield event


async def observe(
    action: Action,
    decision: Decision,
    tool: Tool | None,
) -> Observation:
    if decision.observation is not None:
        return observations.supplied(action, decision.observation)
    if not decision.allow:
        return observations.denied(action, decision.reason)
    if tool is None:
        return observations.unavailable(action)
    return await call(tool, action)


async def call(tool: Tool, action: Action) -> Observation:
    """Run one tool. Whatever it does, the result is an observation."""
    with Recorder(action) as recorder:  # notes its time and its prints
        try:
            args = check(tool.parameters, action.args)
            result = await execute(tool, args)  # tool.run(**args), timed
            return recorder.success(result)
        except Exception as error:
            return recorder.failure(error)
