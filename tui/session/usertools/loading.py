"""Load a user's tools from a Python file."""

import contextlib
import importlib.util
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


def load(path: Path) -> list[Tool]:
    """Run the file, and return the tools that it has made."""
    source, file = _source(path), str(path)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # last, so that it can import its neighbours but hide no package
    module = types.ModuleType(_name_for(path))
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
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


def fingerprint(tool: Tool) -> str:
    """It changes when the tool's own code or description does."""
    code = getattr(tool.run, "__code__", None)
    constants = code and [getattr(item, "co_code", item) for item in code.co_consts]
    constants = constants and [
        sorted(map(repr, c)) if type(c) is frozenset else c for c in constants
    ]
    return repr(
        (tool.description, tool.parameters, code and (code.co_code, code.co_names), constants)
    )


def _source(path: Path) -> str:
    """As Python reads it, by its `coding:` line. What Python would refuse is read like any text."""
    text = read_text(path, LARGEST)
    with contextlib.suppress(SyntaxError, UnicodeError, OSError):
        return importlib.util.decode_source(path.read_bytes()) if path.is_file() else text
    return text


def _name_for(path: Path) -> str:
    """Its own name, by which `multiprocessing` imports it. A `tools.py` gets a private one."""
    if path.stem.isidentifier() and path.stem not in sys.modules:
        found = importlib.util.find_spec(path.stem)
        if found and found.origin and Path(found.origin).resolve() == path.resolve():
            return path.stem
    return f"_mini_agent_tools_{next(_numbers)}"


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
