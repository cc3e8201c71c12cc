"""Learn the secrets in key files, so that they are hidden whichever tool shows them."""

import contextlib
import os
import re
import weakref
from pathlib import Path

from agent import keys
from agent.support.files import InputError, read_dotenv, read_text
from tools.workspace.paths import Stamp, is_secret, stamp_of
from tools.workspace.walking import GENERATED, MOST_NEAR, near_the_top

MOST_VALUES = 300  # of each kind in one file
LARGEST = 2**20  # bytes of a key file
IN_HOME = """~/.netrc ~/.pgpass ~/.npmrc ~/.pypirc ~/.git-credentials ~/.aws/credentials
    ~/.docker/config.json"""
_NO_SECRETS = r"(?i)\.(example|sample|template|dist|pub)$|^(known_hosts|authorized_keys)"
_SETTING = r"""(?x) (?<![\w.-]) ([\w.-]+) ["']? [ \t]* [=:] [ \t]*
    (?:"((?:\\.|[^"\\])*)"|'(.*?)'|([^\s{\[].*))"""
# A password in .netrc and in .pgpass, and a file that holds nothing but its secret.
_UNNAMED = r"(?m)\bpassword[ \t]+([^\s=:]\S*)|^(?:[^\s:]+:){4}(\S+)$|\A\s*([^\s=:]+=*)\s*\Z"
_RANDOM = r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[a-z])(?=[\w-]*[A-Z])(?=[\w-]*[^\W_]{16})[\w-]+"
_HASH = r"(?i)[\da-f-]{32,}"  # or a UUID


class KeyFiles:
    """Those in a workspace, the usual ones in the home folder, and any that a call names."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._found: list[str] = []  # in the workspace
        self._folders: dict[str, Stamp] = {str(workspace): ()}  # as they were when searched
        self._files: dict[str, Stamp] = {}  # as they were when read

    def learn(self, mentions: str) -> None:
        if any(stamp_of(folder) != stamp for folder, stamp in self._folders.items()):
            self._search()
        words = re.findall(r"""[^\s\0"'\\;|&<>()=@,:#]+""", mentions[:20_000])
        for name in dict.fromkeys([*self._found, *words, *IN_HOME.split()]):
            path = os.path.expanduser(name) if name.startswith("~/") else name
            file = os.path.join(self._workspace, path)
            if self._files.get(file, ()) != (stamp := stamp_of(file)) and os.path.isfile(file):
                with contextlib.suppress(InputError, OSError):
                    _learn_from(Path(file), is_secret(file.removeprefix(str(self._workspace))))
                self._files[file] = stamp

    def _search(self) -> None:
        top = str(self._workspace)
        folders, found = {top: stamp_of(top)}, []
        for entry in near_the_top(self._workspace):
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in GENERATED and len(folders) < MOST_NEAR:
                    folders[entry.path] = stamp_of(entry.path)
            elif is_secret(entry.path.removeprefix(top)):
                found.append(entry.path)
        self._found, self._folders = found, folders


_watched: weakref.WeakValueDictionary[Path, KeyFiles] = weakref.WeakValueDictionary()


def key_files_of(workspace: Path) -> KeyFiles:
    keys.watch(files := _watched.setdefault(workspace, KeyFiles(workspace)))
    return files


def _learn_from(file: Path, key_file: bool) -> None:
    """Any file may hold a private key, of which `tail` or `grep` shows lines that nothing marks."""
    if not 0 < file.stat().st_size <= LARGEST or re.search(_NO_SECRETS, file.name):
        return
    data = file.read_bytes()
    parts = keys.private_key_lines(data.decode("ascii", "replace"))
    lines = [part[0] for part in parts if keys.KEY_LINE.fullmatch(part[0])]
    keys.learn("\n".join(lines[:MOST_VALUES]), file.name)
    if not key_file or b"-----BEGIN" in data[:15]:  # a certificate is public
        return
    text = read_text(file, LARGEST)
    if ".env" in file.name.lower():
        _learn_dotenv(file)
    settings = [found for found in re.findall(_SETTING, text) if keys.names_a_secret(found[0])]
    for name, double, single, bare in settings[:MOST_VALUES]:
        keys.learn_variable(name, double or single or bare.partition(" #")[0], file.name)
    for groups in re.findall(_UNNAMED, text)[:MOST_VALUES]:
        keys.learn("".join(groups), "password", file.name)
    for value in [*keys.URL_PASSWORD.findall(text), *re.findall(_RANDOM, text)][:MOST_VALUES]:
        keys.learn(value, file.name)


def _learn_dotenv(file: Path) -> None:
    """Any value there may be a secret, whatever it is called."""
    for name, value in list(read_dotenv(file)[0].items())[:MOST_VALUES]:
        keys.learn_variable(name, value, file.name)
        plain = keys.ORDINARY_NAME.search(name) or re.match(r"[.~]?/|\w[\w+]*://", value)
        if len(value) >= keys.SHORTEST and not plain:
            mixed = len(value) >= 12 and re.search(r"\d", value) and re.search("[A-Za-z]", value)
            rare = bool(mixed) and not re.fullmatch(_HASH, value)
            keys.learn(value, name, file.name, everywhere=rare)
