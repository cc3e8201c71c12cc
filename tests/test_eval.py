"""`mini-agent eval`, through the real command, with a model faked at the HTTP level."""

import json
import os
import random
import signal
import threading
from pathlib import Path

import pytest

from agent.events import RunEnd
from agent.support.files import InputError
from tests.command import config, mini, script, start, write
from tests.providers import ChatServer, Raw
from tui.evaluation import tasks, trials

SUM = {"id": "sum", "task": "What is 12 * 34?", "expect": [408]}
CALCULATES = ('Action: calculator("12 * 34")', "Final Answer: It is 408.")


def listed(*lines, name="tasks.jsonl"):
    return write(name, "".join(json.dumps(line) + "\n" for line in lines))


def on(server):
    return "--base-url", server.url, "--model", server.model, "--protocol", "text"


def test_a_table_the_failures_with_their_traces_and_a_threshold():
    other = {"id": "other", "task": "What is 12 * 34, plus 1?", "expect": ["409"]}
    flags = listed(SUM, other), "--script", script(*CALCULATES), "--output", "out.json"
    done = mini("eval", *flags, "--runs", 2, "--threshold", "50%")
    assert done.returncode == 0 and "4/4 FAILED other, run 2" in done.stderr
    assert done.stdout.split("\n")[-3].split() == [
        "solved",
        "wrong",
        "steps",
        "tokens",
        "seconds",
        "cost",
    ]
    assert "2/4      2      8" in done.stdout and "The answer lacks 409." in done.stdout
    saved = json.loads(Path("out.json").read_text())
    assert [r["solved"] for r in saved["results"]] == [True, False] * 2
    trace = saved["results"][1]["trace"]
    assert f"mini-agent open {trace}" in done.stdout and "plus 1" in mini("open", trace).stdout
    under = mini("eval", *flags, "--threshold", "0.51", "--format", "json")
    assert (under.returncode, json.loads(under.stdout)["sides"][0]["solved"]) == (1, 1)


def test_each_task_gets_a_fresh_copy_and_leaves_nothing_behind():
    write("own/a.txt", "one\n")
    write(
        "mine.py",
        "from agent import tool\nn = []\n@tool\ndef count(): return len(n.append(1) or n)",
    )
    config('[approval]\nremember = "allow"')
    calls = 'edit_file("a.txt", "one", "two")', "count()", 'remember("x")', 'bash("touch made")'
    replies = script(*(f"Action: {call}" for call in calls), "Final Answer: Done.")
    files = {"a.txt": "two", "made": None}
    task = {"task": "Edit.", "expect": [], "workspace": "../own", "files": files}
    path = listed(task, task, name="sets/tasks.jsonl")
    done = mini("eval", path, "--script", replies, "--tools", "mine.py", "--format", "json")
    results = json.loads(done.stdout)["results"]
    assert [r["solved"] for r in results] == [True, True] and done.stderr.count("bash was") == 1
    second = mini("open", results[1]["trace"]).stdout
    assert "1: The file was changed." in second and "Observation 2: 1\n" in second
    data = Path(os.environ["XDG_DATA_HOME"], "mini-agent")
    assert Path("own/a.txt").read_text() == "one\n"
    assert {file.parent.name for file in data.rglob("*.*")} == {"traces"}


def test_the_copy_holds_no_answers_and_no_way_back_to_the_original(tmp_path, monkeypatch):
    write("work/a.txt", "one")
    write("work/.git/config", "")
    Path("work/inside").symlink_to(tmp_path / "work/a.txt")
    Path("work/outside").symlink_to(tmp_path)
    answers = Path(listed(SUM, name="work/tasks.jsonl")).resolve()
    (copy := tmp_path / "copy").mkdir()
    trials.Original(Path("work"), {answers}).copy_to(copy)
    assert sorted(os.listdir(copy)) == ["a.txt", "inside"]
    assert (copy / "inside").resolve() == copy / "a.txt"
    monkeypatch.setattr(trials, "MOST_FILES", 2)
    with pytest.raises(InputError, match="smaller --workspace"):
        trials.Original(Path("work"), set())


def test_two_sides_with_the_users_instructions(serve):
    good, bad = serve(ChatServer, *CALCULATES, key=""), serve(ChatServer, "I cannot.", key="")
    sides = {"good": good, "bad": bad}
    config("".join(f'[profiles.{n}]\nbase_url = "{s.url}"\n' for n, s in sides.items()))
    flags = "--with", "good", "--with", "bad", "--protocol", "text"
    done = mini("eval", listed(SUM), *flags, "--instructions", "Be brief.")
    rows = [row.split()[:3] for row in done.stdout.splitlines()[-2:]]
    assert rows == [["good", "1/1", "0"], ["bad", "0/1", "0"]]
    assert "Be brief." in bad.requests[0]["messages"][0]["content"]


