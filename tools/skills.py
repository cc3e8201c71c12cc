"""Skills: folders with a SKILL.md, whose text the model reads when it needs it.

A skill is text and nothing more. It runs nothing and approves nothing, whatever its header says.
"""

import re
from pathlib import Path
from typing import NamedTuple

from agent import Tool, ToolError
from agent.support.files import InputError, read_text
from agent.support.text import clip
from tools.workspace.paths import is_secret

LARGEST = 2**20  # bytes of one file
LONGEST_DESCRIPTION = 1024  # characters, as the format says
MOST = 200
_HEADER = r"(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)"


class Skill(NamedTuple):
    description: str
    file: Path


class Skills(Tool):
    name = "skill"
    description = "Read a skill's instructions, or with `file` another file in its folder."
    source = "built-in"

    def __init__(self, own: Path, workspace: Path) -> None:
        """Of two with one name, the user's `own` wins: a workspace may be somebody else's."""
        self.found: dict[str, Skill] = {}
        self.problems: list[str] = []
        theirs = _files_in(workspace / ".agents" / "skills")
        inside = (file for file in theirs if file.resolve().is_relative_to(workspace.resolve()))
        files = [*_files_in(own), *inside]
        if len(files) > MOST:
            self.problems.append(f"Only {MOST} of the {len(files)} skills are used. Remove some.")
        for file in files[:MOST]:
            try:
                self.found.setdefault(*_read(file))
            except InputError as error:
                self.problems.append(f"A skill is left out. {error}")

    def listing(self) -> str:
        lines = (f"- {name}: {skill.description}" for name, skill in self.found.items())
        return "\n".join([f"Skills. If one fits the task, first read it with {self.name}:", *lines])

    def run(self, name: str, file: str = "") -> str:
        if (skill := self.found.get(name.lower())) is None:
            raise ToolError(f"there is no skill {clip(name, 64)!r}. Use: {', '.join(self.found)}.")
        folder = skill.file.resolve().parent
        wanted = (folder / file).resolve() if file else skill.file
        if file and (not wanted.is_relative_to(folder) or is_secret(wanted)):
            raise ToolError("that file is outside the skill's folder, or holds keys.")
        text = read_text(wanted, LARGEST)
        if file:
            return text
        return f"The skill {name}, in the folder {folder}:\n{re.sub(_HEADER, '', text).strip()}"


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*/*") if file.name.lower() == "skill.md")


def _read(file: Path) -> tuple[str, Skill]:
    import yaml

    if not (header := re.match(_HEADER, read_text(file, LARGEST))):
        raise InputError(f"{file} must start with its name and description, between --- lines.")
    written = header[1].replace("\u00a0", " ")  # as pasted from a web page
    # People write "description: Use when: ...", which YAML takes only in a block.
    text = re.sub(r"(?im)^(description:)[ \t]+(?=[^\s\"'|>])", r"\1 >\n ", written)
    try:
        fields = {str(k).lower(): v for k, v in yaml.load(text, yaml.BaseLoader).items()}
    except (yaml.YAMLError, AttributeError, RecursionError):
        raise InputError(f"The header of {file} is not YAML. Write `key: value` lines.") from None
    name, description = fields.get("name") or file.parent.name, fields.get("description")
    if not (isinstance(name, str) and isinstance(description, str) and description.strip()):
        raise InputError(f"The header of {file} needs a line `description: when to use it`.")
    skill = Skill(clip(description, LONGEST_DESCRIPTION), file)
    return clip(name, 64).lower().replace(" ", "-"), skill
