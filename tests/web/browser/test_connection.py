"""The page tells the truth about its server. These tests cut real connections."""

import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

from tests.web.browser.pages import CAPITAL, expect, visit
from tests.web.helpers import served, started


class Relay(socketserver.ThreadingTCPServer):
    """It stands between a browser and a link, like a network that can fail."""

    daemon_threads = True

    def __init__(self, link):
        super().__init__(("127.0.0.1", 0), Passing)
        self.target, self.sockets, self.up = urlsplit(link), [], True
        self.link = f"http://127.0.0.1:{self.server_address[1]}{self.target.path}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self):
        self.up = False
        for each in list(self.sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def server_close(self):
        self.shutdown()
        super().server_close()


class Passing(socketserver.BaseRequestHandler):
    def handle(self):
        relay, near = self.server, self.request
        relay.sockets.append(near)
        address = relay.target.hostname, relay.target.port
        with contextlib.suppress(OSError), socket.create_connection(address) as far:
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(2**16):
                if not relay.up:
                    return
                (far if ready is near else near).sendall(data)


def banner(page):
    return expect(page.locator("#banner p:visible"))


def test_a_viewer_whose_connection_is_cut_catches_up_and_gets_each_card_once(context):
    with served("--share", "--break", "2") as (link, audience), Relay(audience) as relay:
        viewer, page = visit(context, relay.link), visit(context, link)
        page.click("#demos button")
        expect(viewer.locator(".label")).to_have_text(CAPITAL[:4])
        relay.cut()
        banner(viewer).to_contain_text("cannot be reached")
        page.click("#allow")
        expect(page.locator(".label")).to_have_text(CAPITAL)
        expect(viewer.locator(".label")).to_have_count(4)
        relay.up = True
        expect(viewer.locator(".label")).to_have_text(CAPITAL)
        banner(viewer).to_have_count(0)


def test_the_controls_and_the_question_come_back_with_the_connection(context):
    with served("--break", "2") as (link,), Relay(link) as relay:
        (page := visit(context, relay.link)).click("#demos button")
        expect(page.locator("#question")).to_be_visible()
        relay.cut()
        expect(page.locator("#question")).to_be_hidden()
        relay.up = True
        page.click("#allow")
        expect(page.locator(".label")).to_have_text(CAPITAL)


def test_a_server_that_is_killed_or_ends_or_has_a_new_link_says_so(context):
    with started("--break", "2") as (process, (link,), _):
        (page := visit(context, link)).click("#demos button")
        expect(page.locator("#question")).to_be_visible()
        process.kill()
    banner(page).to_contain_text("cannot be reached")
    expect(page.locator("#question")).to_be_hidden()
    expect(page.locator("footer button:enabled")).to_have_count(0)
    with served("--port", str(urlsplit(link).port)) as (link,):
        banner(page).to_contain_text("with a new link")
        page.goto(link)
        expect(page.locator("#run")).to_be_enabled()
        expect(page.locator("#status")).to_have_text("live")
    banner(page).to_contain_text("The server has ended")
    expect(page.locator("footer button:enabled, #demos button:enabled")).to_have_count(0)
