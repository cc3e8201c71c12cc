import asyncio
import re
import signal
import socket
import time
from urllib.parse import urlsplit

import pytest
import wsproto

from agent import Agent, keys, tool
from agent import events as ev
from agent.backends import Replay
from agent.support.files import InputError
from tests.web.helpers import client, ends, messages, one_step, until
from tui.web import feed, server
from tui.web.server import Share


@pytest.fixture
async def share():
    share = Share(None, "0")
    share.start()
    yield share
    await share.aclose()


@pytest.fixture
async def http():
    async with client() as http:
        yield http


def publish(share, events):
    for event in events:
        share.feed.publish(event)


async def test_100_viewers_each_get_a_run_of_1000_events_whole(share, http):
    @tool
    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    replies = [f"Thought: Next.\nAction: double({n})" for n in range(170)] + ["Final Answer: Done"]
    agent, sent = Agent(Replay(replies), [double], max_iterations=200), []
    request = http.build_request("GET", f"{share.url}events")
    viewers = [await http.send(request, stream=True) for _ in range(100)]
    reading = asyncio.gather(*(viewer.aread() for viewer in viewers))
    async for event in agent.stream("Double them all."):
        share.feed.publish(event)
        sent.append(event.type)
    share.feed.close()
    # Only a slow run has beats between its messages, and not the same ones for each viewer.
    (body,) = {body.replace(b"event: beat\ndata:\n\n", b"") for body in await reading}
    got = re.findall(r'id: (\d+)\ndata: {"type": "(\w+)"', body.decode())
    assert len(sent) >= 1000 and [(int(n), kind) for n, kind in got] == list(enumerate(sent, 1))


async def test_a_late_viewer_gets_everything_and_a_returning_one_the_rest(share, http):
    publish(share, one_step())
    late = await until(messages(http, share.url), ends)
    rest = await until(messages(http, share.url, **{"Last-Event-ID": "3"}), ends)
    assert [message["number"] for message in late] == [1, 2, 3, 4, 5, 6, 7]
    assert rest == late[3:]
    assert (await http.get(f"{share.url}events?after=soon")).status_code == 400


async def test_a_stalled_viewer_holds_up_neither_the_others_nor_the_exit(share, http):
    link = urlsplit(share.url)
    with socket.create_connection((link.hostname, link.port)) as stalled:
        stalled.sendall(f"GET {link.path}events HTTP/1.1\r\nHost: {link.netloc}\r\n\r\n".encode())
        start, *_, end = one_step()
        flood = [ev.Thought(1, "x" * 40_000)] * 500  # far more than a socket holds
        publish(share, [start, *flood, end])
        assert len(await until(messages(http, share.url), ends)) == 502
        await share.aclose()
        assert b"run_end" not in b"".join(iter(lambda: stalled.recv(2**20), b""))


async def test_a_viewer_sees_no_key_and_no_prompt(share, http, monkeypatch):
    monkeypatch.setattr(keys, "_known", {"sk-made-up-key"})
    prompt = ev.Prompt(1, 0, (), "house rules", None, (), 5, None)
    start, *rest = one_step(thought="It is sk-made-up-key")
    publish(share, [start, prompt, ev.Delta(1, "sk-made-up-key"), *rest])
    text = str(await until(messages(http, share.url), ends))
    assert "[key hidden]" in text and "sk-made-up" not in text and "house rules" not in text


@pytest.mark.parametrize("route", ["", "events"])
async def test_a_wrong_token_origin_or_host_is_refused(share, http, route):
    link = urlsplit(share.url)
    for url, headers in [
        (f"http://{link.netloc}/", {}),
        (f"{share.url[:-2]}/", {}),
        (f"http://{link.netloc}/é/", {}),
        (share.url, {"Origin": "http://other.example"}),
        (share.url, {"Origin": "null"}),
        (share.url, {"Origin": f"http://127.0.0.1:{link.port + 1}"}),
        (share.url, {"Host": f"other.example:{link.port}"}),
        (share.url, {"Host": "127.0.0.1.other.example"}),
    ]:
        assert (await http.get(url + route, headers=headers)).status_code == 403, (url, headers)


async def test_a_tunnel_and_a_typed_link_are_let_in(share, http):
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    page = await http.get(share.url, headers=tunnel)
    assert page.status_code == 200
    assert """Security-Policy" content="default-src 'none';""" in page.text[:200]
    assert page.headers["content-security-policy"] == "frame-ancestors 'none'"
    assert (await http.get(share.url.rstrip("/"), follow_redirects=True)).url == share.url


async def test_viewers_are_limited_and_a_place_frees_up(share, http, monkeypatch):
    monkeypatch.setattr(server, "MOST_VIEWERS", 1)
    async with http.stream("GET", f"{share.url}events"):
        assert (await http.get(f"{share.url}events")).status_code == 503
    for _ in range(100):
        async with http.stream("GET", f"{share.url}events") as response:
            if response.status_code == 200:
                break
        await asyncio.sleep(0.02)
    assert response.status_code == 200


async def test_a_quiet_stream_has_a_heartbeat(monkeypatch):
    monkeypatch.setattr(feed, "HEARTBEAT", 0.01)
    stream = feed.Feed().follow(0)
    assert b"event: beat" in await anext(stream) + await anext(stream)


async def test_it_leaves_the_terminal_and_the_signals_alone(capfd, caplog):
    before = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    share = Share(None, "0")
    share.start()
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(share.url).port)
    writer.write(b"\x16\x03\x01 as if the link began with https\r\n\r\n")
    assert b"400" in await reader.read()
    writer.close()
    assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == before
    await share.aclose()
    assert capfd.readouterr() == ("", "") and not caplog.records


async def test_a_busy_port_is_named_unless_nobody_asked_for_it(share, monkeypatch):
    port = urlsplit(share.url).port
    with pytest.raises(InputError, match=f"Port {port} is in use.*--port"):
        Share(None, str(port))
    monkeypatch.setattr(server, "USUAL_PORT", port)
    other = Share(None, None)
    await other.aclose()
    assert urlsplit(other.url).port != port
    assert urlsplit(other.url).path != urlsplit(share.url).path


@pytest.mark.parametrize("port", ["http", "-1", "65536", "80.5", "", "²"])
def test_a_bad_port(port):
    with pytest.raises(InputError, match=r"--port must be (a whole number|at most 65,535)"):
        Share(None, port)


async def test_over_ssh_it_says_how_to_forward_the_port(monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.7 50000 192.0.2.9 2222")
    monkeypatch.setenv("LOGNAME", "me")
    share = Share(None, "0")
    await share.aclose()
    port = urlsplit(share.url).port
    assert share.lines[0].endswith(share.url)
    assert share.lines[1].endswith(f"ssh -L {port}:127.0.0.1:{port} -N -p 2222 me@192.0.2.9")


async def test_a_viewer_who_is_behind_when_the_server_ends_gets_the_rest_and_the_end(share):
    link, page = urlsplit(share.url), wsproto.WSConnection(wsproto.ConnectionType.CLIENT)
    reader, writer = await asyncio.open_connection(link.hostname, link.port)
    writer.write(page.send(wsproto.events.Request(link.netloc, f"{link.path}events")))
    page.receive_data(await reader.readuntil(b"retry: 500\n\n"))
    publish(share, one_step() * 30)
    time.sleep(0.2)  # a busy machine: uvicorn's next look for an exit is overdue
    await share.aclose()
    page.receive_data(await reader.read())
    writer.close()
    got = "".join(getattr(event, "data", "") for event in page.events())
    assert got.count('"type": "run_end"') == 30 and got.endswith("event: end\ndata:\n\n")
