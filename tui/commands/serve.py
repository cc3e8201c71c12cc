"""Offer the agent as a page in the browser, and as an OpenAI API."""

import asyncio
from argparse import Namespace
from contextlib import aclosing

from tui.commands import console, say, show, usage
from tui.session.controller import Controller
from tui.settings import Settings
from tui.web.chat_api import ChatApi
from tui.web.completions import api
from tui.web.controls import controls, tracing
from tui.web.driver import Driver
from tui.web.markup import theme_of
from tui.web.server import AUDIENCE_TOKEN, Address, Server, new_token, watching

DRIVER_TOKEN = 32  # letters: 160 bits
WRONG_KEY = "Wrong API key. It is the token in the link that `mini-agent serve` printed."
USAGE = usage.Usage(
    "", "mini-agent serve --notes ~/notes", [*usage.AGENT, *usage.SCREEN], sends_tasks=True
)


async def main(args: Namespace, settings: Settings) -> int:
    driver = Driver(Controller(settings), share_requests=bool(args.share_requests))
    chat = ChatApi(driver.controller, trace_token := new_token(DRIVER_TOKEN))
    theme = theme_of(settings)
    address, token = Address(args.host, args.port), new_token(DRIVER_TOKEN)
    sites = {token: [*watching(driver.feed, "driver", theme), *controls(driver, theme)]}
    links = [f"Open {address.link(token)}"]
    sites[trace_token] = [tracing(chat.traces, theme)]
    v1 = api(token, chat.routes, WRONG_KEY)
    if args.share:
        sites[token := new_token(AUDIENCE_TOKEN)] = watching(driver.audience, "audience", theme)
        links.append(f"Audience link (read-only): {address.link(token)}")
    server = Server(address, sites, v1)
    with address.socket:
        async with console.started(driver.controller.toolbox):
            await driver.find_backends()
            server.start()
            async with aclosing(server), aclosing(driver):
                show("\n".join([*links, *address.advice()]))
                which = "the first link" if args.share else "this link"
                say(f"For OpenAI clients: {address.link('v1')[:-1]}, with its token as the key.")
                say(f"Whoever has {which} can run the agent's tools as you. Ctrl+C ends it.")
                return await asyncio.Future()
