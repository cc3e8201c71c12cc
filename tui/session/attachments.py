"""Files that a task names with `@path`, and text that is piped in beside it."""

import base64
import mimetypes
import os
import re
from pathlib import Path
from typing import NamedTuple

from agent.backends.base import Backend, BackendError
from agent.files import InputError, read_decoded

LARGEST_TEXT = 8 * 2**20  # bytes of a file, and characters of all that is attached to one task
LARGEST_IMAGE = 5 * 2**20  # bytes
MOST_IMAGES = 10
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MENTION = r'(?<!\S)@(?:"([^"\n]+)"|(\S+))'


class Attached(NamedTuple):
    text: str = ""
    images: tuple[str, ...] = ()  # as data: URLs


def mentioned(task: str, workspace: Path) -> Attached:
    """The files that the task names. An @ that names no file, as in "@property", is just text."""
    texts, images = [], []
    for name in dict.fromkeys(quoted or bare for quoted, bare in re.findall(MENTION, task)):
        tries = (workspace / os.path.expanduser(n) for n in (name, name.rstrip(".,;:!?)")))
        if (file := next(filter(os.path.isfile, tries), None)) is None:
            continue
        if (kind := mimetypes.guess_type(file)[0] or "") in IMAGES:
            images.append(_image(file, kind))
        else:
            text, _, doubt = read_decoded(file, LARGEST_TEXT)
            texts.append(f"\n\nThe file {file.name}:{doubt and f' [{doubt}]'}\n{text.rstrip()}")
    if len(images) > MOST_IMAGES:
        raise InputError(f"A task may have {MOST_IMAGES} images. Attach fewer.")
    return Attached("".join(texts), tuple(images))


def _image(file: Path, kind: str) -> str:
    try:
        if file.stat().st_size > LARGEST_IMAGE:
            raise InputError(f"{file} is over the limit of 5 MB for an image. Make it smaller.")
        return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None


async def takes_images(backend: Backend) -> bool:
    try:
        return bool((await backend.describe()).images)  # type: ignore[attr-defined]
    except BackendError:  # the run will report that
        return True


def completions(start: str, workspace: Path) -> list[str]:
    """The paths that begin like this. A folder's ends with a slash."""
    folder, slash, stem = start.rpartition("/")
    try:
        entries = list(os.scandir(workspace / os.path.expanduser(folder + slash)))
    except (OSError, ValueError):
        return []
    fitting = (e for e in entries if e.name.lower().startswith(stem.lower()))
    shown = (e for e in fitting if stem or not e.name.startswith("."))
    return sorted(f"{folder}{slash}{e.name}{'/' * os.path.isdir(e)}" for e in shown)
