"""See the embedded model choose its tokens, and fork a run from one that it did not choose."""

from collections.abc import Sequence
from typing import NamedTuple

from agent import events as ev
from agent.backends import Request
from agent.backends.embedded import Embedded
from agent.backends.embedded.engine import Engine
from agent.guards.bound import starting_with
from agent.support.files import InputError
from tui.present.inspection import Requests
from tui.session.controller import Controller
from tui.session.conversations.conversation import Branch


class Fork(NamedTuple):
    reply: ev.Reply
    before: str  # the part of the reply that stays
    token: str  # what follows it instead; empty to end the reply there


def embedded_model(events: Sequence[ev.Event]) -> str | None:
    """The embedded model that has written the last reply among these events, if one has."""
    who = next((e for e in reversed(events) if isinstance(e, ev.RunStart | ev.Handover)), None)
    return who.model if who and who.backend == "embedded" else None


def fork(branch: Branch, wanted: Fork) -> Branch:
    if Requests(branch.events[: branch.index(wanted.reply)]).tools:
        raise InputError("A fork from a token needs text ReAct. Start with --protocol text.")
    picked = f"“{wanted.token.strip()}”" if wanted.token else "to end the reply"
    said = f"What if it had picked {picked}? The reply is held to that, and is free from there."
    return branch.fork(
        f"picked {picked}",
        [*branch.before(wanted.reply), ev.Notice(wanted.reply.step, said, "protocol")],
        off_script=True,
        grammar=starting_with(wanted.before + wanted.token, ends=not wanted.token),
    )


async def engine_at(controller: Controller, events: Sequence[ev.Event]) -> tuple[Engine, Request]:
    """The last request among these events, and the engine that has answered it."""
    model, choice = embedded_model(events), controller.responder.choice
    backend = await controller.session.backend(choice) if choice.backend == "embedded" else None
    if isinstance(backend, Embedded):
        found = await backend.engine_for(Requests(events).request())
        if model in (backend.model, choice.model):
            return found
    raise InputError(f"This step is by {model}. Choose that embedded model first, with ctrl+o.")
