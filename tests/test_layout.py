"""The rules of the layout, held as tests."""

import ast
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield path, node.module.split(".")[0]


def test_the_loop_can_be_read_in_one_sitting():
    assert len((ROOT / "agent/loop.py").read_text("utf-8").splitlines()) <= 200


def test_imports_run_one_way():
    assert not {name for _, name in imports("agent")} & {"tools", "tui"}
    assert not {name for _, name in imports("tools")} & {"tui", "textual"}


def test_only_backends_leave_the_standard_library():
    ours = {*sys.stdlib_module_names, "agent"}
    outside = {path.relative_to(ROOT) for path, name in imports("agent") if name not in ours}
    assert {path.parts[1] for path in outside} == {"backends"}


def test_importing_does_nothing(tmp_path):
    heavy = {"openai", "anthropic", "mcp", "textual", "genai_prices", "httpx2", "starlette"}
    code = "import sys, agent.backends, tui.cli, tui.session\n"
    code += f"print(*{heavy} & set(sys.modules), end='')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", "")
    assert not [*tmp_path.iterdir(), *Path(os.environ["HOME"]).iterdir()]
