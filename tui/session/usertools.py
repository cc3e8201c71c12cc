"""Load a user's tools from a Python file."""

import itertools
import linecache
import sys
import traceback
import types
from pathlib import Path

from agent import Tool, ToolRegistry
from agent.files import InputError, read_text

LARGEST = 8 * 2**20
_numbers = itertools.count()


def load(path: Path, home: Path = Path()) -> list[Tool]:
    """Run the file under a private name, so that even a `tools.py` shadows nothing."""
    source, file = read_text(home / path, LARGEST), str(path)
    module = types.ModuleType(f"_mini_agent_tools_{next(_numbers)}")
    module.__file__ = str((home / path).resolve())
    sys.modules[module.__name__] = module
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    if (folder := str(Path(module.__file__).parent)) not in sys.path:
        sys.path.append(folder)  # last, so that it can import its neighbours but hide no package
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        found = list(ToolRegistry(_tools_in(module)))
        for item in found:
            _ = item.parameters  # a bad signature fails here, and not in the middle of a run
    except (Exception, SystemExit) as error:
        raise InputError(_explain(error, path, file)) from None
    if not found:
        raise InputError(f"{path} has no tools. Put @tool (from agent import tool) on a function.")
    return found


def _tools_in(module: types.ModuleType) -> list[Tool]:
    values = list(vars(module).values())
    found = {id(value): value for value in values if isinstance(value, Tool)}
    made = {type(item) for item in found.values()}
    for value in values:
        own = isinstance(value, type) and value.__module__ == module.__name__
        if own and issubclass(value, Tool) and value not in made:
            is_base = not value.name and value.__subclasses__()
            if not is_base:
                found[id(value)] = value()
    return list(found.values())


def _explain(error: BaseException, path: Path, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, text = [error.lineno], error.msg
    where = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"{where}: {type(error).__name__}: {text}"
