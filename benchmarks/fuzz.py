"""Fuzz the reply parser: python benchmarks/fuzz.py [SECONDS] [SEED]

The tests run the same checks on a few seeds.
"""

import itertools
import json
import random
import sys
import time
from pathlib import Path

from agent import ToolRegistry, tool
from agent.react import Text
from agent.react.parsing.parser import parse
from agent.react.prompt import write_reply
from agent.receipt import figures

REPLIES = Path(__file__).parents[1] / "tests" / "data" / "replies.jsonl"
PIECES = [
    *("Thought:", "Action:", "Action Input:", "Observation:", "Final Answer:", "Answer:", "Finish"),
    *("<think>", "</think>", "<tool_call>", "<function=search>", "<parameter=query>", "</s>"),
    *("</parameter>", "</function>", "<|im_end|>", "<|channel|>", "<|message|>", "<|end|>", "to="),
    *("search", "write_file", "anything", "query", "path", '"name"', '"arguments"', "None", "C:"),
    *("```", "```json", "~~~", '"""', "**", "### ", "\r\n", "\\u00e9", "\\ud83d", "1e999", ". "),
    *"\n\n\n\n   ()[]{}\"\"''\\,,:=`#-.17ar“”（）：。\t\0\ufeff\u2028é😀",
]


@tool
def search(query: str): ...
@tool
def write_file(path: str, content: str): ...
@tool
def calculator(expression: str): ...
@tool
def current_time(): ...
@tool
def anything(value, count: int = 1, tags: list[str] | None = None, **more): ...


TOOLS = ToolRegistry([search, write_file, calculator, current_time, anything])
SEEDS = [json.loads(line)["reply"] for line in REPLIES.read_text("utf-8").splitlines()]


def soup(rng, most=12):
    return "".join(rng.choices(PIECES, k=rng.randint(0, most)))


def mutant(rng):
    text = rng.choice(SEEDS) if rng.random() < 0.7 else soup(rng, 30)
    for _ in range(rng.randint(0, 4)):
        at = rng.randint(0, len(text))
        text = text[:at] + soup(rng, 2) + text[at + rng.choice([0, 0, 1, 5, 500]) :]
    return text


def value(rng, depth=0):
    match rng.randrange(5 if depth < 3 else 3):
        case 0:
            return rng.choice([None, True, False, 0, -7, 10**30, 2.5, 1e-9, 1e22])
        case 3:
            return [value(rng, depth + 1) for _ in range(rng.randrange(3))]
        case 4:
            return {soup(rng, 3): value(rng, depth + 1) for _ in range(rng.randrange(3))}
    return soup(rng)


def any_text_gives_one_result(rng):
    reading = parse(text := mutant(rng), TOOLS)
    outcomes = [bool(reading.calls), reading.answer is not None, reading.repair is not None]
    assert sum(outcomes) == 1 and text.endswith(reading.cut), text
    assert all(text[f.start : f.end] == f.text for f in figures.find(text)), text


def a_written_reply_reads_back(rng):
    thought, answer = soup(rng).strip(), soup(rng).strip() or "x"
    reading = parse(text := write_reply(thought, [], answer), TOOLS)
    assert (reading.thought, reading.answer) == (thought, answer), text
    calls = [
        ("write_file", {"path": soup(rng), "content": soup(rng)}),
        (
            "anything",
            {"value": value(rng), **({soup(rng, 3) + "_": 1} if rng.random() < 0.2 else {})},
        ),
    ]
    reading = parse(text := write_reply(thought, calls), TOOLS)
    assert (reading.thought, [(c.tool, c.args) for c in reading.calls]) == (thought, calls), text


def a_truncated_call_never_runs(rng):
    args = {"path": soup(rng), "content": soup(rng)}
    whole = rng.choice(
        [
            write_reply("", [("write_file", args)]),
            f"Action: write_file\nAction Input: {json.dumps(args)}",
            f"Action: write_file({args['path']!r}, {args['content']!r})",
            f"<tool_call>{json.dumps({'name': 'write_file', 'arguments': args})}",
        ]
    )
    assert not parse(text := whole[: rng.randrange(len(whole))], TOOLS).calls, text


def chunks_make_no_difference(rng):
    text = mutant(rng)
    cuts = [0, *sorted(rng.randint(0, len(text)) for _ in range(rng.randint(1, 40))), len(text)]

    def shown(chunks):
        preview = Text().preview()
        return [(part, c) for chunk in chunks for part, piece in preview(chunk) for c in piece]

    assert shown([text]) == shown(text[a:b] for a, b in itertools.pairwise(cuts)), text


CHECKS = [
    any_text_gives_one_result,
    a_written_reply_reads_back,
    a_truncated_call_never_runs,
    chunks_make_no_difference,
]


def growth(rng):
    """A text of one repeated piece, and the CPU time of 8 times as much of it over its own."""
    head, unit, times = mutant(rng)[: rng.randrange(60)], soup(rng, 5) or "\n", []
    for size in (4_000, 32_000):
        text, began = head + unit * (size // len(unit)), time.process_time()
        parse(text, TOOLS)
        Text().preview()(text)
        figures.find(text)
        times.append(time.process_time() - began)
    return (head, unit), times[1] / max(times[0], 0.002)


def main(seconds=600.0, first=0):
    until, failures, seed = time.monotonic() + seconds, 0, int(first)
    while time.monotonic() < until and failures < 20:
        for check in CHECKS:
            try:
                check(random.Random(seed))
            except Exception as error:
                failures += 1
                print(f"seed {seed}, {check.__name__}: {error!r}", flush=True)
        # Linear time gives 8 and quadratic 64. A slow case is timed again, to rule out noise.
        if seed % 100 == 0 and all(growth(random.Random(seed))[1] > 20 for _ in range(3)):
            failures += 1
            print(f"seed {seed}, not linear: {growth(random.Random(seed))}", flush=True)
        seed += 1
    print(f"{seed - int(first):,} seeds of {len(CHECKS)} checks, {failures} failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
