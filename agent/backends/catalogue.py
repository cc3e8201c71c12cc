"""The models that we know, how each one is best prompted, and how a name leads to one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from agent.support.files import InputError, own_folder
from agent.support.text import clip, size_text

MB = 10**6
LARGEST_SMALL = 4.6e9  # parameters; a model that is sold as 4B may have 4.3
ON_THE_HUB = r"(\w[\w.-]{0,95}/\w[\w.-]{0,95}):(\w{1,20})"  # owner/repo:quant


@dataclass(frozen=True)
class Prompting:
    """The defaults are for a model that we do not know: a short, plain prompt."""

    protocol: Literal["auto", "text", "native"] = "auto"
    system_suffix: str = ""  # a switch that its chat template reads in the system prompt


SMOLLM2 = Prompting("text")
# Without the suffix its prompt opens with today's date, and the prompt cache lasts one day.
SMOLLM3 = Prompting("text", system_suffix="\n/system_override")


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
    prompting: Prompting = Prompting()
    family: str = ""  # any model with this in its name is prompted in the same way
    path: Path | None = None  # a file of the user's, outside our folder
    originals: tuple[str, ...] = ()  # the files of its weights, if they are used as they are

    @property
    def file(self) -> Path:
        """A GGUF file, or the folder of the `originals`."""
        suffix = "" if self.originals else ".gguf"
        return self.path or folder() / (quote(self.name.lower(), safe="") + suffix)

    @property
    def download(self) -> str:
        """The size of its GGUF file, or of the original weights if the hub has only those."""
        sizes = filter(None, (self.size if self.repo else 0, self.weights_size))
        return " or ".join(size_text(size + sum(m.size for m in self.extras)) for size in sizes)

    @property
    def extras(self) -> list["Model"]:
        """What is still to be downloaded along with it."""
        return [EMBEDDING] * (self.prompting == SMOLLM3 and not EMBEDDING.installed)

    @property
    def with_size(self) -> str:
        return f"{self.name} ({self.download})" if self.download else self.name

    @property
    def installed(self) -> bool:
        return os.path.isfile(self.file.joinpath(*self.originals[:1]))


CATALOGUE = (
    Model(
        "smollm3-3b",
        licence="Apache-2.0",
        size=1920 * MB,
        memory=2900 * MB,
        weights="HuggingFaceTB/SmolLM3-3B",  # no `repo`: the scores are of our own conversion
        weights_size=6170 * MB,
        prompting=SMOLLM3,
        family="smollm3",
    ),
    Model(
        "smollm3-3b-gguf",
        about="the same, a smaller download; not scored",
        licence="Apache-2.0",
        size=1920 * MB,
        memory=2900 * MB,
        repo="ggml-org/SmolLM3-3B-GGUF",
        quant="Q4_K_M",
        prompting=SMOLLM3,
    ),
    Model(
        "smollm2-1.7b",
        about="a smaller model",
        licence="Apache-2.0",
        size=1060 * MB,
        memory=3000 * MB,
        repo="HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        quant="Q4_K_M",
        weights="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        weights_size=3420 * MB,
        converted_quant="Q8_0",  # Q4_0 is quicker, and fails tasks that this solves
        prompting=SMOLLM2,
        family="smollm2",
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
        prompting=Prompting("native"),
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
        prompting=SMOLLM2,
    ),
)
DEFAULT = CATALOGUE[0]
# Not a language model: it comes with the default one, and finds texts by their meaning.
EMBEDDING = Model(
    "granite-embedding",
    about="for search by meaning",
    licence="Apache-2.0",
    size=223 * MB,
    memory=400 * MB,
    weights="ibm-granite/granite-embedding-107m-multilingual",
    originals=("model.safetensors", "tokenizer.json"),
)
HOSTED_DEFAULTS = {"openai": "gpt-6-luna", "anthropic": "claude-haiku-5-5"}


def folder() -> Path:
    if own := os.environ.get("MINI_AGENT_MODELS"):
        return Path(os.path.expanduser(own)).absolute()
    return own_folder("cache") / "models"


def prompting_for(name: str) -> Prompting:
    """Also for a catalogue model under another's name for it, such as `SmolLM3-Q4_K_M.gguf`."""
    letters = re.sub(r"\W|_", "", name.lower())
    known = (m for m in CATALOGUE if m.name == name or (m.family and m.family in letters))
    return next((model.prompting for model in known), Prompting())


def parameters_in(text: str) -> float | None:
    """The size that a text such as "llama3.2:3b", "135M" or "8x7B" gives. Of several, the largest.

    Millions count from ten on, because "1M" in a name is the size of the window.
    """
    sizes = re.findall(r"(?i)(?<![a-z\d.])(?:(\d+)x|e)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])", text)
    counts = (int(n or 1) * float(size) * (1e9 if unit in "bB" else 1e6) for n, size, unit in sizes)
    return max((count for count in counts if count >= 1e7), default=None)


def is_small(name: str, parameters: float | None = None) -> bool | None:
    """By the size in its name, or else by the server's count. None if neither tells."""
    if size := parameters_in(name.rpartition("/")[2]) or parameters:
        return size <= LARGEST_SMALL
    return True if prompting_for(name) != Prompting() else None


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
    return f"{model.with_size} is not installed. Run: mini-agent models pull {model.name}"
