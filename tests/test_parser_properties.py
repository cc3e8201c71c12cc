"""The fuzzer's checks on a few seeds, and what it has found."""

import random

import pytest

from agent.react.parsing.parser import parse
from agent.react.prompt import write_reply
from benchmarks import fuzz


@pytest.mark.parametrize("check", fuzz.CHECKS, ids=lambda check: check.__name__)
def test_property(check):
    for seed in range(500):
        check(random.Random(seed))


@pytest.mark.parametrize(
    ("thought", "answer"),
    [("", "a': b\nThought: c"), ("", "a” = b <|im_end|>"), ("So\n~~~", "```json and on")],
)
def test_replies_that_once_read_back_wrong(thought, answer):
    reading = parse(write_reply(thought, [], answer), fuzz.TOOLS)
    assert (reading.thought, reading.answer) == (thought, answer)
