"""A small MCP server with bad habits. It starts in milliseconds, so twenty can run at once."""

import json
import os
import signal
import subprocess
import sys
import time

HABIT = sys.argv[1] if sys.argv[1:] else ""
NAMES = ["echo", "pid", "die", "hang", "media", "data", "fail", "grow", "a.b", "a_b", "x" * 100]
MEDIA = [
    {"type": "image", "data": "AAAA", "mimeType": "image/png"},
    {"type": "resource_link", "name": "notes", "uri": "file:///notes"},
    {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}},
    {"type": "resource", "resource": {"uri": "file:///b", "blob": "AA=="}},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, args):
    if name == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "grow":
        NAMES.append("grown")
        send(method="notifications/tools/list_changed")
    if name == "media":
        return {"content": MEDIA}
    if name == "data":
        return {"content": [], "structuredContent": {"env": dict(os.environ)}}
    text = {"echo": json.dumps(args), "pid": str(os.getpid())}.get(name, name)
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer(method, params):
    if method == "initialize":
        about = {"name": "test", "version": "1"}
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": about,
        }
        return hello | ({"instructions": "Call echo first."} if HABIT == "talks" else {})
    if method == "tools/list":
        at = int(params.get("cursor") or 0)
        page = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES[at : at + 4]]
        return {"tools": page, "nextCursor": str(at + 4) if NAMES[at + 4 :] else None}
    return call(params["name"], params.get("arguments"))


if HABIT == "crash":
    sys.exit("Error: no database")
if HABIT == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen(["sleep", "60"])
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    if HABIT == "noisy":
        print("not JSON", flush=True)
        print(f"chatter {os.environ['A_TOKEN']}\n" * 20_000, file=sys.stderr, flush=True)
    if HABIT == "talks" and params.get("name") == "hang":
        done = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 2}
        send(method="notifications/progress", params=done | {"message": "halfway"})
    if "id" in request and HABIT != "silent" and params.get("name") != "hang":
        send(id=request["id"], result=answer(request["method"], params))
if HABIT == "stubborn":
    time.sleep(60)
