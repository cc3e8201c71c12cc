"""Search the web, through the user's SearXNG or else through ddgs."""

import asyncio
import importlib
import json
import sys
from subprocess import DEVNULL, STDOUT
from typing import Any
from urllib.parse import urlencode

from agent.calling.results import Nothing
from agent.keys import child_environment
from agent.support.text import clip
from agent.support.threads import in_thread
from agent.tool import Tool, ToolError
from tools.process import Child
from tools.web.fetch import host_and_port

RESULTS = 5
LONGEST_QUERY = 500
OFFLINE = "the web search got no answer. The network may be down."
# ddgs reports an engine that refused just as it reports one that found nothing.
REFUSED = "no search engine gave a result. They may have refused, so pages may exist all the same."

# In a process, because ddgs's own threads cannot be cancelled and would hold up the exit.
_DDGS = f"""
import json, sys
from ddgs import DDGS
try:
    found = DDGS(timeout=4).text(sys.argv[1], max_results={RESULTS})
except Exception as error:
    if "No results" not in str(error):
        raise
    found = []
print("\\nRESULTS", json.dumps(found), flush=True)
"""


class WebSearch(Tool):
    name = "web_search"
    description = "Search the internet for web pages."
    source = "built-in"
    network = True
    seconds = 10.0

    def __init__(self, searxng: str | None = None) -> None:
        self.searxng = (searxng or "").strip()
        if self.searxng:
            host_and_port(self.searxng)

    async def run(self, query: str) -> str:
        if not query.strip() or len(query) > LONGEST_QUERY or "\0" in query:
            raise ToolError(f"give a few keywords, in at most {LONGEST_QUERY} characters.")
        try:
            async with asyncio.timeout(self.seconds):
                found = await (self._ask_searxng(query) if self.searxng else self._ask_ddgs(query))
        except TimeoutError:
            raise ToolError(OFFLINE) from None
        return "\n\n".join(map(_result, found[:RESULTS])) or Nothing("No results found.")

    async def _ask_searxng(self, query: str) -> list[dict[str, Any]]:
        await in_thread(importlib.import_module, "tools.web.client")
        from tools.web.client import get

        base = self.searxng if "://" in self.searxng else f"http://{self.searxng}"
        base, (home, _) = base.rstrip("/").removesuffix("/search"), host_and_port(base)
        url = f"{base}/search?{urlencode({'q': query, 'format': 'json'})}"
        page = await get(url, lambda host, port: host.rstrip(".") == home)
        if page.status == 403:
            raise ToolError("SearXNG refused. The user must add json to its search.formats.")
        try:
            reply = json.loads(page.body)
            found = [dict(result) for result in reply["results"]]
        except (ValueError, TypeError, KeyError):
            raise ToolError(f"that is not SearXNG's reply (HTTP status {page.status}).") from None
        if not found and reply.get("unresponsive_engines"):
            raise ToolError(OFFLINE)
        return found

    async def _ask_ddgs(self, query: str) -> list[dict[str, Any]]:
        command = [sys.executable, "-P", "-c", _DDGS, query]  # -P: import nothing from this folder
        with Child(command, stdin=DEVNULL, stderr=STDOUT, env=child_environment()) as child:
            output, _ = await in_thread(child.process.communicate)
        _, mark, reply = output.decode("utf-8", "replace").rpartition("\nRESULTS ")
        if not mark:
            raise ToolError(OFFLINE)
        if not (found := list(json.loads(reply.partition("\n")[0]))):
            raise ToolError(REFUSED)
        return found


def _result(found: dict[str, Any]) -> str:
    url, summary = found.get("url") or found.get("href"), found.get("content") or found.get("body")
    parts = ((found.get("title"), 150), (url, 1000), (summary, 300))
    return "\n".join(clip(str(text), length) for text, length in parts if text)
