"""The folder that the file tools are confined to."""

import contextlib
import os
import re
import unicodedata
from pathlib import Path

from agent.support.files import InputError
from agent.tool import ToolError

_SECRET_NAME = re.compile(
    r"""(?xs)
    \.env.* | id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).* | ssh_host_.*_key
    | .*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfvars|tfstate)
      (\.(bak|old|backup)|~)?
    | [._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token) | kubeconfig
    | \.?(credentials?|secrets?)(\.(json|toml|ya?ml|ini))? | \.?mcp\.json
    """
)
_TYPED_AS = dict(zip("‘’ʼ“”‐‑–\xa0\u202f", "'''\"\"---  ", strict=True))
_INVISIBLE = str.maketrans("", "", "\u200b\u200e\u200f\u2060\ufeff\xad")
_SECRET_FOLDERS = {".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", "gcloud"}
Stamp = tuple[int, ...]


def existing_folder(path: Path, role: str) -> Path:
    folder = Path(os.path.realpath(os.path.expanduser(path)))
    if not os.path.isdir(folder):
        problem = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise InputError(f"The {role} folder {path} {problem}. Give the path of a folder.")
    if not os.access(folder, os.R_OK | os.X_OK):
        raise InputError(f"The {role} folder {path} cannot be read. Check its permissions.")
    return folder


def stamp_of(path: Path | str) -> Stamp:
    """It differs once a file has been written, or a folder's names have changed."""
    with contextlib.suppress(OSError, ValueError):
        return (status := os.stat(path)).st_mtime_ns, status.st_size
    return ()


def is_secret(path: Path | str) -> bool:
    """Whether a file of this name usually holds keys or passwords."""
    *folders, name = str(path).lower().split(os.sep)
    return bool(_SECRET_NAME.fullmatch(name)) or not _SECRET_FOLDERS.isdisjoint(folders)


def holds_private_key(head: bytes) -> bool:
    return b" PRIVATE KEY" in head.partition(b"-----BEGIN")[2][:40]


def plain_text(text: str) -> str:
    """A text with its accents, quotes, hyphens and spaces as a keyboard types them."""
    for fancy, plain in () if text.isascii() else _TYPED_AS.items():
        text = text.replace(fancy, plain)
    return unicodedata.normalize("NFC", text)


def plain_name(name: str) -> str:
    """A name without the differences that nobody can see, or that no keyboard types."""
    return plain_text(unicodedata.normalize("NFKC", name)).translate(_INVISIBLE)


def as_on_disk(workspace: Path, path: Path) -> Path:
    """The path, with each part that is not there replaced by the one entry that looks like it.

    macOS puts a narrow space into a screenshot's name, and stores é as e and an accent.
    """
    found = workspace
    for part in path.relative_to(workspace).parts:
        if not os.path.lexists(found / part) and found.is_dir():
            with contextlib.suppress(OSError):
                alike = [name for name in os.listdir(found) if plain_name(name) == plain_name(part)]
                part = alike[0] if len(alike) == 1 else part
        found /= part
    return found


def confine(workspace: Path, path: str) -> Path:
    """Where `path` really leads, after `..` and symlinks, if that is inside the workspace."""
    if "\0" in path or len(path) > 4096:
        raise ToolError("that is not a valid path.")
    real = Path(os.path.realpath(workspace / os.path.expanduser(path.strip())))
    # Resolving stops at a loop of symlinks, and may leave others after it unresolved.
    if not real.is_relative_to(workspace) or any(map(os.path.islink, (real, *real.parents))):
        raise ToolError('that path is outside the workspace. Use a path inside it, such as ".".')
    return real
