"""Make a backend from its name, or from the environment's variables."""

import os
from pathlib import Path
from typing import Any

from agent.backends.anthropic import Anthropic
from agent.backends.chat import Chat
from agent.backends.embedded import Embedded, models
from agent.backends.openai import OpenAI
from agent.backends.wire.discover import DEFAULT_URLS, discover
from agent.files import InputError, read_dotenv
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

    The environment wins over `.env`. With nothing set, it is a local server or the embedded model.
    """
    own, dotenv = ({k: v.strip() for k, v in s.items() if v.strip()} for s in _sources(prefix))
    variables = dotenv | own
    provider = variables.get(f"{prefix}PROVIDER", "").lower()
    model, url = variables.get(f"{prefix}MODEL", ""), variables.get(f"{prefix}BASE_URL")
    if provider not in ("", "embedded", "local", *HOSTED):
        known = "embedded, local, openai or anthropic"
        raise InputError(f"{prefix}PROVIDER must be {known}, not {provider!r}.")
    # A .env may come with a cloned folder, so a host that it names gets only its own key.
    keys = dotenv if url and f"{prefix}BASE_URL" not in own else variables
    key = keys.get(f"{prefix}API_KEY")
    if kind := HOSTED.get(provider):
        usual = keys.get(kind.key_variable)
        first = url or prefix != "LLM_"  # another prefix is there to choose another key
        return kind(model, base_url=url, api_key=(key or usual if first else usual or key) or "")
    if provider == "embedded":
        return Embedded(model)
    listed = os.environ.get("MINI_AGENT_DISCOVER")
    urls = DEFAULT_URLS if listed is None else filter(None, map(str.strip, listed.split(",")))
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


def _sources(prefix: str) -> tuple[Any, dict[str, str]]:
    dotenv = read_dotenv(Path(".env"))[0] if Path(".env").is_file() else {}
    named = (source.get(f"{prefix}PROVIDER", "").strip().lower() for source in (os.environ, dotenv))
    if len(set(filter(None, named))) > 1:  # its model, URL and key are for another backend
        dotenv = {name: value for name, value in dotenv.items() if not name.startswith(prefix)}
    return os.environ, {name.upper(): value for name, value in dotenv.items()}
