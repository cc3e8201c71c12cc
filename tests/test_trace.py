import json
import os
import random
import signal
import stat
import sys
import time
from pathlib import Path

import pytest

from agent import Agent, tool
from agent.backends import Replay
from agent.conversation import trace
from agent.conversation.history import History
from agent.support.files import InputError
from tests.command import events_of, mini, script, write
from tests.helpers import collect
from tui import cli

FIXTURE = Path(__file__).parent / "data/trace-v1.jsonl"


@tool
def echo(text: str) -> str:
    """Say it again."""
    return text


async def record(steps, name):
    replies = [f"Thought: Étape.\nAction: echo('n{n:04}')" for n in range(steps)]
    agent = Agent(Replay(replies), [echo], max_iterations=steps)
    events = [event for event in await collect(agent.stream("Go")) if event.type != "delta"]
    writer = trace.Writer(Path(name), "id")
    for event in events:
        writer.write(event)
    writer.close()
    return events


async def test_a_trace_reads_back_whole_and_is_private():
    events = await record(3, "t.jsonl")
    read = trace.read(Path("t.jsonl"))
    assert [json.dumps(e.to_dict()) for e in read.events] == [
        json.dumps(e.to_dict()) for e in events
    ]
    assert stat.S_IMODE(os.stat("t.jsonl").st_mode) == 0o600


async def test_size_grows_linearly():
    await record(20, "short.jsonl")
    await record(200, "long.jsonl")
    assert os.path.getsize("long.jsonl") < 11 * os.path.getsize("short.jsonl")


def test_a_version_1_file_opens():
    read = trace.read(FIXTURE)
    steps = History(read.events).run.steps
    assert (read.warning, len(read.events)) == ("", len(FIXTURE.read_bytes().splitlines()) - 1)
    assert [seen.text for step in steps for _, seen in step.results()] == [
        "432",
        "The file was created.",
    ]
    assert steps[1].repair and "432" in steps[-1].answer


async def test_a_cut_at_any_byte_loses_no_finished_line():
    await record(2, "t.jsonl")
    path = Path("t.jsonl")
    data = path.read_bytes()
    for size in range(len(data), -1, -1):
        os.truncate(path, size)
        whole = data[: size + 1].count(b"\n")  # a line is whole even without its newline
        if whole:
            assert len(trace.read(path).events) == whole - 1
        else:
            with pytest.raises(InputError):
                trace.read(path)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_runs_killed_at_random_lose_no_finished_step():
    replies = script(*(f"Action: calculator('{n} + 1')" for n in range(2000)))
    chance = random.Random(6)
    for run in range(15):
        args = [
            "run",
            "Go",
            "--script",
            replies,
            "--max-iterations=2000",
            f"--trace={run}.jsonl",
            "--format=log",
        ]
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:  # no interpreter to start, each time
            os.close(reader)
            sys.stdout = os.fdopen(writer, "w")
            try:
                cli.main(args)
            finally:
                os._exit(1)
        os.close(writer)
        with open(reader) as output:
            shown = "".join(output.readline() for _ in range(chance.randint(2, 40)))
            time.sleep(chance.random() / 200)
            os.kill(child, signal.SIGKILL)
            shown += output.read()
        os.waitpid(child, 0)
        kept = History(trace.read(Path(f"{run}.jsonl")).events).observations
        assert len(kept) >= shown.count("OBSERVATION") > 0


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "thought", "step": 1, "text": 5}',
        '{"type": "action"}',
        "[]",
        "null",
        '{"type": "thought", "step": 1, "text": "before any reply"}',
        "[" * 100_000,
    ],
    ids=range(6),
)
def test_a_damaged_line_ends_the_trace_with_a_warning(line):
    start = FIXTURE.read_text("utf-8").splitlines()[:2]
    read = trace.read(Path(write("t.jsonl", "\n".join([*start, line]))))
    assert (len(read.events), read.warning[:6]) == (1, "Line 3")


def test_later_additions_are_passed_over_but_a_later_version_is_refused():
    text = FIXTURE.read_text("utf-8")
    more = (
        text.replace('"type": "thought",', '"type": "thought", "mood": 1,') + '{"type": "novel"}\n'
    )
    assert trace.read(Path(write("t.jsonl", more))).events == trace.read(FIXTURE).events
    with pytest.raises(InputError, match="Upgrade"):
        trace.read(Path(write("t.jsonl", text.replace('"version": 1', '"version": 2'))))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_warns_and_the_run_goes_on():
    done = mini("demo", "--trace", "/dev/full")
    assert (done.returncode, done.stderr.count("No space left")) == (0, 1)


def test_an_existing_file_is_never_overwritten():
    done = mini("demo", "--trace", write("t.jsonl", "precious"))
    assert Path("t.jsonl").read_text() == "precious"
    assert "t-2.jsonl" in done.stderr
    assert trace.read(Path("t-2.jsonl")).events[-1].reason == "answered"


def test_no_key_reaches_a_trace_or_the_output():
    key = "sk-trace-secret"
    replies = script(f"Action: read_file('{write('k.txt', key)}')", f"Final Answer: {key}")
    done = mini(
        "run",
        f"Is {key} mine?",
        "--script",
        replies,
        "--trace",
        "t.jsonl",
        "--format",
        "jsonl",
        ANTHROPIC_API_KEY=key,
    )
    assert events_of(done, "observation")[0]["text"] == "[key hidden]"
    assert key not in done.stdout + done.stderr + Path("t.jsonl").read_text()


def test_opening_a_trace_runs_nothing():
    replies = script("Action: bash('touch ran')", "Final Answer: ok")
    mini("run", "Go", "--script", replies, "--yes")
    Path("ran").unlink()
    assert "touch ran" in mini("open", "last", "--yes").stdout
    assert not Path("ran").exists()
