"""The web server's address: its socket, its links, and the host names that it accepts."""

import contextlib
import errno
import getpass
import ipaddress
import os
import re
import socket

from agent.support.files import InputError
from agent.support.text import clip
from tui.settings import values

USUAL_PORT = 8742


class Address:
    def __init__(self, host: str | None, port: str | None) -> None:
        """Binds at once, so that a busy port is known before anything else starts."""
        self.host = (host or "").strip().strip("[]").lower() or "127.0.0.1"
        number = (
            None if port is None else values.checked(values.number(int, 0, 65535), port, "--port")
        )
        self.socket = _listen(self.host, number)
        self.ip = ipaddress.ip_address(self.socket.getsockname()[0])
        self.port: int = self.socket.getsockname()[1]
        self._name = _outward_name() if self.ip.is_unspecified else _bracketed(self.host)

    def link(self, token: str) -> str:
        return f"http://{self._name}:{self.port}/{token}/"

    def advice(self) -> list[str]:
        """Lines to print under the link: a warning, or the command for an SSH tunnel."""
        if not self.ip.is_loopback:
            return ["Other machines can open this, and its traffic is not encrypted."]
        match os.environ.get("SSH_CONNECTION", "").split():
            case [_, _, server, port]:
                forward = f"-L {self.port}:{_bracketed(str(self.ip))}:{self.port}"
                flag = "" if port == "22" else f" -p {port}"
                return [f"On your own machine, first run: ssh {forward} -N{flag} {_user()}{server}"]
        return []

    def answers_to(self, host: str) -> bool:
        """Whether to accept a request with this Host header.

        This stops DNS rebinding, where another site points its own name at this server. That
        attack needs a DNS name, so names are checked more strictly than IP addresses. The port
        is ignored, because a tunnel may change it.
        """
        match = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", host.lower())
        name = (match[1] or match[2]) if match else ""
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or not self.ip.is_loopback
        own = socket.gethostname().lower()
        outward = () if self.ip.is_loopback else (own, f"{own}.local")
        return name in ("localhost", self.host, *outward)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if host.count(":") > 1 else socket.AF_INET
    number = USUAL_PORT if port is None else port
    try:
        return socket.create_server((host, number), family=family, backlog=512)
    except (OSError, TypeError, ValueError) as error:
        code = getattr(error, "errno", None)
    if code == errno.EADDRINUSE and port is None:
        return _listen(host, 0)
    if code in (errno.EADDRINUSE, errno.EACCES):
        problem = "is in use" if code == errno.EADDRINUSE else "is reserved"
        raise InputError(f"Port {number} {problem}. Pass another --port, or 0 for any free one.")
    raise InputError(
        f"--host {clip(host, 80)!r} is no address of this machine. "
        "Use 127.0.0.1, or 0.0.0.0 to let other machines in."
    )


def _outward_name() -> str:
    """The IP address at which other machines on the network reach this one.

    Connecting a UDP socket makes the system choose that address, and sends nothing.
    """
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.1", 9))  # reserved for documentation; only its route is looked up
        return str(probe.getsockname()[0])
    return socket.gethostname()


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _user() -> str:
    with contextlib.suppress(OSError, KeyError):  # a container's user may have no name
        return f"{getpass.getuser()}@"
    return ""


def new_token(length: int) -> str:
    """A random secret for a link, with five bits in each character.

    It has no l, o, 0 or 1, which are easy to confuse on a projector.
    """
    return "".join("abcdefghijkmnpqrstuvwxyz23456789"[byte % 32] for byte in os.urandom(length))
