"""Turn what a server says went wrong into one sentence with the cause and the fix."""

import contextlib
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from agent.backends.base import BackendError, Overflow, ToolsRefused, Transient
from agent.backends.wire import services
from agent.backends.wire.http import Json, count, obj, string
from agent.keys import redact
from agent.support.text import clip, encodable, json_object


class Rejected(Exception):
    """A server's raw error, which `Failures.rejected` turns into a message for the user.

    It comes from an HTTP error status, or from an error in the body of a 200 response.
    """

    def __init__(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        body = body[0] if isinstance(body, list) and body else body
        inner = obj(body).get("error") or obj(body).get("detail") or body
        self.fields, self.headers = obj(inner), headers or {}
        code = count(self.fields.get("code"))
        self.status = code if status == 200 and 400 <= code < 600 else status
        message = redact(encodable(string(self.fields.get("message")) or str(inner or "")))
        if raw := obj(self.fields.get("metadata")).get("raw"):  # from the service behind a gateway
            message += f": {Rejected(status, json_object(string(raw)) or raw).message}"
        self.message: str = "" if message.lstrip().startswith("<") else message[:2000]
        labels = (self.fields.get(name) for name in ("type", "code", "param", "details"))
        self.text = " ".join([self.message, *map(str, filter(None, labels))]).lower()
        self.wrong_address = self.status in (404, 405) and not self.says(services.NO_MODEL)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text))


class NotAnApi(BackendError):
    """The server's answer is not an API response. It may be a web page, for example."""

    wrong_address = True


@dataclass(frozen=True)
class Failures:
    """Builds the error messages for one server."""

    server: str  # its address
    model: str
    key_variable: str
    not_found: str  # what to do about a 404

    @contextlib.contextmanager
    def translated(self, sdk: Any, streaming: bool = False) -> Iterator[None]:
        """Turn an SDK's exceptions into ours. OpenAI's and Anthropic's use the same names."""
        import httpx2

        try:
            yield
        except sdk.APIStatusError as error:
            raise Rejected(error.status_code, error.body, error.response.headers) from None
        except (sdk.APIConnectionError, httpx2.RequestError) as error:
            raise self.torn() if streaming else self.unreachable(error) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise self.torn() from None

    async def whole(self, response: Any) -> Json | None:
        """Read a response that came as one JSON object. Return None if it is a stream."""
        kind = response.headers.get("content-type", "")
        if "html" not in kind and "application/json" not in kind:
            return None
        content = await response.aread()
        if content.lstrip().startswith((b"data:", b"event:", b":")):
            return None
        try:
            whole = obj(json.loads(content))
        except ValueError:
            raise self.not_an_api(content) from None
        if whole.get("error"):
            raise Rejected(200, whole)
        return whole

    def rejected(self, error: Rejected, tools: bool) -> BackendError:
        """Explain a server's error. `tools` says whether the request offered native tools."""
        status, server = error.status, self.server
        details = [f"HTTP {status}"] * (status != 200) + [quote(error.message)]
        why = f" ({text})" if (text := ": ".join(filter(None, details))) else ""
        if status == 401 or error.says("authentication_error|invalid_api_key"):
            # Leave out the server's message, because it may repeat a part of the key.
            return BackendError(
                f"{server} did not accept the API key (HTTP 401): set {self.key_variable} "
                "to a valid one."
            )
        # Gemini calls every limit a spent quota. Only its details say whether the limit is per
        # minute, and so worth waiting for, or per day.
        temporary = error.says(r"per.?minute|retry in \d") and not error.says(r"per.?day")
        if status == 402 or (error.says(services.QUOTA) and not (status == 429 and temporary)):
            return BackendError(
                f"The account's quota or credit is spent{why}: add credit, or use another backend."
            )
        if status == 429 and not error.says(services.OVER_THE_PLAN):
            named = re.search(r"(?:retrydelay\W+|retry in )(\d+(?:\.\d+)?)s", error.text)
            wait = float(named[1]) if named else _wait(error.headers)
            return Transient(f"{server} is at its rate limit{why}: wait, then try again.", wait)
        if status in (413, 429) or error.says(services.OVERFLOW):
            named = re.search(services.WINDOW, error.text)
            return Overflow(
                f"The request is too large for {server}{why}: start a new conversation, offer "
                "fewer tools, or raise that limit.",
                count(error.fields.get("n_ctx")) or (int(named[1]) if named else 0) or None,
            )
        about_tools = tools and error.says(services.TOOLS) and not error.says(services.ORDER)
        if about_tools and error.says(services.REFUSED):
            return ToolsRefused(f"{server} refused native tool calls{why}: use --protocol text.")
        if status < 500 and error.says(services.NO_MODEL):
            return BackendError(
                f"{server} has no model {self.model!r}{why}: check the name given with --model, "
                "and that the server or the account has that model."
            )
        if status == 403:
            return BackendError(f"{server} denied access{why}: check what the API key may use.")
        if status in (404, 405) or 300 <= status < 400:
            return BackendError(f"{server} does not serve this request{why}: {self.not_found}.")
        passing = status == 200 and error.says(services.TEMPORARY)
        if status >= 500 or status in (408, 409) or passing:
            return Transient(
                f"{server} is overloaded or failing{why}: wait, then try again.",
                _wait(error.headers),
            )
        return BackendError(
            f"{server} reported an error{why}: check the model and its settings, or try another."
        )

    def unreachable(self, error: BaseException) -> BackendError:
        while deeper := error.__cause__ or error.__context__:
            error = deeper
        if type(error).__name__.startswith("SSL"):
            return BackendError(
                f"The secure connection to {self.server} failed ({quote(str(error))}): "
                "check that it speaks https, and its certificate."
            )
        return Transient(
            f"Could not connect to {self.server}: check the base URL and the network, and that "
            "the server is running."
        )

    def torn(self) -> Transient:
        return Transient(
            f"The reply from {self.server} broke off before its end: check the server and the "
            "network, then try again."
        )

    def stalled(self, seconds: float, retry: bool) -> BackendError:
        return (Transient if retry else BackendError)(
            f"{self.server} stalled, sending nothing for {seconds:g} s: check the server and the "
            "network, or try a smaller model."
        )

    def not_an_api(self, body: bytes) -> NotAnApi:
        what = "an HTML page" if body.lstrip().startswith(b"<") else "something other than a reply"
        return NotAnApi(
            f"{self.server} answered with {what}: check the base URL, and whether a proxy or a "
            "wifi login is in the way."
        )


def refusal(reason: str, fix: str = "reword the task, or try another model") -> BackendError:
    return BackendError(f"The model refused to answer ({quote(reason)}): {fix}.")


def quote(text: str) -> str:
    """Fit a server's message into one sentence of ours: short, and with API keys hidden."""
    return clip(redact(text), 300).rstrip(".").replace(". ", "; ")


def _wait(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait before a retry, if the Retry-After headers say."""
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) / unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0, round(mktime_tz(date) - time.time())) if date else None
