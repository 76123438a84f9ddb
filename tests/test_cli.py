import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from corpora import RULES, two_themes

from regbayes import load
from regbayes.project import results
from regbayes.store.run_folder import FILES

FIT = "fit corpus.csv --rules book.rules --out out"


@pytest.fixture(autouse=True)
def inputs(cli):
    texts = ["", None, "the of and", *two_themes(), "catalogue loan debt"]
    table = pd.DataFrame({"id": [f"{n:03}" for n in range(44)], "text": texts, "party": "D"})
    table.loc[43, "party"] = "R"
    table.to_csv("corpus.csv", index=False)
    Path("book.rules").write_text(RULES + 'docseed last: party == "R" -> money\n')


def contents(folder):
    return {x.name: x.read_bytes() for x in Path(folder).iterdir() if x.name in FILES}


def test_fit_writes_every_row_and_apply_repeats_it(cli):
    cli(FIT + " --keep party --topics 3 --encoder none")
    documents = pd.read_csv("out/documents.csv", dtype={"id": str})
    columns = "id party n_tokens top_topic top_concept pets money topic_2"
    assert list(documents) == columns.split()
    assert documents.id.tolist() == [f"{n:03}" for n in range(44)]
    assert documents.n_tokens[:4].tolist() == [0, 0, 0, 12]
    assert documents.iloc[:3, 3:].isna().all(axis=None)
    assert documents.top_concept[3:].tolist() == ["pets"] * 20 + ["money"] * 21
    assert Path("out/codes.csv").read_text().split()[3:5] == ["002,D,0,0", "003,D,1,0"]
    assert pd.read_csv("out/topics.csv").topic.tolist() == ["pets", "money", "topic_2"]
    assert pd.read_csv("out/rules.csv").groundings[2] == 3

    cli("apply out/model.regbayes corpus.csv --keep party --out new.csv --codes codes.csv")
    assert Path("new.csv").read_bytes() == contents("out")["documents.csv"]
    assert Path("codes.csv").read_bytes() == contents("out")["codes.csv"]


def test_several_text_columns_are_remembered(cli):
    pd.DataFrame({"title": "fee", "body": two_themes()}).to_csv("two.csv", index=False)
    cli("fit two.csv --text title --text body --out out")
    cli("apply out two.csv --out new.csv")
    assert pd.read_csv("new.csv").n_tokens.tolist() == [13] * 40


def test_an_earlier_run_moves_aside_and_other_files_stay(cli):
    cli(FIT)
    first = contents("out")
    Path("out/notes.txt").write_text("mine")
    cli(FIT + " --topics 2")
    assert contents("out/previous") == first != contents("out")
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (FIT + " --text body", "no column 'body'"),
        (FIT + " --topics 1", "names 2 topics"),
        (FIT + " --keep text --keep nope", "no column 'nope'"),
        ("fit empty.csv --out out", "is empty"),
        ("fit nowhere.csv --out out", "does not exist"),
        ("fit corpus.csv --rules bad.rules --out out", "bad.rules, line 1, column 14"),
        ("fit out/documents.csv --text id --out out", "on top of"),
        ("fit corpus.csv --out corpus.csv", "cannot be written"),
        ("apply cut.regbayes corpus.csv --out d.csv", "truncated"),
        ("apply out corpus.csv --out corpus.csv", "different files"),
        ("apply out lines.txt --out d.csv", "needs one column 'party'"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, command, message):
    cli(FIT)
    before = contents("out")
    Path("empty.csv").write_text("id,text\n")
    Path("lines.txt").write_text("cat dog\n")
    Path("bad.rules").write_text("concept a: x y\n")
    Path("cut.regbayes").write_bytes(before["model.regbayes"][:500])
    result = cli(command, status=2)
    assert result.stderr.startswith("Error: ")
    assert message in result.stderr
    assert contents("out") == before


@pytest.mark.parametrize(("failure", "status"), [(MemoryError, 2), (KeyboardInterrupt, 1)])
def test_a_failure_while_writing_keeps_the_model_and_the_earlier_run(
    cli, monkeypatch, failure, status
):
    def fail(*_, **__):
        raise failure

    cli(FIT)
    before = contents("out")
    monkeypatch.setattr(results, "render_report", fail)
    assert "model is safe in" in cli(FIT + " --topics 2", status).stderr
    assert contents("out") == before
    assert load(next(Path("out").glob("unfinished-*/model.regbayes"))).n_components_ == 2


def test_check(cli):
    rules = "concept pets: cat*, leesh, th*\nconcept money: bank\nseed no: bank -> not money\n"
    Path("book.rules").write_text(rules)
    output = cli("check corpus.csv --rules book.rules").stdout
    n_unseeded = 1 + sum("cat" not in text and "bank" not in text for text in two_themes())
    for expected in [
        f"cat ({' '.join(two_themes()).count('cat')}), catalogue (1)",
        "being a stop word: the (1)",
        "near spellings: leash",
        "money and no contradict each other",
        f"{n_unseeded} of 42 rows with text",
    ]:
        assert expected in output
    Path("book.rules").write_text("concept pets: cat*, -catalogue")
    assert "catalogue (1)" not in cli("check corpus.csv --rules book.rules").stdout


def test_markup_stays_text(cli):
    texts = [f"<script>[/bold] {text}" for text in two_themes()]
    pd.DataFrame({"id": [f"=<i>{n}" for n in range(40)], "text": texts}).to_csv("<u>.csv")
    Path("book.rules").write_text("concept `<b>[/red]`: cat")
    assert "<b>[/red]" in cli("fit <u>.csv --rules book.rules --out out").stdout
    page = Path("out/report.html").read_text("utf-8")
    assert "&gt;[/" in page
    assert not any(x in page for x in ("<script>[", "<b>[", "<i>", "<u>", "http:", "https:"))
    assert pd.read_csv("out/documents.csv").id[0] == "'=<i>0"


def test_help_loads_nothing_heavy():
    script = "import sys, regbayes.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.slow
def test_demo(cli):
    assert "hunch: Unsupported." in cli("demo --out demo").output
    assert pd.read_csv("demo/codes.csv").hunch.any()
    assert "(unsupported)" in Path("demo/report.html").read_text("utf-8")
    rules, topics = (pd.read_csv(f"demo/{name}.csv", index_col=0) for name in ("rules", "topics"))
    assert rules.status.tolist() == ["held"] * 7 + ["set_aside"]
    assert "corpus does not support" in rules.reason["hunch"]
    for concept, word in [("immigration", "illegal"), ("space", "science")]:
        assert topics.share[concept] < 0.025
        assert word in topics.words[concept].split()
