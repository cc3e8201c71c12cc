"""Every setting, declared once. Its flag, help, variable, TOML key and check all come from here.

`config.py` reads the settings from those places.
"""

import copy
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agent import default_guards
from agent.backends.trust import KEY_VARIABLES as KEY_VARIABLES
from agent.backends.trust import Origin as Origin
from agent.support.files import InputError
from tui.settings import values
from tui.settings.values import Reader, number, one_of, path, switch, text, url, words

BACKENDS = ("replay", "human", "embedded", "local", "openai", "anthropic")
THEMES = ("dark", "light", "presenter")
TUNING = ("window", "temperature", "max_reply_tokens", "small")  # these belong to one model
# What --without takes.
SWITCHES = (
    "stop",
    *dict.fromkeys(guard.name for guard in default_guards()),
    "looking",
    "overwriting",
    "summary",
)


class Declared(NamedTuple):
    heading: str  # in `--help`
    read: Reader
    flag: str  # as `--help` shows it, such as "--model NAME"
    help: str
    variable: str


def _setting(
    heading: str, default: Any, read: Reader, flag: str = "", help: str = "", variable: str = ""
) -> Any:
    """A field that people can set. Its name is its key in config.toml."""
    about = {"declared": Declared(heading, read, flag, help, variable)}
    hidden = variable.endswith("_KEY")
    return field(default_factory=lambda: copy.copy(default), metadata=about, repr=not hidden)


_model = partial(_setting, "model")
_tools = partial(_setting, "tools")
_budget = partial(_setting, "budget")
_debug = partial(_setting, "debugging")
_display = partial(_setting, "display")
_no_flag = partial(_setting, "")


def declared(*classes: type) -> dict[str, Declared]:
    return {f.name: f.metadata["declared"] for c in classes for f in fields(c) if f.metadata}


@dataclass(frozen=True)
class Choice:
    """A backend and a model, with what it takes to reach them. A profile holds the same."""

    backend: str = _model(
        "replay", one_of(*BACKENDS), "--backend NAME", ", ".join(BACKENDS), variable="LLM_PROVIDER"
    )
    model: str = _model(
        "",
        text,
        "--model NAME",
        "a model's name, a GGUF file, or owner/repo:quant",
        variable="LLM_MODEL",
    )
    base_url: str | None = _model(
        None,
        url,
        "--base-url URL",
        "the server, such as http://127.0.0.1:11434/v1",
        variable="LLM_BASE_URL",
    )
    api_key: str | None = _model(None, text, variable="LLM_API_KEY")
    window: int | None = _model(
        None, number(int, 256), "--window TOKENS", "the model's window, if its server does not say"
    )
    temperature: float | None = _model(
        None,
        number(float, 0),
        "--temperature T",
        "default: 0 for a local model that does not think",
    )
    max_reply_tokens: int | None = _model(
        None, number(int, 1), "--max-reply-tokens N", "the cap on one reply, thinking included"
    )
    small: bool | None = _model(
        None, switch, "--[no-]small", "help the model as a small one (default: up to 4B)"
    )
    instructions: str | None = None  # a profile's own

    @property
    def tuning(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in TUNING}


@dataclass(frozen=True)
class Specialist:
    """A sub-agent, from [agents.NAME] in config.toml."""

    description: str = _no_flag("", text)
    instructions: str = _no_flag("", text)
    tools: list[str] = _no_flag([], words)  # patterns, as under [approval]
    profile: str = _no_flag("", text)  # or BACKEND[:MODEL]; by default the caller's model
    max_iterations: int | None = _no_flag(None, number(int, 1))


