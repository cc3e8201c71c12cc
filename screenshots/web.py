"""Make web-*.png from the real `mini-agent serve`: python -m screenshots.web"""

from pathlib import Path

from screenshots.terminal import isolated
from tests.web.browser.pages import give, play
from tests.web.chromium import launched
from tests.web.helpers import script, served

HERE = Path(__file__).resolve().parent
LAPTOP, PHONE, PROJECTOR = (1200, 900), (390, 780), (1920, 1080)
READ = 'Thought: First I read the plan.\nAction: read_file("plan.md")'
EDIT = (
    "Thought: The talk moved to room 12, so I correct the plan.\n"
    'Action: write_file(path="plan.md", content="# Friday\\nTalk at 10:00 in room 12\\n")'
)


def visit(browser, url, size, scheme="dark", scale=1.5):
    viewport = {"width": size[0], "height": size[1]}
    page = browser.new_page(viewport=viewport, color_scheme=scheme, device_scale_factor=scale)
    page.goto(url)
    return page


def shoot(page, name, ready):
    page.wait_for_selector(ready)
    page.mouse.move(0, 0)
    page.screenshot(path=HERE / f"web-{name}.png", animations="disabled")


def main(browser):
    with served(pace="14") as (link,):
        page = visit(browser, link, LAPTOP)
        shoot(page, "start", "#demos button")
        play(page, "capital")
        shoot(page, "dark", ".footer a")
        play(page, "invented")
        shoot(visit(browser, link, PHONE, scale=2), "phone", "mark")
    with served("--backend", "replay", "--script", HERE.parent / "examples/forged.json") as (link,):
        give(page := visit(browser, link, LAPTOP), "What is 4817 * 293?")
        with page.expect_popup() as opened:
            page.click(".footer a")
        export = visit(browser, opened.value.url, (1200, 1100), "light")
        export.click(".exchange:has(.cut) > summary")
        shoot(export, "export", ".card.answer")
    with served("--share", "--theme", "presenter", pace="3") as (link, audience):
        wall = visit(browser, audience, PROJECTOR, scale=1)
        play(visit(browser, link, PHONE), "stumble")
        shoot(wall, "projector", ".draft:has-text('I try again')")
    Path("plan.md").write_text("# Friday\nTalk at 10:00 in room 4\n")
    with served(*script(READ, EDIT)) as (link,):
        page = visit(browser, link, LAPTOP, "light")
        page.wait_for_selector("#demos button")
        page.fill("#task", "Friday's talk has moved to room 12. Update the plan.")
        page.click("#run")
        shoot(page, "approval", "#allow")


if __name__ == "__main__":
    with launched() as browser, isolated():
        main(browser)
