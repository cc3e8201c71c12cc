"""Make a backend from its name, or from the environment's variables."""

import os
import warnings
from collections.abc import Mapping

from agent.backends import catalogue, trust
from agent.backends.anthropic import Anthropic
from agent.backends.chat import Chat
from agent.backends.embedded import Embedded
from agent.backends.openai import OpenAI
from agent.backends.wire.discover import DEFAULT_URLS, discover
from agent.support.files import InputError
from agent.support.threads import run_blocking

NO_SERVER = "No local server was found. Start Ollama, llama.cpp or LM Studio, or pass --base-url."
HOSTED: dict[str, type[OpenAI | Anthropic]] = {"openai": OpenAI, "anthropic": Anthropic}


async def local(
    model: str, url: str | None, key: str | None, usual_urls: list[str]
) -> tuple[str, str, str | None]:
    """The model, URL and key of a local server, with those that are missing looked up."""
    if url and model:
        return model, url, key
    servers = await discover([url] if url else usual_urls)
    best = max(servers, key=lambda s: (model in s.models, bool(s.models)), default=None)
    model = model or next(iter(best.models if best else ()), "")
    if url:
        return model, url, key
    if best is None:
        raise InputError(NO_SERVER)
    return model, best.url, None  # a key goes only to a URL that the user gave


def from_env(prefix: str = "LLM_") -> Embedded | Chat | OpenAI | Anthropic:
    """The backend that PROVIDER, MODEL, BASE_URL and API_KEY name, each after this prefix.

    The environment wins over `.env`, which may need `mini-agent trust` first. With nothing set, it
    is a local server or the embedded model.
    """
    listed, notices = os.environ.get("MINI_AGENT_DISCOVER"), list[str]()
    searched = None if listed is None else [*filter(None, map(str.strip, listed.split(",")))]
    dotenv = trust.usable_dotenv(
        lambda variables: _chosen(variables, prefix, [])[0], searched, notices, prefix=prefix
    )
    (provider, url, key), model = _chosen(dotenv, prefix, notices)
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    if kind := HOSTED.get(provider):
        return kind(model, base_url=url, api_key=key or "")
    if provider == "embedded":
        return Embedded(model)
    urls = DEFAULT_URLS if searched is None else searched
    try:
        model, url, key = run_blocking(local(model, url, key, list(urls)))
    except InputError:
        ours = not provider and catalogue.is_ours(model, or_missing=False)
        if ours and catalogue.find(model).installed:
            return Embedded(model)
        raise InputError(
            f"No model is set up. Set {prefix}PROVIDER or {prefix}BASE_URL, start a local server, "
            "or run `mini-agent models pull`."
        ) from None
    return Chat(model, url, api_key=key)


def _chosen(
    dotenv: dict[str, str], prefix: str, notices: list[str]
) -> tuple[trust.Destination, str]:
    """Where tasks go, and the model."""
    sources = {trust.Origin.ENVIRONMENT: os.environ, trust.Origin.DOTENV: dotenv}
    layers = {origin: _layer(source, prefix) for origin, source in sources.items()}
    # Another prefix is there to choose another key.
    values, origins = trust.choose(layers, dotenv, notices, named_key=prefix != "LLM_")
    provider = values["backend"] if "backend" in origins else ""
    if provider not in ("", "embedded", "local", *HOSTED):
        known = "embedded, local, openai or anthropic"
        raise InputError(f"{prefix}PROVIDER must be {known}, not {provider!r}.")
    destination = trust.Destination(provider, values["base_url"], values["api_key"])
    return destination, values.get("model", "")


def _layer(variables: Mapping[str, str], prefix: str) -> trust.Layer:
    names = {"backend": "PROVIDER", "model": "MODEL", "base_url": "BASE_URL", "api_key": "API_KEY"}
    layer = {name: variables.get(prefix + variable, "").strip() for name, variable in names.items()}
    layer["backend"] = layer["backend"].lower()
    return {name: value for name, value in layer.items() if value}
