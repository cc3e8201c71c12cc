"""Open the app, and give it the task if there is one."""

from argparse import Namespace

from tui.commands import demo, run, say, usage
from tui.commands.launch import launch, wants_app
from tui.session.controller import Controller
from tui.session.conversations import resuming
from tui.settings import Settings

USAGE = usage.Usage(
    "[TASK...]",
    "mini-agent --notes ~/notes --mcp servers.json",
    [*usage.CONVERSATION, usage.FORMAT, usage.STRICT, *usage.AGENT, *usage.SCREEN],
    sends_tasks=True,
)


def main(args: Namespace, settings: Settings) -> int:
    if wants_app(args):
        if args.resume == "":
            from tui.app.app import Resume

            if not (picked := Resume(Controller(settings)).run()):
                return 0
            args.resume = str(picked[1])
        earlier = resuming.wanted(args, settings)
        return launch(args, settings, task=" ".join(args.words), trace=earlier)
    if args.words or args.resume is not None or args.carry_on:
        return run.main(args, settings)
    say("The app needs a terminal, so this is a demo as text. See `mini-agent run --help`.")
    return demo.main(args, settings)
