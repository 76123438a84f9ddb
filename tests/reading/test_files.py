import bz2
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from regbayes import RegBayesError, RegBayesWarning
from regbayes.formats.corpus_file import read_corpus
from regbayes.store.writing import append_csv, replacing, write_csv

TABLE = pd.DataFrame(
    {"id": ["007", "NA", "1.0"], "text": ['Café, "quoted"; two\nlines', "", "null"]}
)
CSV = TABLE.to_csv(index=False)

WRITERS = {
    "a.csv": lambda path: path.write_text(CSV, "utf-8"),
    "mark.csv": lambda path: path.write_text(CSV, "utf-8-sig"),
    "wide.csv": lambda path: path.write_text(CSV, "utf-16"),
    "titled.csv": lambda path: path.write_text(f"Survey, 2024\n\n{CSV}\n,\n", "utf-8"),
    "upper.CSV": lambda path: TABLE.rename(columns=str.upper).to_csv(path, index=False),
    "semicolon.csv": lambda path: TABLE.to_csv(path, index=False, sep=";"),
    "a.tsv": lambda path: TABLE.to_csv(path, index=False, sep="\t"),
    "table.txt": lambda path: TABLE.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "a.csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV.encode())),
    "a.zip": lambda path: TABLE.to_csv(path, index=False),
    "a.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2),
    "a.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.json": lambda path: TABLE.to_json(path, orient="records", indent=2),
    "a.parquet": lambda path: TABLE.to_parquet(path),
}


def read(path, **options):
    corpus = read_corpus(path, **options)
    return corpus.labels["id"].tolist(), corpus.frame[corpus.text_columns[0]].tolist()


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert read(tmp_path / name) == (TABLE.id.tolist(), TABLE.text.tolist())


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("lines.txt", "one, a\r\n\r\nthree\u2028b\n", ["one, a", "", "three\u2028b"]),
        ("single.csv", 'text\none, a\n\n"three"\n', ["one, a", "", "three"]),
        ("prose.csv", "text\none\nno, text\nthree\n", ["one", "no, text", "three"]),
        ("bare.tsv", 'n\ttext\n1\t"one\n2\t\n3\tthree" b\n', ['"one', "", 'three" b']),
    ],
)
def test_rows_without_ids_are_numbered_and_blank_ones_count(name, content, texts, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert read(tmp_path / name) == (["1", "2", "3"], texts)


def test_a_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.txt", "sub/a.txt", ".hidden", "c.png"):
        (tmp_path / name).write_text(name)
    with pytest.warns(RegBayesWarning, match=r"c\.png"):
        assert read(tmp_path) == (["b.txt", "sub/a.txt"],) * 2


def test_windows_1252_is_read_with_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text(CSV, "cp1252")
    with pytest.warns(RegBayesWarning, match="Windows-1252"):
        assert read(tmp_path / "a.csv")[1] == TABLE.text.tolist()


def test_the_warning_shows_what_another_encoding_became(tmp_path):
    (tmp_path / "a.csv").write_text("text\nкошка\n", "cp1251")
    with pytest.warns(RegBayesWarning, match="'êîøêà'.*--encoding"):
        read(tmp_path / "a.csv")


@pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["→😀", "│½", "Ã©,Ã©™", "OTTO é", '<meta charset="windows-1252"> é', "a" + "😊" * 200]
)
def test_odd_unicode_is_never_taken_for_windows_1252(text, encoding, tmp_path):
    (tmp_path / "a.txt").write_text(text, encoding)
    assert read(tmp_path / "a.txt")[1] == [text]


def test_a_zip_archive_must_hold_one_file_besides_those_of_macos(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("__MACOSX/._a.csv", "")
        archive.writestr("a.csv", CSV)
    assert read(path)[1] == TABLE.text.tolist()
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", CSV)
    with pytest.raises(RegBayesError, match="holds 2 files"):
        read(path)


def test_several_sheets_must_be_chosen_from(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        TABLE.to_excel(book, sheet_name="one")
        TABLE[:1].to_excel(book, sheet_name="two")
    with pytest.raises(RegBayesError, match="--sheet"):
        read(path)
    assert read(path, sheet="two")[0] == ["007"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"id,body\n1,x\n", "no column 'text'. Its columns are id, body"),
        ("a.csv", b"id,text\n1,x\n2,x, y\n", "line 3: 3 cells"),
        ("a.csv", b'id,text\n1,x\n2,"y\n3,z\n', "line 3: a double quote"),
        ("a.csv", b"text,Text \nx,y\n".replace(b"text,", b"TEXT,"), "several columns"),
        ("a.txt", "café\n".encode() * 99 + b"\xe9\n", "not UTF-8 on line 100.*--encoding"),
        ("a.csv", "id,text\n1,x\n".encode("utf-16-le"), "byte-order mark.*--encoding"),
        ("a.jsonl", b'{"text": "x"}\n{"text": \n', "line 2"),
        ("a.csv.gz", b"not gzip", "decompressed"),
        ("a.xlsx", b"not a workbook", "not a readable workbook"),
        ("a.parquet", b"not parquet", "not readable Parquet"),
        ("a.doc", b"", "does not read"),
    ],
)
def test_bad_files_name_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RegBayesError, match=message):
        read(tmp_path / name)


def test_numbers_are_written_to_seven_digits(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 3)) * 10.0 ** random.integers(-40, 7, (300, 3))
    values[:2] = [0, 1, -10], [np.nan, np.inf, -np.inf]
    table = pd.DataFrame(values, columns=list("abc")).assign(code=pd.array([1, None] * 150, "Int8"))
    table.insert(1, "name", "x")
    write_csv(table, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split()[1:3] == ["0,x,1,-10,1", ",x,inf,-inf,"]
    found = pd.read_csv(tmp_path / "a.csv")[list("abc")]
    expected = [[float(f"{x:.7g}") for x in row] for row in values]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_formulas_are_written_as_text(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", "@a", "-5", "-5+3", "a=b"]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == [
        "'=name",
        "'=1+1",
        "'@a",
        "-5",
        "'-5+3",
        "a=b",
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("a", "old")]


def test_rows_are_appended_as_pandas_would_write_them():
    table = pd.DataFrame(
        {
            "name": ["nan", 'a "b", c', None],
            "share": [1 / 3, float("nan"), -1e-12],
            "code": pd.array([1, None, 0], dtype="Int8"),
        },
        index=[7, 7, 2],
    )
    file = io.BytesIO()
    append_csv(table[:2], file, header=True)
    append_csv(table[2:], file, header=False)
    expected = table.to_csv(index=False, float_format="%.7g", lineterminator="\r\n")
    assert file.getvalue().decode() == expected
