"""Who writes the next reply: a model, a recording, the person, or a watched program's backend."""

from typing import TYPE_CHECKING

from agent.backends import Human, Replay
from agent.backends.base import Backend
from agent.conversation.briefing import Briefing
from agent.support.files import InputError
from agent.support.threads import in_thread
from tui.session.assembly import backends
from tui.session.assembly.session import Session
from tui.session.conversations import script
from tui.session.conversations.conversation import Conversation
from tui.session.frontend import Frontend
from tui.settings import Origin

if TYPE_CHECKING:
    from agent.backends.wire.discover import Server

NO_MODEL = "A replay only plays recorded replies, so it cannot answer a new task."


class Responder:
    def __init__(self, session: Session) -> None:
        self._session, self._settings = session, (settings := session.settings)
        self.choice = settings.choice
        self.servers: list[Server] | None = None  # on this machine, once `discover` has looked
        self.pace = 0.0  # words a second in a replay
        self._own_script = script.load(settings.script) if settings.script else None

    @property
    def can_answer(self) -> bool:
        """Somebody is there to answer a new task."""
        return self.choice.backend != "replay" or self._own_script is not None

    def check(self, advice: str = "") -> None:
        """Refuse a new task if nobody is there. `advice` says how to get somebody."""
        if not self.can_answer:
            raise InputError(f"{NO_MODEL} {advice}".strip())

    async def discover(self) -> "list[Server]":
        """Look for local servers. If there is none, an installed model becomes the choice."""
        self.servers = await backends.local_servers(self._settings)
        if self.choice is self._settings.choice:  # nobody has picked another since
            self.choice = await in_thread(backends.settled, self._settings, self.servers)
        return self.servers

    def set_pace(self, pace: float) -> None:
        self.pace = pace
        if isinstance(playing := self._session.agent.backend, Replay):
            playing.pace = pace

    def replay(self, conversation: Conversation) -> Replay | None:
        """The recording that the next reply would come from, unless a model would write it."""
        if conversation.script is None and self.choice.backend != "replay":
            return None
        played = conversation.script or self._own_script
        replay = played.replay(self.pace) if played else Replay([], model="")
        replay.position = conversation.branch.replies
        if conversation.branch.off_script:
            replay.replies = []
        return replay

    def steps(self, conversation: Conversation) -> int | None:
        """A script has its own budget, which only the flag overrides. None: the usual one."""
        played = (conversation.script or self._own_script) if self.replay(conversation) else None
        flagged = self._settings.origins.get("max_iterations") is Origin.FLAG
        own = None if flagged or played is None else played.max_iterations
        return own or self._settings.max_iterations

    async def prepare(self, conversation: Conversation, frontend: Frontend) -> None:
        """Give the agent the conversation, who answers next in it, and what they are told."""
        session, agent = self._session, self._session.agent
        if not conversation.demo:
            await session.wait_for_servers()
        agent.backend = await self._backend(conversation, frontend)
        agent.budget.iterations = self.steps(conversation)
        agent.history, session.bound.grammar = conversation.history, conversation.branch.grammar
        if conversation.script:  # a demo plays the same in every folder
            agent.briefing, agent.fallback = Briefing(), None
        else:
            agent.fallback = session.fallback if self._settings.fallback else None
            session.brief(agent.briefing, self.choice, conversation.branch.instructions)

    async def _backend(self, conversation: Conversation, frontend: Frontend) -> Backend:
        if (program := conversation.program) and program.backend:
            return program.backend
        if replay := self.replay(conversation):
            return replay
        if self.choice.backend == "human":
            return Human(frontend.ask_human)
        self._session.stop_warming()
        return await self._session.backend(self.choice)
