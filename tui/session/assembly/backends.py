"""Which backends are at hand, and how a choice becomes one."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from agent.backends import catalogue
from agent.support.files import InputError
from agent.support.text import backend_text
from tui.session.assembly.downloads import missing
from tui.settings import Choice, Settings

if TYPE_CHECKING:
    from agent.backends import Anthropic, Chat, Embedded, OpenAI
    from agent.backends.wire.discover import Server


def discover_urls(settings: Settings) -> list[str]:
    from agent.backends.wire.discover import DEFAULT_URLS

    return list(DEFAULT_URLS) if settings.discover is None else settings.discover


async def local_servers(settings: Settings, *also: str) -> "list[Server]":
    from agent.backends.wire.discover import discover

    return await discover([*also, *discover_urls(settings)])


def has_engine() -> bool:
    from agent.backends.embedded import machine

    return machine.engine_version() is not None


def embedded_choices(settings: Settings) -> list[Choice]:
    """The installed models, with the default first."""
    installed = catalogue.installed() if has_engine() else []
    return [settings.choose(f"embedded:{model.name}") for model in installed]


def settled(settings: Settings, servers: "list[Server]") -> Choice:
    """The settings' choice, with the embedded backend filled in where they leave it open."""
    choice = settings.choice
    if not settings.chosen and not servers:
        return next(iter(embedded_choices(settings)), choice)
    model_alone = choice.model and not settings.backend_named
    served = any(choice.model in server.models for server in servers)
    if model_alone and not served and catalogue.is_ours(choice.model, or_missing=not servers):
        return replace(choice, backend="embedded", api_key=None)
    return choice


async def unasked(settings: Settings) -> Choice:
    """Who answers where nobody can be asked: the choice, a local server, or an installed model."""
    servers = [] if settings.backend_named else await local_servers(settings)
    if servers and not settings.chosen:
        return settings.local(servers[0].url)
    return settled(settings, servers)


class Entry(NamedTuple):
    choice: Choice
    kind: Literal["chosen", "server", "embedded", "replay", "profile", "hosted"]
    name: str  # the same for the same backend and model, and for nothing else
    source: str = ""  # the kind of server, or the name of the profile


def at_hand(settings: Settings, servers: "list[Server]") -> list[Entry]:
    """The backends that need no download and no new key. The first is the one to start with.

    The replay comes before the profiles and hosted models, so that those cost nothing unasked.
    """

    def entry(choice: Choice, kind: Any) -> Entry:
        if choice.backend != "replay":
            return Entry(choice, kind, label(choice))
        played = settings.script.name if settings.script else "demos only"
        return Entry(choice, kind, backend_text("replay", played))

    found = [entry(settled(settings, servers), "chosen")] if settings.chosen else []
    for server in servers:
        for model in server.models or ("",):
            name = backend_text(server.kind, model)
            name += f" ({server.url})" * any(name == other.name for other in found)
            found.append(Entry(settings.local(server.url, model), "server", name, server.kind))
    found += [entry(choice, "embedded") for choice in embedded_choices(settings)]
    found.append(entry(Choice(), "replay"))
    found += [Entry(c, "profile", f"profile {name}", name) for name, c in settings.profiles.items()]
    found += [entry(settings.choose(backend), "hosted") for backend in settings.keys]
    return found


def label(choice: Choice) -> str:
    is_file = choice.backend == "embedded" and choice.model.lower().endswith(".gguf")
    model = os.path.basename(choice.model) if is_file else model_of(choice)
    return backend_text(choice.backend, model)


def model_of(choice: Choice) -> str:
    """The chosen model, or a hosted backend's default."""
    return choice.model or catalogue.HOSTED_DEFAULTS.get(choice.backend, "")


async def connect(choice: Choice, settings: Settings) -> "Embedded | Chat | OpenAI | Anthropic":
    """The backend for a model."""
    from agent.backends.embedded import Embedded

    if choice.backend != "embedded":
        return await connect_server(choice, settings)
    if model := missing(choice):
        raise InputError(catalogue.how_to_pull(model))
    return Embedded(choice.model, **choice.tuning)


async def connect_server(choice: Choice, settings: Settings) -> "Chat | OpenAI | Anthropic":
    from agent.backends import Chat, environment, prices

    model, url, key = model_of(choice), choice.base_url, choice.api_key
    if choice.backend == "local":
        model, url, key = await environment.local(model, url, key, discover_urls(settings))
    price = prices.Price(**settings.prices[model]) if model in settings.prices else None
    kind = Chat if choice.backend == "local" else environment.HOSTED[choice.backend]
    return kind(model, url, api_key=key, price=price, **choice.tuning)
