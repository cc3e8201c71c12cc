"""How a run ends, whether with an answer, a stop, a cancel or an error."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any

from agent.backends.base import BackendError
from agent.backends.replay import compared
from agent.budget import Stop
from agent.conversation.history import Step, skipped, unfinished
from agent.conversation.state import State
from agent.events import Event, Events, Notice, Observation, Reason, RunEnd, RunStart
from agent.receipt.end import run_end


@dataclass(frozen=True)
class Result:
    answer: str | None
    reason: Reason
    steps: list[Step]
    end: RunEnd  # the rest: message, findings, unsupported figures, tokens, cost
    output: Any = None  # the answer as a value of the type that was asked for


async def recorded_to_the_end(
    start: RunStart, steps: int | None, loop: Events, state: State, *, files: bool = True
) -> Events:
    """Add the loop's events to the history, and pass them on.

    The run gets `steps` more than `start` names, or the usual number for its model.
    However the loop ends, every action gets its observation and the run gets its `run_end`.
    """
    history, cancelled = state.history, None
    outcome: str | Stop
    try:
        try:
            await state.model.size_up(state.clock)
        finally:
            most = start.max_iterations + (state.model.usual_steps if steps is None else steps)
            history.record(start := replace(start, max_iterations=most, small=state.model.small))
            yield start
        async with aclosing(state), aclosing(loop):
            async for event in loop:
                if isinstance(event, Observation) and state.raw:
                    event = compared(event, state.steps[-1], state.raw.done.recorded)
                history.record(event)
                yield event
        outcome = state.reply.answer or ""
    except Stop as stop:
        outcome = stop
    except asyncio.CancelledError as error:
        outcome, cancelled = Stop("Stopped.", "cancelled"), error
    except BackendError as error:
        outcome = Stop(str(error), "error")
    except Exception as error:
        outcome = Stop(f"The run failed with {type(error).__name__}: {error}", "error")
    for event in _loose_ends(state):
        history.record(event)
        yield event
    end = run_end(history, state.clock.elapsed, outcome, files=files)
    if end.answer is not None:
        end = replace(end, unsupported=state.reply.unsupported, doubt=state.reply.doubt)
    history.record(end)
    yield end
    if cancelled:
        raise cancelled


def _loose_ends(state: State) -> Iterator[Event]:
    """Account for the reply or the calls that a stop has come in the middle of."""
    raw, model = state.raw, state.model
    if raw and raw.step > len(state.steps):
        said = "\n\n".join(filter(None, (raw.reasoning, raw.text))).strip()
        if raw.unpaid and (said or model.info.pricing):
            yield raw.usage(model.window(state.history).tokens, model.info)
        if said:
            yield Notice(raw.step, said, "partial")
    for action in state.history.run.pending():
        yield unfinished(action) if action.id in state.begun else skipped(action)
