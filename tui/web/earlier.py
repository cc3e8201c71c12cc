"""The conversations that the page can go back to: those that it put away, then the traces."""

import itertools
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
        self._kept: dict[str, Conversation] = {}  # whole, so that no trace is needed
        self._paths: dict[str, Path] = {}  # of the traces that were listed
        self._numbers = itertools.count(1)

    def put_away(self, conversation: Conversation) -> Entry | None:
        if not conversation.branch.events:
            return None
        self._kept[id := f"kept-{next(self._numbers)}"] = conversation
        self._kept = dict(list(self._kept.items())[-MOST:])
        return _entry(id, conversation)

    async def listed(self, current: Conversation) -> list[Entry]:
        """The newest first. A trace of a conversation that is at hand is left out."""
        found = [_entry(*kept) for kept in reversed(self._kept.items())]
        branches = (b for c in (current, *self._kept.values()) for b in c.branches)
        at_hand = {id for branch in branches for id in (branch.id, branch.parent)}
        for item in await in_thread(traces.listed, MOST + len(at_hand)):
            if (id := item.path.stem) not in at_hand:
                self._paths[id] = item.path
                about = f"{item.when:%b %d %H:%M} · {item.backend} · {item.ending}"
                title = "(fork) " * item.fork + clip(item.task, 100)
                found.append({"id": id, "title": shown(title), "about": shown(about)})
        return found

    def take(self, id: str) -> Conversation | Path:
        if found := self._kept.pop(id, None) or self._paths.get(id):
            return found
        raise InputError("That conversation is open already, or is gone. Choose one of the list.")


def _entry(id: str, conversation: Conversation) -> Entry:
    tasks = (event.task for event in conversation.branch.events if isinstance(event, ev.RunStart))
    end = conversation.history.run.end
    about = f"{'demo' if conversation.demo else 'put away'} · {end.reason if end else 'unfinished'}"
    return {"id": id, "title": shown(clip(next(tasks, ""), 100)), "about": shown(about)}
