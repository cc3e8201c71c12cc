import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent import Agent, Tool, tool
from agent.backends.base import Call, Done
from benchmarks.tool_search import catalogue, hits_of
from tests.helpers import Scripted, collect, of
from tests.tools.helpers import text
from tools.builtin import builtin_tools
from tools.tool_search import offer

DATA = os.environ.get("MINI_AGENT_TEST_DATA")
needs_data = pytest.mark.skipif(not DATA, reason="MINI_AGENT_TEST_DATA names no folder")


class Remote(Tool):
    source = "mcp:lab"

    def __init__(self, name, description):
        self.name, self.description = f"lab__{name}", description

    def run(self, place: str = "") -> str:
        return f"{self.name} ran"


@tool
def mine(text: str) -> str:
    """One of the user's own."""
    return text


@pytest.fixture
def built_in(tmp_path):
    return builtin_tools(workspace=tmp_path)


@pytest.fixture
def many(built_in):
    filler = [Remote(f"gauge_{n}", f"Read gauge g{n}. " + "Long text. " * 40) for n in range(500)]
    wanted = [Remote("getForecast", "Tomorrow's weather."), Remote("train", "查询火车票的价格")]
    return [*built_in, *filler, *wanted, mine]


@pytest.mark.parametrize("window", [None, 4096, 200_000])
def test_what_is_shown(built_in, many, window):
    assert len(built_in) == 15
    assert offer(built_in, window).shown() == built_in
    registry = offer(many, window)
    usual = [tool for tool in built_in if tool.name not in ("copy_file", "move_file")]
    assert registry.shown() == [*usual, mine, registry["tool_search"]]
    assert len(registry) == len(many) + 1


def test_a_tiny_window_shows_the_users_own_and_the_main_tools(many):
    names = [item.name for item in offer(many, 1500).shown()]
    assert {"mine", "calculator", "search", "tool_search"} <= set(names)
    assert "web_search" not in names


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("forecasts", "getForecast"),
        ("火车票", "train"),
        ("gauge_77", "gauge_77"),
        ("G5?", "gauge_5"),
    ],
)
async def test_ranking(many, query, first):
    said = await text(offer(many, None)["tool_search"], query)
    assert said.splitlines()[1].startswith(f"- lab__{first}(")


async def test_results_and_revealed_tools_stay_bounded(many):
    registry = offer(many, 4096)
    assert await text(registry["tool_search"], "unicorns") == "No tool matches. Try other words."
    for number in range(20):
        assert len(await text(registry["tool_search"], f"gauge g{number}")) < 2600
        assert f"lab__gauge_{number}" in registry.revealed
        assert len(registry.revealed) <= 5


@pytest.mark.parametrize("protocol", ["text", "native"])
async def test_what_is_found_can_be_called(many, protocol):
    calls = [("tool_search", '{"query": "weather"}'), ("lab__getForecast", '{"place": "here"}')]
    replies = [
        f"Action: {name}({args})" if protocol == "text" else Done(calls=(Call(name, name, args),))
        for name, args in calls
    ]
    model = Scripted(*replies, "Final Answer: Dry.", window=4096)
    events = await collect(Agent(model, offer(many, 4096), protocol=protocol).stream("Weather?"))
    assert of(events, "observation")[1].text == "lab__getForecast ran"
    assert of(events, "prompt")[0].tokens < 2000
    told = [
        str(r.tools if protocol == "native" else (r.system, r.messages)) for r in model.requests
    ]
    assert ["getForecast" in request for request in told] == [False, True, True]


def test_the_tools_import_nothing_heavy_until_used():
    code = """
import sys, pathlib, tools.builtin, tools.mcp, tools.tool_search
tools.tool_search.offer(tools.builtin.builtin_tools(workspace=pathlib.Path()), None)
print(*{"sqlite3", "mcp", "httpx2", "bs4", "ddgs", "pydantic_monty", "json5"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"\n"


@needs_data
@pytest.mark.parametrize("protocol", ["text", "native"])
@pytest.mark.parametrize("window", [None, 4096, 200_000])
async def test_the_first_request_with_a_real_catalogue(built_in, protocol, window):
    servers = json.loads(Path(DATA, "mcp-catalogue.json").read_bytes())
    registry = offer([*built_in, *(item for _, item in catalogue(servers, "inputSchema"))], window)
    agent = Agent(Scripted("Final Answer: Hello."), registry, protocol=protocol)
    assert of(await collect(agent.stream("Hello?")), "prompt")[0].tokens < 2000


@needs_data
def test_recall_on_real_queries():
    hits = hits_of(json.loads(Path(DATA, "bfcl-multiple.json").read_bytes()))["tool_search"]
    assert sum(hits) / len(hits) >= 0.96  # the figure in the README
