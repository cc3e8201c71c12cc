"""The built-in demos: scripts, and the tools that each one runs with."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from agent import Tool, ToolError, tool
from agent.support.files import InputError
from tools.calculator import Calculator
from tools.files import WriteFile
from tools.search import Search
from tools.tables import Query
from tools.word_count import WordCount
from tui.session.conversations import script

NAMES = ("capital", "capitale", "repair", "parallel", "runaway", "stumble", "invented", "papers")
PAPERS = Path(__file__).with_name("papers")


@tool
def list_alerts() -> str:
    """Simulated: list the alerts that are firing."""
    return "[simulated] DiskSpaceLow on db-2, mount /var/lib, firing for 25 minutes"


@tool
def query_metrics(query: str, source: str = "default") -> str:
    """Simulated: run a metrics query against a data source."""
    if source == "default":
        raise ToolError("[simulated] no default data source is set")
    raise ToolError(f"[simulated] {source} answered 503 Service Unavailable")


@tool
def list_data_sources() -> str:
    """Simulated: list the data sources."""
    return "[simulated] prometheus-main (metrics), loki (logs)"


class ScratchFile(Tool):
    """The real write_file, in a temporary folder. Nothing of yours is there to approve."""

    name = "write_file"
    description = "Write a text file, in a temporary folder that is then removed."

    def run(self, path: str, content: str) -> str:
        with tempfile.TemporaryDirectory(prefix="mini-agent-") as folder:
            return str(WriteFile(Path(folder)).run(path, content))


def load(name: str) -> script.Script:
    if name.lower() not in NAMES:
        raise InputError(f"There is no demo {name!r}. Use {', '.join(NAMES)}, or a script's path.")
    return replace(_script(name.lower()), tools=_tools_for(name.lower()))


def titles() -> dict[str, str]:
    return {name: _script(name).title for name in NAMES}


def _script(name: str) -> script.Script:
    path = Path(__file__).with_name(f"{name}.json")
    return script.from_json(json.loads(path.read_bytes()), path)


def _tools_for(name: str) -> list[Tool]:
    """A demo's tools are its own, so that it plays the same whatever the settings are."""
    if name in ("stumble", "invented"):
        return [list_alerts, query_metrics, list_data_sources]
    if name == "papers":
        return [Search(PAPERS), Query(PAPERS, keep=False)]
    basic = [Calculator(), Search(), WordCount()]
    return [*basic, ScratchFile()] if name == "repair" else basic
