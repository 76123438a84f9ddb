"""A project of several questions: its start, its sample, its tables, and the client's files."""

import io
import re
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest
from studies import QUESTIONS, sample_of, study, survey
from surveys import WIDE, begin, code_sample, done, lines, saved, send_first, text_of, two_waves

from regbayes import Study
from regbayes.workbench.exports import exports_of


def export(client, project, **form):
    done(project, client.post("/results/export", data=form))
    return project.folder / exports_of(project)[0].folder


def test_a_long_file_gives_shares_by_respondent_and_by_question(empty, client):
    table, _ = survey(120)
    long = table.melt(["id", "region", "weight", "score"], QUESTIONS, "question", "said")
    begin(client, empty, long, WIDE | {"text": "said", "respondent": "id"})
    codes = pd.DataFrame(empty.results.current.arrays.codes, columns=empty.results.current.concepts)
    counts = long.said != ""
    any_answer = codes[counts].groupby(long.id[counts]).max()
    weights = table.set_index("id").weight[any_answer.index]
    shown = lines(client, "/results")
    for code in codes:
        assert shown[code][1] == f"{np.average(any_answer[code], weights=weights):.1%}"
    assert f"the {len(any_answer)} of 120 respondents" in client.get("/results").text
    asked = counts & (long.question == "disliked")
    by_question = lines(client, "/results?by=question", "<h2>food</h2>")
    expected = np.average(codes.food[asked], weights=long.weight[asked])
    assert by_question[f"disliked {asked.sum()}"][1] == f"{expected:.1%}"


def test_the_sample_draws_whole_respondents(empty, client):
    table, truth = survey(120)
    begin(client, empty, table)
    code_sample(client, empty, truth, 35)
    ids = [empty.documents.ids[row] for row in empty.sample.rows]
    people = {x.partition(":")[0] for x in ids}
    assert len(people) == 35
    assert set(ids) == {x for x in truth.dropna().index if x.partition(":")[0] in people}
    assert "by 35 hand-coded respondents drawn" in client.get("/results").text
    assert f"<b>{len(truth.dropna())} documents</b>" in client.get("/documents").text


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"respondent": "region"}, "each row is a respondent"),
        ({"score": "liked"}, "'liked' is ticked as text"),
        ({"weights": "region"}, "North|South"),
        ({"id": "region"}, "used twice"),
    ],
)
def test_a_wrong_choice_at_the_start_is_named_and_the_others_are_kept(empty, client, choice, cause):
    response = send_first(client, survey(30)[0], WIDE | choice)
    assert response.status_code == 400 and not empty.is_started
    assert re.search(
        cause, text_of(re.search(r'(?s)<p class="notice bad".*?</p>', response.text)[0])
    )
    assert 'value="Our guests"' in response.text


def test_the_screen_the_workbook_the_report_and_the_spss_file_agree(empty, client):
    pyreadstat = pytest.importorskip("pyreadstat")
    two_waves(client, empty)
    folder = export(client, empty, by="region")
    shown, trend = lines(client, "/results"), lines(client, "/results/waves", 'id="trend"')
    banner = lines(client, "/results/banner?by=region", 'id="banner"')
    effects = lines(client, "/results/drivers", 'id="effects"')
    report = text_of((folder / "run/report.html").read_text("utf-8"))
    sheet = pd.read_excel(folder / "run/results.xlsx", "Table 1", header=None, engine="calamine")
    drivers = pd.read_csv(folder / "run/drivers.csv").set_index("code")
    data, _ = pyreadstat.read_sav(folder / "data.sav")
    cells = saved(client, "/results/banner.csv?by=region").query("unit == 'respondents'")
    assert "Our guests" in report and len(data) == 240
    for code in ("food", "service", "price", "ambience"):
        (line,) = sheet[sheet[0] == code.capitalize()].iloc[:, 1:].dropna(axis=1).to_numpy(float)
        assert [f"{x:.1%}" for x in line] == [x.split()[0].rstrip("†") for x in banner[code]]
        assert [shown[code][1], *(x.split()[0] for x in trend[code])] == [
            f"{x:.1%}" for x in line[:3]
        ]
        assert re.search(f"{code.capitalize()} {line[0]:.1%} ", report)
        assert effects[code][-2] == f"{drivers.effect[code]:+.2f}".replace("-", "−")
        known = data[data[code].notna()]
        counted = cells[cells.code == code].counted.iloc[0]
        assert np.average(known[code], weights=known.weight) == pytest.approx(counted)
        assert int(shown[code][-1]) == known[code].sum()
    assert drivers.low["service"] < -2 and drivers.high["service"] < 0
    for name, address in [("together", "together"), ("drivers", "drivers/drivers")]:
        written = pd.read_csv(folder / f"run/{name}.csv")
        pd.testing.assert_frame_equal(saved(client, f"/results/{address}.csv"), written, atol=1e-5)


