"""Find local servers, and ask one what it knows of a model. No SDK is needed for either."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agent.backends.base import BackendError, Pricing
from agent.backends.catalogue import parameters_in
from agent.backends.wire import http
from agent.backends.wire.http import Json, ask, count, obj, objects, string
from agent.support.threads import in_thread

DEFAULT_URLS = ("http://127.0.0.1:11434/v1", "http://127.0.0.1:8080/v1", "http://127.0.0.1:1234/v1")
OLLAMA, LLAMA_CPP, LM_STUDIO, OTHER = "Ollama", "llama.cpp", "LM Studio", "OpenAI-compatible"
WAIT = 2.0  # seconds for an answer about the server
LOAD_WAIT = 600.0  # and for Ollama to load a model
# Model lists do not say what a model is for, but the names do.
_NOT_CHAT = (
    r"embed|rerank|whisper|\btts\b|transcribe|dall-e|moderation|realtime|\baudio\b|"
    r"\bimage\b|\bsora\b|^(davinci|babbage)"
)


@dataclass(frozen=True)
class Server:
    url: str  # the /v1 base
    kind: str
    models: tuple[str, ...]


@dataclass(frozen=True)
class Facts:
    """What a server says of one model. None: it does not say."""

    kind: str = OTHER
    model: str = ""
    tools: bool | None = None
    window: int | None = None
    thinks: bool = False
    images: bool = True  # unless it says that it takes none
    parameters: float | None = None
    pricing: Pricing | None = None  # from a list of prices


async def discover(urls: Iterable[str]) -> list[Server]:
    """The servers that answer at these addresses, in the same order."""
    found = await asyncio.gather(*map(_server_at, urls))
    return list({server.url: server for server in found if server}.values())


async def _server_at(url: str) -> Server | None:
    try:
        url = http.api_urls(url)[0]
        client = await in_thread(http.client, url)
    except BackendError:
        return None
    async with client:
        kind, listing, _ = await _identify(client, url, WAIT)
    if kind == OTHER and not isinstance(listing.get("data"), list):
        return None
    return Server(url, kind, tuple(chat_models(listing)))


def chat_models(listing: Json) -> list[str]:
    names = (string(entry.get("id")) for entry in objects(listing.get("data")))
    return [name for name in names if name and not re.search(_NOT_CHAT, name.lower())]


async def inspect(url: str, key: str, model: str, wait: float = WAIT) -> Facts:
    """With no `model`, the facts are of the server's first."""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with await in_thread(http.client, url, headers=headers) as client:
        kind, listing, own = await _identify(client, url, wait)
        model = model or next(iter(chat_models(listing)), "")
        if kind == OLLAMA and model:
            return await _ollama(client, url.removesuffix("/v1"), model)
    if kind == LM_STUDIO:
        return _lm_studio(own, model)
    entries = objects(listing.get("data"))
    entry = next((entry for entry in entries if entry.get("id") == model), {})
    if kind == LLAMA_CPP:
        tools = obj(own.get("chat_template_caps")).get("supports_tools")
        window = count(obj(own.get("default_generation_settings")).get("n_ctx"))
        meta = obj((entry or [*entries, {}][0]).get("meta"))
        window, size = window or count(meta.get("n_ctx")), count(meta.get("n_params"))
        template = string(own.get("chat_template"))
        thinks = bool(re.search(r"<think>|thinking|<\|channel\|>", template))
        images = bool(obj(own.get("modalities")).get("vision"))
        tools = tools if isinstance(tools, bool) else None
        return Facts(kind, model, tools, window or None, thinks, images, size)
    window = count(entry.get("max_model_len")) or count(entry.get("context_length"))
    abilities = entry.get("supported_parameters")
    thinks = bool(_lists(abilities, "reasoning"))
    images = _lists(obj(entry.get("architecture")).get("input_modalities"), "image") is not False
    return Facts(kind, model, _lists(abilities, "tools"), window or None, thinks, images)


async def _identify(client: Any, url: str, wait: float) -> tuple[str, Json, Json]:
    """The kind of server, its list of models, and the page of its own that gave it away."""
    root = url.removesuffix("/v1")
    own = (f"{root}/{page}" for page in ("props", "api/v1/models", "api/version"))
    asked = (ask(client, page, wait) for page in (http.endpoint(url, "/models"), *own))
    listing, props, studio, version = await asyncio.gather(*asked)
    owners = [entry.get("owned_by") for entry in objects(listing.get("data"))]
    if props.keys() & {"default_generation_settings", "chat_template_caps"} or "llamacpp" in owners:
        return LLAMA_CPP, listing, props
    if any("loaded_instances" in entry for entry in objects(studio.get("models"))):
        # It lists every model on the disk, and asking for another would load that one.
        loaded = [m.get("key") for m in objects(studio["models"]) if m.get("loaded_instances")]
        in_order = sorted(objects(listing.get("data")), key=lambda m: m.get("id") not in loaded)
        return LM_STUDIO, {"data": in_order}, studio
    return OLLAMA if version.keys() == {"version"} else OTHER, listing, {}


async def _ollama(client: Any, root: str, model: str) -> Facts:
    # The window is settled when the model loads, and it cuts in silence, so we need it before the
    # first request. A request with no prompt only loads, which that one would have waited for.
    await ask(client, f"{root}/api/generate", LOAD_WAIT, {"model": model})
    show, running = await asyncio.gather(
        ask(client, f"{root}/api/show", 5 * WAIT, {"model": model}),
        ask(client, f"{root}/api/ps", 5 * WAIT),
    )
    names = (model.lower(), f"{model.lower()}:latest")
    ours = (e for e in objects(running.get("models")) if string(e.get("name")).lower() in names)
    window = count(next(ours, {}).get("context_length"))
    abilities = show.get("capabilities")
    thinks = bool(_lists(abilities, "thinking"))
    images = _lists(abilities, "vision") is not False
    size = count(obj(show.get("model_info")).get("general.parameter_count")) or parameters_in(
        string(obj(show.get("details")).get("parameter_size"))
    )
    return Facts(OLLAMA, model, _lists(abilities, "tools"), window or None, thinks, images, size)


def _lm_studio(page: Json, model: str) -> Facts:
    entry = next((entry for entry in objects(page["models"]) if entry.get("key") == model), {})
    loaded = [*objects(entry.get("loaded_instances")), {}][0]
    tools = obj(entry.get("capabilities")).get("trained_for_tool_use")
    window = count(obj(loaded.get("config")).get("context_length"))
    thinks = bool(obj(entry.get("capabilities")).get("reasoning"))
    images = obj(entry.get("capabilities")).get("vision") is not False
    tools = tools if isinstance(tools, bool) else None
    size = parameters_in(string(entry.get("params_string")))
    return Facts(LM_STUDIO, model, tools, window or None, thinks, images, size)


def _lists(abilities: object, wanted: str) -> bool | None:
    return wanted in abilities if isinstance(abilities, list) else None
