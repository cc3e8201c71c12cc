"""Fetch a URL safely: check its address first, and limit the size and the redirects."""

import asyncio
import ipaddress
import socket
from collections.abc import Callable
from typing import NamedTuple

import httpx2

from agent import __version__
from agent.support.text import clip
from agent.support.threads import in_thread
from agent.tool import ToolError

LARGEST = 5 * 2**20  # bytes, after decompression
MOST_REDIRECTS = 5
CONNECT_SECONDS = 5
_USER_AGENT = f"mini-agent/{__version__} (a ReAct agent; Python package mini-agent-tui)"
_HEADERS = {"User-Agent": _USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
Allowed = Callable[[str, int], bool]  # given a host and a port


class Page(NamedTuple):
    url: str
    status: int
    kind: str  # the media type
    charset: str | None
    body: bytes


def resolve(host: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # An IPv6 address can carry an IPv4 one, to which the packets then go.
        nat64 = ip in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(ip.packed[-4:]) if nat64 else ip.ipv4_mapped or ip.sixtofour
        if inner:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


async def get(url: str, allowed: Allowed) -> Page:
    """Follow redirects to a page. Only an `allowed` host and port may have a private address."""
    try:
        target = httpx2.URL(url)
        for _ in range(MOST_REDIRECTS + 1):
            result = await _get_once(target, await _addresses(target, allowed))
            if isinstance(result, Page):
                return result
            target = target.join(result)
    except (httpx2.InvalidURL, UnicodeError):
        raise ToolError("that is not a valid URL.") from None
    except (httpx2.HTTPError, OSError) as error:
        cause = clip(str(error) or type(error).__name__, 200)
        raise ToolError(f"the connection failed: {cause}") from None
    raise ToolError(f"there were more than {MOST_REDIRECTS} redirects.")


async def _addresses(url: httpx2.URL, allowed: Allowed) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise ToolError("only valid http and https URLs can be fetched.")
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            addresses = list(dict.fromkeys(await in_thread(resolve, url.raw_host.decode())))
    except OSError:
        addresses = []
    if not addresses:
        raise ToolError("the host was not found. The name is wrong, or the network is down.")
    port = url.port or (443 if url.scheme == "https" else 80)
    if not (allowed(url.host, port) or all(map(is_public, addresses))):
        raise ToolError(
            f"{url.host} is a private or local address, which the user has not allowed."
        )
    return addresses


async def _get_once(url: httpx2.URL, addresses: list[str]) -> Page | str:
    """Send one request. Return the page, or the URL that it redirects to.

    The request goes straight to an IP address that was checked, and through no proxy. A second
    DNS look-up could return a different, private address (DNS rebinding).
    """
    headers = _HEADERS | {"Host": url.netloc.decode()}
    if url.userinfo:
        plain = httpx2.Request("GET", url, headers=headers)
        headers = dict(next(httpx2.BasicAuth(url.username, url.password).auth_flow(plain)).headers)
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}}
    async with await in_thread(httpx2.AsyncHTTPTransport) as transport:
        for address in addresses:
            pinned = url.copy_with(host=address)
            request = httpx2.Request("GET", pinned, headers=headers, extensions=extensions)
            try:
                response = await transport.handle_async_request(request)
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == addresses[-1]:
                    raise
        if response.has_redirect_location:
            return response.headers["location"]
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > LARGEST:
                raise ToolError(f"the page is over the limit of {LARGEST // 2**20} MB.")
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Page(str(url), response.status_code, kind, response.charset_encoding, bytes(body))
