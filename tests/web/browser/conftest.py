import pytest

from tests.web import chromium


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, no async test can."""
    if not chromium.PATH:
        pytest.skip("There is no Chromium or Chrome on PATH.")
    with chromium.launched() as browser:
        yield browser


@pytest.fixture
def context(browser):
    """No page may have a script error or break its own CSP."""
    faults = []
    with browser.new_context(color_scheme="dark", reduced_motion="reduce") as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        yield context
    assert not faults
