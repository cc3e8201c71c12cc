"""`mini-agent serve` and `mini-agent export`."""

import asyncio
import itertools
import os
import re
import sys
from argparse import Namespace
from pathlib import Path

from agent import trace
from agent.files import InputError, decode, write_bytes
from tui.commands import say, show, writing
from tui.session.conversations import traces
from tui.settings import Settings
from tui.web.address import Address, new_token
from tui.web.export import as_html, as_markdown
from tui.web.page import theme_of
from tui.web.share import AUDIENCE_TOKEN

DRIVER_TOKEN = 32  # letters: 160 bits
WRONG_KEY = "Wrong API key. It is the token in the link that `mini-agent serve` printed."
FORMATS = {"html": "html", "md": "md", "markdown": "md"}


def serve_command(args: Namespace, settings: Settings) -> int:
    from tui.commands import console
    from tui.session.controller import Controller
    from tui.web.chat_api import ChatApi, failure
    from tui.web.controls import controls, tracing
    from tui.web.driver import Driver
    from tui.web.server import Api, Server, watching

    if args.words:
        raise InputError("`mini-agent serve` takes no task. Type it in the page.")
    if settings.choice.backend == "human":
        raise InputError("The human backend needs a terminal. Serve with another --backend.")
    driver = Driver(Controller(settings), share_requests=bool(args.share_requests))
    theme = theme_of(settings)
    address, token = Address(args.host, args.port), new_token(DRIVER_TOKEN)
    sites = {token: [*watching(driver.feed, "driver", theme), *controls(driver, theme)]}
    links = [f"Open {address.link(token)}"]
    chat = ChatApi(driver.controller, trace_token := new_token(DRIVER_TOKEN))
    sites[trace_token] = [tracing(chat.traces, theme)]
    api = Api(token, chat.routes, failure(401, WRONG_KEY))
    if args.share:
        sites[token := new_token(AUDIENCE_TOKEN)] = watching(driver.audience, "audience", theme)
        links.append(f"Audience link (read-only): {address.link(token)}")
    server = Server(address, sites, api)

    async def main() -> int:
        async with console.started(driver.controller.toolbox):
            await driver.find_backends()
            server.start()
            try:
                show("\n".join([*links, *address.advice()]))
                which = "the first link" if args.share else "this link"
                say(f"For OpenAI clients: {address.link('v1')[:-1]}, with its token as the key.")
                say(f"Whoever has {which} can run the agent's tools as you. Ctrl+C ends it.")
                return await asyncio.Future()
            finally:
                await driver.aclose()
                await server.aclose()

    with address.socket:
        return console.until_done(main())


def export_command(args: Namespace, settings: Settings) -> int:
    if len(args.words) != 1:
        raise InputError("Name one trace: mini-agent export ID|FILE|last")
    by_name = FORMATS.get(Path(args.output or "").suffix[1:].lower(), "html")
    if (format := FORMATS.get((args.format or by_name).lower())) is None:
        raise InputError(f"--format must be html or md for an export, not {args.format!r}.")
    found = trace.read(source := traces.find(args.words[0]))
    if found.warning:
        say(found.warning)
    text = as_markdown(found) if format == "md" else as_html(found, theme_of(settings)).html
    if args.output == "-":
        with writing():
            sys.stdout.buffer.write(text.encode())
        return 0
    path = Path(os.path.expanduser(args.output or f"{source.stem}.{format}"))
    try:
        if not args.output:
            path = _claim(path)
        elif _is_trace(path):
            which = "the trace itself" if path.samefile(source) else "a trace"
            raise InputError(f"{path} is {which}. Choose another --output.")
        if path.exists() and not path.is_file():
            path.write_bytes(text.encode())  # a pipe or a device is written to, not replaced
        else:
            write_bytes(path, text.encode("utf-8", "replace"), mode=source.stat().st_mode & 0o666)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Pass another --output.") from None
    show(str(path))
    return 0


def _is_trace(path: Path) -> bool:
    """Of any version, so not by `trace.check`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rf'\s*{{.*"format":\s*"{trace.FORMAT}"', decode(file.read(1000)).text))


def _claim(wanted: Path) -> Path:
    """Make an empty file with this name, or with the next one that is free."""
    path = wanted
    for number in itertools.count(2):
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path
