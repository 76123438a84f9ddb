"""The checks of report.html, and users' text in it. test_findings_page.py has the findings."""

from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from corpora import two_themes

from regbayes.cli import main

MARKUP = "</script <svg onload=alert(1)>"  # not whole tags, which cleaning would take out
PETS, FILE = "<img src=a> pets", "<img src=b>.csv"
RULES = f"""
concept `{PETS}`: cat, dog @ 0.9, 1, 1  # </pre>{MARKUP}
concept money: bank, loan
seed wrong: leash -> money @ 0, 1, 0.5, 0, 1
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Money is three times the larger, and listed second. Markup is in all that a user names."""
    folder, texts = tmp_path_factory.mktemp("report"), two_themes(60)[40:]
    columns = {
        "id": [f"<img src={n}>" for n in range(80)],
        "text": [f"{text} {MARKUP} {'Zoë' * (n < 20)}" for n, text in enumerate(texts)],
        "<img src=c>": ["<img src=d>", "</svg><img src=e>"] * 40,
        "year": [*range(2020, 2025)] * 16,
    }
    pd.DataFrame(columns).to_csv(folder / FILE, index=False)
    (folder / "book.rules").write_text(f"{RULES}ignore script, svg, onload, alert, zoë")
    arguments = ["fit", folder / FILE, "--rules", folder / "book.rules", "--out", folder / "out"]
    arguments += ["--encoder", "none", "--topics", 3, "--by", "<img src=c>", "--by", "year"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    return folder / "out"


@pytest.fixture
def report(page, run):
    page.goto((run / "report.html").as_uri())
    return page


def shown(page, selector):
    return [text.strip() for text in page.locator(f"{selector}:visible").all_inner_texts()]


def test_markup_stays_text_and_a_phone_needs_no_sideways_scroll(report):
    report.evaluate("for (const x of document.querySelectorAll('details')) x.open = true")
    assert report.locator("img").count() == 0
    assert report.locator("script:not([type='application/json'])").count() == 1
    assert FILE in report.title() and FILE in report.inner_text("h1")
    for place in ["#topics blockquote", ".document .whole"]:
        assert MARKUP in report.locator(place).first.inner_text()
    assert "<img src=" in report.locator("#topics cite").first.inner_text()
    assert MARKUP in report.text_content("#rules pre")
    assert "By <img src=c>" in shown(report, ".by figcaption b")
    assert "</svg><img src=e>" in report.text_content("#codes")
    report.set_viewport_size({"width": 320, "height": 700})
    assert report.evaluate("document.documentElement.scrollWidth") == 320


def test_the_checks_agree_with_the_tables(report, run):
    rules, topics = (pd.read_csv(run / f"{name}.csv") for name in ("rules", "topics"))
    report.click("#rules > summary")
    report.click("#topics > summary")
    assert shown(report, ".rule .pill") == ["held", "held", "set aside"]
    assert shown(report, ".rule .why > p:first-child") == rules.reason.tolist()
    assert shown(report, "#rule-2 .ratings") == ["5 raters: 2 at 0, 1 at 0.5, 2 at 1."]
    assert shown(report, ".topic h4") == topics.topic.tolist() == [PETS, "money", "topic_2"]
    assert shown(report, ".overview .value b") == ["75.0%", "25.0%"]
    assert set(shown(report, "#topic-0 .words b")) == {"cat", "dog"}
    places = report.locator("a").evaluate_all("links => links.map(x => x.getAttribute('href'))")
    assert all(report.locator(place).count() == 1 for place in set(places))


def test_folds_search_and_sorting_work_by_keyboard(report):
    report.press(".summary a", "Enter")
    assert report.url.endswith("#rule-2")  # the rule that is set aside
    report.keyboard.press("Tab")
    report.keyboard.press("Enter")
    assert set(shown(report, "#rule-2 mark.key")) == {"leash"}

    report.press("#topics > summary", "Enter")
    report.focus("#find-topic")
    report.keyboard.type("ZOE")  # only in passages, and with an accent there
    assert PETS in shown(report, ".topic h4") and "money" not in shown(report, ".topic h4")
    report.fill("#find-topic", "")
    assert len(shown(report, ".topic")) == 3

    report.focus("#order")
    report.keyboard.press("ArrowDown")
    assert shown(report, ".topic h4")[0] == "money"


def test_print_unfolds_the_checks(report):
    n_folded = report.locator(".check:not([open])").count()
    report.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert report.locator(".check:not([open])").count() == 0 < n_folded
    report.evaluate("dispatchEvent(new Event('afterprint'))")
    assert report.locator(".check:not([open])").count() == n_folded


def test_a_supervised_fit_says_what_raises_and_lowers_its_target(cli, page):
    pd.DataFrame({"text": two_themes(), "stars": [1, 2] * 10 + [4, 5] * 10}).to_csv("corpus.csv")
    Path("book.rules").write_text("concept pets: cat\nconcept money: bank")
    flags = "--encoder none --topics 2 --target stars --folds 2"
    output = cli(f"fit corpus.csv --rules book.rules {flags} --out out")
    page.goto(Path("out/report.html").resolve().as_uri())
    higher, lower = shown(page, "#prediction .columns > div")
    assert higher.startswith("Higher") and "money" in higher and "+0.1" in higher
    assert lower.startswith("Lower") and "pets" in lower
    score = page.inner_text("#score").partition("labelled. ")[2]
    assert score.startswith("Held-out R2") and score in " ".join(output.stdout.split())


def test_without_concepts_the_topics_come_first_with_their_groups(cli, page):
    pd.DataFrame({"text": two_themes(40), "desk": ["a"] * 40 + ["b"] * 40}).to_csv("corpus.csv")
    cli("fit corpus.csv --topics 2 --by desk --out out")
    page.goto(Path("out/report.html").resolve().as_uri())
    assert shown(page, "h2")[0] == "Topics"
    found = {x.partition(", by")[0] for x in shown(page, ".sentence")}
    sentence = "It is more common where desk is {} than where it is {}"
    assert found == {sentence.format(*"ab"), sentence.format(*"ba")}
