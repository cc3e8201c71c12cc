"""Tools that only the demos use."""

import tempfile
from pathlib import Path

from agent import Tool, ToolError, tool
from tools.files import WriteFile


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
