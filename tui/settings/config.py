"""Read the settings: a flag wins over the environment, that over `.env`, that over config.toml."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent import keys
from agent.backends import trust
from agent.backends.trust import KEY_VARIABLES, Layer, Origin
from agent.support.files import InputError, own_folder, read_text
from tui.settings import Choice, Settings, Specialist, declared
from tui.settings.values import Reader, checked, table, text, words

LARGEST = 2**20  # bytes of .env or config.toml
FLAG, ENVIRONMENT, DOTENV, CONFIG = Origin
# A .env may come with a cloned folder, so it may set only these.
IN_DOTENV = ("backend", "model", "base_url", "api_key", "max_iterations")
GONE = ("arguments", "giving_up", "guesses")  # guards that a stored config.toml may switch off
PROFILE = {name: s.read for name, s in declared(Choice).items()} | {"api_key_env": text}
READERS = PROFILE | {name: s.read for name, s in declared(Settings).items()}
AGENT = {name: s.read for name, s in declared(Specialist).items()}
TABLES = {"profiles": PROFILE | {"instructions": text}, "agents": AGENT}


def load(
    flags: Mapping[str, Any] | None = None, agrees: Callable[[str], bool] | None = None
) -> Settings:
    """`agrees` puts a question to the user, if the folder's `.env` needs their trust."""
    own, notices = _load(flags, {}), list[str]()
    dotenv = trust.usable_dotenv(
        lambda variables: destination(_load(flags, variables) if variables else own),
        own.discover,
        notices,
        agrees,
    )
    settings = _load(flags, dotenv) if dotenv else own
    settings.notices += notices
    return settings


def destination(settings: Settings) -> trust.Destination:
    choice = settings.choice
    backend = choice.backend if settings.backend_named else ""
    return trust.Destination(backend, choice.base_url, choice.api_key)


def _load(flags: Mapping[str, Any] | None, dotenv: dict[str, str]) -> Settings:
    settings = Settings()
    layers = {
        FLAG: {
            name: checked(READERS[name], value, f"--{name.replace('_', '-')}")
            for name, value in (flags or {}).items()
            if value is not None and name in READERS
        },
        ENVIRONMENT: _variables(os.environ, ENVIRONMENT, settings),
        DOTENV: _variables(dotenv, DOTENV, settings),
        CONFIG: _config(settings),
    }
    for origin, layer in reversed(layers.items()):
        for name, value in layer.items():
            if name in declared(Settings):
                setattr(settings, name, value)
                settings.origins[name] = origin
    for backend, variable in KEY_VARIABLES.items():
        for origin, source in ((DOTENV, dotenv), (ENVIRONMENT, os.environ)):
            if key := trust.key_in(source, variable):
                settings.keys[backend], settings.origins[variable] = key, origin
                keys.remember(key)
    for name, profile in layers[CONFIG].get("profiles", {}).items():
        choice = _choice({CONFIG: profile}, settings, dotenv)[0]
        own = _text_or_file(profile["instructions"], CONFIG) if "instructions" in profile else None
        settings.profiles[name] = replace(choice, instructions=own)
    for name in ("instructions", "template"):
        setattr(settings, name, _text_or_file(getattr(settings, name), settings.origins.get(name)))
    _choose(layers, settings, dotenv)
    if settings.profile:
        own = settings.profiles[settings.profile].instructions
        settings.choice = replace(settings.choice, instructions=own)
    for name, fields in layers[CONFIG].get("agents", {}).items():
        settings.agents[name] = _specialist(name, fields, settings)
    if "mcp" not in settings.origins and (default := own_folder("config") / "mcp.json").is_file():
        settings.mcp = [default]
    if settings.fallback and settings.choose(settings.fallback).backend in ("replay", "human"):
        raise InputError("--fallback takes embedded, local, openai, anthropic or a profile.")
    return settings


def _text_or_file(value: str, origin: Origin | None) -> str:
    """`@FILE` stands for that file's text. In config.toml the path is relative to that file."""
    if not value.startswith("@"):
        return value
    folder = own_folder("config") if origin is CONFIG else Path()
    return read_text(folder / os.path.expanduser(value[1:]), LARGEST).strip()


