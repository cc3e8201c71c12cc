"""The workspace as the `python` tool sees it. A mount would show it the secrets too."""

import os
from pathlib import Path
from typing import Any

from agent.keys import redact
from agent.support.files import InputError, read_text
from agent.tool import ToolError
from tools.files.base import require_file
from tools.workspace.documents import is_document, read_document
from tools.workspace.paths import confine, existing_folder, is_secret
from tools.workspace.walking import GENERATED, walk

LARGEST = 64 * 2**20  # bytes of a file


class Reading:
    """Answers Monty's calls to the operating system."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = existing_folder(workspace, "workspace")
        self.top = "/" + self._workspace.as_posix().lstrip("/")

    def __call__(self, *, name: str, args: tuple[Any, ...], **rest: Any) -> Any:
        import pydantic_monty as monty

        if not name.startswith(("Path.", "open")):
            return monty.NOT_HANDLED
        path = str(getattr(args[0], "path", args[0]))
        try:
            real = confine(self._workspace, os.path.relpath(path, self.top))
            match name.removeprefix("Path."):
                case "exists" | "is_file" | "is_dir" | "is_symlink" as test:
                    return getattr(real, test)()
                case "resolve" | "absolute":
                    return path
                case "stat":
                    status = real.stat()
                    return monty.StatResult(*status[:8], status.st_mtime, status.st_ctime)
                case "iterdir":
                    return [args[0] / name for name in sorted(os.listdir(real))]
                case "scan":
                    inside = [real, *map(Path, walk(real, lambda f: f.name not in GENERATED))]
                    names = ("/".join(each.relative_to(real).parts) for each in inside)
                    kinds = ((each.is_dir(), each.is_file(), each.is_symlink()) for each in inside)
                    return [(name, *kind) for name, kind in zip(names, kinds, strict=True)]
                case "open" if not set(args[1]) - set("rtb"):
                    real.stat()
                    return monty.MontyFileHandle(path, args[1])
                case "read_text":
                    return self._text(real, path)
                case "read_bytes":
                    return self._text(real, path).encode()
        except (ToolError, InputError) as error:
            raise PermissionError(str(error)) from None
        raise PermissionError("this tool only reads. Use write_file.")

    def _text(self, file: Path, path: str) -> str:
        require_file(file)
        file.stat()
        if is_secret(file) or is_secret(path):
            raise ToolError("that file may hold secrets. Use read_file, which asks the user.")
        return redact(read_document(file).text if is_document(file) else read_text(file, LARGEST))
