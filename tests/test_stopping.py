"""A run that is stopped accounts for the reply or the call that it was in."""

import asyncio

import pytest

from agent import Agent, Decision
from agent.backends.prices import Price
from tests.helpers import Scripted, collect, of
from tests.providers import PROVIDERS, Say, adder


@pytest.mark.parametrize("kind", PROVIDERS)
async def test_a_reply_that_runs_out_of_time_keeps_its_text_and_gets_a_cost(serve, kind):
    server = serve(kind, "Hello.", Say("I was about to say", fault="stall"))
    backend = server.backend(price=Price(100, 100))
    await collect(Agent(backend).stream("Hello."))  # the SDK's import is not to be timed
    events = await collect(Agent(backend, max_seconds=1.5).stream("Think."))
    (usage,), (partial,) = of(events, "usage"), of(events, "notice")
    assert (partial.kind, partial.text) == ("partial", "I was about to say")
    assert usage.estimated and usage.input_tokens > 0 < usage.output_tokens
    assert events[-1].cost == pytest.approx((usage.input_tokens + usage.output_tokens) / 10_000)


async def test_a_call_that_never_began_is_skipped_and_runs_when_the_run_goes_on():
    (add, ran), events = adder(), []

    async def stop_at_the_call(pause):
        if pause.action:
            asyncio.current_task().cancel()
            await asyncio.Future()
        return Decision()

    async def run():
        async for event in agent.stream("Add."):
            events.append(event)

    agent = Agent(Scripted("Action: add(1, 2)", "Final Answer: 3"), [add], hook=stop_at_the_call)
    await asyncio.wait([asyncio.create_task(run())])
    assert of(events, "observation")[0].skipped and not ran and not events[-1].tools_failed
    agent.hook = None
    assert (await collect(agent.resume()))[-1].answer == "3" and len(ran) == 1
