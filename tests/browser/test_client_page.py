"""The client's copy of a simulated study, against the tables in its folder."""

import re

import numpy as np
import pandas as pd
import pytest
from reviews import CONCEPTS
from saving import saved_rows
from studies import QUESTIONS, sample_of, survey

from regbayes import Study

TITLE = "Diners' <views>"
RULES = CONCEPTS.replace("concept price", "concept fair_price")
WORDING = {"liked": "What did you like?", "disliked": "What would you change?"}
FIGURES = ["estimate", "low", "high"]


def wave(folder, seed):
    """In the second wave, prices and parking come up, and one diner is a group by herself."""
    table, truth = survey(200, seed)
    if seed:
        table.loc[60:139, "disliked"] = "Far too expensive"
        table.loc[140:169, "disliked"] = ["No parking in the garage", "The garage parking"] * 15
        table.loc[199, ["region", "liked"]] = "Quillville", "Tell Ottoline the pasta was delicious"
    table["id"] = "case" + table.id
    table["disliked"] = table.disliked.mask(table.index < 30, "The food was cold, the staff rude")
    top = [{x: WORDING.get(x, x) for x in table}, {x: f'{{"ImportId":"{x}"}}' for x in table}]
    pd.concat([pd.DataFrame(top), table]).to_csv(folder / f"wave{seed}.csv", index=False)
    hand = sample_of(truth[60:]).rename(columns={"price": "fair_price"})
    return folder / f"wave{seed}.csv", hand.assign(id="case" + hand.id)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """January has a sample. February has none, and its codebook trades one code for another."""
    folder = tmp_path_factory.mktemp("client")
    path, hand = wave(folder, 0)
    options = {"by": "region", "weights": "weight", "score": "score", "encoder": None}
    options |= {"hand_codes": hand, "random_sample": True, "title": TITLE}
    study = Study.fit(
        path, RULES + "tone food, service\n", questions=QUESTIONS, wave="Jan", **options
    )
    study.save(folder / "first")
    changed = RULES.replace("ambience: atmosphere, music, decor, cozy", "noise_level: loud, noisy")
    study.add(wave(folder, 1)[0], "Feb", rules=changed + "tone food, service\n")
    for passages in ("full", "redacted", "none"):
        study.save(folder / passages, passages=passages)
    return folder


@pytest.fixture
def client(page, folder):
    page.goto((folder / "full/report.html").as_uri())
    return page


def label(name):
    return name.replace("_", " ").capitalize()


def best(path, by):
    """By label and group: the corrected row where there is one."""
    table = pd.read_csv(path).query("by == @by").sort_values("measure")
    return {(label(x["name"]), x["group"]): x for x in table.to_dict("records")}


