"""Every file in the folder of a run with `--redact` is fit to send on."""

import tempfile
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import pandas as pd
import pytest
from corpora import RULES, two_themes

from regbayes import Coder
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.sheet import COLUMNS, write_sheet

FIT = "fit corpus.csv --rules book.rules --topics 3 --encoder none --keep ward --out out"
SECRETS = ["quill", "marlow", "zephyrmail", "osric", "patient-", "ward-b", "ab1234"]


@pytest.fixture(autouse=True)
def _files(cli):
    Path("book.rules").write_text(RULES)
    texts = [
        f"{x}, and as it was said to us by Quills. Marlow is at a@zephyrmail.com, ref ab1234"
        for x in two_themes()
    ]
    texts[0] += " osric" * 9
    ids = [f"patient-{n}" for n in range(40)]
    frame = pd.DataFrame({"id": ids, "text": texts, "ward": "ward-b", "year": [1, 2] * 20})
    frame.to_csv("corpus.csv", index=False)
    pd.DataFrame({"id": ids[:20], "codes": ["pets", "money"] * 10}).to_csv("hand.csv", index=False)


def secrets_in(folder):
    parts = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if is_zipfile(path):
            with ZipFile(path) as archive:
                parts += map(archive.read, archive.namelist())
        else:
            parts.append(path.read_bytes())
    return [x for x in SECRETS if any(x.encode() in part.lower() for part in parts)]


@pytest.mark.parametrize(
    "options",
    ["", "--no-passages", "--stream", "--stem", "--hand-codes hand.csv --by year", "--by id"],
)
def test_no_file_holds_a_name_an_id_or_a_kept_column(cli, options):
    cli(f"{FIT} {options} --out whole")
    assert secrets_in("whole") == SECRETS
    for _ in range(2):
        cli(f"{FIT} {options} --redact")
    assert secrets_in("out") == []
    assert not Path("out/previous").exists()
    assert "is redacted" in cli("apply out corpus.csv --out d.csv", status=2).stderr
    assert "cat" in " ".join(pd.read_csv("out/topics.csv").words).split()


@pytest.mark.parametrize("place", ["out", "out/previous", "out/unfinished-0123abcd"])
def test_a_folder_with_an_unredacted_run_is_refused(cli, place):
    cli(f"{FIT} --out {place}")
    assert "is not redacted" in cli(f"{FIT} --redact", status=2).stderr


def test_the_workbook_names_the_encoder(cli):
    cli(FIT)
    assert pd.read_excel("out/results.xlsx", "About").about.str.contains("words alone").any()


def test_a_sheet_needs_no_temporary_folder_and_keeps_ids_like_excels_escapes(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "nowhere")
    ids = ["A", "_x0041_", "_x000D_"]
    table = pd.DataFrame({"id": ids[1:], "text": "a cat", "codes": "pets"})
    write_sheet(table.reindex(columns=COLUMNS), {"pets": ""}, path := Path("sheet.xlsx"))
    assert list(read_hand_codes([path], ids, CodeNames(["pets"], {}, None)).rows) == [1, 2]


def test_a_coder_keeps_the_index():
    texts = pd.Series(two_themes(), range(100, 140))
    coder = Coder(RULES, encoder=None).fit(texts)
    assert coder.predict_proba(texts).index.equals(texts.index)
    assert coder.explain(texts).index.isin(texts.index).all()
