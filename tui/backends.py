"""From a choice to a backend."""

from typing import TYPE_CHECKING, Any

from agent.files import InputError
from tui.cards import backend_text
from tui.settings import KEY_VARIABLES, Choice, Settings

if TYPE_CHECKING:
    from agent.backends import Anthropic, Chat, OpenAI
    from agent.backends.discover import Server

NO_SERVER = "No local server was found. Start Ollama, llama.cpp or LM Studio, or pass --base-url."


def discover_urls(settings: Settings) -> list[str]:
    from agent.backends.discover import DEFAULT_URLS

    return list(DEFAULT_URLS) if settings.discover is None else settings.discover


async def local_servers(settings: Settings, *also: str) -> "list[Server]":
    from agent.backends.discover import discover

    servers = await discover([*also, *discover_urls(settings)])
    return list({server.url: server for server in servers}.values())


def label(choice: Choice) -> str:
    return backend_text(choice.backend, model_of(choice))


def model_of(choice: Choice) -> str:
    """The chosen model, or a hosted backend's default."""
    if choice.model or choice.backend not in KEY_VARIABLES:
        return choice.model
    from agent.backends import anthropic, openai

    return openai.DEFAULT_MODEL if choice.backend == "openai" else anthropic.DEFAULT_MODEL


async def connect(choice: Choice, settings: Settings) -> "Chat | OpenAI | Anthropic":
    """The backend for a model: local, openai or anthropic."""
    from agent.backends import Anthropic, Chat, OpenAI
    from agent.backends.discover import discover
    from agent.backends.prices import Price

    model, url, key = model_of(choice), choice.base_url, choice.api_key
    if choice.backend == "local" and not (url and model):
        if servers := await discover([url] if url else discover_urls(settings)):
            best = max(servers, key=lambda server: (model in server.models, bool(server.models)))
            model = model or next(iter(best.models), "")
            if url is None:
                url, key = best.url, None  # a key goes only to a URL that the user gave
        elif url is None:
            raise InputError(NO_SERVER)
    options: dict[str, Any] = {
        "base_url": url,
        "api_key": key,
        "window": choice.window,
        "temperature": choice.temperature,
        "price": Price(**settings.prices[model]) if model in settings.prices else None,
    }
    if choice.backend == "local":
        return Chat(model, **options)
    return (OpenAI if choice.backend == "openai" else Anthropic)(model, **options)
