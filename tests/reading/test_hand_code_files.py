import json

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.hand_codes.draws import draw_label
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames

CONCEPTS = ["billing", "returns", "delivery"]
IDS = [str(k) for k in range(1, 1001)]


@pytest.fixture
def read(tmp_path):
    def read(*texts, ids=IDS, **options):
        paths = [tmp_path / f"{k}.csv" for k in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        parents = {"money": ["billing", "returns"], "any": ["money", "delivery"]}
        return read_hand_codes(paths, ids, CodeNames(CONCEPTS, parents, "other"), **options)

    return read


def sheet(ids, probability, is_coded=lambda place: True, name="a"):
    rows = [
        f"{x},{'none' * is_coded(k)},{probability},{draw_label(name, k + 1, len(ids))}"
        for k, x in enumerate(ids)
    ]
    return "\n".join(["id,codes,draw_probability,draw", *rows])


def test_labels_parents_and_otherwise(read):
    hand = read(
        "ID,text,Codes\n9,a,Billing; delivery;\n2,b,none\n3,c,\n4,d,money\n5,e,other\n"
        "6,f,money;returns\n7,g,any"
    )
    assert_array_equal(hand.rows, [1, 3, 4, 5, 6, 8])
    expected = [[0, 0, 0], [nan, nan, 0], [0, 0, 0], [0, 1, 0], [nan] * 3, [1, 0, 1]]
    assert_array_equal(hand.values, expected)
    assert_array_equal(hand.for_shares.money, [0, 1, 0, 1, nan, 1])
    assert_array_equal(hand.for_shares.other, [1, 0, 1, 0, 0, 0])
    assert np.isnan(hand.draw_probability).all()
    assert hand.frame(10).billing.notna().tolist() == [k in (1, 4, 5, 8) for k in range(10)]


def test_a_column_per_code(read):
    with pytest.warns(RegBayesWarning, match="name no code.*Did you mean 'returns'"):
        hand = read("id,billing,money,other,retruns\n1,1,,,0\n2,,0,,1\n3,,,yes,\n4,,,,")
    assert_array_equal(hand.values, [[1, nan, nan], [0, 0, nan], [0, 0, 0]])
    assert_array_equal(hand.for_shares.other, [0, nan, 1])
    with pytest.warns(RegBayesWarning, match="has no 0"):
        read("id,billing,returns\n1,x,\n2,,x")


def test_every_format_gives_the_same(tmp_path):
    records = [{"id": 7, "codes": ["billing", "returns"]}, {"id": 2, "codes": []}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    table = pd.DataFrame({"id": [7.0, 2.0], "codes": ["billing;returns", "none"]})
    table.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    table.to_csv(tmp_path / "a.txt", index=False, sep="\t", encoding="utf-16")
    for path in tmp_path.iterdir():
        values = read_hand_codes([path], IDS, CodeNames(CONCEPTS, {}, None)).values
        assert values.T.to_dict("list") == {1: [0, 0, 0], 6: [1, 1, 0]}


def test_ids_that_a_spreadsheet_changed(read):
    hand = read("id,codes\n7,none\n12.0,none\n'=a,none\nB ,none", ids=["x", "007", "12", "=a", "b"])
    assert_array_equal(hand.rows, [1, 2, 3, 4])
    with pytest.raises(RegBayesError, match="row 3: the id '8' may be any of '8', '008'"):
        read("id,codes\n7,none\n8,none", ids=["007", "8", "008"])
    with pytest.raises(RegBayesError, match="used by the documents 1, 3"):
        read("id,codes\na,none", ids=["a", "b", "a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Coded in May\n\nid,codes\n1,biling", "0.csv, row 4: 'biling' .* Did you mean 'billing'"),
        ("id,codes\n1,none\n5000,none", "row 3: the corpus has no id '5000'"),
        ("id,codes\n1.23457E+17,none", "rounds long numbers"),
        ("id,codes\n,billing", "no id"),
        ("id,codes\n1,other;billing", "'other' means no code"),
        ("id,codes\n1,billing\n1,returns", "row 2 and .*row 3 code the id '1' differently"),
        ("id,billing,money\n1,1,0", "'billing' is 1, but 'money' is 0"),
        ("id,billing\n1,2", "row 2: the column 'billing' has '2'"),
        ("id,note\n1,late", "no column 'codes'"),
        ("key,codes\n1,billing", "no column 'id'"),
        ("", "It is empty"),
        ("id,codes,draw_probability\n1,none,20", "row 2: the draw_probability is '20'"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(RegBayesError, match=message):
        read(text)


def test_disagreement(read):
    text = (
        "id,codes,coder\n1,billing,A\n1,none,B\n2,billing,a\n2,none,B\n2,billing,C\n"
        "3,billing,A\n3,billing,B\n3,none,Agreed"
    )
    with pytest.warns(RegBayesWarning, match="disagree: 2 .'1' has billing for A, not for B.*In 1"):
        hand = read(text)
    assert_array_equal(hand.values.billing, [nan, 1, 0])
    assert_array_equal(hand.for_shares.billing, [0.5, 1, 0])
    assert {x: len(table) for x, table in hand.by_coder.items()} == {"A": 3, "B": 3, "C": 1}


def test_only_drawn_or_vouched_rows_are_a_sample(read):
    unsure = "id,codes,draw_probability\n3,none,"
    hand = read("id,codes\n1,none\n2,none", unsure, is_random_sample=True)
    assert_array_equal(hand.draw_probability, [0.002, 0.002, nan])


def test_sheets_pool_as_one_sample(read):
    order = np.random.default_rng(0).permutation(IDS)
    first, later = sheet(order[:200], 0.2), sheet(order[200:250], 50 / 800, name="b")
    assert_allclose(read(later, first).draw_probability, 0.25)
    assert_allclose(read(f"{first}\n{later}").draw_probability, 0.25)
    head, *rows = [line.rsplit(",", 1)[0] for line in first.splitlines()]
    parts = ["\n".join([head, *x]) for x in (rows[:150], rows[150:], rows[:20])]
    assert_allclose(read(*parts).draw_probability, 0.2)


def test_a_half_coded_sheet_counts_only_in_its_order(read):
    order = np.random.default_rng(0).permutation(IDS)[:200]
    head, *rows = sheet(order, 0.2, lambda k: k < 50).splitlines()
    assert_allclose(read("\n".join([head, *sorted(rows)])).draw_probability, 0.05)
    assert_allclose(read("\n".join([head, *rows[:50]])).draw_probability, 0.05)
    with pytest.warns(RegBayesWarning, match="not in a random order"):
        hand = read(sheet(order, 0.2, lambda k: k < 30 or k % 5 == 4))
    assert np.isfinite(hand.draw_probability).sum() == 30
