"""Run a command so that it can write only in the workspace, and cannot reach the network."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from agent.files import InputError
from agent.keys import child_environment


def sandbox_for(workspace: Path) -> list[str]:
    """What goes before a command. Raises InputError unless it is seen to work here."""
    prefix = _seatbelt(workspace) if sys.platform == "darwin" else _bubblewrap(workspace)
    if not shutil.which(prefix[0]):
        raise InputError(
            "--sandbox needs bubblewrap on Linux, or sandbox-exec on macOS. Install it, or leave "
            "the flag out."
        )
    quiet = {"stdin": subprocess.DEVNULL, "env": child_environment()}
    tried = subprocess.run([*prefix, "true"], capture_output=True, **quiet)  # type: ignore[call-overload]
    if tried.returncode:
        said = tried.stderr.decode("utf-8", "replace").strip()[:200]
        raise InputError(
            f"--sandbox does not work here ({said}). Allow user namespaces, or leave the flag out."
        )
    return prefix


def _bubblewrap(workspace: Path) -> list[str]:
    return [
        *("bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *(("--tmpfs", "/run") if Path("/run").is_dir() else ()),  # it has the sockets of daemons
        *("--bind", str(workspace), str(workspace), "--chdir", str(workspace)),
        *("--setenv", "TMPDIR", "/dev/shm", "--"),
    ]


def _seatbelt(workspace: Path) -> list[str]:
    writable = f'(subpath {json.dumps(str(workspace), ensure_ascii=False)}) (subpath "/dev")'
    rules = f"(allow default) (deny network*) (deny file-write*) (allow file-write* {writable})"
    return ["sandbox-exec", "-p", f"(version 1) {rules}"]
