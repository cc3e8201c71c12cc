"""Put a model into the models folder, or take it out.

Work in progress stays in a folder of its own. One rename at the end installs the model, so half a
file is never loaded.
"""

import contextlib
import re
import shutil
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock

from agent.backends import catalogue
from agent.backends.base import BackendError
from agent.backends.catalogue import Model
from agent.backends.embedded import hub, prompt_cache
from agent.backends.embedded.engine import Engine
from agent.support.files import InputError
from agent.support.text import size_text

# Gets what is being done, the bytes done and their total. It may raise, to stop the work.
Report = Callable[[str, int, int], None]
ORIGINALS = ("config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors")
SPARE_DISK = 100 * 10**6  # bytes


def pull(model: Model, report: Report) -> None:
    """Download a model's GGUF file, or else convert its original weights."""
    with _working_on(model, report) as work:
        if model.installed:  # another pull was quicker
            return
        if model.originals:
            files = [file for file in hub.files_of(model.weights) if file.name in model.originals]
            if len(files) < len(model.originals):
                raise hub.Unavailable(f"{model.weights} lacks {' or '.join(model.originals)}.")
            _download(files, work, report, extra_disk=0)
            work.replace(model.file)
            return
        try:
            made = _download_gguf(model, work, report)
        except hub.Unavailable:
            if not model.weights:
                raise
            made = _convert_originals(model, work, report)
        made.replace(model.file)


def import_file(source: Path, report: Report) -> Model:
    """Copy a GGUF file into the models folder. It is named after the file."""
    if not source.is_file():
        raise InputError(f"There is no file {source}. Check the path.")
    model, size = catalogue.stored_as(source), source.stat().st_size
    with _working_on(model, report) as work:
        if model.installed:
            raise InputError(f"{model.name} is installed already. Remove it, or rename the file.")
        _check_disk(work, size)
        copy = work / "copy"
        try:
            with source.open("rb") as original, copy.open("wb") as out:
                while chunk := original.read(2**22):
                    out.write(chunk)
                    report("copying", out.tell(), size)
            report("checking", 0, 0)
            with contextlib.closing(Engine(copy, window=256)) as engine:
                engine.wait()
            copy.replace(model.file)
        except BackendError as error:
            raise InputError(str(error).replace(str(copy), str(source))) from None
        finally:
            shutil.rmtree(work)
    return model


def remove(model: Model, report: Report) -> None:
    """Delete a model, its prompt caches, and whatever an interrupted pull left."""
    if model.path:
        raise InputError(f"{model.path} is not in the models folder, so it is left alone.")
    with _working_on(model, report) as work:
        found = model.installed or any(work.iterdir())
        prompt_cache.clear(model.file)
        shutil.rmtree(model.file, ignore_errors=True)
        model.file.unlink(missing_ok=True)
        shutil.rmtree(work)
    if not found:
        raise InputError(f"{model.name} is not installed. `mini-agent models` lists what is.")


@contextlib.contextmanager
def _working_on(model: Model, report: Report) -> Iterator[Path]:
    """Wait until no other process works on this model, and give the folder to work in."""
    work = catalogue.folder() / "partial" / model.file.name

    def still_waiting() -> bool:
        report("waiting for another pull", 0, 0)
        return False

    try:
        work.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{work}.lock").acquire(cancel_check=still_waiting):
            work.mkdir(exist_ok=True)
            try:
                yield work
            finally:
                if model.installed:
                    shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot use {error.filename or catalogue.folder()}: {error.strerror or error}. "
            "MINI_AGENT_MODELS names another folder for models."
        ) from None


def _download_gguf(model: Model, work: Path, report: Report) -> Path:
    files = hub.files_of(model.repo) if model.repo else []
    files = [f for f in files if f.name.lower().endswith(".gguf") and "mmproj" not in f.name]
    ending = rf"(?i)(^|[-_.]){model.quant}\.gguf$"
    if not (matching := [file for file in files if re.search(ending, file.name)]):
        offered = ", ".join(file.name for file in files[:12]) or "no GGUF file"
        raise hub.Unavailable(f"{model.repo} has no single {model.quant} file. It has: {offered}.")
    file = min(matching, key=lambda file: len(file.name))
    _download([file], work, report, extra_disk=0)
    return work / file.name


def _convert_originals(model: Model, work: Path, report: Report) -> Path:
    from agent.backends.embedded.convert import convert

    listed = hub.files_of(model.weights)
    files = [file for file in listed if any(fnmatch(file.name, name) for name in ORIGINALS)]
    # The largest result, Q8_0, has a little over half the bytes of the originals.
    _download(files, work, report, extra_disk=int(0.55 * sum(file.size for file in files)))
    made = work / "converted"
    try:
        convert(work, made, model.converted_quant, lambda *done: report("converting", *done))
    except (ValueError, LookupError, FileNotFoundError) as error:
        shutil.rmtree(work)
        raise InputError(f"{model.weights} cannot be converted ({error}). {hub.STICK}") from None
    return made


def _download(files: list[hub.File], work: Path, report: Report, extra_disk: int) -> None:
    def on_disk() -> int:
        return sum(path.stat().st_size for file in files if (path := work / file.name).exists())

    total = sum(file.size for file in files)
    _check_disk(work, total - on_disk() + extra_disk)
    for file in files:
        hub.download(file, work / file.name, lambda: report("downloading", on_disk(), total))


def _check_disk(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size + SPARE_DISK:
        raise InputError(
            f"This needs {size_text(size + SPARE_DISK)} of disk, and {catalogue.folder()} has "
            f"{size_text(free)} free. Make room, or set MINI_AGENT_MODELS to another folder."
        )
