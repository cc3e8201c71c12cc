"""A user's tools in their worker process, and the command's own standard streams."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import COMMAND, config, events_of, mini, script, start, wait_for, write
from tests.helpers import FRAGILE
from tests.terminal import Terminal
from tests.tools.helpers import gone

TOOLS = r"""
import asyncio, multiprocessing, os, re, subprocess, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from agent import Tool, tool

count = 0
asyncio.run(asyncio.sleep(0))

@tool
def tally() -> int:
    global count
    count += 1
    return count

def square(n):
    return n * n

@tool
def squares(how: str) -> list:
    with multiprocessing.get_context(how).Pool(2) as pool:
        return pool.map(square, [1, 2, 3])

@tool
def noisy() -> str:
    print("mine")
    subprocess.run(["printf", r"\033[2Jchild"])
    return "done"

def hang(how):
    Path("pids").write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")
    if how == "regex":
        re.match(r"(a+)+$", "a" * 60 + "b")
    ThreadPoolExecutor().submit(time.sleep, 600).result()

hang_briefly = tool(name="hang_briefly", timeout=1)(hang)
hang_long = tool(name="hang_long", timeout=600)(hang)

@tool(timeout=0.2)
async def nap():
    await asyncio.sleep(600)

@tool
def crash():
    os._exit(7)

@tool
def debug(n: int):
    breakpoint()
    return n

class Careful(Tool):
    name = "careful"

    def needs_approval(self, args):
        return args["what"] == "prod"

    def preview(self, args):
        return f"Touches {args['what']}!"

    def run(self, what: str):
        return what

    async def aclose(self):
        Path("closed").touch()
"""


def args_for(*calls):
    replies = script(*(f"Action: {call}" for call in calls), "Final Answer: Done.")
    return (
        "run",
        "Go",
        "--script",
        replies,
        "--tools",
        write("mine.py", TOOLS),
        "--max-iterations=9",
    )


def observations(*calls):
    done = mini(*args_for(*calls), "--format=jsonl")
    assert done.returncode == 0 and "\x1b" not in done.stdout + done.stderr
    return events_of(done, "observation")


def all_gone():
    return wait_for(lambda: all(map(gone, Path("pids").read_text().split())))


def test_variables_last_and_process_pools_work():
    seen = observations("tally()", "squares('fork')", "squares('spawn')", "nap()", "tally()")
    assert [s["text"] for s in seen] == [
        *("1", "[1, 4, 9]", "[1, 4, 9]", "Error: nap timed out after 0.2 seconds.", "2")
    ]


def test_a_sqlite_connection_works_from_sync_and_async_calls_made_together():
    source = """import asyncio, sqlite3, time
from agent import tool
db = sqlite3.connect(":memory:")
@tool
def slow(n: int): return asyncio.run(asyncio.sleep(0.3)) or db.execute("select ?", [n])
@tool
async def quick(n: int): return db.execute("select ?", [n]).fetchall()
@tool(timeout=1)
def hang(): time.sleep(600)
"""
    calls = "Action: slow(1)\nAction: quick(2)\nAction: slow(3)"
    replies = script(calls, "Action: hang()", "Action: slow(4)", "Done.")
    done = mini(
        "run", "Go", "--tools", write("mine.py", source), "--format=jsonl", "--script", replies
    )
    *together, hung, after = events_of(done, "observation")
    assert [seen["text"] for seen in (*together, after)] == ["[[1]]", "[[2]]", "[[3]]", "[[4]]"]
    assert "timed out" in hung["text"] and 'mine.py", line 9' in hung["traceback"]


def test_reading_the_line_of_a_late_tool_collects_no_garbage():
    program = f"""import time
