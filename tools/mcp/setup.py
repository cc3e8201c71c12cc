"""What all of a user's servers share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools.host import Host
from tools.mcp.inputs import Inputs


@dataclass(frozen=True)
class Setup:
    workspace: Path
    folder: Path  # for saved images, and the tokens of sign-ins
    host: Host
    inputs: Inputs
    on_change: Callable[[], None]
