"""The sandbox on Linux: namespaces where the system allows them, then Landlock and seccomp.

Landlock alone cannot take a file out of a folder that it allows, tell this machine from another,
or stop a chmod. Namespaces alone leave sockets, devices and other processes within reach.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import socket
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

assert sys.platform == "linux"

MARK = "hidden-by-the-sandbox"  # all that a hidden folder seems to hold
DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty", "shm")]
NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_NET = 0x20000, 0x8000000, 0x10000000, 0x40000000
BIND, PRIVATE = 0x5000, 0x44000  # flags of mount(), both recursive
READ_ONLY, NO_DEVICES = 1, 4  # attributes of a mount
RESOLVE_UNIX = 1 << 16  # Landlock's right to connect to a socket that was made outside
ROOT_KEEPS = 0b100_1101_1011  # its capabilities to own and change files, change user, bind a port
_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}  # its id, and socket()'s
_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *args: Any) -> None:
    passed = (os.fsencode(a) if isinstance(a, str | Path) else a for a in args)
    if _libc[name](*(ctypes.c_long(a) if isinstance(a, int) else a for a in passed)) < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def adopt_orphans() -> None:
    _call("prctl", 36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER


def _set(path: str, on: int, off: int = 0) -> None:
    attributes = struct.pack("4Q", on, off, 0, 0)
    _call("syscall", 442, -100, path, 0x8000, attributes, 32)  # mount_setattr, recursive


def _bind(source: str, path: str, attributes: int = 0) -> None:
    _call("mount", source, path, None, BIND, None)
    _set(path, attributes)


def isolate(plan: dict[str, Any]) -> None:
    """Get a network with only a loopback, and mounts that are read-only but for the plan's."""
    user, group = os.getuid(), os.getgid()
    try:  # root needs no user namespace, in which it could not open other users' files
        _call("unshare", NEW_MOUNTS | NEW_IPC | NEW_NET)
    except PermissionError:
        _call("unshare", NEW_MOUNTS | NEW_IPC | NEW_NET | NEW_USER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
    _call("mount", None, "/", None, PRIVATE, None)
    _set("/", READ_ONLY)
    for path in sorted(plan["writable"]):
        _bind(path, path)
        with contextlib.suppress(PermissionError):  # it was read-only before
            _set(path, 0, READ_ONLY)
    for path in plan["pinned"]:
        _bind(path, path)
    _call("mount", "tmpfs", "/dev/shm", "tmpfs", 0, None)
    _call("mount", "devpts", "/dev/pts", "devpts", 0, "ptmxmode=666")  # without the user's terminal


def cover(
    plan: dict[str, Any], folder: str, locked: list[str], fresh: bool, frozen: list[str]
) -> None:
    """Before each command, as a file may be new, and one that was replaced has lost its mount."""
    for path in reversed(plan.get("frozen", [])):
        with contextlib.suppress(OSError):
            _call("umount2", path, 2)
    for cache in plan["caches"] if fresh else ():
        with contextlib.suppress(OSError):
            _call("umount2", cache, 2)  # MNT_DETACH: a running job keeps the old one
        upper, work = tempfile.mkdtemp(dir=folder), tempfile.mkdtemp(dir=folder)
        layers = f"lowerdir={cache},upperdir={upper},workdir={work}"
        with contextlib.suppress(OSError):  # not every file system can do it
            _call("mount", "overlay", cache, "overlay", 0, layers + ",userxattr")
    for path in plan["hidden"]:
        if os.path.isdir(path) and not os.path.exists(f"{path}/{MARK}"):
            _call("mount", "tmpfs", path, "tmpfs", 0, None)
            Path(path, MARK).touch()
            _set(path, READ_ONLY)
        elif os.path.isfile(path):
            _bind("/dev/null", path, READ_ONLY | NO_DEVICES)
    for path in locked:
        if os.path.exists(path) and not os.statvfs(path).f_flag & os.ST_RDONLY:
            _bind(path, path, READ_ONLY)
    plan["frozen"] = [path for path in frozen if os.path.isdir(path)]  # for this command alone
    for path in plan["frozen"]:
        _bind(path, path, READ_ONLY)


def restrict(plan: dict[str, Any]) -> None:
    """From here on, this process and all that it starts are in the sandbox."""
    _call("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS, which also disarms sudo
    families = [socket.AF_NETLINK, *[socket.AF_UNIX] * _landlock(plan)]
    _only_sockets_of(families + [socket.AF_INET, socket.AF_INET6] * plan["namespaces"])
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    _call("capget", header, sets)
    kept = sets[1] & ROOT_KEEPS if os.getuid() == 0 else 0
    _call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))
    _call("prctl", 4, 0, 0, 0, 0)  # PR_SET_DUMPABLE: no command may look into this process


def _landlock(plan: dict[str, Any]) -> bool:
    """Returns whether it keeps out the Unix sockets of other programs."""
    import py_landlock as landlock
    from py_landlock.abi import get_supported_fs, get_supported_scope

    version, right = landlock.get_abi_version(), landlock.AccessFs
    if version < (2 if plan["namespaces"] else 3):  # it forbids moves, or misses a truncate()
        raise OSError("this kernel's Landlock is too old")
    known = int(get_supported_fs(version))
    read = right.READ_FILE | right.EXECUTE
    of_files = read | right.WRITE_FILE | right.TRUNCATE | right.IOCTL_DEV
    handled = known | RESOLVE_UNIX * (version >= 9)
    rules = landlock.create_ruleset(landlock.RulesetAttr(handled, 0, get_supported_scope(version)))

    def allow(path: str, rights: int) -> None:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            rights &= known if os.path.isdir(opened) else known & of_files
            landlock.add_rule(rules, landlock.PathBeneathAttr(rights, opened))
            os.close(opened)

    writable, hidden = [*plan["writable"], *DEVICES], plan["hidden"]
    if plan["namespaces"]:  # the mounts hide, and they keep all around a cache read-only
        writable += ["/dev/ptmx", "/dev/pts", *map(os.path.dirname, plan["caches"])]
        hidden = []
    allow("/", right.READ_DIR)
    for readable in _all_but([Path("/dev"), *map(Path, hidden)], Path("/")):
        allow(str(readable), read)
    for path in writable:
        allow(path, known)
    landlock.restrict_self(rules, None)
    return version >= 9


def _all_but(hidden: list[Path], path: Path) -> Iterator[Path]:
    if not any(other.is_relative_to(path) for other in hidden):
        yield path
    elif path not in hidden:
        with contextlib.suppress(OSError):
            for entry in path.iterdir():
                yield from _all_but(hidden, entry)


def _only_sockets_of(families: list[socket.AddressFamily]) -> None:
    """A seccomp filter. It refuses io_uring too, which can open a socket by itself."""
    machine, socket_call = _MACHINES[os.uname().machine]
    load, equal, at_least, give = 0x20, 0x15, 0x35, 0x06
    refuse, allow = (give, 0, 0, 0x50000 | errno.EPERM), (give, 0, 0, 0x7FFF0000)
    # Each is an operation, how many to skip if it holds and if it does not, and an operand.
    program = [(load, 0, 0, 4), (equal, 1, 0, machine), refuse]
    program += [(load, 0, 0, 0), (at_least, 1, 0, 0x40000000), (equal, 0, 1, 425), refuse]
    program += [(equal, 1, 0, socket_call), allow, (load, 0, 0, 16)]
    for family in families:
        program += [(equal, 0, 1, family), allow]
    program.append(refuse)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    _call("prctl", 22, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)