from agent import Agent, tool
from agent.backends import Replay
@tool(timeout=0.5)
def hang(): time.sleep(600)
agent = Agent(Replay(["Action: hang()", "Final Answer: No."]), [hang])
{FRAGILE}
print(agent.run("Go").steps[0].results()[0][1].traceback, gc.isenabled())
"""
    done = subprocess.run([sys.executable, write("mine.py", program)], capture_output=True)
    assert b"line 5, in hang" in done.stdout and done.stdout.endswith(b"True\n"), done.stderr


def test_a_childs_output_belongs_to_the_observation():
    assert observations("noisy()")[0]["printed"] == "mine\n\x1b[2Jchild"


@pytest.mark.parametrize("call", ["hang_briefly('regex')", "hang_briefly('pool')", "crash()"])
def test_a_tool_that_hangs_or_crashes_costs_only_its_call_and_the_variables(call):
    write("pids", "")
    _, failed, after = observations("tally()", call, "tally()")
    assert ("status 7" if call == "crash()" else "timed out") in failed["text"]
    assert after["text"] == "1" and "started again" in after["printed"] and all_gone()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_a_runaway_tool_and_its_child(number):
    with start(*args_for("hang_long('regex')")) as process:
        wait_for(lambda: Path("pids").exists() and Path("pids").read_text())
        process.send_signal(number)
        assert process.wait() == (130 if number == signal.SIGTERM else -number)
    assert all_gone()


def test_a_tool_class_decides_on_approval_and_is_closed():
    with Terminal(COMMAND, *args_for("careful('test')", "careful('prod')")) as terminal:
        terminal.sees("Observation 1: test", "Touches prod!", "Allow careful?")
        terminal.type("y\r")
        assert terminal.wait() == 0 and Path("closed").exists()


def test_breakpoint_works_in_a_call_by_hand():
    with Terminal(
        COMMAND, "tools", "call", "debug", "41", "--tools", write("mine.py", TOOLS)
    ) as terminal:
        terminal.sees("(Pdb)")
        terminal.type("p n + 1\r")
        terminal.sees("42")
        terminal.type("c\r")
        assert terminal.wait() == 0


def test_a_tools_files_coding_line_is_obeyed():
    source = "# coding: cp1251\nfrom agent import tool\n@tool\ndef hi(): return 'Привет'\n"
    Path("mine.py").write_bytes(source.encode("cp1251"))
    assert mini("tools", "call", "hi", "--tools=mine.py").stdout == "Привет\n"


def test_nohup_holds():
    replies = script("Action: bash('touch begun; until [ -e go ]; do sleep 0.05; done')", "Done.")
    command = ["nohup", COMMAND, "run", "Go", "--yes", "--script", replies]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        wait_for(Path("begun").exists)
        process.send_signal(signal.SIGHUP)
        Path("go").touch()
        assert process.wait() == 0


@pytest.mark.parametrize("command", ["demo", "tools", "doctor", "export one.jsonl --output -"])
@pytest.mark.parametrize(("redirect", "status"), [(">/dev/full", 1), (">&-", 0), ("<&- 2>&-", 0)])
def test_a_full_or_closed_stream_gives_no_traceback(command, redirect, status):
    if not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    write("one.jsonl", (Path(__file__).parent / "data/trace-v1.jsonl").read_text("utf-8"))
    done = subprocess.run(
        f"{COMMAND} {command} {redirect}", shell=True, capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    assert ("No space left" in done.stderr) == bool(status)


def test_piped_text_is_attached_with_a_dash_and_otherwise_pointed_out():
    args = "run", "--format=jsonl", "--script", script("Done."), "Why?"
    unread, attached = mini(*args, stdin=b"disk full\n"), mini(*args, "-", stdin=b"disk full\n")
    assert events_of(unread)[0]["task"] == "Why?" and "stdin was not read" in unread.stderr
    assert events_of(attached)[0]["task"] == "Why?\n\ndisk full"
    assert "stdin" not in attached.stderr + mini(*args).stderr


def test_a_rule_of_approval_holds_in_any_case_and_one_for_no_tool_is_named():
    config('[approval]\nBash = "deny"\nwritefile = "deny"')
    done = mini("run", "Go", "--yes", "--script", script("Action: bash('touch ran')", "No."))
    assert not Path("ran").exists() and "Bash" not in done.stderr
    assert 'writefile = "deny" matches no tool. Did you mean write_file?' in done.stderr


def test_an_export_is_as_private_as_its_trace_and_replaces_none():
    for name in ("one.jsonl", "two.jsonl"):
        mini("demo", "--trace", name)
    before = Path("two.jsonl").read_bytes()
    assert "is a trace" in mini("export", "one.jsonl", "--output=two.jsonl").stderr
    assert mini("export", "one.jsonl").returncode == 0 and Path("two.jsonl").read_bytes() == before
    assert Path("one.html").stat().st_mode & 0o777 == 0o600


def test_a_call_that_a_kill_interrupted_is_asked_about_even_with_yes():
    flags = "--yes", "--script", script("Action: bash('echo x >> ran; sleep 600')", "Done.")
    with start("run", "Go", *flags, "--trace=cut.jsonl") as process:
        wait_for(Path("ran").exists)
        process.kill()
    with Terminal(COMMAND, "open", "cut.jsonl", "--pace=0", *flags, LC_ALL="C") as terminal:
        terminal.sees("Opened")
        terminal.type("\x07")
        terminal.sees("may have run already", "Allow bash?", "y once")
    assert Path("ran").read_text() == "x\n"
