"""Folders of Parquet files as a corpus and as tables of results, without a cluster."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from streams import FRAME, RULES

from regbayes import RegBayesError, RegBayesWarning
from regbayes.formats import corpus_file
from regbayes.formats.corpus_file import read_corpus
from regbayes.formats.parquet import parquet_slices
from regbayes.formats.table_output import table_output
from regbayes.store.run_folder import MODEL, check_destination, new_run

TABLE = pd.DataFrame({"id": [f"0{n}" for n in range(60)], "text": [f"é {n}" for n in range(60)]})


def write_parts(table, folder, size=5, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number, first in enumerate(range(0, len(table), size)):
        table[first : first + size].to_parquet(folder / f"part.{number}.parquet", **options)


def test_files_are_read_in_the_order_of_their_numbers(tmp_path):
    write_parts(TABLE, tmp_path)
    TABLE[:0].to_parquet(tmp_path / "part.99.parquet")
    for name in ("_SUCCESS", "_metadata", ".part.0.parquet.crc"):
        (tmp_path / name).touch()
    assert read_corpus(tmp_path).frame.to_numpy().tolist() == TABLE.to_numpy().tolist()
    (tmp_path / "README.md").write_text("About this data")
    with pytest.warns(RegBayesWarning, match=r"Left out: README\.md"):
        assert len(read_corpus(tmp_path).frame) == 60


def test_a_folder_of_documents_with_a_parquet_file_is_still_documents(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(name)
    with pytest.warns(RegBayesWarning, match=r"Left out: a\.parquet"):
        assert read_corpus(tmp_path).frame.text.tolist() == ["a.txt", "b.txt"]


def test_subfolders_give_columns_of_text(tmp_path):
    table = TABLE.assign(site=["007", "a/b c", None] * 20)
    table.to_parquet(tmp_path / "corpus", partition_cols=["site"])
    found = read_corpus(tmp_path / "corpus", keep=["site"]).labels
    assert (
        dict(zip(found.id, found.site, strict=True))
        == table.fillna("").set_index("id").site.to_dict()
    )


@pytest.mark.parametrize("read", [read_corpus, lambda x: parquet_slices(x, "corpus", 9, 999)])
def test_a_file_that_differs_or_is_damaged_is_named(tmp_path, read):
    write_parts(TABLE, tmp_path, 30)
    TABLE.rename(columns={"text": "body"}).to_parquet(tmp_path / "part.2.parquet")
    with pytest.raises(RegBayesError, match=r"part\.2\.parquet has the columns id, body, but"):
        read(tmp_path)
    (tmp_path / "part.2.parquet").write_bytes(b"PAR1")
    with pytest.raises(RegBayesError, match=r"part\.2\.parquet is not readable Parquet"):
        read(tmp_path)


@pytest.mark.parametrize(("group", "most"), [(7, 500), (700, 90), (3000, 1100), (1, 3000)])
def test_slices_hold_each_row_once(tmp_path, group, most):
    table = pd.DataFrame({"text": np.arange(3000).astype(str)})
    write_parts(table, tmp_path, 2500, row_group_size=group)
    slices = [list(x.open("corpus").rows) for x in parquet_slices(tmp_path, "corpus", most, 10**9)]
    assert max(map(len, slices)) <= most
    assert [row[0] for rows in slices for row in rows] == table.text.tolist()


def test_apply_writes_the_same_tables_in_either_format(cli, monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 37)
    Path("rules").write_text(RULES)
    corpus = FRAME.assign(id=[f"0{n}" for n in range(400)])
    names = ("out", "codes", "evidence", "passages")
    corpus.loc[:40, "text"] = ""  # so that a whole part has no topic, code or evidence
    write_parts(corpus, Path("corpus"), 150)
    cli("fit corpus --rules rules --encoder none --max-iter 20 --out run")
    for suffix in ("csv", "parquet", "parquet"):
        tables = " ".join(f"--{x} {x}.{suffix}" for x in names)
        cli(f"apply run corpus {tables} --keep year")
    for name in names:
        text = dict.fromkeys(["id", "year"], str)
        expected, found = pd.read_csv(f"{name}.csv", dtype=text), pd.read_parquet(f"{name}.parquet")
        found = found.replace("", np.nan).astype(expected.dtypes)
        pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-12)
    cli("export codes.parquet --out codes.xlsx")
    assert pd.read_excel("codes.xlsx", dtype=str).id.tolist() == corpus.id.tolist()


def test_a_folder_with_other_files_is_not_replaced(tmp_path):
    write_parts(TABLE, tmp_path / "mine.parquet")
    with (
        pytest.raises(RegBayesError, match="holds files that regbayes did not write"),
        table_output(tmp_path / "mine.parquet"),
    ):
        pass
    assert len(read_corpus(tmp_path / "mine.parquet").frame) == 60


def test_a_failure_leaves_the_earlier_table(tmp_path):
    with table_output(path := tmp_path / "a.parquet") as output:
        output.append(TABLE, 0)
    with pytest.raises(KeyboardInterrupt), table_output(path) as output:
        output.append(TABLE[:3], 0)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert len(pd.read_parquet(path)) == 60


def run(folder, n_rows, name="codes.parquet"):
    with new_run(folder) as draft, table_output(draft / name) as output:
        (draft / MODEL).touch()
        output.append(TABLE[:n_rows], 0)


def test_a_runs_folders_move_to_previous_and_an_edited_one_is_kept(tmp_path):
    for n_rows in (1, 2, 3):
        run(tmp_path, n_rows)
    (tmp_path / "previous/codes.parquet/notes.txt").write_text("mine")
    with pytest.warns(RegBayesWarning, match=r"codes\.parquet may hold your work"):
        run(tmp_path, 4, "codes.csv")
    assert not (tmp_path / "codes.parquet").exists()
    assert len(pd.read_parquet(tmp_path / "previous/codes.parquet")) == 3
    assert (tmp_path / "previous-1/codes.parquet/notes.txt").exists()


def test_a_corpus_called_documents_stays_unless_the_run_needs_its_name(tmp_path):
    TABLE.to_parquet(corpus := tmp_path / "documents.parquet")
    (tmp_path / MODEL).touch()  # a run of the first release, which kept no record
    check_destination(tmp_path, [corpus])
    run(tmp_path, 1, "codes.csv")
    assert corpus.exists()
    with pytest.raises(RegBayesError, match="would go on top of"):
        check_destination(tmp_path, [corpus], writes_parquet=True)
