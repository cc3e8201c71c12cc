"""Play a recorded run. It needs no model and no network.

Names: capital, capitale, repair, parallel, runaway, stumble, invented, papers.
"""

import os
from argparse import Namespace
from pathlib import Path

from tui import demos
from tui.commands import run, until_done, usage
from tui.commands.launch import launch, wants_app
from tui.session.conversations import script
from tui.settings import Settings

USAGE = usage.Usage(
    "[NAME|FILE]",
    "mini-agent demo capital --presenter",
    [usage.FORMAT, usage.STRICT, *usage.AGENT, *usage.SCREEN],
)


def main(args: Namespace, settings: Settings) -> int:
    name = " ".join(args.words) or demos.NAMES[0]
    built_in = name.lower() in demos.NAMES or not os.path.exists(name)
    demo = demos.load(name) if built_in else script.load(Path(name))
    if wants_app(args):
        return launch(args, settings, demo=demo)
    settings.mcp = [] if built_in else settings.mcp
    return until_done(run.print_run(args, settings, lambda controller: controller.play(demo)))
