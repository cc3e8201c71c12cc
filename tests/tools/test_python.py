import asyncio
import re

import pytest

from tests.tools.helpers import children, error, gone, text, until
from tools.python import MODULES, UNDONE, Python


def test_variables_last_across_errors_and_event_loops_until_closed():
    python = Python()
    assert asyncio.run(text(python, "def f(n): return n * 2\nx = 20\nprint('a')")) == "a"
    failed = asyncio.run(error(python, "x += 1\nprint('so far')\n1 / 0"))
    assert failed == "Error: ZeroDivisionError: division by zero (line 3)\nso far"
    assert "SyntaxError" in asyncio.run(error(python, "x ="))
    assert asyncio.run(text(python, "f(x)")) == "42"
    assert not children()
    asyncio.run(python.aclose())
    assert "NameError" in asyncio.run(error(python, "x"))


async def test_calls_at_once_take_turns():
    python = Python()
    calls = [text(python, code) for code in ("x = 1", "x += 1", "x")]
    assert (await asyncio.gather(*calls))[-1] == "2"


@pytest.mark.parametrize(
    "code",
    ["while True: pass", "'a' * 10**9", "while True: print('a' * 9999)", "time.sleep(5)"],
)
async def test_a_limit_undoes_only_that_call(code, capfd):
    python = Python()
    await text(python, "import time\nx = 1")
    python.seconds = 0.3
    assert UNDONE in await error(python, f"x = 2\n{code}")
    assert await text(python, "x") == "1"
    assert capfd.readouterr() == ("", "")


async def test_cancel_ends_the_worker_which_has_no_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-a-test")
    task = asyncio.create_task(Python().run("while True: pass"))
    (worker,) = await until(children)
    await until(lambda: worker.cpu_times().user > 0.05)
    assert "OPENAI_API_KEY" not in worker.environ()
    task.cancel()
    await until(lambda: gone(worker.pid), seconds=5)


async def test_no_files_or_network(tmp_path):
    (tmp_path / "a").write_text("private")
    assert "private" not in await error(Python(), f"open('{tmp_path}/a').read()")
    await error(Python(), f"open('{tmp_path}/b', 'w')")
    assert not (tmp_path / "b").exists()
    assert "can be imported" in await error(Python(), "import socket")
    assert "sample value" in await error(Python(), "input()")
    assert "its own line" in await error(Python(), "a = 1; for b in [1]: print(b)")


async def test_the_model_is_told_the_truth_about_modules():
    await text(Python(), f"import {MODULES}")
    for missing in re.findall(
        r"\w+", Python.description.partition("yield")[2].replace(" or ", " ")
    ):
        assert "ModuleNotFoundError" in await error(Python(), f"import {missing}")


async def test_it_reads_the_workspace_but_no_secret_and_writes_nothing(tmp_path):
    (tmp_path / "outside.txt").write_text("swordfish")
    (work := tmp_path / "work" / "data").mkdir(parents=True)
    (work / "a.txt").write_text("3\n4\n", "utf-16")
    (work / ".env").write_text("PASSWORD=swordfish")
    (work / "link.txt").symlink_to(tmp_path / "outside.txt")
    tool = Python(work.parent)
    assert await text(tool, "sum(map(int, open('data/a.txt').read().split()))") == "7"
    found = "from pathlib import Path\n[(p.name, p.stat().st_size) for p in Path().glob('*/a.*')]"
    assert await text(tool, found) == "[('a.txt', 10)]"
    assert await text(tool, "import os\nos.listdir('.'), Path('b').exists()") == "(['data'], False)"
    assert "FileNotFoundError" in await error(tool, "open('missing')")
    for path in ("data/.env", "data/link.txt", "../outside.txt", tmp_path / "outside.txt"):
        assert "PermissionError" in await error(tool, f"Path('{path}').read_bytes()[::-1]")
    for code in ("open('data/a.txt', 'w')", "Path('data/a.txt').unlink()", "Path('b').mkdir()"):
        assert "only reads" in await error(tool, code)
    assert (work / "a.txt").read_text("utf-16") == "3\n4\n"