def shown_grid(page, section):
    """By code and column: the share that is shown, and whether it is marked as uncorrected."""
    rows = page.locator(f"{section} tr:not(.base)").evaluate_all(
        "rows => rows.map(x => [...x.cells].map(y => y.textContent.trim()))"
    )
    return {
        (row[0], column): re.search(r"[\d.]+%†?", cell)[0]
        for row in rows[1:]
        for column, cell in zip(rows[0][1:], row[1:], strict=True)
        if cell != "–"
    }


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("copy", ["full", "redacted", "none"])
def test_it_fits_and_names_no_workings(page, folder, copy, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((folder / copy / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(x => x.open = true)")
    assert page.title() == page.inner_text("h1") == TITLE
    assert page.evaluate("document.documentElement.scrollWidth") == width
    notes = page.locator("[data-note]").evaluate_all("x => x.map(y => y.dataset.note).join()")
    text = f"{page.inner_text('body')} {notes}".replace("Made with regbayes", "")
    assert not re.findall(r"regbayes|--\w|\.(?:csv|xlsx|html)|topic|\w+_\w+|[{}]|\bnan\b", text)
    links = page.locator("a[href]").evaluate_all("x => x.map(y => y.hash.slice(1))")
    assert page.evaluate("x => x.filter(y => !document.getElementById(y))", links) == []


def test_the_overview_has_the_respondents_shares_and_the_news(client, folder):
    rows = saved_rows(client, client.locator(".overview .save-table"))[1:]
    expected = best(folder / "full/respondent_prevalence.csv", "all")
    assert len(rows) == len(expected)
    for heading, *numbers in rows:
        name = heading.removesuffix(" (in 1 of 2 waves)")
        assert (name != heading) == (name in ("Ambience", "Noise level"))
        own = expected[name, "all"]
        assert list(map(float, numbers[:3])) == pytest.approx(
            [100 * own[x] for x in FIGURES], abs=1e-3
        )
        shown = client.locator(".overview tbody tr", has_text=name).locator("b").inner_text()
        assert shown == f"{own['estimate']:.1%}"
    news = client.inner_text("#findings .headlines")
    assert "Fair price rose from Jan to Feb" in news and "lower with Service" in news
    assert re.search(r"New in Feb: (parking, garage|garage, parking) \(30 answers\)", news)
    assert "The codebook changed" in client.inner_text("#notes")


def test_the_questions_shares_are_those_of_prevalence_csv(client, folder):
    expected = best(folder / "full/prevalence.csv", "question")
    shown = {key: x.rstrip("†") for key, x in shown_grid(client, "#questions").items()}
    assert shown == {(k, WORDING[q]): f"{x['estimate']:.1%}" for (k, q), x in expected.items()}


def test_a_wave_keeps_its_figures_and_one_without_a_sample_is_marked(client, folder):
    shown = shown_grid(client, "#trends")
    assert shown == {
        key: f"{x['estimate']:.1%}" + "†" * (key[1] == "Feb")
        for key, x in best(folder / "full/respondent_prevalence.csv", "wave").items()
    }
    assert {("Ambience", "Feb"), ("Noise level", "Jan")}.isdisjoint(shown)
    assert client.locator("#trends tr", has_text="Fair price").locator(".step").inner_text() == "▲"
    client.goto((folder / "first/report.html").as_uri())
    before = client.locator(".overview tbody tr").evaluate_all(
        "x => x.map(y => [y.cells[0].textContent, y.querySelector('b').textContent])"
    )
    assert dict(before) == {name: x for (name, wave), x in shown.items() if wave == "Jan"}


def test_the_saved_effects_are_those_of_drivers_csv(client, folder):
    header, *rows = saved_rows(
        client, client.locator(".scroll:has(.driving) + .tools button").first
    )
    saved = pd.DataFrame(rows, columns=header).set_index("Code").replace("", np.nan)
    expected = pd.read_csv(folder / "full/drivers.csv")
    ours = saved.loc[expected.code.map(label), ["Effect", "Effect: low", "Mean with", "NPS with"]]
    theirs = expected[["effect", "low", "mean_with", "nps_with"]].to_numpy()
    assert ours.to_numpy(float) == pytest.approx(theirs, abs=1e-3, nan_ok=True)


def test_a_saved_banner_has_the_shares_and_letters_of_banner_csv(client, folder):
    _, groups, *rows = saved_rows(client, client.locator("#tables .save-table").first)
    table = pd.read_csv(folder / "full/banner.csv", keep_default_na=False)
    table = table.query("unit == 'respondents' and wave == ''")
    by_code = {x[0]: x for x in rows}
    assert len(table) > 15
    for x in table.itertuples():
        place = groups.index("Total" if x.group == "all" else x.group)
        share, marks = by_code[label(x.code)][place : place + 2]
        assert float(share) == pytest.approx(100 * x.estimate, abs=1e-3)
        assert marks == f"{x.higher_than} {'†' * (x.measure == 'uncorrected')}".strip()
        assert (groups[place + 1], by_code["Base"][place]) == (x.letter, str(x.base))


@pytest.mark.parametrize("copy", ["full", "redacted"])
def test_answers_are_filtered_by_wave_and_question(page, folder, copy):
    page.goto((folder / copy / "report.html").as_uri())
    page.get_by_label("Wave", exact=True).select_option(label="Feb")
    page.get_by_label("Question", exact=True).select_option(label=WORDING["disliked"])
    page.select_option("#with-code", label="Fair price")
    codes = pd.read_csv(folder / "full/codes.csv")
    ids = codes.id[
        (codes.wave == "Feb") & codes.id.str.endswith(":disliked") & (codes.fair_price == 1)
    ]
    assert page.inner_text("#found").startswith(f"{len(ids)} of")
    header, *rows = saved_rows(page, page.locator("#save-list"))
    saved = pd.DataFrame(rows, columns=header)
    assert (len(saved), set(saved.Question)) == (len(ids), {WORDING["disliked"]})
    assert list(saved.get("Id", [])) == (list(ids) if copy == "full" else [])


@pytest.mark.parametrize("copy", ["redacted", "none"])
def test_a_copy_to_send_on_has_nothing_private(folder, copy):
    full, page = ((folder / x / "report.html").read_text("utf-8") for x in ("full", copy))
    private = ["case0", "Quillville", "Ottoline"]
    assert all(x in full and x.lower() not in page.lower() for x in private)
    assert ("too expensive" in page) == (copy == "redacted")


def test_print_has_every_questions_table_within_the_page(client):
    client.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
    client.emulate_media(media="print")
    client.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert client.locator(".banner:visible").count() == 1 + len(QUESTIONS)
    assert not client.locator("button:visible").count()
    assert client.evaluate("document.documentElement.scrollWidth") == 718
