"""Find a model by its name: in the catalogue, in our folder, as a file, or on the hub."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from agent.backends.catalogue import CATALOGUE, DEFAULT, Model, folder
from agent.support.files import InputError
from agent.support.text import clip, size_text

__all__ = ["CATALOGUE", "DEFAULT", "Model", "folder"]  # so that one import serves a caller

ON_THE_HUB = r"(\w[\w.-]{0,95}/\w[\w.-]{0,95}):(\w{1,20})"  # owner/repo:quant


def prompts_folder() -> Path:
    return folder() / "prompts"


def named(name: str) -> Model:
    """The model that is kept in our folder under this name, or would be."""
    listed = next((model for model in CATALOGUE if model.name == name.lower()), None)
    if hub := re.fullmatch(ON_THE_HUB, name):
        return Model(name, repo=hub[1], quant=hub[2])
    return listed or Model(name.lower())


def stored_as(file: Path) -> Model:
    """The model that a file of this name is, once it is in our folder."""
    return named(unquote(file.name).lower().removesuffix(".gguf"))


def installed() -> list[Model]:
    """The default model comes first, then the larger before the smaller."""
    found = [stored_as(file) for file in folder().glob("*.gguf")]
    return sorted(
        (model for model in found if model.installed),
        key=lambda model: (model != DEFAULT, -model.file.stat().st_size),
    )


def find(name: str = "") -> Model:
    """The model for a name, a GGUF file or `owner/repo:quant`. With no name, the default."""
    name = name.strip()
    if not name:
        return next(iter(installed()), DEFAULT)
    path = Path(os.path.expanduser(name))
    model = named(name)
    if model.installed or model.repo or model.weights:
        return model
    if os.path.isfile(path) and (path.suffix.lower() == ".gguf" or path.name != name):
        return Model(path.name, path=path.absolute())
    if path.suffix.lower() == ".gguf":
        raise InputError(f"There is no file {clip(name, 200)}. Check the path.")
    names = ", ".join(dict.fromkeys(model.name for model in (*CATALOGUE, *installed())))
    raise InputError(
        f"There is no model {clip(name, 80)!r}. Use one of {names}, a GGUF file, or "
        "owner/repo:quant."
    )


def is_ours(name: str, *, or_missing: bool) -> bool:
    """Whether `--model NAME` is meant for this backend. A missing file may be a server's."""
    try:
        find(name)
    except InputError:
        return or_missing and name.lower().endswith(".gguf")
    return True


def how_to_pull(model: Model) -> str:
    size = f" ({size_text(model.size)})" if model.size else ""
    return f"{model.name}{size} is not installed. Run: mini-agent models pull {model.name}"
