"""Files that a task names with `@path`, and text that is piped in beside it."""

import base64
import difflib
import functools
import itertools
import mimetypes
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from agent.backends.base import IMAGES, LARGEST_IMAGE, MOST_IMAGES, Backend, BackendError
from agent.keys import redact
from agent.support.files import InputError, read_bytes, read_decoded
from agent.support.text import clip
from tools.files.listing import ListFiles
from tools.workspace.documents import is_document, read_document, source_of
from tools.workspace.paths import is_secret
from tools.workspace.walking import GENERATED, GitIgnore, walk

LARGEST_TEXT = 8 * 2**20  # bytes of a file, and characters of all that is attached to one task
MOST_FILES = 20_000  # that completion looks through, from the top of the workspace down
MENTION = r'(?<!\S)@(?:"([^"\n]+)"|(\S+))'
LINES = r"(?::|#L?)(\d{1,9})(?:-L?(\d{1,9}))?"  # @app.py:10-20, or as GitHub writes it: #L10-L20
PUNCTUATION = ".,;:!?)"
SUFFIXES = (".txt", ".md", ".py", ".js", ".ts", ".json", ".toml", ".yaml", ".csv", ".log", ".png")


class Attached(NamedTuple):
    text: str = ""
    images: tuple[str, ...] = ()  # as data: URLs
    notices: tuple[str, ...] = ()  # for the person


def mentioned(task: str, workspace: Path) -> Attached:
    """The files that the task names. An @ that names no file, as in "@property", is just text."""
    texts, images, notices = [], [], []
    for written in dict.fromkeys(quoted or bare for quoted, bare in re.findall(MENTION, task)):
        name = _path_in(written, workspace)
        lines = re.fullmatch(LINES, written.removeprefix(name).rstrip(PUNCTUATION))
        file = workspace / os.path.expanduser(source_of(name))
        if not name:
            notices += _mistyped(written.rstrip(PUNCTUATION), workspace)
        elif file.is_dir():
            texts.append(f"\n\nThe folder {name}:\n{ListFiles(file.resolve()).run('**/*')}")
        elif is_secret(file) or is_secret(file.resolve()):
            notices.append(f"@{name} is not attached, as such a file holds keys or passwords.")
        elif (kind := mimetypes.guess_type(file)[0] or "") in IMAGES:
            data = base64.b64encode(read_bytes(file, LARGEST_IMAGE))
            images.append(f"data:{kind};base64,{data.decode()}")
        else:
            texts.append(_text(file, name, lines))
    if len(images) > MOST_IMAGES:
        raise InputError(f"A task may have {MOST_IMAGES} images. Attach fewer.")
    return Attached("".join(texts), tuple(images), tuple(notices))


def _path_in(written: str, workspace: Path) -> str:
    """The path that a mention starts with, without its lines or the sentence's punctuation."""
    bare = written.rstrip(PUNCTUATION)
    tries = (written, bare, re.sub(f"{LINES}$", "", bare))
    files = {name: workspace / os.path.expanduser(source_of(name)) for name in tries if name}
    return next((name for name, file in files.items() if os.path.exists(file)), "")


def _mistyped(written: str, workspace: Path) -> list[str]:
    """A notice, unless it looks like a handle, a decorator or a server's resource."""
    name = re.sub(f"{LINES}$", "", written)
    folder, slash, stem = name.rpartition("/")
    beside = _names_in(workspace / os.path.expanduser(folder + slash))
    suffix = os.path.splitext(stem)[1].lower()
    known = suffix in SUFFIXES or any(suffix and other.endswith(suffix) for other in beside)
    if ":" in name or "@" in name or not (known or (slash and beside)):
        return []
    near = difflib.get_close_matches(stem, beside, 1)
    meant = f" Did you mean @{folder}{slash}{near[0]}?" if near else ""
    return [f"There is no file {clip(name, 200)}, so nothing is attached for it.{meant}"]


def _text(file: Path, name: str, lines: re.Match[str] | None) -> str:
    paper = source_of(name) != name or (file.is_file() and is_document(file))
    text, _, doubt = read_document(file) if paper else read_decoded(file, LARGEST_TEXT)
    if lines:
        rows = redact(text).removesuffix("\n").split("\n")
        first, last = int(lines[1]), min(int(lines[2] or lines[1]), len(rows))
        if not 1 <= first <= last:
            raise InputError(f"{name} has lines 1 to {len(rows):,}. Write a range as @{name}:1-20.")
        text, name = "\n".join(rows[first - 1 : last]), f"{name}, lines {first} to {last}"
    return f"\n\nThe file {name}:{doubt and f' [{doubt}]'}\n{text.rstrip()}"


async def takes_images(backend: Backend) -> bool:
    try:
        return bool((await backend.describe()).images)  # type: ignore[attr-defined]
    except BackendError:  # the run will report that
        return True


def mention(path: str) -> str:
    """A folder's is left open, so that one can type on."""
    quote = '"' * (" " in path)
    return f"@{quote}{path}" + f"{quote} " * (not path.endswith("/"))


def completions(start: str, workspace: Path) -> list[str]:
    """The paths that begin like this, then the files that have these letters in this order."""
    folder, slash, stem = start.rpartition("/")
    names = _names_in(workspace / os.path.expanduser(folder + slash))
    fitting = (name for name in names if name.lower().startswith(stem.lower()))
    begun = [folder + slash + name for name in fitting if stem or not name.startswith(".")]
    typed = start.lower()
    letters = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, typed)))
    every = _files(workspace.resolve(), int(time.monotonic() / 5)) if stem else []
    loose = [path for path in every if letters.match(path.lower())]
    loose.sort(key=lambda p: (f"/{typed}" not in f"/{p.lower()}", typed not in p.lower(), len(p)))
    return list(dict.fromkeys([*begun, *loose]))[:60]


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.name + "/" * os.path.isdir(entry) for entry in os.scandir(folder))
    except (OSError, ValueError):
        return []


@functools.lru_cache(1)
def _files(top: Path, period: int) -> list[str]:
    """They are listed once in each `period`, and not at each key."""
    git = GitIgnore(top, top)
    entries = walk(top, lambda f: f.name not in GENERATED and git.enters(f), nearest_first=True)
    paths = (entry.path for entry in itertools.islice(entries, MOST_FILES) if entry.is_file())
    return [path.removeprefix(os.path.join(top, "")) for path in paths if not git.ignores(path)]
