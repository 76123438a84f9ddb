"""Hand codes as other tools export them, and sheets whose ids no longer fit the corpus."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.labels import concept_named
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.names import CodeNames

TEXTS = ["The bus is late", "No bins in the café’s park", "All is well here", "More trees please"]
CORPUS = DocumentIndex(["1", "2", "3", "4"], lambda: TEXTS)
NAMES, NUMBERED = ["buses", "parks", "waste"], ["11 Buses", "12 Parks", "21 Waste"]
RIGHT = {0: [1, 0, 0], 1: [0, 1, 1], 2: [0, 0, 0]}
A, B, C = TEXTS[:3]

pytestmark = pytest.mark.filterwarnings("ignore:.*matched by their text")


def read(given, names=NAMES, corpus=CORPUS):
    return read_hand_codes(given, corpus, CodeNames(names, {}, None)).values.T.to_dict("list")


LONG = [(row, name, has) for row in RIGHT for name, has in zip(NAMES, RIGHT[row], strict=True)]
LAYOUTS = {
    "label": {"id": [1, 2, 3], "label": ["buses", "parks;waste", "none"]},
    "no ids": {"text": [C, A, B], "Labels": ["none", "buses", "parks, waste"]},
    "text by another name": {"Q4": [A, B, C], "codes": ["buses", "parks/waste", "none"]},
    "other signs": {"id": [1, 2, 3], "tags": ["buses", "parks + waste", "none"]},
    "doccano": {
        "id": [3, 1, 77], "text": [A, B, C], "label": ["buses", "parks#waste", ""], "Comments": "",
    },
    "Label Studio": {
        "annotation_id": [1, 2, 3], "annotator": 1, "id": [3, 2, 1], "text": [A, B, C],
        "topic": ["buses", json.dumps({"choices": ["parks", "waste"]}), ""],
    },
    "spans": {
        "text": [A, B, C],
        "label": ['[[4, 7, "buses"]]', '[{"labels": ["parks"]}, {"labels": ["waste"]}]', "[]"],
    },
    "a row for each text and code": {
        "id": [x[0] + 1 for x in LONG], "code": [x[1] for x in LONG],
        "ticked?": ["yes" if x[2] else "no" for x in LONG],
    },
    "the same without ids": {
        "text": [TEXTS[x[0]] for x in LONG], "theme": [x[1] for x in LONG],
        "label": [x[2] for x in LONG],
    },
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_the_same_from_a_file_or_a_frame(layout, tmp_path):
    frame = pd.DataFrame(LAYOUTS[layout])
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for given in (frame, [frame], tmp_path / "a.csv", str(tmp_path / "a.jsonl")):
        assert read(given) == RIGHT


@pytest.mark.parametrize(
    "typed",
    [
        "11",
        "11.0",
        "1.10E+01",
        "011",
        "buses",
        "11 Buses",
        "11. buses",
        "011 - BUSES",
        "Buses (11)",
    ],
)
def test_a_numbered_code_is_found_by_its_number_its_label_or_both(typed):
    assert concept_named(typed, NUMBERED) == "11 Buses"


def test_a_number_or_label_that_is_not_clear_finds_nothing():
    names = [*NUMBERED, "19 Other", "29 Other", "1.1 Fares", "1.10 Stops"]
    assert [concept_named(x, names) for x in ("12 Buses", "Other", "1", "110")] == [None] * 4
    assert [concept_named(x, names) for x in ("29 other", "1.10")] == ["29 Other", "1.10 Stops"]


def test_numbers_in_code1_to_code3():
    table = {
        "Verbatim": [A, B, C],
        "Code1": [11, 12, "none"],
        "Code2": [0, 21.0, None],
        "Code3": "",
    }
    assert read(pd.DataFrame(table), NUMBERED) == RIGHT
    assert read([11, "12 21", "999.0", None], NUMBERED) == RIGHT


def test_a_sheet_follows_its_texts_when_rows_are_added_or_sorted():
    sheet = pd.DataFrame({"id": [1, 2], "text": [A, B], "codes": ["buses", "parks;waste"]})
    longer = DocumentIndex(list("12345"), lambda: ["A new first row", *TEXTS])
    with pytest.warns(RegBayesWarning, match="2 rows have an id that is not that of their text"):
        assert read(sheet, corpus=longer) == {1: RIGHT[0], 2: RIGHT[1]}
    assert list(read(sheet, corpus=CORPUS._replace(texts=lambda: TEXTS[::-1]))) == [2, 3]


def test_a_sheet_for_another_question_is_refused():
    sheet = pd.DataFrame({"id": [1, 2], "text": ["I walk to work", B], "codes": "none"})
    with pytest.raises(RegBayesError, match=r"row 1: no document has this row's text.*1 of the 2"):
        read(sheet)


def test_label_studios_own_ids_are_never_taken_for_the_corpuss():
    with pytest.raises(RegBayesError, match="nor one with its texts"):
        read(pd.DataFrame(LAYOUTS["Label Studio"]).drop(columns="text"))


def test_a_text_that_a_spreadsheet_changed_still_agrees():
    typed = ["'the  bus is late ", "No bins in the caf??s park", "#NAME?"]
    sheet = pd.DataFrame({"id": [1, 2, 3], "text": typed, "codes": LAYOUTS["label"]["label"]})
    assert read(sheet) == RIGHT


def test_a_repeated_text_lands_on_different_documents_and_on_the_same_for_each_coder():
    corpus = DocumentIndex(list("abcd"), lambda: [A, B, A, A])
    sheet = pd.DataFrame({"text": A, "codes": "buses", "coder": ["Ada", "Ada", "Bo", "Bo"]})
    hand = read_hand_codes(sheet, corpus, CodeNames(NAMES, {}, None))
    assert len(hand.rows) == 2
    assert np.isin(hand.rows, [0, 2, 3]).all()
    assert_array_equal(hand.by_coder["Ada"].index, hand.by_coder["Bo"].index)
