"""Play saved runs against today's tools, and fail if an observation has changed."""

from argparse import Namespace
from pathlib import Path

from agent import Decision, Pause
from agent.support.files import InputError
from tools.tool_search import offer
from tools.workspace.walking import walk
from tui import testing
from tui.commands import console, show, usage
from tui.commands.usage import Flag, Usage
from tui.session.assembly.toolbox import Toolbox
from tui.session.conversations import script
from tui.settings import Settings

USAGE = Usage(
    "FILE|DIR...",
    "mini-agent test replays --tools my_tools.py",
    [Flag("--update", "accept the new observations"), *usage.TOOLS],
)


async def main(args: Namespace, settings: Settings) -> int:
    paths = [file for word in args.words for file in _scripts(Path(word))]
    saved = {path: testing.load(path) for path in paths}
    toolbox, failed = Toolbox(settings), 0

    def hook(pause: Pause) -> Decision:
        judged = toolbox.approvals.judge(pause)
        return judged if isinstance(judged, Decision) else Decision(not judged.needs_approval)

    async with console.started(toolbox):
        for path, run in saved.items():
            toolbox.forget()
            problems, today = await testing.check(run, offer(toolbox.offered(), None), hook)
            verdict = "FAILED" if problems else "ok"
            if problems and today and args.update:
                if path.suffix.lower() == ".jsonl":
                    raise InputError(f"{path} is a trace, which is never changed. Save it first.")
                script.save(today, path)
                verdict = "updated"
            failed += verdict == "FAILED"
            show("\n".join([f"{verdict} {path}", *problems]))
    show(f"{len(saved) - failed} passed, {failed} failed")
    return int(failed > 0)


def _scripts(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in map(Path, walk(path)) if file.suffix.lower() == ".json")
    if not found:
        raise InputError(f"{path} holds no saved runs (.json). Save one from the app, with ctrl+s.")
    return found
