"""Download files from the Hugging Face hub, carrying on where an earlier try stopped.

`hf_hub_download` throws a partial file away. So the library gives the addresses, the headers and
the client, with its proxy, mirror and offline settings, and the partial file is kept here.
"""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx2
from huggingface_hub import constants, get_session, hf_hub_url
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from agent.support.files import InputError

PATIENCE = 30  # seconds of silence on a connection
WAITS = (0.5, 2, 5)  # seconds before each new try, while the tries bring no data
STICK = "`mini-agent models import FILE` installs a model from a stick."


class Unavailable(InputError):
    """The hub answered, and does not give us this."""


class File(NamedTuple):
    repo: str
    name: str
    size: int
    sha256: str | None  # the hub names it for large files only


def files_of(repo: str) -> list[File]:
    # The library's own listing has no time limit, and would hang on bad wifi.
    url = f"{constants.ENDPOINT}/api/models/{repo}/tree/main"
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        session = get_session()
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise InputError("HTTPS_PROXY or ALL_PROXY is no http:// or socks5:// URL.") from None
    try:
        response = session.get(url, headers=build_hf_headers(), timeout=PATIENCE)
        _check(response, repo)
        return [
            File(repo, entry["path"], int(entry["size"]), (entry.get("lfs") or {}).get("oid"))
            for entry in response.json()
            if entry["type"] == "file" and entry["path"] == Path(entry["path"]).name
        ]
    except OfflineModeIsEnabled:
        raise InputError(f"HF_HUB_OFFLINE is set, so nothing is downloaded. {STICK}") from None
    except httpx2.HTTPError as error:
        raise InputError(f"The hub cannot be reached ({_cause(error)}). {STICK}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError):
        raise InputError(
            "The hub's answer is no list of files. Check HF_ENDPOINT, and whether a proxy or a "
            "wifi login is in the way."
        ) from None


def download(file: File, target: Path, report: Callable[[], None]) -> None:
    """Bring `target` up to the whole file, and check it. `report` is called as it grows."""
    target.touch()
    waits = list(WAITS)
    while (had := target.stat().st_size) < file.size:
        cause = "the connection closed early"
        try:
            _append(file, target, report)
        except httpx2.HTTPError as error:
            cause = _cause(error)
        if target.stat().st_size > had:
            waits = list(WAITS)
        elif waits:
            time.sleep(waits.pop(0))
        else:
            raise InputError(f"The download broke off ({cause}). Try again: it goes on from there.")
    with target.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if target.stat().st_size != file.size or file.sha256 not in (None, digest):
        target.unlink()
        raise InputError(f"{file.name} arrived damaged, and was thrown away. Try again.")


def _append(file: File, target: Path, report: Callable[[], None]) -> None:
    with target.open("ab") as out:
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        if out.tell():
            headers["Range"] = f"bytes={out.tell()}-"
        url = hf_hub_url(file.repo, file.name)
        with get_session().stream("GET", url, headers=headers, timeout=PATIENCE) as response:
            _check(response, f"{file.repo}/{file.name}")
            if response.status_code != 206:  # this mirror can only start from the beginning
                out.seek(0)
                out.truncate()
            for chunk in response.iter_bytes():
                out.write(chunk)
                report()
                if out.tell() > file.size:
                    break


def _check(response: httpx2.Response, what: str) -> None:
    if response.status_code in (401, 403, 404):
        raise Unavailable(
            f"The hub does not give {what} (HTTP {response.status_code}). Check the name; a gated "
            "model also needs HF_TOKEN."
        )
    response.raise_for_status()


def _cause(error: httpx2.HTTPError) -> str:
    if isinstance(error, httpx2.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return type(error).__name__
