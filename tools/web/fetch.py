import importlib
from collections.abc import Sequence
from urllib.parse import urlsplit

from agent.support.files import InputError
from agent.support.text import clip
from agent.support.threads import in_thread
from agent.tool import Tool, ToolError


class HttpFetch(Tool):
    name = "http_fetch"
    description = "Get the text of the web page at a URL."
    source = "built-in"
    network = True
    cue = r"https?://|\bwww\."
    timeout = 30.0

    def __init__(self, allow_hosts: Sequence[str] = ()) -> None:
        self._hosts = set(map(host_and_port, allow_hosts))

    def _allowed(self, host: str, port: int) -> bool:
        return any((host.rstrip("."), allowed) in self._hosts for allowed in (port, None))

    async def run(self, url: str) -> str:
        await in_thread(importlib.import_module, "tools.web.page_text")
        from tools.web.client import get
        from tools.web.page_text import page_text

        url = url.strip().strip("<>")
        url = url if "://" in url else f"https://{url}"
        page = await get(url, self._allowed)
        text = await in_thread(page_text, page)
        if page.status >= 300:
            raise ToolError(f"HTTP status {page.status}. {clip(text, 500)}".strip())
        return text or "The page has no text."


def host_and_port(given: str) -> tuple[str, int | None]:
    """Of `name`, `name:port`, an address or a whole URL."""
    text = given.strip()
    if text.count(":") > 1 and "/" not in text and "[" not in text:
        text = f"[{text}]"
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        ranged = parts.path[1:].isdigit()
        if not parts.hostname or ranged or any(sign in parts.hostname for sign in "*, "):
            raise ValueError
        return parts.hostname.rstrip("."), parts.port
    except ValueError:
        raise InputError(f"{given!r} is not a host. Write it as name or name:port.") from None
