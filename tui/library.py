"""For programs: the Agent that the command would build."""

import warnings
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from agent import Agent, Decision, Pause, Tool
from agent.pause import Hook, Verdict, ask
from agent.support.files import InputError
from agent.support.threads import EitherWay
from tui.imports import share_tools

__all__ = ["from_profile"]


def from_profile(name: str = "", *, hook: Hook | None = None) -> EitherWay[Agent]:
    """Open the Agent of a profile in config.toml, with `with` or `async with`.

    The rules under [approval] hold. `hook` is asked about all that they do not deny.
    """
    share_tools()
    return EitherWay(_opened(name, hook))


@asynccontextmanager
async def _opened(name: str, hook: Hook | None) -> AsyncIterator[Agent]:
    from tui.session.assembly import backends
    from tui.session.assembly.session import Session
    from tui.session.undo import Undo
    from tui.settings import config

    def added() -> list[Tool]:
        """The tools that the program has given the agent itself."""
        ours = session.toolbox.all()
        return [tool for tool in session.agent.tools if tool.source == "user" and tool not in ours]

    async def by_the_rules(pause: Pause) -> Verdict:
        if not pause.agent:  # a server's list may have changed
            session.offer([*session.offered(), *added()], pause.window)
        judged = session.toolbox.approvals.judge(pause)
        if isinstance(judged, Decision):
            return judged
        decision = await ask(hook, judged)
        if decision.allow is None:
            return Decision(not judged.needs_approval, "it needs approval", hint=decision.hint)
        return decision

    settings = config.load({"profile": name or None})
    session = Session(settings, by_the_rules, lambda line: None)
    async with aclosing(session), aclosing(session.toolbox):
        choice = await backends.unasked(settings)
        if choice.backend in ("replay", "human"):
            raise InputError("No model is set up. Name a profile, or set LLM_PROVIDER.")
        session.toolbox.start()
        for notice in [*settings.notices, *await session.toolbox.ready()]:
            warnings.warn(notice, stacklevel=1)
        agent = session.agent
        Undo(session.toolbox, agent)
        agent.backend = await session.backend(choice)
        agent.fallback = session.fallback if settings.fallback else None
        session.offer(session.offered(), None)
        session.brief(agent.briefing, choice)
        yield agent
