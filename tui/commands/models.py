"""List the models that run here with no server, or pull, import or remove one.

A new model's prompt is cached at once, for the flags that you give.
"""

from argparse import Namespace

from agent.backends import BackendError
from agent.backends.embedded import models
from agent.backends.embedded.models import Model, size_text
from agent.files import InputError
from tui.commands import console, say, show, usage
from tui.commands.usage import Usage
from tui.session.assembly import downloads
from tui.session.assembly.session import Session
from tui.settings import Choice, Settings, values

USAGE = Usage(
    "[pull [NAME] | import FILE | remove NAME]",
    "mini-agent models pull",
    [*usage.MODEL, *usage.TOOLS],
)


def main(args: Namespace, settings: Settings) -> int:
    match args.words:
        case [] | ["list"]:
            return _list()
        case ["pull"]:
            return console.until_done(_pull(models.DEFAULT.name, settings))
        case ["pull", name]:
            return console.until_done(_pull(name, settings))
        case ["import", file]:
            return console.until_done(_import(file, settings))
        case ["remove", name]:
            return console.until_done(_remove(name))
    raise InputError(
        "Use `mini-agent models`, or add one of: pull [NAME], import FILE, remove NAME."
    )


def _list() -> int:
    default = models.find()
    known = list(dict.fromkeys([*models.CATALOGUE, *models.installed()]))
    width = max(len(model.name) for model in known)
    rows = [("name", "size", "memory", "licence", "installed", "")]
    for model in known:
        size = model.file.stat().st_size if model.installed else model.size
        memory = size_text(model.memory) if model.memory else ""
        about = ", ".join(filter(None, ("default" * (model == default), model.about)))
        installed = "yes" if model.installed else "no"
        rows.append((model.name, size_text(size), memory, model.licence, installed, about))
    for name, size_, memory, licence, installed, about in rows:
        show(f"{name:<{width}}  {size_:>6}  {memory:>6}  {licence:<10}  {installed:<9}  {about}")
    say(f"Models are kept in {models.folder()}.\nGet one with: mini-agent models pull [NAME]")
    return 0


async def _pull(name: str, settings: Settings) -> int:
    if missing := downloads.missing(Choice("embedded", name)):
        say(downloads.details(missing))
        await downloads.pull(missing, console.ProgressLine())
    return await _warm_up(models.find(name), settings)


async def _import(file: str, settings: Settings) -> int:
    from agent.backends.embedded.install import import_file

    path = values.checked(values.path, file, "The file")
    line = console.ProgressLine()
    return await _warm_up(
        await downloads.with_progress(lambda r: import_file(path, r), line), settings
    )


async def _remove(name: str) -> int:
    from agent.backends.embedded.install import remove

    model = models.find(name)
    await downloads.with_progress(lambda report: remove(model, report), lambda line: None)
    show(f"Removed {model.name}.")
    return 0


async def _warm_up(model: Model, settings: Settings) -> int:
    """Build the prompt cache now, so that the first task does not wait for it."""
    choice = settings.choose(f"embedded:{model.path or model.name}")
    session = Session(settings, None, console.ProgressLine())
    async with console.started(session.toolbox):
        try:
            await session.warm_up(choice)
        except BackendError as error:
            say(f"mini-agent: {model.name} is installed, and does not run here. {error}")
            return 1
        finally:
            await session.aclose()
    flags = f" --model {model.path or model.name}" * (model != models.find())
    show(f'{model.name} is ready. Try: mini-agent run "What is 4817 * 293?"{flags}')
    return 0
