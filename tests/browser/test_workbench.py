"""Each part of the workbench, as a person uses it."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect
from projects import FRAME, MARKUP, RULES, TOKEN, TRUTH, refit, served, start, true_codes
from reviews import CONCEPTS

from regbayes.runtime.progress import Progress

expect.set_options(timeout=60_000)


@pytest.fixture
def site(tmp_path):
    with served(tmp_path / "served") as found:
        yield found


@pytest.fixture
def project(site):
    return start(site[0])


@pytest.fixture
def page(browser, site):
    """A tab with the token, which fails its test on an exception or a request to elsewhere."""
    faults, address = [], site[1]
    with browser.new_context(base_url=address) as context:
        page = context.new_page()
        page.on("request", lambda x: x.url.startswith(address) or faults.append(x.url))
        page.on("dialog", lambda x: faults.append(x.message))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
        page.goto(f"/?token={TOKEN}")
        page.wait_for_selector("header")
        yield page
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.set_input_files("input[type=file]", file)


def until_fitted(page):
    expect(page.locator("#status[data-state=fresh], #failure:visible")).to_be_visible()
    assert not page.text_content("#failure")


def row_shown(page):
    return int(page.url.rpartition("/")[2])


def type_codes(page, codes):
    """Code the document at hand by keyboard alone."""
    expect(page.locator(".find")).to_be_focused()
    expect(page.locator(".ticked")).not_to_be_empty()
    ticked = {x.get_attribute("value") for x in page.locator(".choice :checked").all()}
    for code in ticked ^ set(codes):
        page.keyboard.type(f"{code[:4]}\n")
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_file_is_previewed_and_its_themes_start_a_codebook(page, site):
    upload(page, "comments.csv", FRAME.rename(columns={"text": "said"}).to_csv(index=False))
    press(page, "Preview")
    expect(page.get_by_role("checkbox", name="said")).to_be_checked()
    page.uncheck("[name=encoder]")
    press(page, "Start the project")
    page.locator("[name=theme]").first.check()
    page.fill("[name=name-1]", "my first code")
    press(page, "Add the ticked themes")
    until_fitted(page)
    assert site[0].results.current.counts["my first code"] > 0


def test_a_run_opens_with_its_codes(page, site, cli):
    FRAME.to_csv("comments.csv", index=False)
    (site[0].served / "book.rules").write_text(CONCEPTS)
    cli("fit comments.csv --rules served/book.rules --encoder none --out served")
    page.reload()
    expect(page.locator("h1")).to_have_text("Open this run")
    page.set_input_files("input[type=file]", "comments.csv")
    press(page, "Preview")
    press(page, "Start the project")
    until_fitted(page)
    assert site[0].results.current.counts == dict(pd.read_csv("served/codes.csv")[[*TRUTH]].sum())


def test_forms_show_matches_while_typing_and_keep_the_comments(project, page):
    page.goto("/codebook/code")
    page.fill("[name=name]", "parking")
    page.locator("[name=words]").press_sequentially("park*, zzz")
    expect(page.locator("#matches")).to_contain_text(re.compile("1: parked.*zzz no match", re.S))
    page.fill("[name=definition]", "Where to leave the car.")
    press(page, "Save the code")
    press(page, "Add a rule")
    page.fill("[name=words]", "soup")
    page.select_option("[name=kind]", "never")
    page.select_option("[name=codes]", "price")
    press(page, "Save the rule")
    until_fitted(page)
    press(page, "Rule text")
    text = page.input_value("#text")
    assert "# Agreed with the client" in text and "soup -> price" in text
    page.goto("/codebook")
    press(page, "the documents behind bills")
    expect(page.locator("#count b")).to_have_text(
        f"{FRAME.text.str.contains('bill').sum()} documents"
    )


def test_a_suggested_word_is_added_by_a_click(project, page):
    page.goto("/codebook/code?name=price")
    word = page.locator(".chip.add").first.get_attribute("data-word")
    assert TRUTH.price[FRAME.text.str.contains(word, case=False)].mean() > 0.8
    page.locator(".chip.add").first.click()
    assert page.input_value("[name=words]").endswith(word)


def test_a_mistake_shows_in_place_and_a_version_can_be_restored(project, page):
    page.goto("/codebook/text")
    page.fill("#text", f"{RULES}always x: soup -> fod")
    expect(page.locator("#text-error")).to_contain_text("Line 7")
    page.fill("#text", "concept food: food")
    press(page, "Save the text")
    press(page, "Versions")
    press(page, "Restore version 1")
    press(page, "Rule text")
    expect(page.locator("#text")).to_have_value(RULES)


def test_documents_are_searched_filtered_and_corrected_in_place(project, page):
    page.goto("/documents")
    page.fill("[name=search]", "steak")
    page.select_option("[name=among]", "town: Rye")
    press(page, "Search")
    wanted = FRAME[FRAME.text.str.contains("steak") & (FRAME.town == "Rye")]
    expect(page.locator(".document")).to_have_count(len(wanted))
    page.go_back()
    expect(page.locator("#count b")).not_to_have_text(f"{len(wanted)} documents")

    page.goto("/documents?search=onload")
    expect(page.locator(".document .text")).to_contain_text(MARKUP)
    expect(page.locator(".document mark").first).to_be_visible()
    page.goto("/documents?kind=uncoded&search=church")
    press(page, "Correct r119")
    expect(page.locator(".find")).to_be_focused()
    page.keyboard.type("ambi\n\n")
    expect(page.locator(".chip.by-hand")).to_contain_text("ambience")
    assert refit(project).arrays.codes[119].tolist() == [False, False, False, True]


def test_a_blind_sample_is_coded_by_keyboard_with_undo_and_corrects_the_shares(project, page):
    page.goto("/results")
    expect(page.locator("main")).to_contain_text("Not corrected")
    press(page, "Code a random sample")
    page.fill("[name=n]", "30")
    press(page, "Draw the sample")
    expect(page.locator(".picker")).to_be_visible()
    assert page.locator("mark, .suggested, .choice :checked").count() == 0
    first = row_shown(page)
    type_codes(page, list(TRUTH))
    with page.expect_navigation():
        page.keyboard.press("Control+z")
    assert row_shown(page) == first
    for _ in project.sample.to_read:
        type_codes(page, true_codes(row_shown(page)))
    until_fitted(page)
    page.goto("/results")
    expect(page.locator("main")).to_contain_text("by 30 hand-coded documents drawn at random")
    press(page, "Quality")
    expect(page.locator("main")).to_contain_text("ambience")
    page.goto(f"/documents/{first}")
    expect(page.locator("main")).to_contain_text("drawn at random")


def test_the_least_sure_come_with_suggestions_and_a_disagreement_is_settled(project, page):
    page.goto("/coding/unsure")
    expect(page.locator(".suggested")).to_be_visible()
    row = row_shown(page)
    type_codes(page, ["food"])
    page.goto("/coding")
    page.fill("[name=name]", "Second coder")
    press(page, "Change")
    press(page, "Give a second opinion")
    type_codes(page, ["price"])
    press(page, "1 disagreement to settle")
    press(page, "Settle them in turn")
    type_codes(page, ["food", "price"])
    expect(page.locator("#messages")).to_contain_text("No disagreement is left")
    assert refit(project).arrays.codes[row].tolist() == [True, False, True, False]


def test_a_refit_can_be_cancelled_or_fail_and_else_shows_what_changed(project, page, monkeypatch):
    def endless():
        while True:
            Progress(enabled=True).stage("Going round", announce=False)

    first = project.results.current
    project.hand.give(119, ["food"], "Ada", "chosen", 1, 0)
    with monkeypatch.context() as patch:
        patch.setattr(project.fitter, "refit", endless)
        page.goto("/documents")
        press(page, "Refit")
        expect(page.locator("#status-text")).to_have_text("Going round…")
        press(page, "Next")
        press(page, "Cancel")
        expect(page.locator("#status-text")).to_have_text("1 newly coded by hand")
        patch.setattr(project.fitter, "refit", lambda: bytearray(2**62))
        press(page, "Refit")
        expect(page.locator("#failure")).to_contain_text("The last result still stands")
    assert project.results.current is first
    press(page, "Refit")
    press(page, "See what changed")
    press(page, "Read them, with what each gained")
    expect(page.locator(".document", has_text="church")).to_contain_text("food")


def test_results_by_group_and_the_export(project, page):
    page.goto("/results")
    page.select_option("[name=by]", "town")
    press(page, "Show")
    expect(page.locator(".tiles section")).to_have_count(4)
    page.goto("/results/export")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        press(page, "results.xlsx")
    assert download.value.path().read_bytes().startswith(b"PK")


def test_tones_are_shown_listed_and_corrected_by_keyboard(page, project):
    project.versions.save(f"{RULES}tone food, price", 1, "Tone", "Ada")
    refit(project)
    page.goto("/results")
    page.locator("#tones tr", has_text="food").get_by_role("link").last.click()
    first = page.locator(".document").first
    expect(first.locator(".chip", has_text="food")).to_contain_text("food: praise")
    first.get_by_role("button", name="Correct").click()
    expect(page.get_by_label("Tone of food")).to_have_value("praise")
    page.get_by_label("Tone of food").select_option("complaint")
    press(page, "Save")
    expect(first.locator(".by-hand", has_text="food")).to_contain_text("food: complaint")

    page.goto("/documents/119")
    page.locator(".find").press_sequentially("pri\n=")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert project.hand.settled_tones(119, project.versions.current) == {"price": "neutral"}


def test_a_code_needs_only_a_name_and_its_found_words_are_dropped_or_kept(project, page):
    page.goto("/codebook/code")
    page.fill("[name=name]", "dessert, soup, steak or salad")
    press(page, "Save the code")
    until_fitted(page)
    press(page, "Keep or drop")
    expect(page.locator("#found label")).to_have_count(4)
    press(page, "Drop steak")
    expect(page.locator("#found label")).to_have_count(3)
    expect(page.locator("[name=words]")).to_have_value("-steak")
    until_fitted(page)
    page.get_by_role("checkbox", name="salad").uncheck()
    press(page, "Keep the ticked words")
    expect(page.locator("#found")).to_have_count(0)
    assert set(page.input_value("[name=words]").split(", ")) == {"-steak", "dessert", "soup"}


def test_an_earlier_releases_project_offers_a_refit(browser, tmp_path):
    saved = Path(__file__).parents[1] / "fixtures/workbench/format-2"
    shutil.copytree(saved, tmp_path / "workbench")
    with served(tmp_path) as (_, address), browser.new_page(base_url=address) as page:
        page.goto(f"/?token={TOKEN}")
        expect(page.locator("#earlier")).to_contain_text("A new fit will code better")
        press(page, "Refit")
        until_fitted(page)
        expect(page.locator("#earlier")).to_have_count(0)
