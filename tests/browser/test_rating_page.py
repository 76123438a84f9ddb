from pathlib import Path

import pandas as pd
import pytest
from corpora import two_themes

from regbayes import load

MARKUP = "</script <svg onload=alert(1)>"  # not whole tags, which cleaning would take out
RULES = """
concept `=pets, "tame"`: cat, dog
concept `007`: bank, loan
seed `<b>skipped</b>`: cash -> `007` @ 0.6
"""


@pytest.fixture(autouse=True)
def opened(cli, page):
    pd.DataFrame({"text": [f"{text} {MARKUP}" for text in two_themes()]}).to_csv("corpus.csv")
    Path("book.rules").write_text(RULES)
    assert "quotes the corpus" in cli("rate corpus.csv --rules book.rules --out rate.html").output
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(Path("rate.html").resolve().as_uri())


def test_markup_stays_text_and_nothing_is_saved_empty(page):
    assert MARKUP in page.locator("blockquote").first.inner_text()
    assert "<b>skipped</b>" in page.locator("h2").last.inner_text()
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("#save")
    assert page.evaluate("document.activeElement.id") == "rater"
    page.fill("#rater", "A")
    page.click("#save")
    assert page.inner_text("#status") == "Rate at least one rule first."


def test_answers_outlive_a_reload_until_they_are_cleared(page):
    page.fill("#rater", "Zoë")
    page.check("[name=belief-3][value='0.7']")
    page.reload()
    assert page.input_value("#rater") == "Zoë"
    assert page.inner_text("#status") == "1 of 3 rated"
    assert page.input_value("#table").strip().endswith(",0.7")
    page.tap("#clear")
    page.keyboard.press("Enter")
    page.reload()
    assert (page.input_value("#rater"), page.inner_text("#status")) == ("Zoë", "1 of 3 rated")
    page.tap("#clear")
    page.tap("#clear-all")
    page.reload()
    assert (page.input_value("#rater"), page.inner_text("#status")) == ("", "0 of 3 rated")


def test_ratings_made_by_keyboard_reach_a_fit(cli, page):
    for file, name, lefts in [("a.csv", "=1+1", 2), ("b.csv", 'Zoë, "Z"', 4)]:
        page.click("#clear")
        page.click("#clear-all")
        page.fill("#rater", name)
        for key in ["Tab", *["ArrowLeft"] * lefts, "Tab", "ArrowLeft", "Tab", "Tab", "Tab"]:
            page.keyboard.press(key)
        assert page.inner_text("#status") == "2 of 3 rated"
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        download.value.save_as(file)
    assert pd.read_csv("a.csv").iloc[0].tolist() == ['\'=pets, "tame"', "'=1+1", 0.9]

    cli("fit corpus.csv --rules book.rules --beliefs a.csv --beliefs b.csv --out out")
    model = load("out/model.regbayes")
    assert model.beliefs['=pets, "tame"'] == {"=1+1": 0.9, 'Zoë, "Z"': 0.7}
    assert model.rules_.belief.tolist() == pytest.approx([0.8, 1, 0.6])
