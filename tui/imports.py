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
    for name in names:
        found = importlib.util.find_spec(name)
        # Our `tools` looks along the whole path, so for that one we always have to come first.
        if name == "tools" or not (found and Path(found.origin or "").is_relative_to(ROOT / name)):
            _import_from([ROOT], name)


def share_tools() -> None:
    """If a project's own `tools` hides ours, our modules are found in it too, after its own."""
    tools, ours = importlib.import_module("tools"), str(ROOT / "tools")
    if ours not in (path := list(getattr(tools, "__path__", []))):
        tools.__path__ = [*path, ours]


def prefer_users_tools(files: list[Path]) -> None:
    """For the worker: `tools` is the folder of that name beside, or around, a user's file."""
    near = (folder for file in files for folder in (file.parent / "tools", file.parent))
    if projects := [f.parent for f in near if f.name == "tools" and f.is_dir()]:
        sys.path.append(str(projects[0]))
        _import_from(projects, "tools")
        share_tools()


def _import_from(folders: list[Path], name: str) -> None:
    """They lead the path only for this import, or their other modules could hide Python's."""
    sys.path[:0] = map(str, folders)
    try:
        importlib.import_module(name)
    finally:
        for folder in folders:
            sys.path.remove(str(folder))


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