def test_a_banner_crosses_one_column_with_another(empty, client):
    table = survey(200)[0].assign(visit=["first", "again"] * 100)
    begin(client, empty, table)
    bases = lines(client, "/results/banner?cross=region&cross=visit", 'id="banner"')["Base"]
    answered = table[(table[QUESTIONS] != "").any(axis=1)]
    sizes = answered.groupby(["region", "visit"]).size()
    assert sorted(int(x.rstrip("*")) for x in bases[-4:]) == sorted(sizes)


def test_a_study_of_one_wave_is_made_again_by_its_command(empty, client, cli, monkeypatch):
    table, truth = survey(120)
    begin(client, empty, table, WIDE | {"title": "Guests"})
    code_sample(client, empty, truth)
    monkeypatch.chdir(export(client, empty, by="region"))
    cli(shlex.join([*shlex.split(exports_of(empty)[0].command)[1:-1], "again"]))
    for name in ("codes", "respondents", "respondent_prevalence"):
        pd.testing.assert_frame_equal(*(pd.read_csv(f"{x}/{name}.csv") for x in ("run", "again")))


def test_a_run_of_waves_opens_with_its_figures_and_an_export_takes_a_further_wave(empty, client):
    (run := study(3, 120)).save(empty.served)
    done(empty, client.post("/start/study"))
    assert [x.name for x in empty.waves.entries] == run.waves and not empty.waves.open
    assert empty.hand.is_coded.sum() == sum(len(sample_of(survey(120, k)[1])) for k in (0, 2))
    pd.testing.assert_frame_equal(
        saved(client, "/results/shares.csv?by=region"),
        pd.read_csv(empty.served / "respondent_prevalence.csv"),
    )
    again = Study.open(export(client, empty) / "run").add(survey(120, 3)[0], "Apr")
    pd.testing.assert_frame_equal(again.codes[:720][run.codes.columns], run.codes)


def test_copies_without_quotes_or_redacted_hold_no_text_and_leave_earlier_exports(empty, client):
    table, _ = survey(120)
    table.loc[0, "liked"] = "Tasty pizza, said Wilhelmina Quixote on 07700 900123"
    begin(client, empty, table)

    def contents(data):
        if not data.startswith(b"PK"):
            return data
        archive = zipfile.ZipFile(io.BytesIO(data))
        return b"".join(contents(archive.read(x)) for x in archive.namelist())

    def download(name):
        with client.get(f"/results/export/{name}/all.zip") as response:
            return contents(response.data)

    full = export(client, empty)
    for form in ({"no_quotes": "on"}, {"redact": "on"}, {"no_quotes": "on", "redact": "on"}):
        folder = export(client, empty, **form)
        assert b"Wilhelmina Quixote" not in download(folder.name)
        assert (b"Tasty pizza" in download(folder.name)) == ("no_quotes" not in form)
    assert b"Wilhelmina Quixote" in download(full.name) and len(exports_of(empty)) == 4
    client.post(f"/results/export/{full.name}/delete")
    assert not full.exists() and len(exports_of(empty)) == 3
