"""A scripted live model, and short ways to read a run."""

from agent.backends.base import ModelInfo

# Python 3.11 can crash if it collects garbage while it reads the frames of another thread. That
# is rare, so this code makes it certain.
FRAGILE = """import gc, os, sys
def collecting(*_):
    caller = sys._getframe().f_back
    if caller and caller.f_code.co_name == "walk_stack":
        os._exit(11)
gc.callbacks.append(collecting)
gc.set_threshold(1)
"""


class Scripted:
    """Each reply is a text, a list of pieces or an exception. It keeps the requests it got."""

    def __init__(self, *replies, **info):
        self.replies, self.requests, self.info = list(replies), [], ModelInfo(**info)

    async def describe(self):
        return self.info

    async def complete(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        for piece in reply if isinstance(reply, list) else [reply]:
            if isinstance(piece, Exception):
                raise piece
            yield piece


async def collect(stream):
    return [event async for event in stream]


def of(events, kind):
    return [event for event in events if event.type == kind]
