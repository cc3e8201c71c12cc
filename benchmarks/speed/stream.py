"""Bytes and delay for streamed tokens: a loopback server, the real SDK and a real terminal."""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.speed import plain_widgets
from benchmarks.speed.plain_widgets import RATE, WORDS
from tests.command import COMMAND
from tests.terminal import Terminal

SIZE = (100, 30)


class Model(BaseHTTPRequestHandler):
    """Fills the screen with ten short steps, and then streams one long thought."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.server.asked += 1
        if self.server.asked <= 10:
            return self.send(f"Thought: Count.\nAction: word_count('{self.server.asked}')", "stop")
        self.send("Thought:")
        began = time.monotonic() + 0.5
        for at, word in enumerate(WORDS):
            time.sleep(max(0, began + at / RATE - time.monotonic()))
            self.server.sent[word] = time.monotonic()
            self.send(f" {word}")
        time.sleep(1)
        return self.send("\nFinal Answer: done", "stop")

    def send(self, text, finish=None):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *_):
        pass


def watch(terminal):
    """Bytes a token, and when each token was first on the screen."""
    terminal.sees(WORDS[0])
    before, seen = len(terminal.output), {}
    deadline = time.monotonic() + 60
    while WORDS[-1] not in seen:
        assert time.monotonic() < deadline, terminal.text
        if terminal.read(0.002):
            now = time.monotonic()
            seen = dict.fromkeys(re.findall(r"word\d{3}", terminal.text), now) | seen
    return (len(terminal.output) - before) / len(WORDS), seen


def slowest_echo(terminal, server):
    """Type while the SDK is imported, which is until the first request comes."""
    delays = []
    while not server.asked:
        terminal.type("z")
        began = time.monotonic()
        while terminal.text.count("z") <= len(delays):
            terminal.read(0.002)
        delays.append(1000 * (time.monotonic() - began))
        terminal.read(0.05)
    return max(delays)


def rows(_):
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked, server.sent = 0, {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--model=m", "--protocol=text", "--max-iterations=20"]
        url = f"--base-url=http://127.0.0.1:{server.server_port}/v1"
        with Terminal(COMMAND, url, *flags, size=SIZE) as terminal:
            terminal.sees("Demos")
            terminal.type("Go\r")
            terminal.sees("esc stop")
            echo = slowest_echo(terminal, server)
            ours, seen = watch(terminal)
        server.shutdown()
    with Terminal(sys.executable, plain_widgets.__file__, size=SIZE) as terminal:
        theirs, _ = watch(terminal)
    beside = f"plain widgets {theirs:,.0f}"
    yield "Bytes a streamed token", f"{ours:.0f}", beside, "", "200", ours <= 200
    delays = sorted(1000 * (seen[word] - server.sent[word]) for word in WORDS[10:])
    middle, most = (delays[int(len(delays) * share)] for share in (0.5, 0.99))
    figures = f"{delays[-1]:.0f} ms at worst; 99% in {most:.0f}; median {middle:.0f}"
    yield "From a token to the screen", figures, "", "", "100 ms", delays[-1] <= 100
    yield "Slowest key while the SDK is imported", f"{echo:.0f} ms", "", "", "250 ms", echo <= 250
