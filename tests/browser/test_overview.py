"""The overview, the verdicts on quality and the export, as a person uses them."""

from threading import Event

import pandas as pd
from flask import request, request_started
from playwright.sync_api import expect
from projects import FRAME, TRUTH, refit
from test_workbench import page, press, project, site, until_fitted, upload

__all__ = ["page", "project", "site"]


def read_hand_codes(page, project, codes, is_sample=True):
    page.goto("/coding")
    table = codes.astype(int).set_axis(FRAME.id[: len(codes)])
    upload(page, "sheet.csv", table.to_csv())
    page.locator("[name=random_sample]").set_checked(is_sample)
    with page.expect_navigation():
        press(page, "Read the hand codes")
    refit(project)


def test_the_overview_ranks_the_codes_and_leads_to_their_documents(project, page):
    page.goto("/overview")
    counts = project.results.current.counts
    shown = {
        x.locator("th").text_content(): x.locator("b").text_content()
        for x in page.locator("#commonest tbody tr").all()
    }
    assert shown == {name: f"{n / len(FRAME):.1%}" for name, n in counts.items()}
    assert [counts[x] for x in shown] == sorted(counts.values(), reverse=True)
    expect(page.locator("#commonest")).to_contain_text("Not corrected")
    page.locator("#commonest").get_by_role("link", name="price").click()
    expect(page.locator("main")).to_contain_text(f"{counts['price']} documents")


def test_the_next_step_leads_to_a_delivered_study(project, page):
    page.goto("/overview")
    expect(page.locator("#next h2")).to_have_text("Next: teach the model")
    expect(page.locator(".verdict", has_text="accurate")).to_contain_text("Not measured yet")

    read_hand_codes(page, project, TRUTH[:80])
    page.goto("/overview")
    expect(page.locator(".verdict", has_text="accurate")).to_contain_text("Good enough")
    expect(page.locator(".verdict", has_text="report")).to_contain_text("random sample of 80")
    press(page, "Choose what to export")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.locator(".purpose", has_text="For SPSS or Excel").get_by_text("Data for Excel").click()
    assert len(pd.read_excel(download.value.path(), engine="calamine")) == len(FRAME)
    until_fitted(page)
    press(page, "Overview")
    expect(page.locator("#next h2")).to_have_text("The export is up to date")


def test_one_badly_coded_code_is_named_and_holds_the_study_back(project, page):
    read_hand_codes(page, project, TRUTH[:80].assign(price=[1, 0, 0, 0] * 20))
    page.goto("/overview")
    expect(page.locator("#next h2")).to_have_text("Next: teach the model")
    press(page, "Each code")
    page.wait_for_url("**/results/quality")
    verdict = page.locator(".verdict", has_text="accurate")
    expect(verdict).to_contain_text("Not good enough yet")
    expect(verdict).to_contain_text("Coded poorly: price.")


def test_a_job_that_ends_does_not_call_the_user_back_from_a_link(project, page):
    may_end, asked, seen = Event(), Event(), []

    def end_the_job_before_answering(app, **_):
        if request.path == "/documents":
            may_end.set()
            assert project.jobs.wait(60)
            seen.clear()
            asked.wait(60)
        seen.append(request.path)
        # By its second question the old page has acted on the first answer.
        if may_end.is_set() and len(seen) > 1:
            asked.set()

    project.jobs.start("Waiting", lambda *_: may_end.wait(60))
    page.goto("/overview")
    with request_started.connected_to(end_the_job_before_answering):
        page.locator("header").get_by_role("link", name="Documents").click()
        page.wait_for_load_state()
    assert "/overview" not in seen
    assert page.url.endswith("/documents")
