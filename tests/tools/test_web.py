"""Every name resolves to this test's own listener, so no request can go anywhere else."""

import gzip
import json
import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from agent import __version__
from agent.support.files import InputError
from tests.tools.helpers import error, text
from tools.web.client import is_public
from tools.web.fetch import HttpFetch
from tools.web.search import WebSearch

HTML = {"Content-Type": "text/html"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.headers["Host"].partition(":")[0], self.path))
        self.server.user_agent = self.headers["User-Agent"]
        if (page := self.server.pages.get(urlsplit(self.path).path)) is None:
            self.server.over.wait()
            return
        status, headers, body = page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("tools.web.client.resolve", lambda host: ["127.0.0.1"])
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.over = {}, [], threading.Event()
        server.url = f"http://site.test:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


def fetcher(*allowed):
    return HttpFetch(allowed or ["Site.test"])


async def test_a_site_is_told_who_asks(site):
    site.pages["/"] = 200, HTML, b"Hello"
    await fetcher().run(site.url)
    assert site.user_agent.startswith(f"mini-agent/{__version__} (")
    assert "mini-agent-tui" in site.user_agent


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_private_addresses(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert is_public(address)


async def test_a_private_host_is_refused_unless_allowed(site):
    site.pages["/"] = (200, {}, b"hello")
    assert "has not allowed" in await error(fetcher("other.test"), site.url)
    assert "has not allowed" in await error(fetcher("site.test:1"), site.url)
    assert not site.asked
    assert await text(fetcher(f"site.test:{site.server_port}"), site.url) == "hello"
    assert site.asked == [("site.test", "/")]


async def test_each_redirect_is_checked(site):
    site.pages["/a"] = (302, {"Location": "b"}, b"")
    site.pages["/b"] = (302, {"Location": site.url.replace("site", "inner") + "/c"}, b"")
    site.pages["/c"] = (200, {}, b"private")
    site.pages["/loop"] = (302, {"Location": "/loop"}, b"")
    assert "inner.test is a private" in await error(fetcher(), f"{site.url}/a")
    assert site.asked == [("site.test", "/a"), ("site.test", "/b")]
    assert "more than 5 redirects" in await error(fetcher(), f"{site.url}/loop")


async def test_the_checked_address_is_the_one_connected_to(site, monkeypatch):
    def no_second_look_up(*args, **kwargs):
        raise AssertionError

    site.pages["/"] = (200, {}, b"hello")
    monkeypatch.setattr("socket.getaddrinfo", no_second_look_up)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{site.server_port}")
    assert await text(fetcher(), site.url) == "hello"
    assert site.asked == [("site.test", "/")]  # a proxy would be sent the whole URL


async def test_html_becomes_markdown(site):
    page = """<head><meta charset=koi8-r><title>Чай</title><script>x()</script></head>
    <nav>Menu</nav><h2>Kinds</h2><p>See <a href="/green">green</a><img src="data:,x">.</p>"""
    site.pages["/"] = (200, HTML, page.encode("koi8-r"))
    site.pages["/deep"] = (200, HTML, b"<div>" * 1500 + b"deep")
    expected = f"# Чай\n\n## Kinds\n\nSee [green]({site.url}/green)."
    assert await text(fetcher(), site.url) == expected
    assert await text(fetcher(), f"{site.url}/deep") == "deep"


async def test_other_kinds_and_failures(site, monkeypatch):
    site.pages["/json"] = (200, {"Content-Type": "application/json"}, '{"a": "<b>é"}'.encode())
    site.pages["/png"] = (200, {"Content-Type": "image/png"}, b"\x89PNG")
    site.pages["/404"] = (404, HTML, b"<p>Gone</p>")
    site.pages["/big"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 2**23, 1))
    site.pages["/torn"] = (200, {"Content-Length": "99"}, b"a")
    tool = fetcher()
    assert await text(tool, f"{site.url}/json") == '{"a": "<b>é"}'
    assert "binary file" in await error(tool, f"{site.url}/png")
    assert await error(tool, f"{site.url}/404") == "Error: HTTP status 404. Gone"
    assert "limit of 5 MB" in await error(tool, f"{site.url}/big")
    assert "connection failed" in await error(tool, f"{site.url}/torn")
    assert "http and https" in await error(tool, site.url.replace("http", "ftp"))
    assert "valid URL" in await error(tool, "http://site.test:port/")
    with monkeypatch.context() as patch:
        patch.setattr("tools.web.client.resolve", lambda host: [])
        assert "not found" in await error(HttpFetch(), site.url)
    tool.timeout = 0.2
    assert "timed out" in await error(tool, f"{site.url}/silent")


@pytest.mark.parametrize("host", ["", "a:port", "*.lan", "10.0.0.0/8", "a, b"])
def test_a_bad_allowed_host_is_named(host):
    with pytest.raises(InputError, match="is not a host"):
        HttpFetch([host])


async def test_searxng(site):
    tool = WebSearch(f"http://127.0.0.1:{site.server_port}/")
    results = [{"title": "Tea", "url": "https://tea.test/", "content": "A\ndrink."}] * 9
    site.pages["/search"] = (200, {}, json.dumps({"results": results}).encode())
    assert await text(tool, "tea & milk") == "\n\n".join(["Tea\nhttps://tea.test/\nA drink."] * 5)
    assert parse_qs(urlsplit(site.asked[0][1]).query) == {"q": ["tea & milk"], "format": ["json"]}
    for status, body, says in [
        (403, b"", "search.formats"),
        (200, b"<html>", "not SearXNG"),
        (200, b'{"results": [], "unresponsive_engines": [["a", "timeout"]]}', "may be down"),
    ]:
        site.pages["/search"] = (status, {}, body)
        assert says in await error(tool, "tea")
    site.pages.clear()
    tool.seconds = 0.2
    assert "may be down" in await error(tool, "tea")


FAKE_DDGS = """
import time
class DDGS:
    def __init__(self, timeout): pass
    def text(self, query, max_results):
        if query == "slow": time.sleep(60)
        if query != "tea": raise Exception(query)
        return [{"title": "Thé", "href": "https://tea.test/", "body": "A drink."}]
"""


@pytest.mark.skipif(os.name != "posix", reason="ddgs is offered on POSIX only")
async def test_ddgs(tmp_path, monkeypatch):
    (tmp_path / "fake").mkdir()
    (tmp_path / "fake/ddgs.py").write_text(FAKE_DDGS)
    (tmp_path / "json.py").write_text("raise SystemExit('the current folder was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "fake"))
    tool = WebSearch()
    assert await text(tool, "tea") == "Thé\nhttps://tea.test/\nA drink."
    assert "may have refused" in await error(tool, "No results found.")
    assert "may be down" in await error(tool, "ConnectError")
    tool.seconds = 0.3
    assert "may be down" in await error(tool, "slow")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
async def test_https_checks_the_certificate_against_the_name(site, monkeypatch):
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=site.test -addext"
    subprocess.run(["openssl", *make.split(), "subjectAltName=DNS:site.test"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.pages["/"], url = (200, {}, b"hello"), site.url.replace("http", "https")
    assert "certificate" in await error(fetcher(), url)
    monkeypatch.setenv("SSL_CERT_FILE", "cert")
    assert await text(fetcher(), url) == "hello"
    assert "certificate" in await error(fetcher("other.test"), url.replace("site", "other"))
