"""Hand a run that the first model cannot finish to a second one, with its history."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import cast

from agent.backends.base import Backend, BackendError
from agent.events import Events, Handover, RunEnd, RunStart
from agent.support.files import InputError
from agent.support.text import backend_text

# A backend, or a function that makes one when it is needed.
Fallback = Backend | Callable[[], Awaitable[Backend]]
CAUSES = {"stuck": "is stuck", "error": "failed", "max_iterations": "is out of steps"}


async def with_fallback(
    first: Events, fallback: Fallback, steps: int, resume_on: Callable[[Backend], Events]
) -> Events:
    """It stays one run: a `handover` event stands where the first model's `run_end` would."""
    end = None
    async with aclosing(first):
        async for event in first:
            if isinstance(event, RunEnd) and event.reason in CAUSES:
                end = event
                break
            yield event
    if end is None:
        return
    try:
        backend = cast(Backend, fallback) if hasattr(fallback, "complete") else await fallback()
    except (InputError, BackendError) as error:
        yield replace(end, message=f"{end.message} The fallback could not start: {error}")
        return
    except asyncio.CancelledError:
        yield end
        raise
    async with aclosing(resume_on(backend)) as second:
        async for event in second:
            if isinstance(event, RunStart):
                who = backend_text(event.backend, event.model)
                text = f"The first model {CAUSES[end.reason]}. {end.message}\n"
                text += f"{who} takes over, with a budget of {steps} steps."
                about = event.backend, event.model, event.max_iterations, event.small
                event = Handover(end.iterations + 1, text, *about)
            yield event
