"""How our packages are imported: quickly, and beside a project that uses the same names."""

import contextlib
import gc
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent  # it holds agent/, tools/ and tui/


def pin(*names: str) -> None:
    """Import our own packages of these names, whatever PYTHONPATH puts before them."""
    for name in (name for name in names if name not in sys.modules):
        _import_from(name, ROOT / name / "__init__.py")
        sys.modules[name].__path__ = [str(ROOT / name)]


def share_tools() -> None:
    """If a project's own `tools` hides ours, our modules are found in it too, after its own."""
    tools, ours = importlib.import_module("tools"), str(ROOT / "tools")
    if ours not in (path := list(getattr(tools, "__path__", []))):
        tools.__path__ = [*path, ours]


def prefer_users_tools(files: list[Path]) -> None:
    """For the worker: `tools` is the folder of that name beside, or around, a user's file."""
    near = (folder for file in files for folder in (file.parent / "tools", file.parent))
    folders = [f for f in near if f.name == "tools" and f.is_dir() and f != ROOT / "tools"]
    if not folders:
        return
    sys.path.append(str(folders[0].parent))
    if (start := folders[0] / "__init__.py").is_file():
        _import_from("tools", start)
    else:
        pin("tools")
    sys.modules["tools"].__path__ = [*map(str, folders), str(ROOT / "tools")]


def _import_from(name: str, file: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """The collector is off inside this block, and later skips the objects that were made in it.

    An import makes many objects that live until exit. The collector would look through them again
    and again and find nothing to free, which makes the app slower to open.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
