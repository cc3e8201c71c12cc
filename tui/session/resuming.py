"""Find the conversation that `--continue` or `--resume` means, and who answered in it."""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agent.files import InputError
from agent.history import History
from agent.trace import Trace
from tui.session import traces
from tui.session.branch import Branch
from tui.settings import BACKENDS, KEY_VARIABLES, Choice, Settings


def wanted(args: Namespace, settings: Settings) -> Path | None:
    if args.resume:
        return traces.find(args.resume)
    if not args.carry_on:
        return None
    here = str(settings.workspace.resolve())
    if path := traces.newest(lambda header: header.get("workspace") == here):
        return path
    raise InputError(f"There is no conversation in {here} to continue. Leave --continue out.")


def how_to_resume(branch: Branch) -> str:
    """A line to print on exit. It is empty for a demo, or if there is no trace."""
    if not (branch.writer and branch.about):
        return ""
    path = branch.writer.path
    name = branch.writer.id if path.parent == traces.folder() else shlex.quote(str(path))
    return f"To go on with this conversation: mini-agent --resume {name}"


def header_for(settings: Settings, choice: Choice | None) -> dict[str, Any]:
    """What a trace notes about its conversation. A demo has no `choice`, and is never continued."""
    if choice is None:
        return {}
    url = urlsplit(choice.base_url or "")
    plain = url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()
    about = {"backend": choice.backend, "model": choice.model, "base_url": plain or None}
    return {"workspace": str(settings.workspace.resolve()), **about}


def choice_of(trace: Trace, history: History, settings: Settings) -> Choice | None:
    """Who answered last. A trace from somebody else never decides where your words are sent."""
    run, header = history.run, trace.header
    ours = trace.path is not None and trace.path.resolve().parent == traces.folder().resolve()
    if run.backend not in BACKENDS or run.backend == "replay":
        return None
    if not ours:
        if run.backend in KEY_VARIABLES:
            return None
        return Choice(run.backend, Path(run.model).name if run.backend == "embedded" else run.model)
    same = header.get("backend") == run.backend
    url = header.get("base_url") if same else None
    for profile in settings.profiles.values():  # it has the key
        if (
            profile.backend == run.backend
            and url
            and header_for(settings, profile)["base_url"] == url
        ):
            return replace(profile, model=run.model)
    file = str(header.get("model")) if same and run.backend == "embedded" else ""
    model = file if Path(file).name == run.model else run.model
    if run.backend == "local" and isinstance(url, str):
        return settings.local(url, model)
    return settings.choose(f"{run.backend}:{model}")
