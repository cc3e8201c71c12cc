"""The commands that open a screen or wait for the person. The keymap says `do('undo')`."""

from collections.abc import Awaitable, Callable

from tui.app import everyday, rewind, running
from tui.app.screens import lists

COMMANDS: dict[str, Callable[..., Awaitable[None]]] = {
    "backend": running.change_backend,
    "breakpoints": rewind.breakpoints,
    "tools": lists.Tools.show,
    "guards": lists.Guards.show,
    "jobs": lists.Jobs.show,
    "open": rewind.open_trace,
    "traces": rewind.browse,
    "save": rewind.save,
    "by_hand": everyday.by_hand,
    "undo": everyday.undo,
    "redo": everyday.redo,
    "diff": everyday.diff,
    "instructions": everyday.instructions,
    "memory": everyday.memory,
    "reveal": everyday.reveal,
    "inspect": rewind.inspect,
    "edit": rewind.edit,
    "rerun": rewind.rerun,
    "fork_backend": rewind.fork_backend,
    "fork_instructions": rewind.fork_instructions,
    "branch": rewind.switch,
    "compare": rewind.compare_branches,
}
