"""passages.csv, the quotes that are cut from it, and the warnings that a run gives only once."""

import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews

from regbayes.coding import fit as coding_fit
from regbayes.coding.encoding import warn_of_unread_rows
from regbayes.corpus.encoders import DEFAULT
from regbayes.formats import corpus_file, large_corpus
from regbayes.report.documents import GivenCode, ListedDocument, typical_quotes
from regbayes.report.redaction import evenly_masked, masked_span_mapper
from regbayes.store.run_folder import FILES
from regbayes.store.run_record import write_record
from regbayes.topics import sizes

FIT = "fit c.csv --rules book.rules --encoder none --out out"
SAVED = Path(__file__).parents[1] / "fixtures"
TEXTS, _ = reviews(120)


@pytest.fixture(autouse=True)
def _files(cli):
    Path("book.rules").write_text(CONCEPTS)
    pd.DataFrame({"text": TEXTS}).to_csv("c.csv", index=False)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 37)
    monkeypatch.setattr(large_corpus, "BATCH_ROWS", 37)
    monkeypatch.setattr(sizes, "PART_TOKENS", 200)


@pytest.mark.parametrize("flags", ["", "--paragraphs", "--stream", "--stem"])
def test_offsets_cut_the_text_as_read(cli, flags):
    typed = [
        ("👩‍👩‍👧 𝒜 day out. Rude waiter", "Tasty pizza"),
        ("<p>Caf&eacute; <b>mu</b>sic</p>", "The so\u00adup came.<br>Cheap prices"),
        ("", "Tasty pizza"),
        (" Hm.\n\nOn 3 May 2025, Ann wrote:\n> Rude waiter", "Tasty pizza\nRegards\nBo"),
    ]
    read = [
        "👩‍👩‍👧 𝒜 day out. Rude waiter\n\nTasty pizza",
        "Café music\n\n\n\nThe soup came.\nCheap prices",
        "\n\nTasty pizza",
        "Hm.\n\nTasty pizza",
    ]
    rows = [*typed, *((text, "") for text in TEXTS)]
    pd.DataFrame(rows, columns=["a", "b"]).to_csv("c.csv", index=False)
    cli(f"{FIT} --text a --text b {flags}")
    table = pd.read_csv("out/passages.csv")
    assert list(table) == ["id", "start", "end", "code", "probability"]
    cut = {
        (x.id, x.code, read[x.id - 1][x.start : x.end]) for x in table[table.id < 5].itertuples()
    }
    assert cut >= {
        (1, "service", "Rude waiter"),
        (1, "food", "Tasty pizza"),
        (2, "ambience", "Café music"),
        (2, "price", "Cheap prices"),
        (3, "food", "Tasty pizza"),
        (4, "food", "Tasty pizza"),
    }
    given = pd.read_csv("out/evidence.csv")
    assert {*zip(table.id, table.code, strict=True)} == {*zip(given.id, given.code, strict=True)}


def test_apply_repeats_the_table_in_batches_and_with_tone(cli, small_batches):
    Path("book.rules").write_text(f"{CONCEPTS}tone\n")
    cli(FIT)
    cli("apply out c.csv --out d.csv --passages p.csv")
    assert Path("p.csv").read_bytes() == Path("out/passages.csv").read_bytes()
    assert {"praise", "complaint"} <= set(pd.read_csv("p.csv").tone)


def test_a_run_without_the_table_is_replaced_and_a_users_file_of_its_name_is_kept(cli):
    cli(FIT)
    Path("out/passages.csv").unlink()
    write_record(Path("out"), FILES)
    Path("out/passages.csv").write_text("mine")
    cli(FIT)
    assert Path("out/previous/passages.csv").read_text() == "mine"
    second = Path("out/passages.csv").read_bytes()
    cli(FIT)
    assert Path("out/previous-1/passages.csv").read_text() == "mine"
    assert Path("out/previous/passages.csv").read_bytes() == second


def test_an_earlier_model_says_so_once_and_one_of_format_1_has_no_passages(cli, small_batches):
    pd.DataFrame({"text": ["my cat needs a vet"] * 100, "year": 2000}).to_csv("c.csv", index=False)
    shutil.copy(SAVED / "format-2/coder.regbayes", "two")
    shutil.copy(SAVED / "format-1/logic-lda.regbayes", "one")
    with warnings.catch_warnings(action="always"):
        said = cli("apply two c.csv --out d.csv --passages p.csv").stderr
    assert said.count("A new fit will code better") == 1
    assert pd.read_csv("p.csv").id.nunique() == 100
    assert "Fit it again" in cli("apply one c.csv --out d.csv --passages q.csv", 2).stderr
    assert not Path("q.csv").exists()


@pytest.mark.parametrize("command", [f"{FIT} --stream", "apply out c.csv --out d.csv"])
def test_unread_rows_are_counted_over_the_whole_file(cli, small_batches, monkeypatch, command):
    texts = ["房租太高了" if n % 20 == 0 else text for n, text in enumerate(TEXTS)]
    pd.DataFrame({"text": texts}).to_csv("c.csv", index=False)
    cli(FIT)
    monkeypatch.setattr(
        coding_fit, "warn_of_unread_rows", lambda _, corpus: warn_of_unread_rows(DEFAULT, corpus)
    )
    said = cli(command).stderr
    assert said.count("does not know the language") == 1
    assert "6 rows of 120" in said


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("Clean,\n friendly, cheap.", "Clean, friendly, cheap."),
        (
            "We came. " * 20 + "All were kind,  friendly too! We left.",
            "All were kind, friendly too!",
        ),
    ],
)
def test_a_fragment_is_quoted_in_its_sentence(text, quoted):
    start = text.index("friendly")
    given = GivenCode("staff", 0.9, "model", "", [(start, start + 8)])
    (quote,) = typical_quotes([ListedDocument("1", (), text, [given])])["staff"]
    assert quote.text == quoted
    assert quote.text[slice(*quote.marked)] == "friendly"


def test_a_fragment_of_an_endless_sentence_is_still_in_its_quote():
    text = "and so on " * 90 + "friendly " + "and so on " * 90
    given = GivenCode("staff", 0.9, "model", "", [(900, 908)])
    (quote,) = typical_quotes([ListedDocument("1", (), text, [given])])["staff"]
    assert quote.text[slice(*quote.marked)] == "friendly"
    assert quote.text[0] == quote.text[-1] == "…"


def test_every_span_follows_the_masks_and_never_splits_one():
    text = "█████ met █ at ███████."
    moved, even = masked_span_mapper(text), evenly_masked(text)
    for start in range(len(text)):
        for end in range(start + 1, len(text) + 1):
            assert even[slice(*moved(start, end))] == evenly_masked(text[start:end])