def _variables(source: Mapping[str, str], origin: Origin, settings: Settings) -> Layer:
    layer = {}
    for name, (*_, variable) in declared(Choice, Settings).items():
        value = source.get(variable, "").strip()
        given = value or (name == "discover" and variable in source)  # empty: look nowhere
        if given and (name in IN_DOTENV or origin is not DOTENV):
            try:
                layer[name] = checked(READERS[name], value, f"{variable} in {origin}")
            except InputError as error:
                if name == "max_iterations":
                    layer[name] = None
                    settings.notices.append(f"{error} Using the default.")
                elif origin == DOTENV:  # it may belong to some other program in this folder
                    settings.notices.append(f"{error} It is ignored.")
                else:
                    raise
    keys.remember(layer.get("api_key"))
    return layer


def _config(settings: Settings) -> Layer:
    file = own_folder("config") / CONFIG
    if not file.exists():
        return {}
    import tomllib

    try:
        data = tomllib.loads(read_text(file, LARGEST))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}. Correct that line.") from None

    def section(given: Any, readers: Mapping[str, Reader], prefix: str) -> Layer:
        if not isinstance(given, dict):
            raise InputError(f"{prefix.rstrip('.')} in {file} must be a table: [{prefix[:-1]}].")
        layer = {}
        for written, value in given.items():
            if (name := written.lower().replace("-", "_")) in readers:
                layer[name] = checked(readers[name], value, f"{prefix}{written} in {file}")
            else:
                settings.notices.append(f"{prefix}{written} in {file} is no setting: ignored.")
        keys.remember(layer.get("api_key"))
        return layer

    def switches(value: Any) -> Any:
        return READERS["without"]([word for word in words(value) if word.lower() not in GONE])

    named = {kind: table(lambda fields: fields, f"[{kind}.NAME]") for kind in TABLES}
    layer = section(data, READERS | named | {"without": switches}, "")
    for kind, readers in TABLES.items():
        for name, fields in layer.get(kind, {}).items():
            layer[kind][name] = section(fields, readers, f"{kind}.{name}.")
    # Code and servers named here are relative to this file, never to a folder that was cloned.
    files = layer.keys() & {"tools", "mcp"}
    return layer | {name: [file.parent / path for path in layer[name]] for name in files}


def _specialist(name: str, fields: Layer, settings: Settings) -> Specialist:
    specialist, where = Specialist(**fields), f"[agents.{name}] in config.toml"
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise InputError(f"{where} needs a name of 1 to 64 of A-Z a-z 0-9 _ -.")
    if not specialist.description:
        raise InputError(f'{where} needs a description = "what it is for". The model reads that.')
    if specialist.profile and settings.choose(specialist.profile).backend in ("replay", "human"):
        raise InputError(f"The profile of {where} must name a model.")
    return replace(specialist, instructions=_text_or_file(specialist.instructions, CONFIG))


def _choose(layers: dict[Origin, Layer], settings: Settings, dotenv: dict[str, str]) -> None:
    profiles = layers[CONFIG].get("profiles", {})
    if name := layers[FLAG].get("profile") or layers[CONFIG].get("profile"):
        if name not in profiles:
            known = ", ".join(profiles) or "none yet"
            raise InputError(f"config.toml has no profile {name!r}. It has: {known}.")
        # Named by a flag, a profile is whole: no other server's URL or key joins it.
        above = {FLAG: layers[FLAG]} if "profile" in layers[FLAG] else layers
        layers = above | {CONFIG: profiles[name]}
    if "script" in layers[FLAG]:
        layers[FLAG].setdefault("backend", "replay")
    settings.choice, origins = _choice(layers, settings, dotenv)
    settings.origins |= origins


def _choice(
    layers: dict[Origin, Layer], settings: Settings, dotenv: dict[str, str]
) -> tuple[Choice, dict[str, Origin]]:
    def part(layer: Layer) -> Layer:
        own = {name: layer[name] for name in layer.keys() & declared(Choice).keys()}
        if variable := layer.get("api_key_env"):
            own["api_key"] = os.environ.get(variable, "").strip() or None
        return own

    parts = {origin: part(layer) for origin, layer in layers.items()}
    values, origins = trust.choose(parts, dotenv, settings.notices)
    keys.remember(values["api_key"])
    return Choice(**values), origins
