"""The tools that come with mini-agent."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from agent.tool import Tool
from tools.calculator import Calculator
from tools.files import CopyFile, EditFile, FindText, ListFiles, MoveFile, ReadFile, WriteFile
from tools.python import Python
from tools.search import Search
from tools.shell import Bash
from tools.tables import Query
from tools.web.fetch import HttpFetch
from tools.web.search import WebSearch
from tools.word_count import WordCount


def builtin_tools(
    *,
    notes: Path | None = None,
    workspace: Path,
    allow_hosts: Sequence[str] = (),
    searxng: str | None = None,
    sandbox: bool = True,
    private: Sequence[Path] = (),
    code: Sequence[Path] = (),
    indexes: Path | None = None,
) -> list[Tool]:
    """Those that can work on this machine. None starts or reads anything until it is called.

    In the sandbox, a command cannot read the `private` folders or change the `code` files.
    `search` keeps its index in the folder `indexes`, or else in memory.
    """
    write, edit = WriteFile(workspace), EditFile(workspace)
    tools = [Calculator(), Search(notes, write.workspace, indexes), WordCount()]
    edit.shown = write.shown  # so that a change by one is no surprise to the other
    tools += [ReadFile(workspace), ListFiles(workspace), FindText(workspace), write, edit]
    tools += [CopyFile(workspace), MoveFile(workspace), Query(workspace)]
    if os.name == "posix" and any(os.access(f"{at}/bash", os.X_OK) for at in os.get_exec_path()):
        tools.append(Bash(workspace, sandbox=sandbox, private=private, code=code))
    if find_spec("pydantic_monty"):
        tools.append(Python(workspace))
    tools.append(HttpFetch(allow_hosts))
    if searxng or (os.name == "posix" and find_spec("ddgs")):
        tools.append(WebSearch(searxng))
    return tools
