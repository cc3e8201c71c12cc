"""Make a backend from its name, or from the environment's variables."""

import os
import warnings

from agent.backends import trust
from agent.backends.anthropic import Anthropic
from agent.backends.chat import Chat
from agent.backends.embedded import Embedded, models
from agent.backends.openai import OpenAI
from agent.backends.wire.discover import DEFAULT_URLS, discover
from agent.files import InputError
from agent.threads import run_blocking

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
    own, dotenv = {k: v.strip() for k, v in os.environ.items() if v.strip()}, trust.Dotenv()
    listed = os.environ.get("MINI_AGENT_DISCOVER")
    searched = None if listed is None else [*filter(None, map(str.strip, listed.split(",")))]
    without, chosen = _chosen(own, {}, prefix), _chosen(own, dotenv.variables, prefix)
    if (where := trust.redirection(without[0], chosen[0], searched)) and not dotenv.trusted:
        warnings.warn(trust.not_used(where), stacklevel=2)
        chosen = without
    (provider, url, key), model = chosen
    if kind := HOSTED.get(provider):
        return kind(model, base_url=url, api_key=key or "")
    if provider == "embedded":
        return Embedded(model)
    urls = DEFAULT_URLS if searched is None else searched
    try:
        model, url, key = run_blocking(local(model, url, key, list(urls)))
    except InputError:
        if (
            not provider
            and models.is_ours(model, or_missing=False)
            and models.find(model).installed
        ):
            return Embedded(model)
        raise InputError(
            f"No model is set up. Set {prefix}PROVIDER or {prefix}BASE_URL, start a local server, "
            "or run `mini-agent models pull`."
        ) from None
    return Chat(model, url, api_key=key)


def _chosen(
    own: dict[str, str], dotenv: dict[str, str], prefix: str
) -> tuple[trust.Destination, str]:
    """Where tasks go, and the model."""
    named = {source.get(f"{prefix}PROVIDER", "").lower() for source in (own, dotenv)}
    if len(named - {""}) > 1:  # its model, URL and key are for another backend
        dotenv = {name: value for name, value in dotenv.items() if not name.startswith(prefix)}
    variables = dotenv | own
    provider = variables.get(f"{prefix}PROVIDER", "").lower()
    if provider not in ("", "embedded", "local", *HOSTED):
        known = "embedded, local, openai or anthropic"
        raise InputError(f"{prefix}PROVIDER must be {known}, not {provider!r}.")
    url, key = variables.get(f"{prefix}BASE_URL"), variables.get(f"{prefix}API_KEY")
    if url and f"{prefix}BASE_URL" not in own:
        key = trust.own_key(dotenv, provider, prefix)
    elif kind := HOSTED.get(provider):
        usual = variables.get(kind.key_variable)
        first = url or prefix != "LLM_"  # another prefix is there to choose another key
        key = key or usual if first else usual or key
    return trust.Destination(provider, url, key), variables.get(f"{prefix}MODEL", "")
