"""The list of documents: a code for many, passages, mending the codebook, and staying current."""

import pandas as pd
import pytest
from playwright.sync_api import expect
from projects import FRAME, MARKUP, RULES, refit, start
from test_workbench import page, site

from regbayes.workbench.documents import Source
from regbayes.workbench.settings import FitSettings, Settings

__all__ = ["page", "site"]
PARKED = [f"We parked in bay {n}" for n in range(470)] + ["Parked askew"] * 30


@pytest.fixture
def project(site):
    return start(site[0])


@pytest.fixture
def large(site):
    """The comments, and after them 500 that are about parking, which is a code with other words."""
    project, texts = site[0], [*FRAME.text[:118], *PARKED]
    frame = pd.DataFrame({"id": [f"r{n}" for n in range(len(texts))], "text": texts}, dtype=object)
    project.start(frame, Source("comments.csv", ["text"], "id"), Settings(FitSettings("none")))
    project.versions.save(f"{RULES}never cars: parked -> food, service, price, ambience", 0, "", "")
    refit(project)
    return project


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def card(page, row):
    return page.locator(f'.document[data-row="{row}"]')


def having(project, code):
    result = refit(project)
    return set(result.arrays.codes[:, result.concepts.index(code)].nonzero()[0].tolist())


def correct(page, row, keys):
    card(page, row).locator(".correct").click()
    expect(card(page, row).locator(".find")).to_be_focused()
    page.keyboard.type(f"{keys}\n\n")


def select_words(text, words):
    """Drag the mouse over some words, which may lie across marks."""
    first, last = text.evaluate(
        """(text, words) => {
          const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), boxes = [];
          for (let node; (node = walker.nextNode()); ) for (let k = 0; k < node.length; k++) {
            const range = new Range();
            range.setStart(node, k);
            range.setEnd(node, k + 1);
            boxes.push(range.getBoundingClientRect().toJSON());
          }
          const start = text.textContent.lastIndexOf(words);
          return [boxes[start], boxes[start + words.length - 1]];
        }""",
        words,
    )
    text.page.mouse.move(first["left"] + 1, first["top"] + 5)
    text.page.mouse.down()
    text.page.mouse.move(last["right"] - 1, last["top"] + 5, steps=3)
    text.page.mouse.up()


def test_four_actions_give_a_code_to_500_found_rows_and_one_takes_it_back(large, page):
    before = having(large, "service")
    page.goto("/documents")
    actions = [
        lambda: page.get_by_role("searchbox", name="Search").fill("parked"),
        lambda: page.get_by_label("Select all 500").check(),
        lambda: page.get_by_label("Code for the selected").select_option("service"),
        lambda: button(page, "Give").click(),
    ]
    for act in actions:
        act()
    expect(page.locator("#told")).to_contain_text("Gave service to 500 documents.")
    expect(page.locator(".chip", has_text="by selection")).to_have_count(25)
    assert having(large, "service") == before | set(range(118, 618))

    button(page, "Undo").click()
    expect(page.locator(".documents .chip")).to_have_count(0)
    assert having(large, "service") == before


def test_identical_answers_are_one_card_that_is_ticked_and_corrected_for_all(large, page):
    page.goto("/documents?search=askew")
    expect(page.locator(".document")).to_contain_text(["30 identical answers"])
    correct(page, 588, "pric")
    expect(page.locator(".saved")).to_be_visible()
    assert having(large, "price") >= set(range(588, 618))

    page.get_by_label("Select r588").check()
    expect(page.locator("#many output")).to_have_text("30 selected")
    page.get_by_label("Code for the selected").select_option("price")
    button(page, "Remove").click()
    expect(page.locator("#told")).to_contain_text("from 29 documents. Left as coded by hand: 1.")
    assert having(large, "price") & set(range(118, 618)) == {588}


def test_more_like_this_finds_the_nearest_and_all_but_one_can_be_selected(large, page):
    page.goto("/documents?search=askew")
    page.get_by_role("link", name="More like this").click()
    expect(page.locator(".document .text")).to_contain_text(["arked"] * 25)
    page.get_by_label("Select all 54").check()
    page.get_by_label("Select r588").uncheck()
    page.get_by_label("Code for the selected").select_option("food")
    button(page, "Give").click()
    expect(page.locator("#told")).to_contain_text("Gave food to 24 documents.")
    assert max(large.hand.bulk_rows()) < 588


def test_a_typed_meaning_finds_the_nearest_and_nothing_unrelated(project, page):
    page.goto("/documents")
    page.get_by_label("By meaning").fill("churches")
    expect(page.locator(".document .text")).to_have_text([FRAME.text[119]])


