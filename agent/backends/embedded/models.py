"""The catalogue of models, and the folder that holds the installed ones."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from agent.files import InputError
from agent.text import clip

MB = 10**6
ON_THE_HUB = r"(\w[\w.-]{0,95}/\w[\w.-]{0,95}):(\w{1,20})"  # owner/repo:quant


@dataclass(frozen=True)
class Model:
    """A catalogue entry has every field. Any other model has little more than a name."""

    name: str
    about: str = ""
    licence: str = ""
    size: int = 0  # bytes on disk
    memory: int = 0  # bytes while it runs
    repo: str = ""  # the hub repository that has its GGUF files
    quant: str = ""  # which of those to take
    weights: str = ""  # the repository of its original weights
    weights_size: int = 0
    converted_quant: str = "Q4_0"  # what the original weights are converted to
    protocol: Literal["auto", "text", "native"] = "auto"
    system_suffix: str = ""  # a switch that its chat template reads in the system prompt
    path: Path | None = None  # a file of the user's, outside our folder

    @property
    def file(self) -> Path:
        return self.path or folder() / f"{quote(self.name.lower(), safe='')}.gguf"

    @property
    def installed(self) -> bool:
        return os.path.isfile(self.file)


CATALOGUE = (
    Model(
        "smollm2-1.7b",
        about="quick on any laptop",
        licence="Apache-2.0",
        size=1060 * MB,
        memory=3000 * MB,
        repo="HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        quant="Q4_K_M",
        weights="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        weights_size=3420 * MB,
        converted_quant="Q8_0",  # Q4_0 is quicker, and fails tasks that this solves
        protocol="text",
    ),
    Model(
        "smollm3-3b",
        about="larger and slower",
        licence="Apache-2.0",
        size=1920 * MB,
        memory=2900 * MB,
        repo="ggml-org/SmolLM3-3B-GGUF",
        quant="Q4_K_M",
        weights="HuggingFaceTB/SmolLM3-3B",
        weights_size=6170 * MB,
        protocol="text",
        # Otherwise its prompt opens with today's date, and the prompt cache lasts one day.
        system_suffix="\n/system_override",
    ),
    Model(
        "qwen3-4b",
        about="native tool calls; untested",
        licence="Apache-2.0",
        size=2500 * MB,
        memory=4100 * MB,
        repo="Qwen/Qwen3-4B-GGUF",
        quant="Q4_K_M",
        weights="Qwen/Qwen3-4B",
        weights_size=8060 * MB,
        protocol="native",
    ),
    Model(
        "smollm2-135m",
        about="only for checking an install",
        licence="Apache-2.0",
        size=145 * MB,
        memory=700 * MB,
        weights="HuggingFaceTB/SmolLM2-135M-Instruct",
        weights_size=271 * MB,
        converted_quant="Q8_0",
        protocol="text",
    ),
)
DEFAULT = CATALOGUE[0]


def folder() -> Path:
    from platformdirs import user_cache_path

    if own := os.environ.get("MINI_AGENT_MODELS"):
        return Path(os.path.expanduser(own)).absolute()
    return user_cache_path("mini-agent", appauthor=False) / "models"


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


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / MB:.0f} MB"


def how_to_pull(model: Model) -> str:
    size = f" ({size_text(model.size)})" if model.size else ""
    return f"{model.name}{size} is not installed. Run: mini-agent models pull {model.name}"
