"""Text that is not the answer: placeholders, quoted replies, signatures and repeated lines."""

import json
import zipfile

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews

from regbayes import Batches, Coder, LogicLDA, load
from regbayes.corpus import boilerplate
from regbayes.corpus.inputs import read_documents
from regbayes.corpus.reading import Reading
from regbayes.errors import RegBayesError, RegBayesWarning

OWN = "The bus is late.\nAgain."
ANSWERS = [f"Route {n} is late" for n in range(60)]
FOOTER = "Did you know that Ann Smith serves tasty pizza?"


def read(X, **options):
    return read_documents(X, **options).texts


@pytest.mark.parametrize("newline", ["\n", "\r\n", "<br>"])
@pytest.mark.parametrize(
    "rest",
    [
        "On Mon, 3 Mar 2025 at 10:00, Desk <d@example.org> wrote:\n> Pay rent\n> --\n> Desk",
        "On Mon, 3 Mar 2025 at 10:00, Town Desk\n<d@example.org> wrote:\n\n> Pay rent",
        "On 3 March 2025, Desk wrote:\nPay rent",
        "-----Original Message-----\nFrom: Desk\nPay rent",
        "________________\nFrom: Desk\nSent: Monday\nTo: Ann\nSubject: Rent\n\nPay rent",
        "From: Desk <d@example.org>\nDate: Monday\n\nPay rent",
        "Am 03.03.2025 um 10:00 schrieb Amt:\n> Miete",
        "El lun, 3 mar 2025 a las 10:00, Ana <a@example.org> escribió:\n> Alquiler",
        "Regards\nA resident\nSent from my phone",
        "Kind regards,\n\nAnn Smith\nHead of Housing\n+44 20 7946 0000",
        "-- \nAnn Smith\nann@example.org",
        "Get Outlook for iOS",
    ],
)
def test_only_the_writers_own_text_is_read(rest, newline):
    (text,) = read([f"{OWN}\n\n{rest}".replace("\n", newline)])
    assert text.replace("\r", "") == OWN


@pytest.mark.parametrize(
    "text",
    [
        "Buses\nThanks, but the bins are full\nAll the best parks are shut",
        "Wishes:\n- buses\n- parks\n> 5 bins",
        "My ticket\nFrom: Leeds\nTo: York\nwas refused",
        "I asked.\nOn the form my doctor wrote:\nno more pills",
        "Ann writes:\n> Are the bins full?\nYes, all week",
        "Good care\nThank you",
        "Good care\nThanks\nParking was awful",
        "Q: Why?\n> Because of the rent",
        "From: a@example.org\nTo: b@example.org\nSubject: Bins\n\nThey are full",
        "On 3 March 2025, Desk wrote:\n> Only a quotation",
    ],
)
def test_what_only_looks_like_an_email_stays(text):
    assert read([text]) == [text]


def test_an_answer_below_a_quotation_or_a_signature_or_in_another_column_stays():
    assert read(["On 3 May 2025, Desk wrote:\n> Why?\nBins\n> And?\nParks"]) == ["Bins\nParks"]
    assert read(["Bins\nCheers,\nAnn\nPS Parks"]) == ["Bins\nPS Parks"]
    frame = pd.DataFrame({"a": ["Bins\n-----Original Message-----\nRent"], "b": ["Parks"]})
    assert read(frame, text_column=["a", "b"]) == ["Bins\n\nParks"]


@pytest.mark.parametrize(
    "text",
    [
        "Not Provided",
        "[No response given]",
        "NO_TEXT_ENTERED",
        "(empty)",
        "Respondent skipped this question",
        "The user didn't write a review, and has left just a rating.",
        "Type your answer here...",
        "Nicht angegeben",
        "{{comment}}",
    ],
)
def test_a_placeholder_is_no_answer(text):
    corpus = read_documents([*ANSWERS, *[text] * 20])
    assert corpus.texts == [*ANSWERS, *[""] * 20]
    assert corpus.tokens.non_answers == {text: 20}


@pytest.mark.parametrize(
    "text", ["the economy", "No data", "[No parking]", "No", "I have a problem with my bill"]
)
def test_an_answer_that_many_give_stays(text):
    texts = [*ANSWERS, *[text] * 40, *(f"{text}\n{x}" for x in ANSWERS[:30])]
    assert read(texts) == texts
    frame = pd.DataFrame({"subject": text, "body": ANSWERS})
    assert read(frame, text_column=["subject", "body"]) == [f"{text}\n\n{x}" for x in ANSWERS]


def test_a_repeated_line_is_left_out_unless_every_text_is_to_be_whole():
    texts = [f"{x}\n\n{FOOTER}" if n % 3 else x for n, x in enumerate(ANSWERS)]
    assert read([*texts, FOOTER]) == [*ANSWERS, ""]
    assert read(texts, reading=Reading(non_answers=())) == texts
    assert read([f"Your comment:\n{x}" for x in ANSWERS]) == ANSWERS


def test_the_model_keeps_what_it_learned_without_the_words(tmp_path):
    own = [f"{text} Visit {n}." for n, text in enumerate(reviews(120)[0])]
    texts = [*(f"{x}\n{FOOTER}" for x in own), *["No review text"] * 9]
    with pytest.warns(RegBayesWarning, match=r"left out: “Did you know.*\(120\)"):
        Coder(rules=CONCEPTS, encoder="none").fit(texts).save(tmp_path / "m.regbayes")
    model = load(tmp_path / "m.regbayes")
    assert model.prepare([texts[0], texts[-1]]).texts == [own[0], ""]
    other = [f"{x}\nA line that only this batch repeats" for x in ANSWERS]
    assert model.prepare(other).texts == other
    with pytest.raises(RegBayesError, match="repeated lines"):
        model.code(Coder(rules=CONCEPTS).prepare(other))
    with zipfile.ZipFile(tmp_path / "m.regbayes") as file:
        assert "smith" not in json.dumps(json.loads(file.read("model.json"))).lower()


@pytest.mark.parametrize("size", [7, 500])
def test_batches_teach_what_the_whole_does(size, monkeypatch):
    monkeypatch.setattr(boilerplate, "_SAMPLE_ROWS", 100)
    texts = [*ANSWERS * 4, *(f"{x}\n{FOOTER}" for x in ANSWERS), *["(empty)"] * 30]
    batches = Batches(iter(texts[k : k + size]) for k in range(0, len(texts), size))
    streamed = LogicLDA(2, encoder="none").fit(batches).fit_.topics.reading
    assert streamed == read_documents(texts).tokens.reading
    assert (streamed.placeholders, len(streamed.repeated_lines)) == (("(empty)",), 1)


def test_escaped_markup_is_text_but_older_models_read_as_they_did():
    text = "<p>Use &lt;b&gt;bold&lt;/b&gt; in a &lt;div&gt;</p>\nRegards\nAnn"
    corpus = read_documents([text])
    assert corpus.texts == ["Use <b>bold</b> in a <div>"]
    assert sorted(corpus.tokens.lexicon) == ["a", "bold", "div", "in", "use"]
    assert read([text], reading=Reading(2)) == ["Use bold in a \n\n\n\n\nRegards\nAnn"]
