"""Offer the agent as an MCP server on stdio. Its one tool, `ask`, takes a task."""

import asyncio
import os
from argparse import Namespace
from contextlib import aclosing

from tui.commands import console, usage
from tui.session.controller import Controller
from tui.settings import Settings

USAGE = usage.Usage("", "mini-agent mcp --profile box --read-only", usage.AGENT)


async def main(args: Namespace, settings: Settings) -> int:
    from tui.mcp_server import server_for  # the SDK is slow to import

    controller = Controller(settings)
    server = server_for(controller)
    try:
        async with console.started(controller.toolbox, wait=False), aclosing(controller):
            serving = asyncio.create_task(server.run_stdio_async())
            try:
                await asyncio.shield(serving)
            finally:
                serving.cancel()
                await asyncio.wait([serving], timeout=1)  # for the runs to end their traces
    except asyncio.CancelledError:
        os._exit(130)  # the SDK has a thread that waits on stdin, and would hold up the exit
    return 0
