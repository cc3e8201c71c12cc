from pathlib import Path
from typing import Any

from agent.keys import child_environment
from agent.tool import Tool, ToolError
from tools.shell.sandbox import sandbox_for
from tools.workspace.paths import existing_folder

LONGEST = 100_000  # bytes of a command; Linux takes 128 KiB as one argument
_UNATTENDED = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}


class Bash(Tool):
    """Approval guards it. Without `sandbox`, a command can do whatever the user can."""

    name = "bash"
    description = "Run a shell command and get its output."
    source = "built-in"
    changes = network = True
    timeout = None  # it keeps its own limit, so that the output so far is not lost
    seconds = 120.0

    def __init__(self, workspace: Path, *, sandbox: bool = False) -> None:
        self.workspace = existing_folder(workspace, "workspace")
        self._prefix = sandbox_for(self.workspace) if sandbox else []

    def preview(self, args: dict[str, Any]) -> str:
        return str(args["command"])

    async def run(self, command: str) -> str:
        from tools.process import run_command

        if "\0" in command or len(command.encode()) > LONGEST:
            raise ToolError(f"a command must be at most {LONGEST:,} bytes, with no NUL.")
        env = child_environment() | _UNATTENDED
        try:
            done = await run_command(
                [*self._prefix, "bash", "-c", "--", command], self.seconds, env, self.workspace
            )
        except OSError as error:
            raise ToolError(f"bash could not start: {error}.") from None
        # The status goes first, where cutting a long observation cannot lose it.
        output = f"\n{done.output}".rstrip()
        if done.status == 0:
            return f"Exit status 0.{output}"
        if done.flooded:
            raise ToolError(f"stopped, as it printed too much.{output}")
        if done.status is None:
            raise ToolError(f"stopped at the time limit of {self.seconds:g} seconds.{output}")
        ending = (
            f"exit status {done.status}" if done.status > 0 else f"killed by signal {-done.status}"
        )
        raise ToolError(f"{ending}.{output}")
