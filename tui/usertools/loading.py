"""Load a user's tools from a Python file."""

import contextlib
import importlib.util
import inspect
import linecache
import sys
import traceback
import types
from pathlib import Path

from agent import Tool, ToolRegistry
from agent.support.files import InputError, read_text
from agent.tool import LOADING_A_FILE

LARGEST = 8 * 2**20


def load(path: Path, problems: list[str] | None = None) -> list[Tool]:
    """Run the file, and return the tools that it has made. `problems` gains those left out."""
    source, file = _source(path), str(path)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # last, so that it can import its neighbours but hide no package
    module = types.ModuleType(_name_for(path))
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    loading = LOADING_A_FILE.set(True)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(_explain(error, path, file)) from None
    finally:
        LOADING_A_FILE.reset(loading)
    found, bad = ToolRegistry(), []
    for candidate in _tools_in(module):
        try:
            tool = candidate() if isinstance(candidate, type) else candidate
            ToolRegistry([tool])
            _ = tool.parameters  # a bad signature fails here, and not in the middle of a run
            found.add(tool)
        except (Exception, SystemExit) as error:
            code = getattr(getattr(candidate, "run", None), "__code__", None)
            line = code.co_firstlineno if code and code.co_filename == file else None
            bad.append(_explain(error, path, file, line))
    if bad and (problems is None or not found):
        raise InputError(bad[0])
    if not found:
        raise InputError(f"{path} has no tools. Put @tool (from agent import tool) on a function.")
    if problems is not None:
        problems += [f"A tool is left out. {problem}" for problem in bad]
    return list(found)


def fingerprint(tool: Tool) -> str:
    """It changes when the tool's own code or description does."""
    with contextlib.suppress(OSError, TypeError):  # it may be a library's, with no source
        return repr((tool.description, tool.parameters, inspect.getsource(tool.run)))
    return repr((tool.description, tool.parameters))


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
    return f"_mini_agent_tools_{len(sys.modules)}"


def _tools_in(module: types.ModuleType) -> list[Tool | type[Tool]]:
    values = {id(value): value for value in vars(module).values()}.values()
    made = [value for value in values if isinstance(value, Tool)]
    own = (v for v in values if isinstance(v, type) and v.__module__ == module.__name__)
    unmade = (kind for kind in own if issubclass(kind, Tool) and kind not in map(type, made))
    # A class with no name is only a base, if it has subclasses.
    return [*made, *(kind for kind in unmade if kind.name or not kind.__subclasses__())]


def _explain(error: BaseException, path: Path, file: str, line: int | None = None) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    lines, text = lines or [line] * bool(line), str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, text = [error.lineno], error.msg
    where = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"{where}: {type(error).__name__}: {text}"
