"""Choose the backend and the model. What is not available says why."""

import re
from dataclasses import replace

from agent import keys
from agent.backends import BackendError, catalogue
from agent.backends.embedded import machine
from agent.backends.environment import NO_SERVER
from agent.backends.wire.discover import Server
from agent.support.text import matches
from tools.host import Field, Form
from tui.app.screens.dialog import result_of
from tui.app.screens.form import FormScreen
from tui.app.screens.lists import Listing, Row
from tui.session.assembly import downloads
from tui.session.assembly.backends import Entry, at_hand, connect_server, local_servers, model_of
from tui.session.controller import Controller
from tui.settings import KEY_VARIABLES, Choice, values

REPLAY = "Plays recorded replies; the tools really run."
HUMAN = "You read the prompt and write each Thought and Action."


class Picker(Listing[Choice | None]):
    HEADING = "Backend and model"
    PLACEHOLDER = "Search, or type any model's name or a server's URL"
    KEYS = [("↑↓", "move"), ("enter", "choose"), ("esc", "back")]

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._settings, self._current = controller.settings, controller.responder.choice
        self._servers: list[Server] | None = None
        self._models: dict[str, list[str]] = {}
        self._problems: dict[str, str] = {}

    def on_mount(self) -> None:
        self.run_worker(self._discover())
        for backend in KEY_VARIABLES:
            if self._settings.choose(backend).api_key:
                self.run_worker(self._list_models(backend))

    async def _discover(self) -> None:
        urls = (c.base_url for c in (self._current, self._settings.choice) if c.backend == "local")
        self._servers = await local_servers(self._settings, *filter(None, urls))
        self.fill()

    async def _list_models(self, name: str) -> None:
        backend = await connect_server(self._settings.choose(name), self._settings)
        try:
            self._models[name] = await backend.models()
        except BackendError as error:
            self._problems[name] = keys.redact(str(error))
        finally:
            await backend.aclose()
        self.fill()

    def _row(self, choice: Choice, note: str, detail: str, name: str = "") -> Row[Choice | None]:
        mark = "●" if choice == self._current else " "
        return Row(choice, f"{mark} {name or choice.backend:<10} {choice.model:<26} {note}", detail)

    def rows(self, query: str) -> list[Row[Choice | None]]:
        found = at_hand(self._settings, self._servers or [])
        rows = [
            self._row(Choice("replay"), "recorded demos", REPLAY),
            self._row(Choice("human", "you"), "you write the replies", HUMAN),
            *self._embedded(found),
            *self._local(found),
        ]
        for choice, _, _, name in (entry for entry in found if entry.kind == "profile"):
            rows.append(self._row(choice, "profile", f"{choice.backend}, from config.toml", name))
        for backend in KEY_VARIABLES:
            rows += self._hosted(backend)
        return [row for row in rows if matches(query, row.text)] + self._typed(query)

    def _embedded(self, found: list[Entry]) -> list[Row[Choice | None]]:
        if problem := machine.why_no_engine():
            return [_missing("embedded", "no engine", problem)]
        here = (entry.choice for entry in found if entry.kind == "embedded")
        detail = "Runs here, with no server and no key."
        rows = [self._row(c, "on this machine", detail) for c in here]
        for model in catalogue.CATALOGUE:
            if not model.installed:
                choice = self._settings.choose(f"embedded:{model.name}")
                note = f"download {model.download}"
                rows.append(self._row(choice, note, downloads.details(model)))
        return rows

    def _local(self, found: list[Entry]) -> list[Row[Choice | None]]:
        served = [entry for entry in found if entry.kind == "server" and entry.choice.model]
        rows = [self._row(c, kind, f"{kind} at {c.base_url}") for c, _, _, kind in served]
        own = self._settings.choice
        if own.backend == "local" and own.base_url and own not in [row.value for row in rows]:
            rows.append(self._row(own, "from your settings", own.base_url.rpartition("@")[2]))
        why = (
            "looking for servers…" if self._servers is None else "no server with a model was found"
        )
        return rows or [_missing("local", why, NO_SERVER)]

    def _hosted(self, backend: str) -> list[Row[Choice | None]]:
        choice, variable = self._settings.choose(backend), KEY_VARIABLES[backend]
        if not choice.api_key or backend in self._problems:
            why = self._problems.get(backend, f"{variable} is not set.")
            detail = f"{why} Enter lets you paste a key; it is kept in memory only."
            no_key = f"no key: {variable} is not set"
            short = "its models could not be listed" if choice.api_key else no_key
            return [_missing(backend, short, detail, replace(choice, api_key=None))]
        default = model_of(choice)
        detail = f"Tasks and observations go to {backend}, and cost money."
        names = dict.fromkeys([default, *self._models.get(backend, ())])
        return [
            self._row(replace(choice, model=m), "default" * (m == default), detail) for m in names
        ]

    def _typed(self, query: str) -> list[Row[Choice | None]]:
        if query.startswith(("http://", "https://")):
            try:
                choice = self._settings.local(values.url(query), "")
            except ValueError:
                return []
            return [self._row(choice, query, "That server's first model.")]
        if query.lower().endswith(".gguf"):
            return [self._row(self._settings.choose(f"embedded:{query}"), "this file", query)]
        if not query or " " in query:
            return []
        choices = [self._settings.local(server.url, query) for server in self._servers or ()]
        backends = ["embedded"] if re.fullmatch(catalogue.ON_THE_HUB, query) else KEY_VARIABLES
        choices += [self._settings.choose(f"{backend}:{query}") for backend in backends]
        return [self._row(choice, "by this name", choice.base_url or "") for choice in choices]

    def choose(self, value: Choice | None) -> None:
        if value and value.backend in KEY_VARIABLES and not value.api_key:
            self.run_worker(self._paste_key(value))
        elif value:
            self.dismiss(value)

    async def _paste_key(self, choice: Choice) -> None:
        hint = "It is kept in memory until you quit, and never written anywhere."
        field = Field("key", KEY_VARIABLES[choice.backend], secret=True)
        form = Form(f"A key for {choice.backend}", hint, (field,), _read_key)
        if entries := await result_of(self.app, FormScreen(form)):
            keys.remember(key := entries["key"])
            self._settings.set_key(choice.backend, key)
            self._problems.pop(choice.backend, None)
            self.fill()
            await self._list_models(choice.backend)


def _missing(name: str, why: str, detail: str, choice: Choice | None = None) -> Row[Choice | None]:
    return Row(choice, f"  {name:<10} {why}", detail, available=False)


def _read_key(entries: dict[str, str]) -> dict[str, str]:
    key = entries["key"].strip()
    if not (key.isascii() and key.isprintable()) or " " in key or len(key) > 1000:
        raise ValueError("A key is one word of ASCII characters. Paste it again.")
    return {"key": key}
