"""Read, list, search and change files inside the workspace."""

from tools.files.edit import EditFile
from tools.files.find import FindText
from tools.files.listing import ListFiles
from tools.files.moving import CopyFile, MoveFile
from tools.files.read import ReadFile
from tools.files.write import WriteFile

__all__ = ["CopyFile", "EditFile", "FindText", "ListFiles", "MoveFile", "ReadFile", "WriteFile"]
