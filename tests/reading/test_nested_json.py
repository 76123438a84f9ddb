"""Records with objects inside them, and records inside an object."""

import json
from pathlib import Path

import pandas as pd
import pytest

from regbayes import RegBayesError
from regbayes.formats.corpus_file import read_corpus

A, B = {"id": "a", "text": "one"}, {"id": "b", "text": "two"}


def read(content, folder, text="text", **options):
    (folder / "a.json").write_text(content if isinstance(content, str) else json.dumps(content))
    corpus = read_corpus(folder / "a.json", text=[text], **options)
    return corpus.labels.assign(text=corpus.frame[corpus.text_columns[0]]).to_numpy().tolist()


def test_a_dot_reaches_inside_a_record(tmp_path):
    path = Path(__file__).parent / "samples/nested-json/stream.jsonl"
    records = list(map(json.loads, path.read_text().splitlines()))
    pd.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    for source in (path, tmp_path / "a.parquet"):
        corpus = read_corpus(source, text=["extended_tweet.full_text"], keep=["user.screen_name"])
        texts = corpus.frame[corpus.text_columns[0]].tolist()
        assert texts == [x["extended_tweet"]["full_text"] for x in records]
        assert corpus.labels.iloc[29].tolist() == ["1641875282431729030", "someone"]


WRAPPED = {
    "one key": {"data": [A, B]},
    "beside others": {"users": [{"id": n} for n in range(5)], "meta": {"n": 2}, "posts": [A, B]},
    "the least nested": {"includes": {"posts": [A]}, "data": [A, B]},
    "deep": {"response": {"result": {"docs": [A, B]}}},
    "indented": json.dumps({"data": [A, B]}, indent=2),
    "pages": [{"data": [A]}, {"meta": {}}, {"data": [B]}],
    "a page a line": f"{json.dumps({'data': [A]})}\n{json.dumps({'data': [B]})}\n",
    "one after another": json.dumps(A, indent=2) + "\n" + json.dumps(B, indent=2),
    "by id": {"a": {"text": "one"}, "b": {"text": "two"}},
    "columns": {"id": ["a", "b"], "text": ["one", "two"]},
    "as pandas writes": pd.DataFrame([A, B]).to_json(),
}


@pytest.mark.parametrize("content", WRAPPED.values(), ids=WRAPPED)
def test_records_are_found_inside_an_object(content, tmp_path):
    assert read(content, tmp_path) == [["a", "one"], ["b", "two"]]


@pytest.mark.parametrize("text", ["_source.text", "hits.hits._source.text"])
def test_a_wrapped_column_has_a_short_name_and_a_full_one(text, tmp_path):
    content = {"hits": {"hits": [{"_source": A}, {"_source": B}]}}
    assert read(content, tmp_path, text) == [["1", "one"], ["2", "two"]]


def test_the_texts_of_a_list_in_a_record_are_joined(tmp_path):
    content = [{"answers": [A, {"n": 1}, B]}, {"answers": []}]
    assert read(content, tmp_path, "answers.text") == [["1", "one two"], ["2", ""]]


def test_a_record_with_the_text_is_not_taken_for_a_wrapper(tmp_path):
    assert read({"text": "all", "parts": [A, B]}, tmp_path) == [["1", "all"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"train": [A], "test": [B]}, r"under train, test.*train\.text"),
        ({"data": [{"id": 1, "body": "x"}]}, "Its columns are id, body"),
    ],
)
def test_a_doubt_names_the_choices(content, message, tmp_path):
    with pytest.raises(RegBayesError, match=message):
        read(content, tmp_path)
