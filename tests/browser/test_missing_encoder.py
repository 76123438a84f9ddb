"""Where the encoder cannot be opened, the workbench asks before it codes from words alone."""

from playwright.sync_api import expect
from projects import TOKEN, served, start

from regbayes.corpus.encoders import opening
from regbayes.workbench.settings import Settings


def test_words_alone_are_a_choice_on_the_page(browser, tmp_path, monkeypatch):
    def fail(*_):
        raise ConnectionError("there is no network")

    monkeypatch.setattr(opening, "_open", fail)
    with served(tmp_path) as (project, address), browser.new_context(base_url=address) as context:
        start(project).change_settings(Settings())
        (page := context.new_page()).goto(f"/?token={TOKEN}")
        choice = page.get_by_role("button", name="Code from words alone")
        expect(choice).to_be_hidden()
        page.click("#refit")
        expect(page.locator("#failure")).to_contain_text("there is no network.", timeout=60_000)
        assert project.settings.fit.encoder == "auto"
        choice.click()
        expect(choice).to_be_hidden()
        assert project.settings.fit.encoder == "none"
        page.get_by_role("link", name="Results").first.click()
        expect(page.locator("#made-with")).to_contain_text("words alone")
