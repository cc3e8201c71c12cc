"""The `bash` tool, its jobs and its sandbox."""

from tools.shell.bash import Bash

__all__ = ["Bash"]
