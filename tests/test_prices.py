"""Tokens and their cost, from a provider's counts to the end of the run."""

import pytest
from genai_prices import Usage, calc_price

from agent import Agent
from agent.backends import anthropic, openai
from agent.backends.base import Tokens
from agent.backends.prices import Price, listed
from tests import providers
from tests.helpers import collect, of
from tests.providers import PROVIDERS, AnthropicServer, ChatServer, OpenAIServer, Say

serve = providers.serve
every_provider = pytest.mark.parametrize("kind", PROVIDERS)
USAGE = (10_000, 500, 6_000, 3_000)
CALL = Say("", [("add", {"a": 1, "b": 2})], usage=USAGE)


async def run(backend, **budget):
    return await collect(Agent(backend, [providers.adder()[0]], **budget).stream("Add"))


@every_provider
async def test_an_override_prices_each_kind_of_token(serve, kind):
    server = serve(kind, CALL, Say("Done.", usage=USAGE))
    events = await run(server.backend(price=Price(2, 10, cached=0.2, cache_write=2.5)))
    step, end = of(events, "usage")[0], events[-1]
    assert (step.input_tokens, step.output_tokens, step.cached_tokens) == USAGE[:3]
    assert step.cost == pytest.approx((1000 * 2 + 6000 * 0.2 + 3000 * 2.5 + 500 * 10) / 1e6)
    assert (end.input_tokens, end.cost) == (20_000, pytest.approx(2 * step.cost))


def test_cached_tokens_cost_the_input_price_unless_it_is_given():
    assert Price(2, 10).cost(Tokens(*USAGE)) == pytest.approx(0.025)
    assert Price(2, 10, cached=0).cost(Tokens(*USAGE)) == pytest.approx(0.013)


@pytest.mark.parametrize("bad", [-1, float("nan"), float("inf"), "2"])
def test_a_price_is_a_number(bad):
    with pytest.raises(ValueError, match="0 or more"):
        Price(1, bad)


@pytest.mark.parametrize("kind", [OpenAIServer, AnthropicServer])
async def test_listed_prices_take_account_of_the_cache(serve, kind):
    backend = serve(kind, Say("Done.", usage=USAGE)).backend()
    plain = Usage(input_tokens=10_000, output_tokens=500)
    cached = Usage(**vars(plain), cache_read_tokens=6_000, cache_write_tokens=3_000)
    full, right = (calc_price(u, kind.model, provider_id=backend.name) for u in (plain, cached))
    assert (await run(backend))[-1].cost == float(right.total_price) < full.total_price


def test_the_default_models_have_a_price_and_a_window():
    assert all(listed("openai", openai.OpenAI.default_model))
    assert all(listed("anthropic", anthropic.Anthropic.default_model))


@every_provider
async def test_an_unknown_price_is_not_zero_and_a_cost_budget_will_not_start(serve, kind):
    server = serve(kind, "Done.")
    # At a custom address, a hosted model's name says nothing of the price.
    server.model = "gpt-6-luna" if kind is ChatServer else "unheard-of"
    end = (await run(server.backend(), max_cost=1))[-1]
    assert end.reason == "error" and "price is unknown" in end.message and not server.requests
    end = (await run(server.backend()))[-1]
    assert (end.answer, end.cost) == ("Done.", None)


@every_provider
@pytest.mark.parametrize(
    ("budget", "reason"),
    [({"max_tokens": 10_000}, "token_budget"), ({"max_cost": 0.01}, "cost_budget")],
)
async def test_a_spent_budget_stops_the_next_request(serve, kind, budget, reason):
    server = serve(kind, CALL, CALL)
    events = await run(server.backend(price=Price(1, 1)), **budget)
    assert (events[-1].reason, len(server.requests)) == (reason, 1)


async def test_a_server_that_gives_no_counts_still_spends_the_budget(serve):
    server = serve(ChatServer, CALL, CALL, refuses=["stream_options"])
    end = (await run(server.backend(price=Price(1000, 1000)), max_cost=0.01))[-1]
    assert (end.reason, end.iterations, end.estimated) == ("cost_budget", 1, True)
