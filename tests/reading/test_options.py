"""The `encoding` and `delimiter` that a user names."""

import pytest

from regbayes import Codebook, RegBayesError
from regbayes.formats.corpus_file import read_corpus

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1251", "кошка"), ("Windows-1250", "żółć"), ("shift_jis", "猫")]
)
@pytest.mark.parametrize(
    ("name", "layout"),
    [("a.csv", "id,text\n1,%s\n"), ("a.txt", "%s\n"), ("a.jsonl", '{"text": "%s"}'), ("d/a", "%s")],
)
def test_a_named_encoding_is_used(encoding, text, name, layout, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / name).write_text(layout % text, encoding)
    corpus = read_corpus(tmp_path / name.removesuffix("/a"), encoding=encoding)
    assert corpus.frame.text.tolist() == [text]


@pytest.mark.parametrize(("typed", "character"), [("tab", "\t"), (r"\t", "\t"), ("~", "~")])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_named_delimiter_is_used(typed, character, name, tmp_path):
    (tmp_path / name).write_text(f"a,b,c{character}text\n1{character}x, y\n")
    assert read_corpus(tmp_path / name, delimiter=typed).frame.to_numpy().tolist() == [
        ["1", "x, y"]
    ]


@pytest.mark.parametrize(
    ("option", "value"),
    [("encoding", "utf-9"), ("encoding", "base64"), ("delimiter", "::"), ("delimiter", '"')],
)
def test_a_bad_value_is_named(option, value, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,x\n")
    with pytest.raises(RegBayesError, match=f"--{option} '{value}'"):
        read_corpus(tmp_path / "a.csv", **{option: value})


@pytest.mark.parametrize("content", ["id~text\n1~x\n", "id,text\n1,x,y\n", 'id,text\n1,"x"y\n'])
def test_cells_that_cannot_be_split_name_the_flag(content, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(RegBayesError, match="with --delimiter"):
        read_corpus(tmp_path / "a.csv")


def test_no_flag_is_offered_for_a_file_that_it_does_not_reach(tmp_path):
    (tmp_path / "a.csv").write_text("concept,word\npets,cat\n", "utf-16-le")
    with pytest.raises(RegBayesError, match="mark: save it as UTF-8"):
        Codebook(tmp_path / "a.csv")
