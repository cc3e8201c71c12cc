"""What a folder's `.env` may decide, for the command and for `from_env` alike.

It may come with a cloned folder. So it takes tasks to another server, or to another account, only
once the user has trusted it as it now stands. A server that it names gets no key but its own.
"""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from agent.files import InputError, read_dotenv, write_bytes

FILE = Path(".env")
HOSTED = ("openai", "anthropic")
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Destination(NamedTuple):
    backend: str  # empty if none is named
    url: str | None
    key: str | None

    @property
    def address(self) -> str:
        """A URL without its password, or a backend's name. Empty for a server to be looked for."""
        if self.url and self.backend in ("", "local", *HOSTED):
            url = urlsplit(self.url)
            path = url.path.rstrip("/").removesuffix("/v1")
            return f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}{path}"
        return "" if self.backend == "local" else self.backend


def redirection(own: Destination, theirs: Destination, searched: list[str] | None) -> str:
    """Where `.env` would send tasks, if that needs trust.

    `own` is where they go without it. `searched` are the user's own URLs to look for servers at.
    """
    if theirs.address == own.address:
        other_key = own.key and theirs.key and own.key != theirs.key
        return f"{own.address or 'a local server'} with another key than yours" if other_key else ""
    if own.address:
        return theirs.address or "a local server"
    host = urlsplit(theirs.address).hostname
    if host and searched:
        usual = theirs.address in (Destination("", url, None).address for url in searched)
    else:  # with no setting, tasks stay on this machine
        usual = host in LOOPBACK if host else theirs.address not in HOSTED
    return "" if usual else theirs.address


def not_used(where: str) -> str:
    return (
        f"The .env in this folder is not used, as it would send your tasks to {where}. "
        "To allow that, run `mini-agent trust` here."
    )


class Dotenv:
    """The `.env` of the current folder, as it was when it was read."""

    def __init__(self) -> None:
        variables, self.wrong_lines, text = read_dotenv(FILE) if FILE.is_file() else ({}, [], "")
        self.variables = {name.upper(): v.strip() for name, v in variables.items() if v.strip()}
        self._digest = hashlib.sha256(text.encode()).hexdigest().encode()

    @property
    def trusted(self) -> bool:
        with contextlib.suppress(OSError):
            return _record().read_bytes() == self._digest
        return False

    def trust(self) -> None:
        try:
            _record().parent.mkdir(parents=True, exist_ok=True)
            write_bytes(_record(), self._digest)
        except OSError as error:
            raise InputError(
                f"Cannot write to {_record().parent}: {error.strerror}. "
                "Make it writable, or set the variables of .env in your environment."
            ) from None


def own_key(variables: dict[str, str], backend: str, prefix: str = "LLM_") -> str | None:
    """The only key that goes to a URL from `.env`: one of these, its own variables."""
    usual = variables.get(f"{backend.upper()}_API_KEY") if backend in HOSTED else None
    own = variables.get(f"{prefix}API_KEY")
    return usual or own if prefix == "LLM_" else own or usual


def _record() -> Path:
    from platformdirs import user_config_path

    name = hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()
    return user_config_path("mini-agent", appauthor=False) / "trusted" / name
