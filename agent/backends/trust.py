"""Where tasks go and which key goes with them, for the command and for `from_env` alike.

A `.env` may come with a cloned folder. So it takes tasks to another server, or to another account,
only once the user has trusted it as it now stands. A server that it names gets no key but its own.
"""

import contextlib
import enum
import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from agent.support.files import InputError, own_folder, read_dotenv, trying_to, write_bytes

FILE = Path(".env")
KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
OTHER_VARIABLE = {"ANTHROPIC_API_KEY": "ANTHROPIC_AUTH_TOKEN"}  # the name that gateways use
LOOPBACK = ("localhost", "127.0.0.1", "::1")
Layer = dict[str, Any]  # what one origin sets: backend, model, base_url, api_key and more


class Origin(enum.StrEnum):
    """Where a setting came from. An earlier one wins over a later one."""

    FLAG = "a flag"
    ENVIRONMENT = "the environment"
    DOTENV = ".env"
    CONFIG = "config.toml"


class Destination(NamedTuple):
    backend: str  # empty if none is named
    url: str | None
    key: str | None

    @property
    def address(self) -> str:
        """A URL without its password, or a backend's name. Empty for a server to be looked for."""
        if self.url and self.backend in ("", "local", *KEY_VARIABLES):
            url = urlsplit(self.url)
            path = url.path.rstrip("/").removesuffix("/v1")
            return f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}{path}"
        return "" if self.backend == "local" else self.backend


def key_in(source: Mapping[str, str], variable: str) -> str | None:
    other = OTHER_VARIABLE.get(variable, variable)
    return source.get(variable, "").strip() or source.get(other, "").strip() or None


def choose(
    layers: dict[Origin, Layer], dotenv: dict[str, str], notices: list[str], named_key: bool = False
) -> tuple[Layer, dict[str, Origin]]:
    """The choice of these layers with the key to send, and the origin of each value.

    With `named_key`, a layer's key comes before the provider's usual variable.
    """
    values, origins = _merged(layers)
    backend, url, given = values.get("backend", ""), values.get("base_url"), values.get("api_key")
    variable = KEY_VARIABLES.get(backend, "")
    usual = key_in(os.environ, variable) or key_in(dotenv, variable)
    from_dotenv = {name for name in origins if origins[name] is Origin.DOTENV}
    if "base_url" in from_dotenv:  # then the user's own key stays home
        its_usual, its_own = key_in(dotenv, variable), layers[Origin.DOTENV].get("api_key")
        key = (its_own or its_usual) if named_key else (its_usual or its_own)
        host = urlsplit(str(url)).hostname
        if variable and not key:
            notices.append(f"Ignoring the base URL in .env: {host} does not get your key.")
            key, url = usual, None
        elif given and not key:
            notices.append(f"Your key is not sent to {host}, as .env named that host.")
    elif "backend" in from_dotenv and "api_key" not in from_dotenv and not (url or named_key):
        key = usual
    else:
        if url and variable and "backend" in from_dotenv and not given:
            notices.append(f"Ignoring the base URL, as .env chose the {backend} backend.")
            url = None
        first = url or named_key or origins.get("api_key") is Origin.CONFIG
        key = (given or usual) if first else (usual or given)
    return values | {"base_url": url, "api_key": key}, origins


def _merged(layers: dict[Origin, Layer]) -> tuple[Layer, dict[str, Origin]]:
    """The first layer wins."""
    values: Layer = {}
    origins: dict[str, Origin] = {}
    for origin, layer in layers.items():
        implied = "local" if origin is Origin.CONFIG and "base_url" in layer else None
        if values.get("backend") and layer.get("backend", implied) not in (None, values["backend"]):
            continue  # its model, URL and key are for another backend
        moved = layer.get("base_url") not in (None, values.get("base_url", layer.get("base_url")))
        for name in layer.keys() - values.keys():
            if not (name == "api_key" and moved):  # a key set beside a URL is for that URL alone
                values[name], origins[name] = layer[name], origin
    if values.get("base_url") or values.get("model"):
        values.setdefault("backend", "local")
    return values, origins


def usable_dotenv(
    destination: Callable[[dict[str, str]], Destination],
    searched: list[str] | None,
    notices: list[str],
    agrees: Callable[[str], bool] | None = None,
    prefix: str = "LLM_",
) -> dict[str, str]:
    """The variables of `.env`, or none if it needs trust and lacks it.

    `destination` says where tasks go with some variables from `.env`. `agrees` asks the user.
    """
    try:
        dotenv = Dotenv()
    except InputError as error:
        notices.append(f"{error} Going on without it.")
        return {}
    if variables := dotenv.variables:
        variables = _news(variables, own := destination({}), prefix)
        where = _redirection(own, destination(variables), searched)
        if where and not dotenv.trusted:
            question = f"The .env in this folder would send your tasks to {where}. Trust it?"
            if not (agrees and agrees(question)):
                notices.append(
                    f"The .env in this folder is not used, as it would send your tasks to {where}. "
                    "To allow that, run `mini-agent trust` here."
                )
                return {}
            dotenv.trust()
    notices += (f"Line {n} of .env is not NAME=value, and is ignored." for n in dotenv.wrong_lines)
    return variables


def _news(dotenv: dict[str, str], own: Destination, prefix: str) -> dict[str, str]:
    """A `.env` that names the user's own server has not chosen it, so their key still goes."""
    names = f"{prefix}PROVIDER", f"{prefix}BASE_URL"
    backend, url = dotenv.get(names[0], own.backend).lower(), dotenv.get(names[1])
    with contextlib.suppress(ValueError):  # a bad URL gets its notice later
        if url and (backend, own._replace(url=url).address) == (own.backend, own.address):
            return {name: value for name, value in dotenv.items() if name not in names}
    return dotenv


def _redirection(own: Destination, theirs: Destination, searched: list[str] | None) -> str:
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
        usual = host in LOOPBACK if host else theirs.address not in KEY_VARIABLES
    return "" if usual else theirs.address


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
        fix = "Make it writable, or set the variables of .env in your environment."
        with trying_to(f"write to {_record().parent}", fix):
            _record().parent.mkdir(parents=True, exist_ok=True)
            write_bytes(_record(), self._digest)


def _record() -> Path:
    name = hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()
    return own_folder("config") / "trusted" / name
