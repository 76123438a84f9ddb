"""Starting, renaming, backing up and removing projects, as a person does."""

from playwright.sync_api import expect
from projects import MARKUP, start
from studies import survey
from test_workbench import page, press, site, until_fitted, upload

__all__ = ["page", "site"]


def test_the_demo_is_not_final_and_a_survey_starts_on_its_guesses(page, site):
    press(page, "Open the demo")
    until_fitted(page)
    expect(page.locator("header")).to_contain_text("Made-up demo")
    press(page, "Projects")
    press(page, "New project")
    table = survey(120)[0].drop(columns="id", errors="ignore")
    upload(page, "guests.csv", table.to_csv(index_label="Response ID"))
    press(page, "Preview")
    for name, column in {"id": "Response ID", "score": "score", "weights": "weight"}.items():
        expect(page.locator(f"[name={name}]")).to_have_value(column)
    page.uncheck("[name=encoder]")
    page.select_option("[name=weights]", "region")
    press(page, "Start the project")
    expect(page.get_by_role("alert")).to_contain_text("region")
    expect(page.locator("[name=encoder]")).not_to_be_checked()
    expect(page.locator("[name=text]:checked")).to_have_count(2)
    page.select_option("[name=weights]", "weight")
    press(page, "Start the project")
    expect(page.locator("header")).to_contain_text("guests.csv")
    press(page, "Projects")
    expect(page.locator(".projects li")).to_have_count(2)
    assert not site[0].is_started


def test_a_project_is_renamed_backed_up_deleted_and_restored(page, site, tmp_path):
    start(site[0])
    old_tab = page.context.new_page()
    old_tab.goto("/settings")
    page.goto("/projects")
    press(page, "Rename")
    page.get_by_label("The project's name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    with page.expect_download() as download:
        press(page, "Back up")
    download.value.save_as(tmp_path / "backup.zip")

    press(page, "Remove")
    press(page, "Bring back")
    press(page, "Remove")
    press(page, "Delete…")
    page.get_by_label("Type the project's name").fill(MARKUP)
    press(page, "Delete for good")
    expect(page.locator("main")).to_contain_text("No projects yet")
    press(old_tab, "Save the settings")
    expect(old_tab.get_by_role("alert")).to_contain_text("Nothing was saved")

    page.set_input_files("input[type=file]", tmp_path / "backup.zip")
    press(page, "Restore")
    page.get_by_role("link", name=MARKUP, exact=True).click()
    until_fitted(page)
    press(page, "Documents")
    assert "/p/" in page.url
    expect(page.locator("main")).to_contain_text("120")
