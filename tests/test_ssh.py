"""The app in tmux, and through a real sshd of the test's own, also over a slow link."""

import contextlib
import getpass
import os
import queue
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

from tests.command import COMMAND, config, wait_for
from tests.terminal import Terminal
from tests.test_terminal import ANSWER, assert_clean_end, busy_run, children

SSHD = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin")
needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


@pytest.fixture(autouse=True)
def brisk():
    config("pace = 40")  # still slow enough for a resize to come in the middle of the demo


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def sshd(tmp_path):
    """The port of an sshd that takes only the key made here."""
    if not SSHD or (os.geteuid() == 0 and not Path("/run/sshd").is_dir()):
        pytest.skip("sshd is not installed, or as root has no /run/sshd")
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nAuthenticationMethods publickey\nUsePAM yes\n"
        f"PermitUserRC no\nSetEnv HOME={os.environ['HOME']}\n"
    )
    with subprocess.Popen(
        [SSHD, "-D", "-f", tmp_path / "sshd_config", "-E", tmp_path / "log"]
    ) as server:
        try:
            wait_for(lambda: listening(port))
            yield port
        finally:
            server.terminate()


def ssh(port, *command):
    ours = [f"{k}={v}" for k, v in os.environ.items() if k.startswith(("XDG_", "MINI_AGENT_"))]
    remote = f"cd {shlex.quote(os.getcwd())} && exec " + shlex.join(
        ["env", "LC_ALL=C.UTF-8", *ours, *command]
    )
    options = (
        "StrictHostKeyChecking=no",
        "UserKnownHostsFile=/dev/null",
        "IdentitiesOnly=yes",
        "IdentityAgent=none",
        "LogLevel=error",
    )
    flags = ["-F", "none", "-tt", "-i", "user", "-p", port, *(f"-o{option}" for option in options)]
    return Terminal("ssh", *flags, f"{getpass.getuser()}@127.0.0.1", remote)


@contextlib.contextmanager
def slow_link(port, delay=0.2, bits=256_000):
    """A relay to `port` for one connection, with that delay and rate in each direction."""

    def carry(source, sink):
        due = queue.SimpleQueue()

        def deliver():
            with contextlib.suppress(OSError):
                while item := due.get():
                    time.sleep(max(0, item[0] - time.monotonic()))
                    sink.sendall(item[1])
                sink.shutdown(socket.SHUT_WR)

        threading.Thread(target=deliver, daemon=True).start()
        free = 0.0  # when the line has sent all so far
        with contextlib.suppress(OSError):
            while data := source.recv(1400):
                free = max(free, time.monotonic()) + len(data) * 8 / bits
                due.put((free + delay, data))
        due.put(None)

    def hang_up(end):
        """Wake its reader first, or it may read from a new socket with the same descriptor."""
        with end, contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def accept():
        near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        sockets.callback(hang_up, near), sockets.callback(hang_up, far)
        threading.Thread(target=carry, args=(far, near), daemon=True).start()
        carry(near, far)

    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as sockets:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.fixture
def tmux():
    with tempfile.TemporaryDirectory() as folder:  # short, as a socket's path has to be
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        yield [*command, "new-session"]
        subprocess.run([*command, "kill-server"], capture_output=True)


def play_inspect_and_quit(terminal):
    terminal.sees("Demos")
    terminal.type("\r")
    terminal.sees("First I look")
    terminal.resize(100, 30)
    terminal.sees(ANSWER, "^n new")
    for keys, text in (
        ("\t", "i inspect"),
        ("i", "esc back"),
        ("\x1b", "i inspect"),
        ("\x0f", "Backend and model"),
    ):
        terminal.type(keys)
        terminal.sees(text)
    terminal.type("\x11")
    assert terminal.wait() == 0


@needs_tmux
def test_in_tmux(tmux):
    with Terminal(*tmux, COMMAND) as terminal:
        play_inspect_and_quit(terminal)


@needs_tmux
def test_in_tmux_over_ssh_on_a_slow_link(sshd, tmux):
    with slow_link(sshd) as port, ssh(port, *tmux, COMMAND) as terminal:
        play_inspect_and_quit(terminal)


def test_over_ssh_on_a_slow_link(sshd):
    with slow_link(sshd) as port, ssh(port, COMMAND) as terminal:
        play_inspect_and_quit(terminal)
        assert terminal.restored()


def test_a_dropped_connection_leaves_a_whole_trace_and_no_child(sshd):
    with ssh(sshd, COMMAND, *busy_run()) as terminal:
        processes = children(terminal)
        terminal.process.kill()
        assert_clean_end(processes)
