"""URL helpers and HTTP clients, for the SDKs and for the requests that we send ourselves."""

import asyncio
import ipaddress
import json
import re
import ssl
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from agent.backends.base import BackendError

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]
LONGEST_BODY = 16 * 2**20  # bytes of a response, or of one event in a stream


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def api_urls(url: str) -> list[str]:
    """The base URLs that a pasted address may mean, the likeliest first: most APIs are at /v1."""
    url = url.strip() if "://" in url else f"http://{url.strip()}"
    if not is_web_address(url):
        raise BackendError(
            "The base URL is not a web address: give one like http://127.0.0.1:11434/v1."
        )
    parts = urlsplit(url)
    path = re.sub(r"/(chat/completions|responses|messages|models)$", "", parts.path.rstrip("/"))
    paths = [path] if re.search(r"/v\d", path) else [f"{path}/v1", path]
    return [parts._replace(path=each).geturl() for each in paths]


def endpoint(base_url: str, path: str) -> str:
    """Add a path to a base URL, and keep the base's query string. Azure's URLs have one."""
    base, _, query = base_url.partition("?")
    return f"{base}{path}{'&' if '?' in path else '?'}{query}" if query else f"{base}{path}"


def shown(url: str) -> str:
    """A URL that is safe to display: without its user name, password and query string."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def client(url: str, **options: Any) -> "httpx2.AsyncClient":
    """Make an HTTP client. The first call is slow, so run it in a thread.

    The client follows no redirects, so an API key is never sent on to another server.
    """
    import httpx2

    if url.startswith("http://"):  # loading the certificates takes longer than a local request
        options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        timeout = httpx2.Timeout(None, connect=10)
        return httpx2.AsyncClient(trust_env=not is_loopback(url), timeout=timeout, **options)
    except (ImportError, ValueError, OSError) as error:
        raise BackendError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}): "
            "check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        ) from None


async def ask(
    http: "httpx2.AsyncClient", url: str, seconds: float, body: Json | None = None
) -> Json:
    """The JSON object at a URL, or an empty one if anything at all goes wrong."""
    try:
        async with (
            asyncio.timeout(seconds),
            http.stream("POST" if body else "GET", url, json=body) as response,
        ):
            content = bytearray()
            async for chunk in response.raise_for_status().aiter_bytes():
                content += chunk
                if len(content) > LONGEST_BODY:
                    return {}
            return obj(json.loads(content))
    except Exception:
        return {}


# Any field in a server's JSON may be null or have the wrong type. These helpers return the value if
# its type is right, and an empty one if not.


def obj(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def count(value: Any) -> int:
    return value if type(value) is int and value > 0 else 0
