"""Read, list and write files inside the workspace."""

from tools.files.listing import ListFiles
from tools.files.read import ReadFile
from tools.files.write import WriteFile

__all__ = ["ListFiles", "ReadFile", "WriteFile"]
