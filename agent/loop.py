"""The ReAct loop: think, act, observe, and repeat until the answer.

`think.py` gets one reply from the model, and `act.py` runs its calls.
The loop prints nothing. It yields events, and `Agent` adds each one to
the history, from which the next request is built.
"""

from collections.abc import Iterator

from agent.conversation.state import Phase, State
from agent.events import Action, Event, Events, Repair, Thought
from agent.guards.base import Guards


async def react(state: State, think: Phase, act: Phase, guards: Guards) -> Events:
    while True:
        state.step += 1
        # A guard may add a hint, or stop a run that is stuck or spent.
        async for hint in guards.before_request(state):
            yield hint

        # Think: the model reads the history and writes one reply.
        async for event in think(state):
            yield event
        state.reply = guards.review(state)  # a guard may send it back
        for event in events_of_reply(state):
            yield event
        if state.reply.answer is not None:
            return  # `Agent` ends the run with the answer

        # Act and observe: the tools run, and the history gets the results.
        async for event in act(state):
            yield event


def events_of_reply(state: State) -> Iterator[Event]:
    """A reply is a thought, and then calls, an answer or a mistake."""
    step, reply = state.step, state.reply
    if reply.thought:
        yield Thought(step, reply.thought)

    # The model only names its calls. Nothing has run yet.
    for call in reply.calls:
        id = state.history.new_id(call.id)
        yield Action(step, id, call.tool, call.args, unsourced=call.unsourced)

    # A mistake goes back to the model, with what to send instead.
    if reply.repair:
        yield Repair(step, reply.repair, reply.unsupported, reply.guard)
