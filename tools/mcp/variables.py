"""The ${...} variables in a server's entry, as Claude, Cursor and VS Code write them."""

import os
import re
from pathlib import Path

from agent import keys

INPUT = r"\$\{input:([^}]+)\}"  # these are filled in when the server starts


class Variables:
    def __init__(self, workspace: Path) -> None:
        self.unset: list[str] = []
        self._editors = {
            "workspaceFolder": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def expanded(self, text: str) -> str:
        text = re.sub(r"\$\{(?!input:)(?:env:)?([\w:]+?|/)(?::-([^}]*))?\}", self._value, text)
        return os.path.expanduser(text) if text.startswith("~/") else text

    def _value(self, match: re.Match[str]) -> str:
        value, default = self._editors.get(match[1], os.environ.get(match[1])), match[2]
        remember(match[1], value or "")
        if value is None and default is None:
            self.unset.append(match[1])
        return value or default or ""


def remember(name: str, value: str) -> None:
    """Keep a value off every screen and log, if its name says that it is secret."""
    if re.search(INPUT, value):
        return
    if name.upper().endswith(("KEY", "TOKEN", "SECRET", "AUTHORIZATION")):
        keys.remember(value.rpartition(" ")[2])  # without a "Bearer" before it
    if re.search(r"PASSWORD|PASSWD|PASSPHRASE|(^|_)PASS$|._PWD$", name.upper()):
        keys.remember(value)