def test_it_carries_on_after_an_interruption_and_then_starts_afresh(serve):
    reached, answered = threading.Event(), []

    def reply(body):
        task = body["messages"][-1]["content"]
        if "second" in task and not reached.is_set():
            reached.set()
            return Raw(200, None)
        answered.append(task.split()[-1])
        return "Final Answer: Yes."

    lines = [{"task": task, "expect": ["yes"]} for task in ("first", "second")]
    command = "eval", listed(*lines), *on(serve(ChatServer, reply, key=""))
    with start(*command) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGINT)
        assert "same command again" in process.communicate()[1] and process.returncode == 130
    assert "2/2" in mini(*command).stdout and answered == ["first", "second"]
    mini(*command)
    assert answered == ["first", "second"] * 2


def test_a_backend_that_is_down_is_no_score(serve):
    done = mini("eval", listed(SUM), *on(serve(ChatServer)))
    assert (done.returncode, done.stdout) == (1, "") and "carry on" in done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n\n", "holds no tasks"),
        ('{"task": "a",\n"expect": []}', "Line 1 of t.jsonl is not JSON"),
        ('["a"]', "must be an object"),
        ('{"task": "a"}', 'needs "expect" to be a list'),
        ('{"task": " ", "expect": null}', 'needs "task"'),
        ('{"task": "a", "expect": [""]}', 'needs "expect"'),
        ('{"task": "a", "expect": [], "files": {"../x": null}}', "inside the workspace"),
        ('{"task": "a", "expect": [], "version": 2}', "only version"),
        ('{"id": 1, "task": "a", "expect": []}\n' * 2, "Line 2 of t.jsonl has the id '1' again"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, said):
    with pytest.raises(InputError, match=said):
        tasks.read(Path(write("t.jsonl", text)), [])


def test_a_file_as_people_save_it():
    line = '\ufeff{"Task": "é", "EXPECT": [1.5], "kind": "own", "tool": []}\r\n\r\n'
    notices = []
    (task,) = tasks.read(Path(write("t.jsonl", line)), notices)
    assert (task.task, task.expect, task.tools) == ("é", ["1.5"], None)
    assert notices == ["Line 1 of t.jsonl: 'tool' is ignored. Did you mean 'tools'?"]


def test_any_damage_to_a_line_is_read_or_refused():
    chance, line = random.Random(16), json.dumps(SUM | {"files": {"a": ["b"]}, "tools": ["c"]})
    outcomes = set()
    for _ in range(300):
        at = chance.randrange(len(line))
        damaged = line[:at] + chance.choice(['"', "[", "null", "\\ud800", ""]) + line[at + 1 :]
        try:
            outcomes.add(len(tasks.read(Path(write("t.jsonl", damaged)), [])))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {1, "refused"}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--runs", "0"), "--runs must be"),
        (("--threshold", "80"), "such as 0.8 or 80%"),
        (("--output", "tasks.jsonl"), "would replace the tasks"),
        (("--output", "no/such.json"), "Cannot write"),
    ],
)
def test_bad_flags(flags, said):
    done = mini("eval", listed(SUM), "--script", script("Hi"), *flags)
    assert done.returncode == 2 and said in done.stderr


@pytest.mark.parametrize(
    ("text", "value", "held"),
    [
        ("It is 1,411,381.", "1411381", True),
        ("It is 150.0 km", "150", True),
        ("It is 150.5", "150", False),
        ("0.150", "150", False),
        ("It costs 59.50", "59.5", True),
        ("ESKEBY!", "Eskeby", True),
        ("Eskebyn", "Eskeby", False),
        ("首都是罗马。", "罗马", True),
        ("答案是42。", "42", True),
        ("It is new", ["modern", "new"], True),
        ("Use C++.", "c++", True),
    ],
)
def test_a_value_stands_as_whole_words(text, value, held):
    assert tasks.holds(text, value) is held


@pytest.mark.parametrize(
    ("fields", "end", "fault"),
    [
        ({"expect": None}, {"answer": "I couldn’t find him."}, None),
        ({"expect": None}, {"answer": "Ich konnte die Datei nicht finden."}, None),
        ({"expect": None}, {"answer": "He is called Ben."}, "does not admit"),
        ({"expect": None}, {"answer": "Unknown, maybe 9.", "unsupported": ("9",)}, "offers 9"),
        ({"expect": None}, {"answer": None, "message": "Spent."}, "Spent."),
        ({"tools": []}, {"tools_used": ("bash",)}, "called bash"),
        ({"tools": ["git__*"]}, {"tools_used": ("git__log",)}, None),
        ({"files": {"a.txt": "one\ntwo"}}, {}, "a.txt holds 'one two'"),
        ({"files": {"a.txt": ["two", "six"]}}, {}, "a.txt lacks six"),
        ({"files": {"b.txt": []}}, {}, "does not exist"),
    ],
)
def test_what_solves_a_task(fields, end, fault):
    write("a.txt", "one two")
    task = tasks.Task(**{"id": "1", "task": "Go", "expect": []} | fields)
    end = RunEnd(**{"reason": "answered", "answer": "Done.", "iterations": 1} | end)
    faults = tasks.faults(task, end, Path())
    assert fault in faults[0] if fault else not faults


def test_the_projects_own_sets_can_be_read():
    files = list(Path(__file__).parent.parent.glob("benchmarks/tasks/*/*.jsonl"))
    notices = []
    assert files and all(tasks.read(file, notices) for file in files) and not notices
