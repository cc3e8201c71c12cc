"""What a command may touch, and how to tell that it was stopped. `keeper/linux.py` enforces it."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.shell.guarded import Guarded, hold_back, real
from tools.shell.jobs import Keeper

KEYS = """.ssh .gnupg .aws .azure .kube .docker .password-store .netrc .git-credentials .npmrc
    .pypirc .pgpass .my.cnf .vault-token .config/gcloud .config/gh .config/git/credentials
    .cargo/credentials.toml .cache/huggingface/token .local/share/keyrings Library/Keychains
    /etc/shadow /etc/ssl/private"""
CACHES = (".cache", ".npm", ".cargo", ".ccache", ".gradle", ".m2", "go")
CACHE_VARIABLES = ("XDG_CACHE_HOME", "npm_config_cache", "GOCACHE", "CCACHE_DIR")
_REFUSED = (
    r"read-only file system|network is unreachable|name resolution|not resolve|EAI_AGAIN|EROFS"
)
_MAY_BE = (
    r"permission denied|not permitted|resource busy|no new privileges|EACCES|EPERM|ENETUNREACH"
    r"|connection refused|ECONNREFUSED|(to|not|n't) connect|ENOTFOUND|nodename nor|^sudo:"
)
_OWN_NETWORK = r"(^|[;&|(]|sudo)\s*(ss|netstat|ip|ifconfig|lsof)\b"


class Sandbox:
    def __init__(self, workspace: Path, private: Sequence[Path], code: Sequence[Path]) -> None:
        """`private` are mini-agent's own folders, and `code` the files that it runs."""
        self.workspace, self._private, self._code = workspace, real(private), code
        self.namespaces = False  # it has its own network and mounts

    def start(self) -> Keeper:
        """Raises OSError if no sandbox is possible here."""
        self._guarded = Guarded(self.workspace, [*self._private, *self._code])
        keys = real(Path.home() / name for name in KEYS.split())
        self._hidden = [p for p in (*keys, *self._private) if not self.workspace.is_relative_to(p)]
        shared = real(map(Path, ("/tmp", tempfile.gettempdir())))
        self._writable = _outermost([self.workspace, *shared, *self._guarded.repository])
        self._cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        for folder in (*self._private, self._cache):  # what is not there cannot be covered
            with contextlib.suppress(OSError):
                folder.mkdir(0o700, parents=True, exist_ok=True)
        if sys.platform == "darwin":
            if subprocess.run([*self._seatbelt(), "true"], capture_output=True).returncode:
                raise OSError("sandbox-exec does not work")
            return Keeper({})
        if sys.platform != "linux":
            raise OSError("this system has none")
        return self._start_on_linux()

    def _start_on_linux(self) -> Keeper:
        exposed = [path for path in self._hidden if path.exists() and self._can_write(path)]
        above = {folder for path in exposed for folder in path.parents if self._can_write(folder)}
        caches = real([self._cache, *(Path.home() / name for name in CACHES)])
        paths = {
            "writable": self._writable,
            "hidden": self._hidden,
            "pinned": sorted({*above, *self._guarded.repository}),  # a mount cannot be moved aside
            "caches": [
                cache
                for cache in _outermost(caches)
                if cache.is_dir() and not self._can_write(cache)
                if not any(path.is_relative_to(cache) for path in self._writable)
            ],
        }
        plan = {name: list(map(str, listed)) for name, listed in paths.items()}
        with contextlib.suppress(OSError):
            self.namespaces = True
            return Keeper(plan | {"namespaces": True})
        self.namespaces = False
        keeper = Keeper(plan | {"namespaces": False})
        if exposed:
            keeper.close()
            raise OSError(f"without user namespaces, {exposed[0]} cannot be hidden")
        return keeper

    def _can_write(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._writable))

    def prepare(
        self, keeper: Keeper, fresh: bool, keep_history: bool
    ) -> tuple[list[str], dict[Path, bytes]]:
        """What goes before the next command, and the guarded files. `fresh` renews the caches."""
        locked = self._guarded.known()
        frozen = self._guarded.repositories() if keep_history else []
        if self.namespaces:
            paths = {"locked": list(map(str, locked)), "frozen": list(map(str, frozen))}
            keeper.tell(paths | {"fresh": fresh})
        self._locked = [path for path in locked if self.namespaces and path.exists()]
        return self._seatbelt(frozen) if sys.platform == "darwin" else [], self._contents()

    def variables(self, keeper: Keeper) -> dict[str, str]:
        """Where no writable layer lies over the user's caches, programs get empty ones."""
        layered = self.namespaces and os.access(f"/proc/{keeper.pid}/root{self._cache}", os.W_OK)
        return {} if layered else {name: str(keeper.folder / name) for name in CACHE_VARIABLES}

    def _contents(self) -> dict[Path, bytes]:
        """Of the guarded files that no mount has locked. A link may have led the search astray."""
        found = self._guarded.contents({*self._guarded.known()} - {*self._private})
        return {
            file: data
            for file, data in found.items()
            if self._can_write(file.parent.resolve())
            if not any(map(file.is_relative_to, self._locked))
        }

    def hold_back(self, before: dict[Path, bytes]) -> dict[Path, Path]:
        return hold_back(before, self._contents())

    def may_have_stopped(self, command: str, output: str, status: int) -> bool:
        """The kernel does not tell us what it refused, so this goes by the command's complaints."""
        # After a success, only a line such as "rm: ..." is a complaint. The rest may be a log.
        complaint = f"(?i:{_MAY_BE})" if status else rf"^[a-z]\w*: .*(?i:{_MAY_BE})"
        hidden = (f"{path}/".removeprefix(f"{self.workspace}/") for path in self._hidden)
        return bool(
            re.search(f"(?i:{_REFUSED})|{complaint}", output, re.MULTILINE)
            or ("No such file" in output and any(name in output for name in hidden))
            or (status in (4, 6, 7) and not output)  # a quiet wget or curl
            or re.search(_OWN_NETWORK, command)
        )

    def _seatbelt(self, frozen: Sequence[Path] = ()) -> list[str]:
        def under(paths: Iterable[Path]) -> str:
            return " ".join(f"(subpath {json.dumps(str(p), ensure_ascii=False)})" for p in paths)

        rules = f"""(version 1) (allow default) (deny network* file-write* appleevent-send lsopen)
            (allow network-bind network-inbound (local ip "localhost:*"))
            (allow network-outbound (remote ip "localhost:*"))
            (allow file-write* {under([*self._writable, Path("/dev")])})
            (deny file-write* {under([*self._guarded.known(), *self._hidden, *frozen])})
            (deny file-read* {under(self._hidden)})"""
        return ["/usr/bin/sandbox-exec", "-p", rules]


def _outermost(paths: list[Path]) -> list[Path]:
    return sorted({path for path in paths if not set(path.parents) & set(paths)})
