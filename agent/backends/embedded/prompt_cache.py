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
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agent.backends.base import BackendError, Message, Request
from agent.backends.catalogue import prompts_folder
from agent.backends.embedded import machine
from agent.backends.embedded.engine import Engine
from agent.support.threads import in_thread

LARGEST_FOLDER = 2 * 10**9  # bytes; the files that were used longest ago go first
ABANDONED = 3600  # seconds after which a draft is taken to be a killed process's
TASK = "\u2063the task\u2063"  # marks the place of the task in the chat template's text
Report = Callable[[int, int], None]  # gets the tokens that have been read, and their total


async def warm_up(engine: Engine, start: Request, report: Report) -> None:
    """Have the engine hold the start of a prompt: restored from disk, or else read and saved.

    It may fail in silence. The request itself then reads the prompt, or says why it cannot.
    """
    import httpx2

    with contextlib.suppress(BackendError, httpx2.HTTPError, OSError):
        prefixes = [await _prefix(engine, start.messages, start)]
        if start.messages and start.messages[-1].role == "user":
            # That is the workspace's own text. The part before it serves every workspace.
            prefixes.append(await _prefix(engine, start.messages[:-1], start))
        await _hold(engine, list(filter(None, prefixes)), report)


def clear(model: Path) -> None:
    for file in prompts_folder().glob(f"{_digest(model.resolve())}-*.state"):
        file.unlink(missing_ok=True)


async def _prefix(engine: Engine, messages: tuple[Message, ...], start: Request) -> str:
    """The text that the model's chat template puts ahead of the task."""
    prompt = await engine.prompt(replace(start, messages=(*messages, Message("user", TASK))))
    return prompt.partition(TASK)[0] if TASK in prompt else ""


async def _hold(engine: Engine, prefixes: list[str], report: Report) -> None:
    """Each prefix is a part of the one before it, and what is saved of it need not be read."""
    if not prefixes:
        return
    name = _name(engine.file, prefixes[0])
    if file := await in_thread(_find, name):
        with contextlib.suppress(BackendError):
            await engine.ask("/slots/0?action=restore", {"filename": file.name})
            return
        file.unlink()  # whole, and yet no use: another kind of processor wrote it, perhaps
    await _hold(engine, prefixes[1:], report)
    tokens = await _read(engine, prefixes[0], report)
    prompts_folder().mkdir(parents=True, exist_ok=True)
    draft = prompts_folder() / f"{secrets.token_hex(8)}.draft"
    try:
        saved = await engine.ask("/slots/0?action=save", {"filename": draft.name})
        if saved.get("n_saved") == tokens:  # more: another agent's task came in between
            await in_thread(_keep, draft, name)
    finally:
        draft.unlink(missing_ok=True)


async def _read(engine: Engine, prefix: str, report: Report) -> int:
    """Have the engine read the prefix, and return its length in tokens."""
    body = {"prompt": prefix, "n_predict": 0, "stream": True, "return_progress": True}
    tokens = 0
    async with (
        await engine.client() as client,
        client.sse("/completion", method="POST", json=body) as events,
    ):
        async for sent in events:
            if progress := (event := sent.json()).get("prompt_progress"):
                report(max(progress["processed"], progress["cache"]), progress["total"])
            tokens = event.get("tokens_evaluated", tokens)
    return tokens


def _find(name: str) -> Path | None:
    """The saved state of this name. A damaged one is deleted."""
    for file in prompts_folder().glob(f"{name}-*.state"):
        with contextlib.suppress(OSError):
            if file.stem == f"{name}-{_checksum(file)}":
                with contextlib.suppress(OSError):  # a classroom may share a read-only folder
                    file.touch()
                return file
            file.unlink()
    return None


def _keep(draft: Path, name: str) -> None:
    kept = draft.replace(draft.with_name(f"{name}-{_checksum(draft)}.state"))
    bytes_left = LARGEST_FOLDER
    for file in sorted(kept.parent.iterdir(), key=os.path.getmtime, reverse=True):
        if file.suffix == ".state":
            bytes_left -= file.stat().st_size
            if bytes_left < 0 and file != kept:
                file.unlink()
        elif file.suffix == ".draft" and file.stat().st_mtime < time.time() - ABANDONED:
            file.unlink()


def _name(model: Path, prefix: str) -> str:
    status = model.stat()
    exact = _digest(status.st_size, status.st_mtime_ns, machine.engine_version(), prefix)
    return f"{_digest(model.resolve())}-{exact}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _checksum(file: Path) -> str:
    total = 0
    with file.open("rb") as stream:
        while chunk := stream.read(2**20):
            total = zlib.crc32(chunk, total)
    return f"{total:08x}"
