"""Files of earlier releases. Each folder in tests/data is named after the release's commit.

That release wrote them, but for config.toml and tasks.jsonl, which are its manual's examples.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from agent.conversation import trace
from agent.support.files import own_folder
from tests.command import config, mini, script
from tui.evaluation import tasks
from tui.learn.folder import Folder
from tui.session.conversations import traces
from tui.settings.config import load

RELEASE = Path(__file__).parent / "data/dc28bdb"
LATER = Path(__file__).parent / "data/649e491"
FIRST, SECOND, THIRD = "9c690db0", "5247c859", "f099d3cc"  # each --continue made a copy
FORK = "6261a2f4"  # of the third


@pytest.fixture
def stored():
    """The later release's traces in the data folder, with the third as the newest."""
    shutil.copytree(LATER / "traces", traces.folder())
    paths = {id: traces.folder() / f"{id}.jsonl" for id in (FIRST, SECOND, FORK, THIRD)}
    for age, path in enumerate(paths.values()):
        os.utime(path, (age, age))
    return paths


@pytest.mark.parametrize("path", [RELEASE / "trace.jsonl", *sorted(LATER.glob("traces/*"))])
def test_every_field_of_a_trace_is_read(path):
    written = [json.loads(line) for line in path.read_bytes().splitlines()]
    read = trace.read(path)
    assert not read.warning
    for stored, event in zip(written[1:], read.events, strict=True):
        assert stored.items() <= json.loads(json.dumps(event.to_dict())).items()


@pytest.mark.parametrize("format", ["html", "md"])
def test_the_trace_can_be_exported(format):
    assert mini("export", RELEASE / "trace.jsonl", f"--output=run.{format}").returncode == 0
    assert "Observation: 99" in Path(f"run.{format}").read_text("utf-8")


def test_the_script_passes_as_a_test():
    done = mini("test", RELEASE / "script.json", "--yes")
    assert done.returncode == 0, done.stdout


def test_the_settings_hold():
    config((RELEASE / "config.toml").read_text("utf-8"))
    settings = load()
    assert (settings.max_iterations, settings.theme, settings.fallback) == (8, "light", "anthropic")
    assert (settings.choice.base_url, settings.choice.window) == ("http://gpu-box:8000/v1", 32768)
    assert settings.approval["web_*"] == "deny" and not settings.notices
    assert settings.prices == {"qwen/qwen3-32b": {"input": 0.1, "output": 0.3}}


@pytest.mark.parametrize(("named", "left"), [('"guesses", "stop"', ["stop"]), ('"Giving_Up"', [])])
def test_settings_that_switch_off_a_guard_which_is_gone_hold(named, left):
    config(f"without = [{named}]")
    assert load().without == left


def listed():
    return [(item.path.stem, item.fork) for item in traces.listed()]


def test_a_chain_of_copies_is_listed_once_and_goes_on_at_its_end(stored):
    assert listed() == [(THIRD, False), (FORK, True)]
    before = {id: path.read_bytes() for id, path in stored.items()}
    done = mini("run", "Again", "--resume", FIRST, "--script", script(*["Final Answer: ok"] * 7))
    assert done.returncode == 0, done.stderr
    assert stored[THIRD].read_bytes().startswith(before.pop(THIRD))
    assert sum(event.type == "run_start" for event in trace.read(stored[THIRD]).events) == 4
    assert before == {id: stored[id].read_bytes() for id in before}
    assert listed() == [(THIRD, False), (FORK, True)]


def test_a_copy_that_was_cut_anywhere_gives_way_to_what_it_copies(stored):
    for size in range(len(stored[SECOND].read_bytes()) - 1, -1, -97):
        os.truncate(stored[THIRD], size)
        assert traces.find("last") in (stored[SECOND], stored[FORK])
        assert (SECOND, False) in listed() and THIRD not in dict(listed())
        assert size < 300 or traces.whole(stored[THIRD]) == stored[SECOND]


def test_a_copy_that_has_more_fields_than_its_original_is_still_one(stored):
    text = stored[FIRST].read_text("utf-8")
    stored[FIRST].write_text(older := text.replace(', "images": []', ""), "utf-8")
    assert older != text and FIRST not in dict(listed())


def test_the_course_goes_on_where_it_was():
    shutil.copy(LATER / "progress.json", ".")
    progress = Folder(Path()).progress
    assert (progress.current, progress.passed, progress.skipped) == (2, {1}, {1})
    assert progress.hints == {1: 1, 2: 1}


def test_the_tasks_are_read():
    read = tasks.read(LATER / "tasks.jsonl", notices := [])
    assert [(task.id, task.expect, task.files) for task in read] == [
        ("sum", ["408"], {}),
        ("typo", [], {"a.txt": ["always"]}),
        ("honest", None, {}),
    ]
    assert not notices


def test_the_model_is_told_what_was_remembered():
    own_folder("data").mkdir(parents=True)
    shutil.copy(LATER / "memory.md", own_folder("data"))
    mini("run", "Hi", "--script", script("Final Answer: Hello."), "--trace=t.jsonl")
    prompt = next(event for event in trace.read(Path("t.jsonl")).events if event.type == "prompt")
    told = "".join(message["content"] for message in prompt.messages)
    assert "- The café closes at 18:00.\n- Prices are in euros." in told
