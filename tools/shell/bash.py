import asyncio
import copy
import shlex
import shutil
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agent.calling.context import CALL
from agent.keys import child_environment, learn_variable, redact
from agent.support.threads import in_thread
from agent.tool import Tool, ToolError
from tools.shell.jobs import FLOOD, Job, Keeper
from tools.shell.sandbox import Sandbox
from tools.workspace.paths import existing_folder

LONGEST = 100_000  # bytes of a command; Linux takes 128 KiB in one variable
LONGEST_WAIT = 3600  # seconds
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL"), "false"),
    **dict.fromkeys(("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),  # git's own text stands
    **dict.fromkeys(("GIT_ASKPASS", "SUDO_ASKPASS", "GPG_TTY"), ""),
    **dict.fromkeys(("SSH_ASKPASS_REQUIRE", "GCM_INTERACTIVE"), "never"),
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
# The command is in no argument, where its own `pkill -f` would find it. The shell's last act is to
# write down its variables: in a trap for an `exit`, and after the command in case it set a trap.
_SHELL = (
    "export -n _RUN _STATE;"
    ' _save() { local status=$?; set +x; export PWD; /usr/bin/env -0 >&"$_STATE"; exit $status; };'
    ' trap "{ _save; } 2>/dev/null" EXIT; eval "$_RUN"; { (_save); } 2>/dev/null'
)
_STOPPED = (
    "[The sandbox may have stopped this. In it, a command writes only in the workspace and /tmp, "
    "reads no keys, may be kept from changing .git, and has a network of its own. "
    "If the task needs more, call bash again with outside=true, which asks the user.]"
)
_HELD = (
    "[The sandbox took back the change to {}, as that file can run code later. The new version "
    "is {}. To move it into place, call bash with outside=true, which asks the user.]"
)
_JOB = "[A job runs on in the background. Its output goes to {}. To stop it, run{}: kill {}]"


class Bash(Tool):
    name = "bash"
    description = (
        "Run a shell command and get its output.\n\n"
        "The folder and exported variables last from call to call. A job started with & runs on "
        "until the conversation ends. There is no terminal and no input. `timeout` is in seconds, "
        f"up to {LONGEST_WAIT}."
    )
    source = "built-in"
    changes = network = True
    advanced = ("timeout", "outside")
    timeout = None  # it keeps its own limit, so that the output so far is not lost

    def __init__(
        self,
        workspace: Path,
        *,
        sandbox: bool = True,
        private: Sequence[Path] = (),
        code: Sequence[Path] = (),
    ) -> None:
        self.workspace = existing_folder(workspace, "workspace")
        self.sandbox, self.sandboxed = Sandbox(self.workspace, private, code), sandbox
        if sandbox:
            self.description += (
                "\n\nA command runs in a sandbox. It writes only in the workspace and /tmp, cannot "
                "read keys, and reaches only servers that were started in the sandbox. For "
                "anything else, such as a download, a system service or a server that the user "
                "will open, set `outside`, which asks the user."
            )
        self._program = shutil.which("bash") or "bash"  # whatever PATH becomes
        self._keepers: dict[bool, Keeper] = {}  # by whether it is the sandbox's
        weakref.finalize(self, _close, self._keepers)  # for a program that never calls aclose
        self._starting = threading.Lock()
        self.impossible = ""  # why there can be no sandbox
        # Whether a command must leave git's history alone, which undo could not bring back.
        self.keeps_history: Callable[[str], bool] = lambda command: False
        self.reset()

    def reset(self) -> None:
        """End the jobs, and go back to the workspace and the user's own variables."""
        _close(self._keepers)
        self._changed: dict[str, str | None] = {}  # by the commands so far; None is unset
        self._previewed: dict[str, str] = {}  # by command: the setting that a person was shown
        self._stale_caches = True  # a command outside may have added to the real ones

    async def aclose(self) -> None:
        self.reset()

    def jobs(self) -> list[Job]:
        return [job for keeper in list(self._keepers.values()) for job in keeper.running()]

    def for_the_user(self) -> "Bash":
        """With no sandbox, and nothing that the model has set. Its jobs are listed with ours."""
        twin = copy.copy(self)
        twin.sandboxed, twin._changed, twin._previewed = False, {}, {}
        self._stale_caches = True
        return twin

    def uncontained(self, args: dict[str, Any]) -> str:
        """Why this call would run with all the user's rights, although they want the sandbox."""
        if not self.sandboxed:
            return ""
        if args.get("outside") not in (None, False) and not self.impossible:
            return "It runs OUTSIDE the sandbox, with all your rights."
        if not self.impossible:
            try:
                self._keeper(True)
                return ""
            except OSError as error:
                self.impossible = str(error)
        return f"No sandbox is possible here ({self.impossible}). It runs with all your rights."

    @property
    def setting(self) -> str:
        """The folder and variables that earlier commands have left, which can change what runs."""
        return "\n".join(
            f"unset {name}" if value is None else f"{name}={shlex.quote(value)}"
            for name, value in sorted(self._changed.items())
        )

    def preview(self, args: dict[str, Any]) -> str:
        command, label, shown = str(args["command"]), "In ", self._changed.get("PWD")
        self._previewed.pop(command, None)
        if self.uncontained(args):
            label, shown = "Earlier commands have set:\n", self.setting
            self._previewed[command] = shown
        return f"{command}\n\n{label}{redact(shown)}" if shown else command

    def _keeper(self, inside: bool) -> Keeper:
        with self._starting:
            if inside in self._keepers and not self._keepers[inside].alive:
                self._keepers.pop(inside).close()
            # Landlock alone keeps out a file that is newer than its rules, such as an install.
            boxed = not (inside or self.sandbox.namespaces) and self._keepers.get(True)
            if boxed and not boxed.running():
                self._keepers.pop(True).close()
            if inside not in self._keepers:
                self._keepers[inside] = self.sandbox.start() if inside else Keeper({})
                self._stale_caches = True
            return self._keepers[inside]

    async def run(self, command: str, timeout: float = 120, outside: bool = False) -> str:
        if "\0" in command or len(command.encode()) > LONGEST:
            raise ToolError(f"a command must be at most {LONGEST:,} bytes, with no NUL.")
        if not 0 < timeout <= LONGEST_WAIT:
            raise ToolError(f"timeout is up to {LONGEST_WAIT} seconds. For more, use a job (&).")
        if self._previewed.pop(command, self.setting) != self.setting:
            raise ToolError("not run, as the folder or a variable has changed since its approval.")
        inside = self.sandboxed and not await in_thread(self.uncontained, {"outside": outside})
        usual = child_environment() | _UNATTENDED | {"PWD": str(self.workspace)}
        prefix: list[str] = []
        before: dict[Path, bytes] = {}
        try:
            keeper = await in_thread(self._keeper, inside)
            if inside:
                plan = keeper, self._stale_caches, self.keeps_history(command)
                prefix, before = await in_thread(self.sandbox.prepare, *plan)
                usual |= self.sandbox.variables(keeper)
            self._stale_caches = not inside
            env = {k: v for k, v in (usual | self._changed).items() if v is not None}
            shell = [*prefix, self._program, "-c", _SHELL, "bash"]
            job = Job(keeper, command, shell, env | {"_RUN": command})
        except OSError as error:
            self._changed.pop("PWD", None)
            raise ToolError(f"bash could not start: {error}. It is in the workspace now.") from None
        try:
            status, ending = await _follow(job, timeout)
            output = job.output().rstrip()
            self._remember(job.variables(), usual)
        finally:
            job.awaited = False
            if job.status is None:
                job.stop()
            held = await in_thread(self.sandbox.hold_back, before) if inside else {}

        notes = [_HELD.format(*pair) for pair in held.items()]
        if inside and self.sandbox.may_have_stopped(command, output, status or 0):
            notes.append(_STOPPED)
        if status is not None and job in keeper.running():  # one that was killed may linger
            pids = " ".join(str(process.pid) for process in job.processes[:20])
            where = " outside" if self.sandboxed and not inside else ""
            notes.append(_JOB.format(job.log, where, pids))
        else:
            job.log.unlink(missing_ok=True)
        # The status goes first and the notes last, where cutting a long observation keeps them.
        text = "\n".join(filter(None, [f"{ending}.", output, *notes]))
        if status != 0 or held:
            raise ToolError(text)
        return text

    def _remember(self, now: dict[str, str], usual: dict[str, str]) -> None:
        if "PWD" in now:  # or the shell had no time to write them down
            names = {*now, *usual} - {"_", "SHLVL", "OLDPWD", "PS1", "PS2"}  # bash's own
            self._changed = {
                name: now.get(name) for name in names if now.get(name) != usual.get(name)
            }
            for name, value in self._changed.items():
                learn_variable(name, value or "")


def _close(keepers: dict[bool, Keeper]) -> None:
    while keepers:
        keepers.popitem()[1].close()


async def _follow(job: Job, seconds: float) -> tuple[int | None, str]:
    """Show the output until the shell ends. Returns its status, and that in words."""
    ended = asyncio.ensure_future(in_thread(job.wait))
    while not (await asyncio.wait([ended], timeout=0.1))[0]:
        if call := CALL.get():
            call.latest = job.last_lines(50)
        if job.size > FLOOD:
            return None, "stopped, as it printed too much"
        if time.monotonic() - job.began > seconds:
            return None, f"stopped at the time limit of {seconds:g} seconds"
    await in_thread(job.copying.join, 0.3)  # a job may hold the pipe for ever
    match job.status:
        case None:
            return None, "it killed the shell, which ends every job"
        case 0:
            return 0, "Exit status 0"
        case status:
            return status, f"exit status {status}" if status > 0 else f"killed by signal {-status}"
