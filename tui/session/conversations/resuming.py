"""Find the conversation that `--continue` or `--resume` means, and bring back its set-up."""

import os
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.backends.wire.http import shown
from agent.conversation.history import History
from agent.conversation.trace import Trace
from agent.support.files import InputError
from agent.support.text import digest
from tui.session.conversations import traces
from tui.session.conversations.conversation import Branch, Conversation
from tui.settings import BACKENDS, KEY_VARIABLES, TUNING, Choice, Origin, Settings
from tui.settings.config import READERS
from tui.settings.values import checked

# What comes back. `yes` and `auto` never do, as an approval holds for one sitting.
TOOLS = ("read_only", "only", "sandbox", "tools", "mcp", "notes", "allow_hosts")
BUDGETS = ("max_iterations", "max_seconds", "max_tokens", "max_cost", "fallback_iterations")
PROMPT = ("protocol", "instructions", "template", "no_agents_md", "without", "fallback")
SETUP = (*TOOLS, *BUDGETS, *PROMPT, *TUNING)


def wanted(args: Namespace, settings: Settings) -> Path | None:
    """The trace to go on with. Its set-up is put into `settings`."""
    if args.resume == "":
        raise InputError("Here --resume needs an id. `mini-agent traces` lists them.")
    if args.resume:
        path = traces.whole(traces.find(args.resume))
    elif args.carry_on:
        path = _last_here(settings)
    else:
        return None
    _restore(traces.about(path), settings)
    return path


def _last_here(settings: Settings) -> Path:
    here = str(settings.workspace.resolve())

    def is_here(noted: dict[str, Any]) -> bool:
        """Or it was started from here, with a `--workspace` that is still there."""
        started = "workspace" not in settings.origins and noted.get("started_in") == here
        return noted.get("workspace") == here or (started and os.path.isdir(noted["workspace"]))

    if path := traces.newest(is_here):
        return path
    raise InputError(f"There is no conversation in {here} to continue. Leave --continue out.")


def _restore(about: dict[str, Any], settings: Settings) -> None:
    """Each value keeps its rank: what a flag gave, only a flag replaces."""
    setup, ranks, back = dict(about.get("setup", {})), list(Origin), []
    if about.get("workspace") not in (None, str(settings.workspace.resolve())):
        setup["workspace"] = about["workspace"], Origin.FLAG
    for name, (stored, origin) in setup.items():
        if name in settings.origins and ranks.index(settings.origins[name]) <= ranks.index(origin):
            continue
        if name not in (*SETUP, "workspace") or (name in TUNING and _flags_a_model(settings)):
            continue
        value = checked(READERS[name], stored, f"The conversation's {name}")
        items = value if isinstance(value, list) else [value]
        paths = [item for item in items if isinstance(item, Path)]
        flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        if gone := [path for path in paths if not os.path.exists(path)]:
            settings.notices.append(f"Going on without {flag} {gone[0]}, which is gone.")
            if not (value := [path for path in paths if path not in gone]):
                continue
        if name in TUNING:
            settings.choice = replace(settings.choice, **{name: value})
        else:
            setattr(settings, name, value)
        settings.origins[name] = Origin(origin)
        back.append(" ".join([flag, *(str(path) for path in paths if path not in gone)]))
    if back:
        settings.notices.append(f"As before in this conversation: {', '.join(back)}.")


def how_to_resume(branch: Branch) -> str:
    """A line to print on exit. It is empty for a demo, or if there is no trace."""
    if not (branch.writer and branch.about):
        return ""
    path = branch.writer.path
    name = branch.writer.id if traces.is_ours(path) else shlex.quote(str(path))
    return f"To go on with this conversation: mini-agent --resume {name}"


def about(conversation: Conversation, settings: Settings, choice: Choice) -> dict[str, Any]:
    """What is noted about a conversation. Nothing, if it is never to be continued."""
    if conversation.demo or conversation.program or settings.scratch:
        return {}
    setup = _setup(settings, choice)
    if (instructions := conversation.branch.instructions) is not None:  # a person typed them in
        setup["instructions"] = [instructions, Origin.FLAG]
    profiles = (
        name
        for name, profile in settings.profiles.items()
        if _tuned(replace(profile, model=choice.model), settings) == choice
    )
    return {
        "workspace": str(settings.workspace.resolve()),
        "started_in": os.getcwd() if "workspace" in settings.origins else None,
        "backend": choice.backend,
        "model": choice.model,
        "base_url": choice.base_url and shown(choice.base_url),
        "profile": next(profiles, None),
        "digest": choice.api_key and digest(choice.api_key),
        "setup": setup,
        "conversation": conversation.id,
    }


def _setup(settings: Settings, choice: Choice) -> dict[str, Any]:
    """The values and their origins, as JSON holds them. config.toml is left to be read afresh."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        return str(value.absolute()) if isinstance(value, Path) else value

    given = (name for name in SETUP if settings.origins.get(name, Origin.CONFIG) != Origin.CONFIG)
    values = {name: getattr(choice if name in TUNING else settings, name) for name in given}
    return {n: [plain(v), settings.origins[n]] for n, v in values.items() if v is not None}


def other_setup(trace: Trace, settings: Settings) -> str:
    """A warning for a trace that is opened where the tools have been set up already."""
    earlier = traces.about(trace.path)
    lacking = earlier.get("setup", {}).keys() - {*_setup(settings, settings.choice), *TUNING}
    if not lacking and earlier.get("workspace") in (None, str(settings.workspace.resolve())):
        return ""
    return f"It had another set-up, which `mini-agent --resume {trace.id}` brings back."


def choice_of(trace: Trace, history: History, settings: Settings) -> Choice | None:
    """Who is to go on. A trace from somebody else never decides where your words are sent."""
    run, noted = history.run, traces.about(trace.path)
    if not noted or _flags_a_model(settings):
        return None
    # With no set-up there is only the header, which tells of the conversation's start.
    backend = noted.get("backend") if "setup" in noted else run.backend
    if backend not in BACKENDS or backend == "replay":
        return None
    noted = noted if noted.get("backend") == backend else {}
    url, model = noted.get("base_url"), str(noted.get("model", ""))
    fits = Path(model).name == run.model or (model and "setup" in noted)
    if backend == run.backend and not fits:
        model = run.model
    named = settings.profiles.get(noted.get("profile", ""))
    for known in (named, settings.choice, *(settings.profiles.values() if url else ())):
        if known and (known.backend, known.base_url and shown(known.base_url)) == (backend, url):
            break
    else:
        known = Choice(backend, base_url=url) if url else settings.choose(backend)
    # A key goes to a URL only if it was set for that URL, or has gone there before.
    keys = (settings.choice.api_key, *settings.keys.values())
    key = next((key for key in keys if key and digest(key) == noted.get("digest")), None)
    key = key or known.api_key or ("" if url and backend in KEY_VARIABLES else None)
    return _tuned(replace(known, model=model or known.model, api_key=key), settings)


def _flags_a_model(settings: Settings) -> bool:
    return Origin.FLAG in map(settings.origins.get, ("backend", "model", "base_url", "profile"))


def _tuned(choice: Choice, settings: Settings) -> Choice:
    flagged = (name for name in TUNING if settings.origins.get(name) is Origin.FLAG)
    return replace(choice, **{name: getattr(settings.choice, name) for name in flagged})
