import pytest

from tests import providers
from tests.command import config, events_of, mini
from tests.providers import KEY, AnthropicServer, ChatServer, OpenAIServer, Raw, Say

serve = providers.serve
SUM = "Action: calculator('6 * 7')"


def run(small, *flags, **env):
    local = ("--base-url", small.url, "--model", small.model, "--protocol", "text")
    return mini("run", "Six sevens?", *local, "--format", "jsonl", *flags, **env)


@pytest.mark.parametrize(
    ("replies", "steps", "cause"),
    [
        ([SUM] * 4, 9, "is stuck"),
        ([SUM], 1, "out of steps"),
        ([SUM, Raw(400, {"error": "no"})], 9, "failed"),
    ],
)
def test_a_stronger_model_carries_the_same_run_on(serve, replies, steps, cause):
    small, strong = (
        serve(ChatServer, *replies, key=None),
        serve(AnthropicServer, "Final Answer: 42"),
    )
    env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": strong.url.removesuffix("/v1")}
    done = run(
        small,
        "--max-iterations",
        steps,
        "--fallback",
        "anthropic",
        "--fallback-iterations",
        2,
        **env,
    )
    (handover,), (end,) = events_of(done, "handover"), events_of(done, "run_end")
    assert cause in handover["text"] and "budget of 2 steps" in handover["text"]
    assert (done.returncode, end["answer"], len(events_of(done, "run_start"))) == (0, "42", 1)
    assert "Observation: 42" in str(strong.requests[0])
    assert KEY not in str(small.headers)


def test_without_the_flag_nothing_goes_to_a_hosted_model(serve):
    small, strong = serve(ChatServer, SUM, key=None), serve(OpenAIServer)
    done = run(small, "--max-iterations", 1, OPENAI_API_KEY=KEY, OPENAI_BASE_URL=strong.url)
    assert (done.returncode, strong.headers) == (3, [])


def test_a_price_from_the_settings_feeds_the_cost_budget(serve):
    small = serve(ChatServer, Say(SUM, usage=(1000, 100, 0, 0)), key=None)
    refused = run(small, "--max-cost", 1)
    assert (refused.returncode, small.requests, "price is unknown" in refused.stderr) == (
        1,
        [],
        True,
    )
    config("[prices.small]\ninput = 1000\noutput = 10000")
    done = run(small, "--max-cost", 1)
    assert (events_of(done)[-1]["reason"], "$2.00" in done.stderr) == ("cost_budget", True)
