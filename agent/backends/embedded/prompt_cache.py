"""Keep the engine's state after the fixed start of a prompt, so that no process reads it again.

A file's name is MODEL-PREFIX-CHECKSUM.state. The engine notices a file that is cut short, but it
would answer nonsense from one with wrong bytes, hence the checksum.
"""

import contextlib
import hashlib
import os
import secrets
import time
import zlib
from pathlib import Path

from agent.backends.embedded import machine, models

LARGEST_FOLDER = 2 * 10**9  # bytes; the files that were used longest ago go first
ABANDONED = 3600  # seconds after which a draft is taken to be a killed process's


def folder() -> Path:
    return models.folder() / "prompts"


class PromptCache:
    """The saved states of one model file."""

    def __init__(self, model_file: Path) -> None:
        self._model_file = model_file

    def find(self, prefix: str) -> Path | None:
        """The saved state for exactly this prefix. A damaged one is deleted."""
        for file in folder().glob(f"{self._name(prefix)}-*.state"):
            with contextlib.suppress(OSError):
                if file.stem.endswith(f"-{_checksum(file)}"):
                    _mark_used(file)
                    return file
                file.unlink()
        return None

    def draft(self) -> Path:
        """A free name for the engine to save its state under."""
        folder().mkdir(parents=True, exist_ok=True)
        return folder() / f"{secrets.token_hex(8)}.draft"

    def keep(self, draft: Path, prefix: str) -> None:
        kept = draft.replace(folder() / f"{self._name(prefix)}-{_checksum(draft)}.state")
        bytes_left = LARGEST_FOLDER
        for file in sorted(folder().iterdir(), key=os.path.getmtime, reverse=True):
            if file.suffix == ".state":
                bytes_left -= file.stat().st_size
                if bytes_left < 0 and file != kept:
                    file.unlink()
            elif file.suffix == ".draft" and file.stat().st_mtime < time.time() - ABANDONED:
                file.unlink()

    def clear(self) -> None:
        for file in folder().glob(f"{_digest(self._model_file.resolve())}-*.state"):
            file.unlink(missing_ok=True)

    def _name(self, prefix: str) -> str:
        status = self._model_file.stat()
        exact = _digest(status.st_size, status.st_mtime_ns, machine.engine_version(), prefix)
        return f"{_digest(self._model_file.resolve())}-{exact}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _checksum(file: Path) -> str:
    total = 0
    with file.open("rb") as stream:
        while chunk := stream.read(2**20):
            total = zlib.crc32(chunk, total)
    return f"{total:08x}"


def _mark_used(file: Path) -> None:
    with contextlib.suppress(OSError):  # a classroom may share a read-only folder
        file.touch()
