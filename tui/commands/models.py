"""List the models that run here with no server, or pull, import or remove one.

A new model's prompt is cached at once, for the flags that you give.
"""

from argparse import Namespace
from contextlib import aclosing
from functools import partial

from agent.backends import BackendError, catalogue
from agent.backends.catalogue import EMBEDDING, Model
from agent.support.files import InputError
from agent.support.text import size_text
from tui.commands import console, say, show, usage
from tui.session.assembly import downloads
from tui.session.assembly.session import Session
from tui.settings import Choice, Settings, values

USAGE = usage.Usage(
    "[pull [NAME] | import FILE | remove NAME]",
    "mini-agent models pull",
    [*usage.MODEL, *usage.TOOLS],
)


async def main(args: Namespace, settings: Settings) -> int:
    if args.words in ([], ["list"]):
        return _list()
    from agent.backends.embedded import install  # the hub's library is slow to import

    match args.words:
        case ["pull", EMBEDDING.name]:
            await downloads.pull(EMBEDDING, console.ProgressLine())
            show(f"{EMBEDDING.name} is ready. `search` now goes by meaning too.")
            return 0
        case ["pull"] | ["pull", _]:
            name = "".join(args.words[1:]) or catalogue.DEFAULT.name
            if missing := downloads.missing(Choice("embedded", name)):
                say(downloads.details(missing))
                await downloads.pull(missing, console.ProgressLine())
            return await _warm_up(catalogue.find(name), settings)
        case ["import", file]:
            copy = partial(install.import_file, values.checked(values.path, file, "The file"))
            model = await downloads.with_progress(copy, console.ProgressLine())
            return await _warm_up(model, settings)
        case ["remove", name]:
            model = EMBEDDING if name == EMBEDDING.name else catalogue.find(name)
            await downloads.with_progress(partial(install.remove, model), lambda line: None)
            show(f"Removed {model.name}.")
            return 0
    raise InputError(f"`mini-agent models` takes {USAGE.words}.")


def _list() -> int:
    default = catalogue.find()
    known = list(dict.fromkeys([*catalogue.CATALOGUE, *catalogue.installed(), EMBEDDING]))
    width = max(len(model.name) for model in known)
    rows = [("name", "size", "memory", "licence", "installed", "")]
    for model in known:
        size = model.file.stat().st_size if model.file.is_file() else model.size
        memory = size_text(model.memory) if model.memory else ""
        about = ", ".join(filter(None, ("default" * (model == default), model.about)))
        installed = "yes" if model.installed else "no"
        rows.append((model.name, size_text(size), memory, model.licence, installed, about))
    for name, size_, memory, licence, installed, about in rows:
        show(f"{name:<{width}}  {size_:>6}  {memory:>6}  {licence:<10}  {installed:<9}  {about}")
    say(f"Models are kept in {catalogue.folder()}.\nGet one with: mini-agent models pull [NAME]")
    return 0


async def _warm_up(model: Model, settings: Settings) -> int:
    """Build the prompt cache now, so that the first task does not wait for it."""
    choice = settings.choose(f"embedded:{model.path or model.name}")
    session = Session(settings, None, console.ProgressLine())
    async with console.started(session.toolbox), aclosing(session):
        try:
            await session.warm_up(choice)
        except BackendError as error:
            say(f"mini-agent: {model.name} is installed, and does not run here. {error}")
            return 1
    flags = f" --model {model.path or model.name}" * (model != catalogue.find())
    show(f'{model.name} is ready. Try: mini-agent run "What is 4817 * 293?"{flags}')
    return 0
