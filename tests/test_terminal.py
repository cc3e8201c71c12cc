"""The app as a process on a real terminal."""

import json
import re
import signal
import sys
import urllib.request
from pathlib import Path

import psutil
import pytest

from agent.conversation import trace
from tests.command import COMMAND, script, wait_for, write
from tests.terminal import Terminal

ANSWER = "The capital is Rome"
MCP_SERVER = str(Path(__file__).parent / "tools/mcp_server.py")


def busy_run():
    """Arguments for a run that waits in a shell command, with an MCP server beside it."""
    servers = {"mcpServers": {"one": {"command": sys.executable, "args": [MCP_SERVER, "stubborn"]}}}
    replies = script("Action: bash('echo $$ > pid; sleep 300')")
    return (
        "Go",
        "--script",
        replies,
        "--yes",
        "--trace",
        "t.jsonl",
        "--mcp",
        write("mcp.json", json.dumps(servers)),
    )


def children(terminal):
    """The app and all that it has started, once the shell command runs."""
    terminal.until(lambda: Path("pid").exists() and Path("pid").read_text().strip())
    app = next(
        p
        for p in psutil.Process(int(Path("pid").read_text())).parents()
        if "t.jsonl" in p.cmdline()
    )
    return [app, *app.children(recursive=True)]


def assert_clean_end(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(processes) >= 4
    wait_for(lambda: not any(map(alive, processes)), 20)
    read = trace.read(Path("t.jsonl"))
    assert (read.warning, read.events[-1].reason) == ("", "cancelled")


@pytest.mark.parametrize("how", ["quit", "SIGTERM", "hang up"])
def test_any_exit_leaves_a_whole_trace_no_child_and_a_restored_terminal(how):
    with Terminal(COMMAND, *busy_run()) as terminal:
        processes = children(terminal)
        if how == "hang up":
            terminal.hang_up()
        else:
            terminal.type("\x11") if how == "quit" else terminal.process.send_signal(signal.SIGTERM)
            assert terminal.wait() == (0 if how == "quit" else 130)
            assert terminal.restored()
        assert_clean_end(processes)


@pytest.mark.parametrize(
    ("env", "absent"),
    [
        ({"COLORTERM": ""}, rb"[34]8;2;"),
        ({"COLORTERM": "", "TERM": "xterm"}, rb"[34]8;[25];"),
        ({"LC_ALL": "C"}, rb"[\x80-\xff]"),
        ({"LC_ALL": "", "LC_CTYPE": "", "LANG": "C"}, rb"[\x80-\xff]"),
        ({"LC_ALL": "de_DE.ISO-8859-1"}, rb"[\x80-\xff]"),
    ],
    ids=["256 colours", "16 colours", "LC_ALL=C", "LANG=C", "Latin-1"],
)
def test_plainer_terminals(env, absent):
    with Terminal(COMMAND, "demo", "--pace", "0", **env) as terminal:
        terminal.sees(ANSWER, "Thought", "Observation")
        assert not re.search(absent, terminal.output)


def test_no_color():
    with Terminal(COMMAND, "demo", "--pace", "0", NO_COLOR="1") as terminal:
        terminal.sees(ANSWER)
        colours = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.output)
        assert all(red == green == blue for red, green, blue in colours)


def test_a_dumb_terminal_gets_plain_text():
    with Terminal(COMMAND, "demo", TERM="dumb") as terminal:
        assert terminal.wait() == 0
        assert b"Final Answer" in terminal.output and b"\x1b" not in terminal.output


def test_a_resize_in_mid_run_and_copying():
    with Terminal(COMMAND, "demo", size=(140, 40)) as terminal:
        terminal.sees("First I look")
        terminal.resize(60, 15)
        terminal.sees(ANSWER, "f1 help", "^n new")
        terminal.type("\t")
        terminal.sees("i inspect")
        terminal.type("c")
        terminal.until(lambda: b"\x1b]52;c;VGhlIGNhcGl0YWwg" in terminal.output)


def test_keys_that_arrive_in_one_packet_keep_their_order():
    with Terminal(COMMAND) as terminal:
        terminal.sees("Demos")
        terminal.type("helk\x7flo wrld\x1b[D\x1b[D\x1b[Do")
        terminal.sees("hello world")


def test_what_a_tool_prints_never_reaches_the_screen():
    code = "import os\nfrom agent import tool\n@tool\ndef loud():\n"
    code += "    print('LOUD')\n    os.system('echo LOUD; echo LOUD >&2')"
    replies = script("Action: loud()", "Final Answer: over")
    with Terminal(COMMAND, "Go", "--script", replies, "--tools", write("t.py", code)) as terminal:
        terminal.sees("(no output)", "No file changed")
        assert b"LOUD" not in terminal.output


def test_run_asks_on_a_terminal():
    replies = script("Action: bash('touch a')", "Action: bash('touch b')", "Final Answer: over")
    with Terminal(COMMAND, "run", "Go", "--script", replies) as terminal:
        terminal.sees("touch a", "Allow bash?")
        terminal.type("y\nn\nnot that one\n")
        assert terminal.wait() == 0
        assert "not run: not that one" in terminal.text
    assert (Path("a").exists(), Path("b").exists()) == (True, False)


def test_an_audience_follows_the_app():
    with Terminal(COMMAND, "--share", "--port", "0", "--pace", "0", size=(160, 30)) as terminal:
        terminal.sees("Demos", "http://127.0.0.1:")
        link = re.search(r"http://127\.0\.0\.1:\S+", terminal.text)[0]
        terminal.type("\r")
        terminal.sees(ANSWER)
        with urllib.request.urlopen(f"{link}events", timeout=20) as stream:
            assert any(b"Rome is the capital" in line for line in stream)
            terminal.type("\x11")
            assert terminal.wait() == 0


def test_doubled_keys_open_and_close_things_once():
    with Terminal(COMMAND, "demo", "--pace", "0") as terminal:
        terminal.sees("^n new")
        steps = [("\t", "i inspect"), ("bb", "Backend and model"), ("\r\r", "branch 2/2")]
        for keys, text in [*steps, ("\x1bOS", "Tool names"), ("1\r\r", "BREAK")]:
            terminal.type(keys)
            terminal.sees(text)
        terminal.type("\x11")
        assert terminal.wait() == 0


def test_a_tool_can_neither_read_keys_nor_stop_reloading():
    code = "import os\nfrom agent import tool\n@tool\ndef nosy():\n    os.chdir('/')\n"
    tools = write("t.py", code + "    os.system('cat')\n    breakpoint()")
    replies = script("Action: nosy()", "Final Answer: over")
    with Terminal(COMMAND, "Go", "--script", replies, "--tools", tools) as terminal:
        terminal.sees("over", "has no terminal")
        write("t.py", code)
        terminal.sees("changed nosy")


def test_doctor_keeps_a_long_finding_in_its_column():
    with Terminal(COMMAND, "doctor", size=(60, 40)) as terminal:
        terminal.until(lambda: "http_fetch" in terminal.text)
        last = next(row for row in terminal.text.splitlines() if "http_fetch" in row)
        assert last.startswith(" " * 16) and "calculator" not in last