def test_next_skips_nothing_after_corrections_and_every_undo_works(large, page):
    page.goto("/documents?kind=uncoded&search=parked")
    for row in (118, 119, 120):
        correct(page, row, "food")
        expect(card(page, row).locator(".saved")).to_be_visible()
    button(card(page, 118), "Undo").click()
    expect(card(page, 118)).to_contain_text("No code")
    assert large.hand.rows() == [119, 120]
    expect(page.locator("#count b")).to_have_text("498 documents")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".document").first).to_have_attribute("data-row", "143")


def test_a_selected_passage_is_coded_shown_again_exported_and_removed(project, page):
    page.goto("/documents?search=onload")
    select_words(card(page, 118).locator(".text"), f"food {MARKUP}")
    page.get_by_label("Code for the passage").select_option("price")
    button(page, "Code the passage").click()
    expect(card(page, 118).locator(".chip", has_text="price")).to_be_visible()
    assert 118 in having(project, "price")

    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the coded passages").click()
    saved = pd.read_csv(download.value.path())[["id", "code", "start", "passage"]]
    assert saved.to_numpy().tolist() == [["r118", "price", 6, f"food {MARKUP}"]]

    page.goto("/documents/118")
    assert "".join(page.locator("mark.chosen").all_text_contents()) == f"food {MARKUP}"
    page.get_by_role("button", name="Remove this passage").click()
    expect(page.locator("mark.chosen")).to_have_count(0)
    assert 118 not in having(project, "price")


def test_each_code_has_its_own_colour_in_a_text(project, page):
    row = FRAME.index[FRAME.text.str.contains("pizza, .*music|music.*, .*pizza")][0]
    page.goto(f"/documents/{row}")
    marks = [page.locator(f"mark.word[title={x}]") for x in ("food", "ambience")]
    assert len({x.evaluate("x => getComputedStyle(x).backgroundColor") for x in marks}) == 2
    page.locator(".chip[data-code=food]").hover()
    expect(marks[1]).to_contain_class("faded")


def test_a_wrong_code_becomes_a_rule_that_moves_the_rows_of_its_preview(project, page):
    before, cold = having(project, "food"), set(FRAME.index[FRAME.text.str.contains("cold")])
    page.goto("/documents?search=cold")
    page.get_by_role("button", name="food is wrong").first.click()
    page.get_by_label("Never give it").fill("cold")
    expect(page.locator(".outcome")).to_contain_text(f"{len(cold)} documents would lose it.")
    button(page, "Make the rule").click()
    expect(page.locator(".chip[data-code=food]")).to_have_count(0)  # with no reload
    assert cold and cold <= before - having(project, "food")
    button(page, "Undo").click()
    expect(page.locator(".chip[data-code=food]").first).to_be_visible()
    assert project.versions.current.text == RULES


def test_a_correction_that_adds_a_code_offers_the_rule_for_it(project, page):
    page.goto("/documents?search=church")
    correct(page, 119, "ambi")
    button(page, "Make a rule for ambience").click()
    page.get_by_label("Always give it").fill("onload")
    expect(page.locator(".outcome")).to_contain_text("1 document would get it.")
    button(page, "Make the rule").click()
    expect(page.locator("#told")).to_contain_text("Added a rule")
    assert 118 in having(project, "ambience")


def test_a_seed_is_dropped_from_a_wrong_code(project, page):
    page.goto("/documents?search=onload")
    page.get_by_role("button", name="food is wrong").click()
    texts = FRAME.text.str.lower()
    alone = texts.str.contains("food") & ~texts.str.contains("pasta|pizza|delicious")
    expect(page.locator(".remedies")).to_contain_text(f"{alone.sum()} documents may lose it")
    button(page, "Drop food from its words").click()
    expect(page.locator("#told")).to_contain_text("Dropped food from food.")
    assert "concept food: pasta, pizza, delicious\n" in project.versions.current.text


def test_an_open_list_follows_a_refit_and_the_deletion_of_the_last_code(project, page):
    page.goto("/documents?search=onload")
    page.locator(".correct").click()
    expect(page.locator(".correction")).to_be_visible()
    project.versions.save(f"{RULES}always markup: onload -> price", 1, "", "")
    refit(project)
    expect(page.locator(".chip[data-code=price]")).to_be_visible()
    expect(page.locator(".correction")).to_be_visible()

    page.keyboard.press("Escape")
    project.versions.save("", 2, "", "")
    expect(page.locator(".chip")).to_have_count(0)
    expect(page.locator(".document")).to_have_count(1)


def test_a_save_that_the_server_does_not_answer_says_so_in_view(project, page):
    page.goto("/documents")
    page.locator(".correct").last.click()
    expect(page.locator(".find")).to_be_focused()
    page.context.set_offline(True)
    page.keyboard.type("food\n\n")
    expect(page.locator("#told")).to_contain_text("Nothing was saved.")
    expect(page.locator("#told")).to_be_in_viewport()

    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(page.locator(".saved")).to_be_visible()
    expect(page.locator("#told")).to_be_hidden()
