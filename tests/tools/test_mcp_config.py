import random
import re
from pathlib import Path

import pytest

from agent.support.files import InputError
from tools.mcp import ServerConfig, read_config
from tools.mcp.offers import plain_schema
from tools.mcp.servers import server_names, tool_names


def read(text, encoding="utf-8"):
    Path("mcp.json").write_bytes(text.encode(encoding))
    return read_config(Path("mcp.json"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"é": {"command": "run", "args": ["-p", "80"]}}}',
        '// mine\r\n{"MCPServers": {"é": {"Command": "run", /* a */ "args": ["-p", 80,],},},}\r\n',
        '{"servers": {"é": {"type": "stdio", "command": "run -p 80", "env": null}}, "inputs": []}',
        '{"é": {"command": ["run", "-p", "80"]}, "off": {"command": "x", "disabled": true}}',
    ],
)
def test_as_people_write_it(text, encoding):
    assert read(text, encoding) == [ServerConfig("é", "run", ("-p", "80"))]


def test_variables(monkeypatch):
    monkeypatch.setenv("WHO", "me")
    monkeypatch.setenv("EMPTY", "")
    first, second = read(
        """{"a": {"command": "~/run", "args": ["${WHO}", "${env:WHO}", "${EMPTY:-x:y}", "${NO:-}"]},
        "b": {"url": "https://b.test", "headers": {"Authorization": "Bearer ${NO}"}}}"""
    )
    assert first == ServerConfig("a", f"{Path.home()}/run", ("me", "me", "x:y", ""))
    assert "NO is not set" in second.problem


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "not valid JSON"),
        ('{\n"a": {"command" "x"}}', "line 2"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "does not list MCP servers"),
        ('{"a": {"command": "x"}, "a": {"command": "y"}}', "'a' is there twice"),
        ('{"a": {"comand": "x"}}', 'either a "command" or a "url"'),
        ('{"a": {"command": "x", "args": "-y"}}', "must be a list"),
        ('{"a": {"command": "x", "env": ["A=1"]}}', "must be an object"),
        ('{"a": {"command": "x", "args": [{}]}}', "must hold text"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(text, says):
    with pytest.raises(InputError, match=says):
        read(text)


def test_names_are_valid_distinct_and_independent_of_order():
    chance = random.Random(1)
    words = list(
        {"".join(chance.choices("a_.-é", k=chance.choice([0, 1, 2, 3, 70]))) for _ in range(150)}
    )
    servers = server_names(words)
    assert servers == server_names(reversed(words))
    names = [name for server in servers.values() for name in tool_names(server, words).values()]
    assert len(set(names)) == len(words) ** 2
    assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", name) for name in names)


def test_schemas_are_made_plain():
    node = {"type": "object", "title": "Node", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    properties = {"title": {"$ref": "#/$defs/Node", "x-order": 1}}
    assert plain_schema({"$schema": "a", "$defs": {"Node": node}, "properties": properties}) == {
        "type": "object",
        "properties": {"title": {"type": "object", "properties": {"next": {}}}},
        "required": [],
    }


@pytest.mark.parametrize("url", ["a.test/mcp", "http://[x", "https://", "http://a.test:port/"])
def test_a_bad_url_is_never_tried(url):
    assert "not valid" in read(f'{{"a": {{"url": "{url}"}}}}')[0].problem
