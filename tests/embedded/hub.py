"""A loopback hub, after https://huggingface.co/docs/hub/api: listings, redirects and ranges."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub:
    def __init__(self):
        self.repos = {}  # name: {file: bytes}
        self.asked, self.starts, self.sent = [], [], 0
        self.ranges = True
        self.budget = None  # bytes of files that it sends before each connection is cut
        self.damage = self.size = None  # bytes to send in a file's place; a size to claim
        self.flowing = threading.Event()  # while clear, a file stops half-way
        self.flowing.set()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.http.hub, self.http.block_on_close = self, False
        self.http.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self.flowing.set()
        self.http.shutdown()
        self.http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def head(self, status, length, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def do_GET(self):
        hub = self.server.hub
        hub.asked.append(self.path)
        path = re.match(r"/(api/models/|cdn/)?([^/]+/[^/]+)/\w+/main/?([^?]*)", self.path)
        if not path or path[2] not in hub.repos:
            return self.head(401, 0, X_Error_Code="RepoNotFound")
        files = hub.repos[path[2]]
        if path[1] == "api/models/":
            body = json.dumps([self.entry(*file) for file in files.items()]).encode()
            self.head(200, len(body), Content_Type="application/json")
            return self.wfile.write(body)
        if not path[1]:
            return self.head(302, 0, Location=f"/cdn{self.path}")
        return self.file(hub, hub.damage or files[path[3]])

    def entry(self, name, data):
        entry = {"type": "file", "path": name, "size": self.server.hub.size or len(data)}
        lfs = {"lfs": {"oid": hashlib.sha256(data).hexdigest(), "size": len(data)}}
        return entry | {"oid": hashlib.sha1(data).hexdigest()} | ({} if ".json" in name else lfs)

    def file(self, hub, data):
        wanted = hub.ranges and re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        hub.starts.append(int(wanted[1]) if wanted else 0)
        if wanted:
            span = f"bytes {wanted[1]}-{len(data) - 1}/{len(data)}"
            data = data[int(wanted[1]) :]
            self.head(206, len(data), Content_Range=span)
        else:
            self.head(200, len(data))
        if hub.budget is not None:
            data = data[: max(0, hub.budget - hub.sent)]
        for part in (data[: len(data) // 2], data[len(data) // 2 :]):
            self.wfile.write(part)
            hub.sent += len(part)
            hub.flowing.wait()
