"""What the tests in a real browser share."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
CAPITAL = ["Task", *["Thought", "Action", "Observation"] * 3, "Thought", "Answer"]


def visit(context, url):
    page = context.new_page()
    page.goto(url)
    expect(page.locator("#status:text-is('connecting')")).to_have_count(0)
    return page


def give(page, task):
    page.fill("#task", task)
    page.press("#task", "Enter")


def play(page, demo):
    page.click("#demo")
    page.click(f"#choices button:has-text('▸ {demo}')")
