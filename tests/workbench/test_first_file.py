"""What the first pages make of a file."""

import io

import pandas as pd
import pytest
from projects import FRAME
from studies import survey

from regbayes.workbench.guesses import Guess, guess
from regbayes.workbench.plain_words import for_a_page


def send(client, **files):
    sent = [(io.BytesIO(x.encode()), name.replace("_", ".")) for name, x in files.items()]
    return client.post("/start/upload", data={"file": sent}).location


@pytest.mark.parametrize("name", ["Response ID", "ResponseId", "respondent_id", "RespID", "uuid"])
def test_a_surveys_columns_are_guessed(name):
    table = survey(120)[0][["liked", "disliked", "score", "weight"]].map(str)
    table = table.assign(
        **{name: [f"R_{n}" for n in range(120)], "Collector ID": "7", "Weight (kg)": "81"},
        started=pd.date_range("2026-01-01", periods=120).strftime("%a %d %B %Y"),
        job=["Works full time from home", "Is looking for work"] * 60,
    )
    table.loc[3, "weight"] = "#N/A"
    found = guess(table[table.columns[::-1]], {})
    assert found == Guess(["disliked", "liked"], name, None, "weight", "score")


def test_an_id_that_repeats_is_the_respondent():
    table = FRAME[["text"]].assign(participant_id=[str(n // 2) for n in range(120)])
    assert guess(table, {}) == Guess(["text"], None, "participant_id", None, None)


def test_tables_with_the_same_columns_are_read_as_one(empty, client):
    first, second = FRAME[:50], FRAME[50:][["town", "text", "id"]]
    address = send(client, a_csv=first.to_csv(index=False), b_csv=second.to_csv(index=False))
    assert client.get(address).status_code == 200
    assert client.post(address, data={"text": "text", "id": "id"}).status_code == 303
    expected = FRAME.assign(file=["a.csv"] * 50 + ["b.csv"] * 70)
    assert empty.documents.frame.to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a_csv": "id,text\n1,x\n", "b_csv": "id,text,age\n2,y,3\n"}, "only one of them has"),
        ({"a_csv": "id,text\n1,x\n", "b_txt": "Hello"}, "a.csv is a table, and b.txt is not"),
        ({"a_csv": "id,text\n1,x\n", "b_csv": ""}, "b.csv"),
        ({"a_txt": "Hello", "b_docx": "no Word file"}, "b.docx cannot be read"),
    ],
)
def test_an_error_names_the_file_and_not_its_place(empty, client, files, cause):
    page = client.get(send(client, **files)).text
    assert cause in page
    assert str(empty.folder) not in page and " --" not in page


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("No column 'x'. Name the right one with --text.", "No column 'x'."),
        ("Too many. Name one with --sheet.", "Too many. Name one under “Read the file in an"),
        ("No id. Its ids begin 'a --b'.", "No id. Its ids begin 'a --b'."),
    ],
)
def test_advice_about_flags_is_not_shown(message, shown):
    found = for_a_page(message, "/nowhere")
    assert found.startswith(shown) and found.count("--") == shown.count("--")


def test_bad_weights_keep_the_other_settings_in_the_form(project, client):
    form = {"language": "de", "title": "Our guests", "stem": "on", "weights": "town"}
    answer = client.post("/settings", data=form)
    assert answer.status_code == 400 and project.settings.weights is None
    for kept in ('value="Our guests"', 'name="stem" checked', 'value="de" selected'):
        assert kept in answer.text
