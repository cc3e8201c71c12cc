"""The rules of the layout. The layers are import-linter's, in pyproject.toml."""

import ast
import graphlib
import os
import re
import subprocess
import sys
from pathlib import Path

from tools.builtin import builtin_tools

ROOT = Path(__file__).parent.parent


CORE = ["agent/loop.py", "agent/think.py", "agent/act.py", "agent/react/prompt.py"]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(p): p for top in ("agent", "tools", "tui") for p in (ROOT / top).rglob("*.py")}


def imported_by(path):
    """Every module that a file names, also inside a function or only for its types."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


IMPORTS = {name: set(imported_by(path)) for name, path in MODULES.items()}


def test_the_core_can_be_read_in_one_sitting():
    lengths = [len((ROOT / name).read_text("utf-8").splitlines()) for name in CORE]
    assert max(lengths[:3]) <= 70 and sum(lengths) <= 300


def test_the_library_names_no_tool():
    names = "|".join(tool.name for tool in builtin_tools(workspace=Path()))
    naming = re.compile(rf"""["'`]({names})["'`(]|use ({names})\b""")
    assert not [
        n
        for n, p in MODULES.items()
        if n.startswith("agent") and naming.search(p.read_text("utf-8"))
    ]


def test_there_is_no_import_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()  # raises CycleError, which names the circle
    assert "agent.guards.base" in IMPORTS["agent.loop"]


def test_the_library_shows_its_plan_in_one_listing():
    assert len(list((ROOT / "agent").glob("*.py"))) <= 12


def test_a_replay_needs_only_the_standard_library():
    code = f"""import sys; sys.path.insert(0, {str(ROOT)!r})
from agent import Agent, tool
from agent.backends import Replay

@tool
def double(n: int) -> int:
    return 2 * n

result = Agent(Replay(["Action: double('4')", "Final Answer: 8"]), [double]).run("Go")
print(result.steps[0].results()[0][1].text)"""
    assert subprocess.check_output([sys.executable, "-S", "-I", "-c", code]) == b"8\n"


def test_the_released_names_stay():
    from agent.backends.prices import Price
    from tui.cli import main
    from tui.testing import assert_replay

    assert all(map(callable, (Price, builtin_tools, main, assert_replay)))


def test_importing_does_nothing(tmp_path):
    heavy = {"openai", "anthropic", "mcp", "textual", "genai_prices", "httpx2", "starlette"}
    code = "import sys, agent.backends, tui.cli, tui.session.controller\n"
    code += f"print(*{heavy} & set(sys.modules), end='')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "")
    assert not [*tmp_path.iterdir(), *Path(os.environ["HOME"]).iterdir()]
