import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from corpora import RULES, fit, two_themes
from streams import FRAME, Y

from regbayes import RegBayesError, RegBayesWarning
from regbayes.formats import corpus_file, large_corpus, text
from regbayes.formats.corpus_file import read_batches, read_corpus
from regbayes.project import excerpts

TABLE = pd.DataFrame(
    {"id": [f"0{n}" for n in range(50)], "text": [f'Café "{n}",\nso…' for n in range(50)]}
).assign(late=[""] * 49 + ["yes"])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 37)
    monkeypatch.setattr(text, "CHUNK_BYTES", 101)


def as_lines_of_json(path):
    rows = ({key: x for key, x in row.items() if x} for row in TABLE.to_dict("records"))
    path.write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda path: TABLE.to_csv(path, index=False)),
        ("a.csv.gz", lambda path: TABLE.to_csv(path, index=False, sep=";")),
        ("a.zip", lambda path: TABLE.to_csv(path, index=False, encoding="utf-8-sig")),
        ("a.tsv", lambda path: TABLE.to_csv(path, index=False, sep="\t", encoding="utf-16")),
        ("a.parquet", TABLE.to_parquet),
        ("a.jsonl", as_lines_of_json),
    ],
)
def test_batches_add_up_to_the_table(tmp_path, name, write):
    write(tmp_path / name)
    assert [len(x.frame) for x in read_batches(tmp_path / name)] == [37, 13]
    corpus = read_corpus(tmp_path / name, keep=["text", "late"])
    assert corpus.labels.to_numpy().tolist() == TABLE.to_numpy().tolist()


def test_what_only_the_end_of_a_file_shows_is_found(tmp_path):
    path, plain = tmp_path / "a.csv", b"id,text\n" + b"".join(b"%d,cat\n" % n for n in range(60))
    path.write_bytes(plain + b"0,caf\xe9\n")
    with pytest.warns(RegBayesWarning) as caught:
        assert read_corpus(path).frame.text.iloc[-1] == "café"
    assert "'0,café'" in str(caught[0].message)
    assert "more than once: '0'" in str(caught[1].message)
    path.write_bytes(plain.replace(b"cat", "é cat".encode()) + b"x,\x81\n")
    with pytest.raises(RegBayesError, match="not UTF-8 on line 62"):
        read_corpus(path)


def test_a_large_corpus_is_streamed_unasked(cli, monkeypatch):
    monkeypatch.setattr(large_corpus, "MOST_CHARACTERS", 50_000)
    monkeypatch.setattr(excerpts, "SHOWN_ROWS", 100)
    monkeypatch.setattr(excerpts, "MEASURED_SHARES", 1000)
    FRAME.assign(y=Y).to_csv("corpus.csv", index=False)
    Path("a.rules").write_text("concept a: t0w0, t0w1")
    options = "--rules a.rules --topics 5 --keep year --by year --target y"
    output = cli(f"fit corpus.csv --out run {options}").output
    assert "Streaming 400 documents" in output
    assert "Prevalence is from a random 200" in output
    cli("apply run corpus.csv --keep year --out again.csv")
    documents = pd.read_csv("run/documents.csv")
    held_out = documents.pop("prediction_heldout")
    pd.testing.assert_frame_equal(documents, pd.read_csv("again.csv"))
    assert documents.id.tolist() == list(range(1, 401))
    assert documents.year.tolist() == FRAME.year.tolist()
    assert held_out.count() == 40
    assert held_out.corr(pd.Series(Y)) > 0.9
    assert pd.read_csv("run/prevalence.csv").query("name == 'a'").n.sum() == 200
    assert "Streaming" not in cli("fit corpus.csv --out run --no-stream --max-iter 1").output


def test_the_memory_of_apply_does_not_follow_the_corpus(cli, monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 500)
    monkeypatch.setattr(text, "CHUNK_BYTES", 10_000)
    fit(two_themes(), RULES).save("m.regbayes")
    peaks = []
    for n in (500, 500, 5000):  # the first run loads modules
        Path("corpus.txt").write_text("\n".join(two_themes(length=50) * (n // 40)))
        tracemalloc.start()
        cli("apply m.regbayes corpus.txt --out scored.csv --jobs 1")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(pd.read_csv("scored.csv")) == 5000
    assert peaks[2] < 2 * peaks[1]


def test_a_bad_row_late_in_a_file_leaves_the_earlier_output(cli):
    fit(two_themes(), RULES).save("m.regbayes")
    Path("corpus.csv").write_text(good := "id,text\n" + "".join(f"{n},cat\n" for n in range(99)))
    cli("apply m.regbayes corpus.csv --out scored.csv")
    earlier = Path("scored.csv").read_text()
    Path("corpus.csv").write_text(f"{good}x,a,b")
    assert "line 101" in cli("apply m.regbayes corpus.csv --out scored.csv", 2).stderr
    assert Path("scored.csv").read_text() == earlier
