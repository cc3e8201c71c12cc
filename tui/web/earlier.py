"""The conversations that the page can go back to: those that it put away, then the traces."""

import itertools
import time
from pathlib import Path

from agent import events as ev
from agent.support.files import InputError
from agent.support.text import clip
from agent.support.threads import in_thread
from tui.session.conversations import traces
from tui.session.conversations.conversation import Conversation
from tui.web.markup import shown

MOST = 50  # of each kind
Entry = dict[str, str]


class Earlier:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[Conversation, traces.Listed]] = {}  # these need no trace
        self._paths: dict[str, Path] = {}  # of the traces that were listed
        self._numbers = itertools.count(1)

    def put_away(self, conversation: Conversation) -> Entry | None:
        if not (branch := conversation.branch).events:
            return None
        turns = [e.to_dict() for e in branch.events if isinstance(e, ev.RunStart | ev.RunEnd)]
        id, header = f"kept-{next(self._numbers)}", branch.about or {"workspace": "demo"}
        item = traces.Listed(Path(id), time.time(), header, turns, False)
        self._kept = dict([*self._kept.items(), (id, (conversation, item))][-MOST:])
        return _entry(item)

    async def listed(self, current: Conversation, query: str) -> list[Entry]:
        """The newest first. A trace of a conversation that is at hand is left out."""
        kept = [*reversed(self._kept.values())]
        branches = (b for c in (current, *(c for c, _ in kept)) for b in c.branches)
        at_hand = {id for branch in branches for id in (branch.id, branch.parent)}
        stored = await in_thread(traces.listed, None if query else MOST + len(at_hand))
        self._paths |= {item.path.stem: item.path for item in stored}
        found = [item for _, item in kept] + [i for i in stored if i.path.stem not in at_hand]
        return [_entry(item) for item in found if item.matches(query)][: 2 * MOST]

    def take(self, id: str) -> Conversation | Path:
        if found := self._kept.pop(id)[0] if id in self._kept else self._paths.get(id):
            return found
        raise InputError("That conversation is open already, or is gone. Choose one of the list.")


def _entry(item: traces.Listed) -> Entry:
    return {"id": item.path.stem, "title": shown(clip(item.title, 100)), "about": shown(item.about)}