@dataclass
class Settings:
    """All of them, from the flags, the environment and config.toml."""

    # Who answers, and what it is told
    profile: str = _model("", text, "--profile NAME", "a profile from config.toml")
    protocol: str = _model(
        "auto", one_of("auto", "text", "native"), "--protocol NAME", "auto, text or native"
    )
    script: Path | None = _model(
        None, path, "--script FILE", "for replay: a JSON list of replies, or a saved run"
    )
    fallback: str | None = _model(
        None, text, "--fallback BACKEND[:MODEL]", "takes over a stuck, failed or out-of-steps run"
    )
    instructions: str = _model(
        "", text, "--instructions TEXT|@FILE", "what the model is told before every task"
    )
    template: str = _model(
        "", text, "--template TEXT|@FILE", "replace the system prompt and its examples"
    )
    no_agents_md: bool = _model(
        False, switch, "--no-agents-md", "do not tell the model the workspace's AGENTS.md"
    )
    prices: dict[str, dict[str, float]] = _model({}, values.prices)  # by model
    discover: list[str] | None = _model(None, words, variable="MINI_AGENT_DISCOVER")

    # What the agent can use, and what it may do
    tools: list[Path] = _tools(
        [], values.paths, "--tools FILE.py...", "your own tools; reloaded on save in the app"
    )
    only: list[str] | None = _tools(None, words, "--only A,B,C", "offer just these tools")
    notes: Path | None = _tools(None, path, "--notes DIR", "search here, not in the workspace")
    workspace: Path = _tools(
        Path(), path, "--workspace DIR", "where the file tools work (default: here)"
    )
    mcp: list[Path] = _tools([], values.paths, "--mcp FILE.json...", "start these MCP servers")
    allow_hosts: list[str] = _tools(
        [], words, "--allow-hosts A,B", "private hosts that http_fetch may reach"
    )
    reveal: list[str] = _tools(
        [], words, "--reveal A,B", "variables or key files that are not hidden"
    )
    yes: bool = _tools(False, switch, "--yes", "approve every call")
    auto: bool = _tools(False, switch, "--auto", "approve what is contained and can be undone")
    read_only: bool = _tools(
        False, switch, "--[no-]read-only", "do not offer the tools that change things"
    )
    sandbox: bool = _tools(True, switch, "--[no-]sandbox", "contain commands (the default)")
    searxng: str | None = _tools(None, url, variable="SEARXNG_URL")
    approval: dict[str, str] = _tools({}, values.approval)  # by pattern: allow, ask or deny

    # How much a run may spend
    max_iterations: int | None = _budget(
        None,
        number(int, 1),
        "--max-iterations N",
        "replies of the model (default 50; 10 if it is small)",
        variable="MAX_ITERATIONS",
    )
    max_seconds: float | None = _budget(
        None, number(float, 1e-9), "--max-seconds S", "wall time, not counting waits for you"
    )
    max_tokens: int | None = _budget(None, number(int, 1), "--max-tokens N", "tokens in and out")
    max_cost: float | None = _budget(
        None, number(float, 1e-12), "--max-cost USD", "needs a known price"
    )
    fallback_iterations: int = _budget(
        5, number(int, 1), "--fallback-iterations N", "replies of the fallback (default 5)"
    )

    # Where a run pauses, and what it records
    step: bool = _debug(False, switch, "--step", "pause before each action and each reply")
    breakpoints: list[str] = _debug(
        [], words, "--break WHERE...", "pause at a tool's name, a step's number or `failure`"
    )
    without: list[str] = _debug(
        [], values.some_of(*SWITCHES), "--without A,B...", f"switch off: {', '.join(SWITCHES)}"
    )
    trace: Path | None = _debug(None, path, "--trace FILE", "write the trace here")
    traces: bool = _debug(True, switch, "--no-trace", "write no trace")

    # How a run is shown
    theme: str = _display("dark", one_of(*THEMES), "--theme NAME", "dark or light")
    pace: float = _display(
        14,
        number(float, 0),
        "--pace WORDS",
        "words a second in a replay (default 14; 0 is at once)",
    )

    version: str = _no_flag("1", one_of("1"))  # of the format of config.toml

    # What `config.load` works out from the above.
    choice: Choice = field(default_factory=Choice)
    profiles: dict[str, Choice] = field(default_factory=dict)
    agents: dict[str, Specialist] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict, repr=False)  # by hosted backend
    notices: list[str] = field(default_factory=list)
    origins: dict[str, Origin] = field(default_factory=dict)  # by setting
    scratch: bool = False  # the workspace will be thrown away, so no conversation can be continued

    @property
    def backend_named(self) -> bool:
        return "backend" in self.origins or "base_url" in self.origins

    @property
    def chosen(self) -> bool:
        """Somebody has said who should answer, if only by naming a model."""
        return self.backend_named or "model" in self.origins

    def set_key(self, backend: str, key: str) -> None:
        self.keys[backend] = key
        if self.choice.backend == backend:
            # A pasted key is the user's own, so it does not go to a host that `.env` named.
            url = None if self.origins.get("base_url") is Origin.DOTENV else self.choice.base_url
            self.choice = replace(self.choice, api_key=key, base_url=url)

    def local(self, url: str, model: str = "") -> Choice:
        """A model on a server that was found or typed. A key stays with the URL it was set for."""
        own = self.choice
        same = (own.base_url or "").rstrip("/") in (url, url.removesuffix("/v1"))
        if own.backend == "local" and same:
            return replace(own, model=model)
        if own.base_url or own.backend in KEY_VARIABLES:  # its window is another model's
            return Choice("local", model, url)
        return replace(own, backend="local", model=model, base_url=url, api_key=None)

    def choose(self, spec: str) -> Choice:
        """The choice that `BACKEND[:MODEL]` or `PROFILE[:MODEL]` names."""
        name, _, model = spec.strip().partition(":")
        if name in self.profiles:
            base = self.profiles[name]
        elif name.lower() == self.choice.backend:
            base = self.choice
        elif name.lower() in BACKENDS:
            base = Choice(name.lower(), api_key=self.keys.get(name.lower()))
        else:
            known = ", ".join([*BACKENDS, *self.profiles])
            raise InputError(f"There is no backend or profile {name!r}. Use one of: {known}.")
        return replace(base, model=model or base.model)
