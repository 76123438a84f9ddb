"""Tables and lists that are saved from the ordinary report."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from reviews import coder, reviews
from saving import saved_bytes, saved_rows

from regbayes import prevalence, write_report

TEXTS = [
    "=1+1 pizza",
    "-2+3",
    "@pizza",
    '"Pizza", he said\nCafé 🍕',
    "1/2",
    "March 5",
    "TRUE",
    "1e5",
]
SITES = ["007", "1-5", "=A1"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    texts = [*TEXTS, *reviews(232)[0]]
    frame = pd.DataFrame({"id": [f"{k:04}" for k in range(240)], "text": texts, "site": SITES * 80})
    path, model = tmp_path_factory.mktemp("saved") / "report.html", coder(texts)
    write_report(model, frame, path, by="site")
    return path, frame, model.predict(texts)


@pytest.fixture
def report(page, written):
    page.goto(written[0].as_uri())
    return page


def test_every_table_is_saved_with_even_rows(report):
    buttons = report.locator(".save-table:not(#save-list)").all()
    assert len(buttons) == report.locator("table").count() > 8
    for table, button in zip(report.locator("table").all(), buttons, strict=True):
        rows = saved_rows(report, button)
        assert len(rows) == table.locator("tr").count()
        assert len(set(map(len, rows))) == 1
        report.wait_for_timeout(110)  # Chromium takes ten downloads a second


def test_a_charts_table_has_its_figures_as_numbers(report, written):
    _, frame, codes = written
    card = report.locator(".code").filter(has=report.locator("h3", has_text="food"))
    header, *rows = saved_rows(report, card.locator(".save-table"))
    assert header == ["site", "Share (%)", "Low (%)", "High (%)", "Measure", "Base"]
    expected = prevalence(codes[["food"]], frame.site).set_index("group").loc[[x[0] for x in rows]]
    numbers = np.array([x[1:4] for x in rows], float)
    assert numbers == pytest.approx(
        100 * expected[["estimate", "low", "high"]].to_numpy(), abs=1e-3
    )
    assert [x[4:] for x in rows] == [["uncorrected", str(n)] for n in expected.n]


def test_the_saved_list_is_all_that_the_filter_finds(report, written):
    _, frame, codes = written
    report.select_option("#with-code", label="food")
    report.fill("#search", "pizza")
    header, *rows = saved_rows(report, report.locator("#save-list"))
    expected = frame[(codes.food == 1).fillna(False) & frame.text.str.contains("pizza", case=False)]
    assert header == ["Id", "site", "Text", "Codes"] and len(rows) > 10
    assert [x[:3] for x in rows] == expected[["id", "site", "text"]].to_numpy().tolist()


@pytest.mark.skipif(not shutil.which("soffice"), reason="There is no LibreOffice to open it.")
def test_text_stays_text_in_a_spreadsheet(report, written, tmp_path):
    (tmp_path / "list.csv").write_bytes(saved_bytes(report, report.locator("#save-list")))
    like_excel = "CSV:44,34,76,1,,1033,false,true"  # it reads dates and numbers in quotes too
    command = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}/user", "--headless"]
    command += [f"--infilter={like_excel}", "--convert-to", "xlsx", "list.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    opened = pd.read_excel(
        tmp_path / "list.xlsx", engine="openpyxl", dtype=object, keep_default_na=False
    )
    cells = opened[["Id", "site", "Text"]].map(lambda x: x.removeprefix("\t"))
    assert cells.to_numpy().tolist() == written[1][["id", "site", "text"]].to_numpy().tolist()


def test_a_file_has_semicolons_where_the_decimal_mark_is_a_comma(browser, written):
    with browser.new_context(locale="de-DE") as context:
        page = context.new_page()
        page.goto(written[0].as_uri())
        data = saved_bytes(page, page.locator(".overview .save-table"))
    assert data.startswith('\ufeff"Code";"Share (%)"'.encode())
    name, share, *_ = data.decode().splitlines()[1].split(";")
    expected = 100 * written[2][name.strip('"')].mean()
    assert "," in share and float(share.replace(",", ".")) == pytest.approx(expected, abs=1e-3)
