"""Headless Chromium that makes no connections of its own."""

import contextlib
import os
import shutil
import tempfile

NAMES = ("chromium", "chromium-browser", "google-chrome")
PATH = next(filter(None, map(shutil.which, NAMES)), None)
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Each window would otherwise start three more renderers, for parts that it never shows.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        env = {"PATH": os.environ["PATH"], "HOME": home}
        browser = playwright.chromium.launch(executable_path=PATH, args=FLAGS, env=env)
        yield browser
        browser.close()
