"""Tools as people write them: rich parameters, rich results, and files beside their own `tools`."""

import dataclasses
import enum
import os
import sqlite3
import subprocess
import sys
from collections import namedtuple
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated
from uuid import UUID

import numpy
import pytest
from pydantic import BaseModel, Field

from agent import Agent, tool
from agent.backends import Chat, Replay
from agent.react.writing import signature
from tests.command import mini, write
from tests.providers import KEY, ChatServer, Say
from tests.tools.helpers import error, text

ID = "12345678-1234-5678-1234-567812345678"


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


@dataclasses.dataclass
class Point:
    x: int
    when: date | None = None


class Order(BaseModel):
    size: Size
    places: list[Point] = []


def taking(hint, default=...):
    got = []

    def take(value):
        got.append(value)

    take.__annotations__["value"], take.__defaults__ = hint, None if default is ... else (default,)
    return tool(take), got


@pytest.mark.parametrize(
    ("hint", "sent", "wanted"),
    [
        (Size, "L", Size.LARGE),
        (Point, {"x": "3"}, Point(3)),
        (Order, {"size": "s", "places": [{"x": 1}]}, Order(size=Size.SMALL, places=[Point(1)])),
        (date | None, "2026-02-03", date(2026, 2, 3)),
        (datetime, "2026-02-03T04:05", datetime(2026, 2, 3, 4, 5)),
        (list[Path], ["a/b"], [Path("a/b")]),
        (tuple[int, str], [1, "a"], (1, "a")),
        (set[int], [1, 2], {1, 2}),
        (Decimal, 19.99, Decimal("19.99")),
        (UUID, ID, UUID(ID)),
    ],
)
def test_a_parameter_arrives_as_its_type(serve, hint, sent, wanted):
    take, got = taking(hint)
    server = serve(ChatServer, Say(calls=[("take", {"value": sent})]), "Done.")
    result = Agent(Chat(server.model, server.url, api_key=KEY), [take]).run("Go")
    assert (got, type(got[0]), result.answer) == ([wanted], type(wanted), "Done.")


async def test_a_field_gives_the_default_the_description_and_the_bounds():
    take, got = taking(int, Field(3, ge=1, le=9, description="How many."))
    assert signature(take) == "take(value: integer >= 1 and <= 9 = 3)"
    assert take.parameters["properties"]["value"]["description"] == "How many."
    await text(take)
    assert got == [3] and "maximum of 9" in await error(take, 10)
    take, got = taking(Annotated[list[int], Field(max_length=1)], Field(default_factory=list))
    await text(take)
    assert got == [[]] and "too long" in await error(take, [1, 2])


def test_a_value_that_its_type_refuses_goes_back_before_anything_runs():
    take, got = taking(date)
    result = Agent(Replay(["Action: take('2026-02-30')", "Final Answer: No."]), [take]).run("Go")
    assert "in 'value'" in result.steps[0].repair.text and not got


def row():
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    return db.execute("select 1 as id, x'00ff' as photo").fetchall()


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (Order(size=Size.SMALL), '{"size": "s", "places": []}'),
        ([Point(1, date(2026, 1, 2))], '[{"x": 1, "when": "2026-01-02"}]'),
        (Size.LARGE, "l"),
        ({Size.SMALL: {10, 9}}, '{"s": [9, 10]}'),
        (namedtuple("Pair", "a b")(1, Decimal("2.50")), '{"a": 1, "b": "2.50"}'),
        (numpy.eye(2, dtype=int), "[[1, 0], [0, 1]]"),
        (row(), '[{"id": 1, "photo": "[binary data of 2 bytes, which cannot be shown as text]"}]'),
        (b"\x89PNG\r\n", "[image/png data of 6 bytes, which cannot be shown as text]"),
        ("é\n".encode(), "é\n"),
    ],
)
async def test_a_result_reads_as_data(value, shown):
    assert await text(tool(name="give")(lambda: value)) == shown


def test_a_bad_tool_leaves_the_others_and_sqlite_works_from_any_call():
    source = """import socket, sqlite3
from datetime import date
from agent import tool
db = sqlite3.connect(":memory:")
@tool
def bad(line: socket.socket): ...
@tool
def year(day: date): return db.execute("select ?", [day.year])
"""
    done = mini("tools", "call", "year", "2026-01-02", "--tools", write("mine.py", source))
    assert done.stdout == "[[2026]]\n" and "left out. mine.py, line 5" in done.stderr


@pytest.mark.parametrize("package", [False, True])
def test_a_project_keeps_its_own_tools_folder(package):
    write("tools/backup.py", "x = 'mine'")
    write("tools/search.py", "y = 'also mine'")
    if package:
        write("tools/__init__.py", "")
    own = "from tools.backup import x\nfrom tools.search import y\nfrom agent import tool\n"
    printed = subprocess.check_output([sys.executable, write("main.py", own + "print(x, y)")])
    assert printed.strip() == b"mine also mine"
    for name in ("mine.py", "tools/inside.py"):
        write(name, own + "@tool\ndef both(): return f'{x} {y}'")
        assert mini("tools", "call", "both", "--tools", name).stdout == "mine also mine\n"
    write("agent.py", "raise SystemExit('the project has its own')")
    done = mini("tools", "call", "search", "Italy", "--tools", "mine.py", PYTHONPATH=os.getcwd())
    assert "Rome" in done.stdout
