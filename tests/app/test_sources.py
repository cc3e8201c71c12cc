from tests.app.driver import opened
from tui.app.widgets.drawing import Look, draw
from tui.present.cards import Card
from tui.present.colours import THEMES


def marked(ui):
    return [part.text for row in ui.rows for part in row if part.style and part.style.reverse]


async def test_a_key_or_a_click_opens_a_source_with_the_answers_words_marked():
    async with opened(size=(80, 40)) as ui:
        await ui.press(*["down"] * 7, "enter")
        await ui.until(lambda: "lease.pdf, page 2 · enter unfolds" in ui.text)
        assert "North  │ 9502" in ui.text
        assert ui.text.count("The tenant pays") == 1
        y = next(y for y, row in enumerate(ui.rows) if "page 2 · enter" in row.text)
        await ui.pilot.click(offset=(30, y))
        await ui.until(lambda: ui.text.count("The tenant pays") == 2)
        assert "2,850" in marked(ui)
        await ui.press("enter", "up")
        while ui.main.deck.card.kind != "answer":
            await ui.press("up")
        await ui.press("enter")
        await ui.until(lambda: {"2,850", "9502"} <= set(marked(ui)))


def test_a_long_query_shows_that_it_is_cut_and_how_to_see_it():
    card = Card("observation", "Source", f"SELECT {'Amount, ' * 20}\n| 1 |", shut=True)
    (row,) = draw(card, Look(78, THEMES["dark"]))
    assert row.text.rstrip().endswith("… · enter unfolds")
