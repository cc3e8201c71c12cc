"""The settings, once they are read. `config` reads them."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from agent.files import InputError

BACKENDS = ("replay", "human", "embedded", "local", "openai", "anthropic")
KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


@dataclass(frozen=True)
class Choice:
    """A backend and a model, with what it takes to reach them."""

    backend: str = "replay"
    model: str = ""
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    window: int | None = None
    temperature: float | None = None


@dataclass
class Settings:
    choice: Choice = field(default_factory=Choice)
    chosen: bool = False  # somebody named the backend
    profiles: dict[str, Choice] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict, repr=False)  # by hosted backend
    prices: dict[str, dict[str, float]] = field(default_factory=dict)  # by model
    discover: list[str] | None = None  # None: the usual ports
    protocol: str = "auto"
    script: Path | None = None
    fallback: str | None = None
    fallback_iterations: int = 5
    max_iterations: int = 5
    max_seconds: float | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    tools: list[Path] = field(default_factory=list)
    only: list[str] | None = None
    notes: Path | None = None
    workspace: Path = field(default_factory=Path)
    mcp: Path | None = None
    allow_hosts: list[str] = field(default_factory=list)
    searxng: str | None = None
    yes: bool = False
    read_only: bool = False
    approval: dict[str, str] = field(default_factory=dict)  # pattern: allow, ask or deny
    trace: Path | None = None
    traces: bool = True
    pace: float = 14
    theme: str = "dark"
    step: bool = False
    breakpoints: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)  # where each setting came from

    def set_key(self, backend: str, key: str) -> None:
        self.keys[backend] = key
        if self.choice.backend == backend:
            # A pasted key is the user's own, so it does not go to a host that `.env` named.
            url = None if self.origins.get("base_url") == ".env" else self.choice.base_url
            self.choice = replace(self.choice, api_key=key, base_url=url)

    def local(self, url: str, model: str = "") -> Choice:
        """A model on a server that was found or typed. A key stays with the URL it was set for."""
        own = self.choice
        if own.backend == "local" and (own.base_url or "").rstrip("/") in (
            url,
            url.removesuffix("/v1"),
        ):
            return replace(own, model=model)
        if own.base_url or own.backend in KEY_VARIABLES:  # its window is another model's
            return Choice("local", model, url)
        return Choice("local", model, url, None, own.window, own.temperature)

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


def config_folder() -> Path:
    from platformdirs import user_config_path

    return user_config_path("mini-agent", appauthor=False)


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("mini-agent", appauthor=False)
