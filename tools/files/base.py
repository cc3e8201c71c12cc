"""What the file tools have in common: finding a path, and what to try if it is not there."""

import contextlib
import difflib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from agent.support.text import encodable
from agent.tool import Tool, ToolError
from tools.workspace.documents import source_of
from tools.workspace.key_files import key_files_of
from tools.workspace.paths import as_on_disk, confine, existing_folder
from tools.workspace.walking import GitIgnore, walk

MOST_VISITED = 5_000
FILE_NAME = r"[\w-]\.[A-Za-z][A-Za-z0-9]{0,4}\b"  # the end of one, in a sentence


class FileTool(Tool):
    source = "built-in"

    def __init__(self, workspace: Path) -> None:
        self.workspace = existing_folder(workspace, "workspace")
        self._key_files = key_files_of(self.workspace)  # their secrets are hidden while it is held

    def _name(self, real: Path) -> str:
        return real.relative_to(self.workspace).as_posix()

    @contextlib.contextmanager
    def _at(self, path: str) -> Iterator[Path]:
        try:
            real = confine(self.workspace, source_of(path))
            yield confine(self.workspace, str(as_on_disk(self.workspace, real)))
        except FileNotFoundError:
            raise ToolError(_not_there(path, self.workspace)) from None
        except OSError as error:
            raise ToolError(f"{error.strerror}.") from None


def require_file(real: Path) -> None:
    if real.is_dir():
        raise ToolError("that is a folder, not a file. Use list_files.")
    if real.exists() and not real.is_file():  # opening a pipe would wait for ever
        raise ToolError("that is a pipe, socket or device, not a file.")


def paths_in(workspace: Path) -> list[PurePath]:
    """The first of its files that git does not ignore."""
    git = GitIgnore(workspace, workspace)
    files = (e.path for e in walk(workspace, git.enters) if e.is_file(follow_symlinks=False))
    kept = itertools.islice(itertools.filterfalse(git.ignores, files), MOST_VISITED)
    return [Path(file).relative_to(workspace) for file in kept]


def _not_there(path: str, workspace: Path) -> str:
    """It names the same file in another folder, or else the nearest names."""
    wanted, paths = PurePath(path.strip().lower()), paths_in(workspace)
    if same := [p for p in paths if wanted.name in (p.name.lower(), p.stem.lower())]:
        return f"wrong path. Call again with {_listed(same)}."
    stems = difflib.get_close_matches(wanted.stem, {p.stem.lower() for p in paths}, 3, 0.75)
    near = [p for stem in stems for p in paths if p.stem.lower() == stem]
    return "there is no such file or folder." + f" The nearest is {_listed(near)}." * bool(near)


def _listed(paths: list[PurePath]) -> str:
    return " or ".join(f'"{encodable(path.as_posix())}"' for path in paths[:3])


def file_named_in(text: str, workspace: Path) -> str:
    """A sentence for a search that looks for a file's name, and not for what is in it."""
    names = set(re.findall(r"[\w.-]*\w", text.lower())) if re.search(FILE_NAME, text) else ()
    file = names and next((p for p in paths_in(workspace) if p.name.lower() in names), None)
    return f" {encodable(file.as_posix())} is a file: use read_file." if file else ""
