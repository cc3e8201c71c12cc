"""The driver's routes, over HTTP, with the real session, loop and tools."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from agent.support.files import own_folder
from tests.web.helpers import client, ends, messages, script, served, until
from tui.cli import main

WRITE = 'Thought: I save it.\nAction: write_file(path="{}", content="hello")'


@pytest.fixture
async def http():
    async with client() as http:
        yield http


def asks(message):
    return message.get("question")


def idle(message):
    return message.get("busy") is False


def state(message):
    return message["type"] == "state"


async def test_a_task_typed_on_replay_gets_no_canned_answer(http):
    with served() as (link,):
        stream = messages(http, link)
        backend = (await until(stream, state))[-1]["backend"]
        await http.post(f"{link}demo", json={"name": "capital"})
        await until(stream, ends)
        await until(stream, idle)
        refused = await http.post(f"{link}run", json={"task": "Capital?", "backend": backend})
        assert refused.status_code == 400 and "cannot answer a new task" in refused.text
    assert [message async for message in stream] == []


async def test_bad_requests_are_refused_and_start_nothing(http):
    Path("mine.json").write_text('["Final Answer: read from a path"]')
    with served(*script("Final Answer: Hello.")) as (link,):
        good = {"task": "Hi", "backend": "replay: replies.json"}
        as_json = {"Content-Type": "application/json"}
        for route, request, status in [
            ("run", {"json": good, "headers": {"Origin": "http://other.example"}}, 403),
            ("run", {"json": good, "headers": {"Host": "other.example"}}, 403),
            ("run", {"content": json.dumps(good)}, 415),
            ("run", {"content": "{", "headers": as_json}, 400),
            ("run", {"json": [good]}, 400),
            ("run", {"json": good | {"task": 5}}, 400),
            ("run", {"json": good | {"task": " "}}, 400),
            ("run", {"json": good | {"task": "x" * 200_001}}, 400),
            ("run", {"json": good | {"task": "x" * 2**20}}, 413),
            ("run", {"json": good | {"backend": "local"}}, 400),
            ("run", {"json": good | {"base_url": link}}, 400),
            ("demo", {"json": {"name": "mine.json"}}, 400),
            ("resume", {"json": {"backend": good["backend"]}}, 409),
            ("decide", {"json": {"question": 1, "verdict": "allow", "note": ""}}, 409),
        ]:
            response = await http.post(link + route, **request)
            assert response.status_code == status and response.text, str(request)[:100]
        assert (await http.post(f"{link}run", json=good)).status_code == 204
        got = await until(messages(http, link), ends)
        assert "Hello." in got[-1]["card"]


async def test_a_viewer_can_start_approve_and_open_nothing(http):
    flags = script(WRITE.format("a.txt"), "Final Answer: Saved.")
    with served("--share", *flags) as (link, audience):
        stream, task = messages(http, link), {"task": "Save.", "backend": "replay: replies.json"}
        await http.post(f"{link}run", json=task)
        question = (await until(stream, asks))[-1]["question"]
        allow = {"question": question["id"], "verdict": "allow", "note": ""}
        for route, data in [("decide", allow), ("run", task), ("stop", {}), ("new", {})]:
            assert (await http.post(audience + route, json=data)).status_code == 404
        assert (await http.post(f"{link}run", json=task)).status_code == 409  # one run at a time
        stale = allow | {"question": question["id"] - 1}
        assert (await http.post(f"{link}decide", json=stale)).status_code == 409
        assert not Path("a.txt").exists()
        await http.post(f"{link}decide", json=allow)
        await until(stream, ends)
        assert "Saved." in (await http.get(f"{link}trace")).text
        for url in (f"{audience}trace", f"{audience}options", f"{link}trace/last"):
            assert (await http.get(url)).status_code == 404
        assert link.split("/")[-2] not in (await http.get(audience)).text
        viewer = messages(http, audience)
        seen = await until(viewer, ends)
    seen += [message async for message in viewer]
    assert not any(map(state, seen))


async def test_always_asks_no_more_and_a_note_reaches_the_model(http):
    with served(*script(WRITE.format("a"), WRITE.format("b"), "Final Answer: Saved.")) as (link,):
        stream = messages(http, link)
        await http.post(f"{link}run", json={"task": "Save.", "backend": "replay: replies.json"})
        id = (await until(stream, asks))[-1]["question"]["id"]
        await http.post(f"{link}decide", json={"question": id, "verdict": "always", "note": "Go!"})
        got = await until(stream, ends)
    assert not any(map(asks, got)) and Path("b").read_text() == "hello"
    assert "Go!" in next(message["card"] for message in got if message["type"] == "hint")


async def test_ending_the_server_at_a_question_runs_nothing_and_ends_the_trace(http):
    with served("--trace", "run.jsonl", *script(WRITE.format("a"))) as (link,):
        await http.post(f"{link}run", json={"task": "Save.", "backend": "replay: replies.json"})
        await until(messages(http, link), asks)
    assert json.loads(Path("run.jsonl").read_text().splitlines()[-1])["reason"] == "cancelled"
    assert not Path("a").exists()


class Model(BaseHTTPRequestHandler):
    """An OpenAI-compatible server whose models answer with their name."""

    def do_GET(self):
        self.reply(200 if self.path == "/v1/models" else 404, '{"data": [{"id": "tiny"}]}')

    def do_POST(self):
        model = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        choice = {"index": 0, "delta": {"content": f"Final Answer: {model}"}}
        chunk = json.dumps({"choices": [choice | {"finish_reason": "stop"}]})
        self.reply(200, f"data: {chunk}\n\ndata: [DONE]\n\n")

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())


async def test_the_page_chooses_among_found_servers_and_profiles(http, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("MINI_AGENT_DISCOVER", url := f"http://127.0.0.1:{model.server_port}/v1")
        own_folder("config").mkdir(parents=True)
        profile = f'[profiles.lab]\nbackend = "local"\nmodel = "large"\nbase_url = "{url}"\n'
        (own_folder("config") / "config.toml").write_text(profile)
        with served() as (link,):
            options = (await until(stream := messages(http, link), state))[-1]
            found = "OpenAI-compatible: tiny"
            assert options["backends"] == [found, "replay: demos only", "profile lab"]
            assert options["backend"] == found
            for backend, name in [(found, "tiny"), ("profile lab", "large")]:
                await http.post(f"{link}run", json={"task": "Who?", "backend": backend})
                assert f"<p>{name}</p>" in (await until(stream, ends))[-1]["card"]
                await until(stream, idle)
        await asyncio.to_thread(model.shutdown)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("a task", "nothing but flags"),
        ("--backend human", "needs a terminal"),
        ("--port x", "--port"),
    ],
)
def test_a_wrong_start_says_why(capsys, flags, message):
    assert main(["serve", "--port", "0", *flags.split()]) == 2
    assert message in capsys.readouterr().err
