"""How often tool search finds the right tool, and what a large catalogue adds to a request.

    python benchmarks/tool_search.py FOLDER

FOLDER holds bfcl-multiple.json ({"tools": [...], "queries": [{"query", "tool"}]}, from BFCL v4)
and mcp-catalogue.json (each server's list of tools, from LiveMCPBench).
"""

import argparse
import json
import math
import re
from collections import Counter
from pathlib import Path

from agent import Tool, ToolRegistry
from agent.conversation.briefing import Briefing
from agent.conversation.history import History
from agent.events import RunStart
from agent.model.native import Native
from agent.model.window import Window
from agent.react import Text
from tools.builtin import builtin_tools
from tools.mcp.offers import plain_schema
from tools.mcp.servers import server_names, tool_names
from tools.tool_search import ToolSearch, offer


class Listed(Tool):
    def __init__(self, name, server, description, schema):
        self.name, self.source, self.description = name, f"mcp:{server}", description or ""
        self.parameters = plain_schema(schema)

    def run(self):
        raise NotImplementedError("a catalogue only describes its tools")


def catalogue(servers, schema_key):
    prefixes = server_names(servers)
    for server, specs in servers.items():
        specs = {spec["name"]: spec for spec in specs}
        for name, safe in tool_names(prefixes[server], specs).items():
            spec = specs[name]
            yield name, Listed(safe, server, spec.get("description"), spec[schema_key])


def plain_bm25(specs):
    """The peer: BM25 over each tool's name, description and parameters, with no other steps."""

    def words(text):
        return re.findall("[a-z0-9]+", text.lower())

    def text(spec):
        known = spec["parameters"].get("properties", {})
        notes = (f"{name} {entry.get('description', '')}" for name, entry in known.items())
        return " ".join([spec["name"], spec["description"], *notes])

    counts = {spec["name"]: Counter(words(text(spec))) for spec in specs}
    having = Counter(word for count in counts.values() for word in count)
    mean = sum(count.total() for count in counts.values()) / len(counts)

    def score(count, query):
        length = 1.2 * (0.25 + 0.75 * count.total() / mean)
        rarity = (math.log(1 + (len(counts) - having[w] + 0.5) / (having[w] + 0.5)) for w in query)
        return sum(r * count[w] / (count[w] + length) for w, r in zip(query, rarity, strict=True))

    return lambda query: sorted(counts, key=lambda name: -score(counts[name], words(query)))[:5]


def hits_of(data):
    names = {tool: name for name, tool in catalogue({"bfcl": data["tools"]}, "parameters")}
    search, queries = ToolSearch(ToolRegistry(names), 128_000), data["queries"]
    rankers = {
        "tool_search": lambda query: [names[tool] for tool in search.rank(query)],
        "plain BM25": plain_bm25(data["tools"]),
    }
    return {by: [q["tool"] in rank(q["query"]) for q in queries] for by, rank in rankers.items()}


def recall(data):
    print(f"Right tool in the top five: {len(data['tools'])} tools, {len(data['queries'])} queries")
    for label, hits in hits_of(data).items():
        parts = {"tuning half": hits[::2], "held-out half": hits[1::2], "all": hits}
        print(f"  {label:12}", *(f" {part} {sum(h) / len(h):.1%}" for part, h in parts.items()))


def first_request(servers):
    listed = [tool for _, tool in catalogue(servers, "inputSchema")]
    tools = [*builtin_tools(workspace=Path.cwd()), *listed]
    print(f"Estimated tokens in the first request, with the built-in tools and {len(listed)} more")
    offers = {f"window {window}": offer(tools, window) for window in (4096, None, 200_000)}
    for label, registry in (offers | {"all shown": ToolRegistry(tools)}).items():
        history = History()
        history.record(RunStart("What time is it in Tokyo?", "", "", 5))
        contexts = [Window(history, protocol) for protocol in (Text(), Native())]
        for context in contexts:
            context.request(registry, Briefing())
        print(
            f"  {label:14}",
            *(f" {type(c.protocol).__name__.lower()} {c.tokens:,}" for c in contexts),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    recall(json.loads((folder / "bfcl-multiple.json").read_bytes()))
    first_request(json.loads((folder / "mcp-catalogue.json").read_bytes()))
