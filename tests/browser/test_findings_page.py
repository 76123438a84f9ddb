"""The findings of report.html, at desktop and at phone width."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from reviews import CONCEPTS, coder, reviews

from regbayes import Codebook, write_report
from regbayes.cli import main
from regbayes.report import layout


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Price rises over the years, but for a last year of five rows. No concept covers parking."""
    folder, (texts, truth) = tmp_path_factory.mktemp("findings"), reviews(600)
    random = np.random.default_rng(0)
    year = 2018 + np.where(truth.price, random.binomial(4, 0.6, 600), random.integers(0, 5, 600))
    year[truth.index[truth.price == 0][:5]] = 2023
    frame = pd.DataFrame({"text": texts, "year": year, "site": random.choice(["a", "b"], 600)})
    parking = [f"🚗 No parking {x} the garage" for x in ["at", "in", "near", "by"] * 10]
    frame = pd.concat(
        [frame, pd.DataFrame({"text": parking, "year": 2018, "site": ["a", "b"] * 20})]
    )
    frame.assign(id=[f"r{n}" for n in range(640)]).to_csv(folder / "c.csv", index=False)
    (folder / "book.rules").write_text(CONCEPTS)
    arguments = ["fit", folder / "c.csv", "--rules", folder / "book.rules", "--out", folder / "out"]
    arguments += ["--encoder", "none", "--by", "year", "--by", "site"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    return folder / "out"


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def report(page, run, request):
    page.set_viewport_size({"width": request.param, "height": 800})
    page.goto((run / "report.html").as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == request.param


def card(page, name):
    return page.locator(".code").filter(has=page.locator("h3", has_text=name))


def codes_of(run):
    table = pd.read_csv(run / "codes.csv", index_col="id")
    return {name: list(table.columns[row == 1]) for name, row in table.iterrows()}


def test_it_opens_on_findings_with_one_share_for_each_code(report, run):
    assert report.inner_text("h2") == "Findings"
    assert not report.locator(".rule:visible").count()
    for name, share in pd.read_csv(run / "codes.csv", index_col="id").mean().items():
        row = report.locator(".overview tbody tr", has_text=name)
        shown = row.locator("b").inner_text(), card(report, name).locator(".share b").inner_text()
        assert shown == (f"{share:.1%}",) * 2
        assert "uncorrected" in card(report, name).locator(".share").inner_text()
    report.tap(".notice a")
    assert "regbayes sample" in report.inner_text(":target")


def test_a_thin_last_year_is_marked_and_does_not_hide_the_rise(report):
    by_year, by_site = card(report, "price").locator(".by").all()
    assert by_year.locator(".sentence").inner_text().startswith("It rose from 2018 to 2022")
    assert by_site.locator(".sentence").inner_text().startswith("No clear difference by site")
    assert by_year.locator(".point.hollow").get_attribute("data-group") == "2023"
    assert len(by_year.locator(".trace").get_attribute("points").split()) == 5
    assert "price rose" in report.inner_text(".headlines")


def test_a_chart_is_read_by_touch_by_keyboard_and_as_a_table(report, run):
    chart = card(report, "price").locator(".by").first
    table = pd.read_csv(run / "prevalence.csv").query("by == 'year' and name == 'price'")
    shares = [f"{x:.1%}" for x in table.estimate]
    chart.locator(".point").nth(2).tap(force=True)
    assert chart.locator(".readout").inner_text().startswith(f"2020: {shares[2]}")
    chart.locator("svg").press("End")
    assert chart.locator(".readout").inner_text().startswith("2023 (thin): 0.0%")
    chart.locator("summary").press("Enter")
    assert chart.locator("tbody td:nth-child(2):visible").all_inner_texts() == shares


@pytest.mark.parametrize("figure", [".overview", ".by:has(svg)", ".map", ".sweeps"])
def test_a_chart_downloads_with_its_title_and_source(report, figure):
    report.emulate_media(color_scheme="dark")
    report.evaluate("""() => {
        dispatchEvent(new Event("beforeprint"));
        const pen = CanvasRenderingContext2D.prototype, write = pen.fillText;
        window.written = [];
        pen.fillText = function (...given) { written.push(given[0]); write.apply(this, given); };
    }""")
    with report.expect_download() as download:
        report.locator(f"{figure} .save").first.press("Enter")
    pixels = imread(download.value.path(), format="png")
    middle, written = pixels[len(pixels) // 3 : -len(pixels) // 3], report.evaluate("written")
    assert (pixels[0, 0] == 1).all() and (middle[..., 2] - middle[..., 0] > 0.1).mean() > 0.001
    assert written[0] == report.locator(figure).first.get_attribute("data-title")
    assert "c.csv" in " ".join(written)
    assert ("Uncorrected" in " ".join(written)) == (figure in (".overview", ".by:has(svg)"))


def test_the_labels_beside_a_passage_are_its_documents_codes(report, run):
    cited = report.locator("cite").evaluate_all(
        "all => all.map(x => [...x.querySelectorAll('bdi')].map(y => y.textContent))"
    )
    codes = codes_of(run)
    assert len(cited) > 30
    assert [labels for _, *labels in cited] == [codes[name] for name, *_ in cited]


def test_documents_are_listed_searched_and_read_with_their_evidence(report, run):
    card(report, "price").locator(".read").tap()
    n_price = sum("price" in x for x in codes_of(run).values())
    assert report.inner_text("#found").startswith(f"{n_price} of 640 documents")
    report.tap("#more")
    assert report.locator(".document").count() == 20

    report.keyboard.press("/")
    report.keyboard.type("CHEAP")
    first = report.locator(".document").first
    first.locator("summary").press("Enter")
    evidence = pd.read_csv(run / "evidence.csv", index_col=["id", "code"])
    assert "cheap" in first.locator(".whole").inner_text().lower()
    assert evidence.why[first.locator(".id").inner_text(), "price"] in first.inner_text()

    report.fill("#search", "garage")
    report.select_option("#with-code", "none")
    assert report.inner_text("#found").startswith("40 of 640")


def test_a_missed_theme_has_a_line_to_paste(report):
    theme = report.locator(".theme", has_text="parking")
    (concept,) = Codebook(theme.locator("pre").inner_text()).concepts
    assert {"parking", "garage"} <= {x.text for x in concept.words}
    assert "No parking" in theme.locator("blockquote").first.inner_text()


def test_a_long_list_says_what_it_leaves_out(page, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MOST_LISTED", 120)
    texts, truth = reviews()
    hand = truth[:100].reindex(truth.index)
    model = coder(texts, y=hand)
    write_report(model, texts, tmp_path / "r.html", hand_codes=hand, random_sample=True)
    page.goto((tmp_path / "r.html").as_uri())
    assert re.findall(r"\d+", page.inner_text("#left-out")) == ["120", "300", "180"]
    assert page.inner_text("#found").startswith("120 of 120")
    assert "corrected by 100 hand-coded" in page.inner_text(".overview")
    assert "Coded well" in card(page, "food").inner_text()
    assert not page.locator(".notice, .pill[href]").count()
