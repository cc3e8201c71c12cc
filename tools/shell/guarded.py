"""The files that run code later, outside any sandbox. Changing one always needs a person."""

import contextlib
import itertools
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.workspace.walking import near_the_top, walk

NAMES = {
    ".env",
    ".envrc",
    ".gitconfig",
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".zshrc",
    ".zshenv",
}
IN_GIT = ("config", "config.worktree", "commondir", "hooks")
LARGEST = 2**24  # bytes of one that can be put back
_LINK = b"\0link to "
# What `git init`, `clone`, `remote` and `worktree` write, and a user's name. None of it runs.
_PLAIN_GIT = re.compile(
    rb"""\s* ( \[ (core|user|init|pull|commit|remote|branch) (\ "[^"\\]*")? \]
    | (repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks
      |autocrlf|name|email|defaultbranch|rebase|gpgsign|url|fetch|remote|merge) \ =\ [^\\]*
    | gitdir:\ .*\.git/(worktrees|modules)/[\w.-]+ )?""",
    re.VERBOSE | re.IGNORECASE,
)


def real(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]


class Guarded:
    def __init__(self, workspace: Path, ours: Iterable[Path]) -> None:
        """`ours` are mini-agent's own folders, and the files of tools and servers that it runs."""
        self._workspace, self._ours, said = workspace, real(ours), b""
        asked = ["git", "rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks"]
        with contextlib.suppress(OSError):
            said = subprocess.run(asked, cwd=workspace, input=b"", capture_output=True).stdout
        git = real(workspace / os.fsdecode(line) for line in said.splitlines())
        self.repository = git[:2]  # its own folder, and the one that its worktrees share
        self._hooks = [path for path in git[2:] if not workspace.is_relative_to(path)]

    def known(self) -> list[Path]:
        """Those that can be named without a search."""
        in_git = real(folder / name for folder in self.repository for name in IN_GIT)
        on_top = real(self._workspace / name for name in (*NAMES, ".git"))
        return [*in_git, *self._hooks, *self._ours, *(p for p in on_top if not p.is_dir())]

    def repositories(self) -> list[Path]:
        """The `.git` folders of the workspace, and of the repositories in it."""
        inner = (path.parent for path in self._search() if path.parent.name == ".git")
        return sorted({*self.repository, *inner})

    def has(self, file: Path) -> bool:
        named = file.name.lower() in NAMES or ".git" in map(str.lower, file.parts)
        return named or any(map(file.is_relative_to, self.known()))

    def contents(self, known: Iterable[Path]) -> dict[Path, bytes]:
        """What these hold now, and the others that a search of the workspace finds."""
        found = {}
        for path in {*known, *self._search()}:
            inside = walk(self._readable(path), lambda _: False) if os.path.isdir(path) else None
            for file in [path] if inside is None else map(self._readable, map(Path, inside)):
                if file.suffix in (".sample", ".held"):
                    continue
                with contextlib.suppress(OSError):  # one that cannot be read hides no other
                    if file.is_symlink():  # what it leads to may be a key
                        found[file] = _LINK + os.fsencode(os.readlink(file))
                    elif file.is_file():
                        with file.open("rb") as opened:
                            found[file] = opened.read(LARGEST)
        return found

    def _readable(self, path: Path) -> Path:
        """Git also runs a hook that its owner may not list or read. A link may lead anywhere."""
        with contextlib.suppress(OSError):
            ours = (to := real([path])[0]).is_relative_to(self._workspace) and to.name not in NAMES
            if ours and not (mode := path.stat().st_mode) & 0o400:
                path.chmod(mode | 0o400)
        return path

    def _search(self) -> Iterator[Path]:
        for entry in near_the_top(self._workspace):
            name = entry.name.lower()
            if name == ".git" and os.path.isdir(entry):
                yield from (Path(entry, part) for part in IN_GIT)
            elif (name in NAMES or name == ".git") and os.path.isfile(entry):
                yield Path(entry)


def hold_back(before: dict[Path, bytes], after: dict[Path, bytes]) -> dict[Path, Path]:
    """Rename each new version to NAME.held, and put the earlier one back."""
    held, earlier = {}, {(file.name, data) for file, data in before.items()}
    for file, data in after.items():
        moved = file not in before and (file.name, data) in earlier
        plain = file.name in ("config", ".git") and all(
            map(_PLAIN_GIT.fullmatch, data.split(b"\n"))
        )
        if data != before.get(file) and not (moved or plain):
            names = (Path(f"{file}{f'.{n}' * bool(n)}.held") for n in itertools.count())
            held[file] = next(name for name in names if not os.path.lexists(name))
            file.parent.chmod(file.parent.stat().st_mode | 0o200)
            file.rename(held[file])
            if (old := before.get(file)) and old.startswith(_LINK):
                file.symlink_to(os.fsdecode(old.removeprefix(_LINK)))
            elif old is not None and len(old) < LARGEST:
                file.touch(held[file].lstat().st_mode, exist_ok=False)
                file.write_bytes(old)
    return held
