from tests.command import write
from tests.web.helpers import script, served
from tests.web.pages import expect, give, visit


def test_a_secret_is_revealed_on_the_page(context):
    first, second = (f"{word}-made-up" for word in ("first", "second"))
    write(".env", f"A_PASSWORD={first}\nB_PASSWORD={second}")
    write("log", f"{first} {second}")
    with served(*script("Action: read_file('log')", "Final Answer: Seen.")) as (link,):
        give(page := visit(context, link), "/reveal A_PASSWORD")
        expect(page.locator("main")).to_contain_text("no longer hidden")
        give(page, "Read it.")
        expect(page.locator("main")).to_contain_text(f"{first} [key hidden]")
