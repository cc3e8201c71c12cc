"""What to try instead of a path that is not there."""

import itertools
import re
from pathlib import Path, PurePath

from agent.text import encodable
from tools.workspace.walking import files_under

MOST_VISITED = 5_000
FILE_NAME = r"[\w-]\.[A-Za-z][A-Za-z0-9]{0,4}\b"  # the end of one, in a sentence


def paths_in(workspace: Path) -> list[PurePath]:
    files = itertools.islice(files_under(workspace, workspace), MOST_VISITED)
    return [file.relative_to(workspace) for file in files]


def not_there(path: str, workspace: Path) -> str:
    """It names the same file in another folder, or else the nearest names."""
    import difflib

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
    file = (
        next((p for p in paths_in(workspace) if p.name.lower() in names), None) if names else None
    )
    return f" {encodable(file.as_posix())} is a file: use read_file." if file else ""
