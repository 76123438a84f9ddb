"""A survey's wide export is taken to a client's tables, from the screens alone."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from reviews import CONCEPTS
from studies import survey
from test_workbench import page, press, site, type_codes, until_fitted, upload

__all__ = ["page", "site"]


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def test_a_wide_export_becomes_a_clients_tables(page, monkeypatch):
    generator = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: generator(seed))
    table, truth = survey(120)
    upload(page, "january.csv", table.assign(visit=["first", "again"] * 60).to_csv(index=False))
    press(page, "Preview")
    for question in ("liked", "disliked"):
        page.get_by_role("checkbox", name=question, exact=True).check()
    page.select_option("[name=score]", "score")
    page.select_option("[name=weights]", "weight")
    page.fill("[name=title]", "Our guests")
    page.uncheck("[name=encoder]")
    press(page, "Start the project")
    expect(page.locator("[name=theme]").first).to_be_visible()
    upload(page, "codes.rules", CONCEPTS)
    press(page, "Read the codebook")
    until_fitted(page)

    page.goto("/coding")
    page.get_by_label("Respondents").fill("22")
    press(page, "Draw the sample")
    page.wait_for_url("**/coding/sample/*")
    while "/coding/sample/" in page.url:
        answer = truth.loc[page.locator(".about span").first.text_content()]
        type_codes(page, list(answer.index[answer == 1]))
    until_fitted(page)
    page.goto("/results")
    expect(page.locator("main")).to_contain_text("by 22 hand-coded respondents")
    january = page.locator("tr", has_text="service").locator("b").text_content()

    press(page, "Waves")
    later = survey(120, 1)[0].assign(visit=["first", "again"] * 60)
    upload(page, "february.csv", later.to_csv(index=False))
    page.get_by_label("Its name").fill("February")
    page.get_by_label("The first wave's name").fill("January")
    press(page, "Add the wave")
    expect(page.locator("#trend tr", has_text="service").locator("b").first).to_have_text(january)

    press(page, "Results")
    press(page, "Drivers")
    expect(page.locator("#effects tbody tr").first).to_contain_text("service")
    press(page, "Together")
    assert len(pd.read_csv(downloaded(page, "Save as CSV"))) == 6
    for screen, button in [("Tables", "Show the table"), ("Export", "Export")]:
        page.get_by_role("link", name=screen, exact=True).click()
        page.locator("[name=cross]").first.select_option("region")
        page.locator("[name=cross]").last.select_option("visit")
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
        if screen == "Tables":
            expect(page.locator("#banner")).to_contain_text("Region: North")
    sheet = pd.read_excel(
        downloaded(page, "results.xlsx"), "Table 1", header=None, engine="calamine"
    )
    assert {"January", "February", "Region: North"} <= set(sheet.to_numpy().flat)
    assert f"{sheet[sheet[0] == 'Service'].iloc[0, 2]:.1%}" == january
    assert len(pd.read_excel(downloaded(page, "data.xlsx"), engine="calamine")) == 240
