from pathlib import Path

from tests.command import wait_for
from tests.tools.helpers import gone
from tests.web.helpers import script, served
from tests.web.pages import expect, give, visit


def test_the_page_has_auto_mode_the_warning_and_the_jobs(context):
    calls = "bash('sleep 60 & echo $! > pid')", "bash('true')", "bash(command='true', outside=True)"
    with served(*script(*(f"Action: {call}" for call in calls))) as (link,):
        give(page := visit(context, link), "Go.")
        page.click("#auto")
        expect(page.locator("#auto-mode")).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#warnings")).to_contain_text("OUTSIDE the sandbox")
        expect(page.locator("#auto")).to_be_hidden()
        page.click("#deny")
        page.click("#jobs")
        page.click("#choices button:has-text('sleep 60')")
        wait_for(lambda: gone(Path("pid").read_text()))
