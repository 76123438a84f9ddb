"""Codebooks as tables and mappings, and rule text as word processors type it."""

import io
from pathlib import Path

import pandas as pd
import pytest
from corpora import two_themes

from regbayes import Codebook, RegBayesError, RegBayesWarning, RuleError, load

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")

EXPECTED = Codebook('concept pets: cat, dog*, "guinea pig"\nconcept money: no, 007')
LONG = "concept,word\npets,cat\npets,dog*\npets,guinea pig\nmoney,no\nmoney,007\n"
WIDE = "pets,money\ncat,no\ndog*,007\nguinea pig,\n"
FILES = {
    "long.csv": LONG,
    "wide.csv": WIDE,
    "titled.csv": "Our codebook\n\n" + WIDE.replace(",", ";"),
    "unicode.txt": LONG.replace(",", "\t"),
    "lists.csv": 'Category;Keywords\npets;cat, dog*, guinea pig\nmoney;"no\n007"\n',
    "turned.tsv": "term\ttopic\ncat\tpets\ndog*\tPets\nguinea pig\tpets\nno|007\tmoney\n",
    "outline.csv": "concept,word\npets,cat\n,dog*\n,guinea pig\n\nmoney,no\n,007\n",
    "rows.csv": "concept,words\npets,cat,dog*,guinea pig\nmoney,no,007\n",
    "from_r.csv": '"","pets","money"\n"1","cat","no"\n"2","dog*","007"\n"3","guinea pig",NA\n',
    "rules.csv": str(EXPECTED),
    "a.yaml": "pets:\n  - cat\n  - dog*\n  - guinea pig\nmoney: [no, 007]\n",
    "twice.yml": "pets: cat, dog*\nmoney: [no, 007]\npets: guinea pig\n",
    "a.json": '{"pets": ["cat", "dog*", "guinea pig"], "money": ["no", "007"]}',
    "records.json": '[{"concept": "pets", "words": ["cat", "dog*", "guinea pig"]},'
    '{"concept": "money", "words": "no, 007"}]',
}


def read(name, content, folder):
    (folder / name).write_text(content, "utf-8")
    return Codebook(folder / name)


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_codebook(name, tmp_path):
    assert read(name, FILES[name], tmp_path) == EXPECTED


@pytest.mark.parametrize("content", [LONG, WIDE])
def test_workbooks_parquet_and_frames(content, tmp_path):
    table = pd.read_csv(io.StringIO(content), dtype=str)
    table.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    table.to_parquet(tmp_path / "a.parquet")
    for rules in (table, tmp_path / "a.xlsx", str(tmp_path / "a.parquet")):
        assert Codebook(rules) == EXPECTED


def test_a_concept_may_list_its_own_name(tmp_path):
    found = read("a.csv", "space,tax\nspace,tax\nmoon,\n", tmp_path)
    assert found == Codebook("concept space: space, moon\nconcept tax: tax")


def test_nested_keys_are_joined_with_dots(tmp_path):
    expected = Codebook('concept economy.tax: ~"tax cut*", "$5"\nconcept economy.no: yes, -null')
    content = "economy:\n  tax: [tax cut*, $5]\n  no: [yes, -null]\n"
    assert read("a.yaml", content, tmp_path) == expected
    assert Codebook({"economy": {"tax": ["tax cut*", "$5"], "no": ["yes", "-null"]}}) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("pets,cat\nmoney,bank\n", "read as a column per concept: pets, cat"),
        ("concept,word,weight\npets,cat,2\n", "not weight"),
        ("concept,words\npets,cat dog vet\n", "read as one phrase"),
    ],
)
def test_a_doubtful_table_says_how_it_was_read(content, message, tmp_path):
    with pytest.warns(RegBayesWarning, match=message):
        read("a.csv", content, tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", LONG.removeprefix("concept,word\n"), "head the columns"),
        ("a.csv", LONG.replace("concept,word", "Thema,Wort"), "head the columns"),
        ("a.csv", 'pets,"cat, dog"\nmoney,"bank, loan"\n', "head the columns"),
        ("a.csv", "pets,cat\nmoney,bank,loan\n", "column 3 has words but no concept"),
        ("a.csv", "theme,code,word\na,b,c\n", "Head the one that names the concepts"),
        ("a.csv", "concept,word\npets,#NAME?\n", "line 2: a cell shows #NAME"),
        ("a.yaml", "pets:\n  - *ism\n", "line 2: .* double quotes"),
        ("a.yaml", "- cat\n- dog: bark\n", "'cat' under no concept"),
        ("a.json", '{"pets": ["cat",]}', "line 1: not JSON"),
        ("a.docx", "", "Save it as"),
    ],
)
def test_bad_codebooks_name_the_cause(name, content, message, tmp_path):
    with pytest.raises(RegBayesError, match=message):
        read(name, content, tmp_path)


def test_a_mapping_steers_a_fit_and_is_saved_as_rules(cli):
    texts = [*two_themes(), "Tax cuts, then. A tax cut. The cuts tax us. No tax. Cut it."]
    Path("c.txt").write_text("\n".join(texts))
    Path("b.yaml").write_text("pets: [cat]\nmoney: [bank, tax cut*]\n")
    assert '~"tax cut*": 2 times in 1 row' in cli("check c.txt --rules b.yaml").output
    cli("fit c.txt --rules b.yaml --topics 2 --out out")
    assert str(load("out/model.regbayes").codebook_).endswith('money: bank, ~"tax cut*"')
    assert (
        pd.read_csv("out/documents.csv").top_topic[:40].tolist() == ["pets"] * 20 + ["money"] * 20
    )


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        *((f"seed: x{arrow}a", "seed: x -> a") for arrow in ("→", " ⇒ ", " –> ", "-->", " => ")),
        ("Seed:\u00a0x,\u200b y，z -> a @ ≤ 0.2", "seed: x, y, z -> a @ <= 0.2"),
        ("seed: x*, –xy, –“x y” -> a", 'seed: x*, -xy, -"x y" -> a'),
        ("seed: ‘women’s aid’, « b c », „d e“ -> a", 'seed: "women’s aid", "b c", "d e" -> a'),
        ("seed: 'em, goin', 'a b' -> a", "seed: 'em, goin', \"a b\" -> a"),
        ("docseed: p ≠ ‘R’ and y ≥ −1 -> a", 'docseed: p != "R" and y >= -1 -> a'),
        ("rule: ∀i: topic(i, a) ↔ ¬word(i, x)", "rule: forall i: topic(i, a) <-> not word(i, x)"),
    ],
)
def test_typographic_signs(typed, plain):
    assert Codebook(f"topics a\n{typed}") == Codebook(f"topics a\n{plain}")


def test_a_lone_sign_prints_back_as_a_word():
    codebook = Codebook(["ignore#,@1"])  # found by fuzzing
    assert str(Codebook(codebook.statements)) == 'ignore "#", "@1"'


def test_signs_in_quotes_and_in_python_stay_as_they_are():
    for rules in ('concept a: "x→y", "“z”"', {"a": ["x→y", "“z”"]}):
        assert [term.text for term in Codebook(rules).claims[0].words] == ["x→y", "“z”"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: x -> a @ 0,1", "Write 0.1"),
        ("seed: x -> a @ 0,9, 0,8", "Write 0.9"),
        ("docseed: y > 0,5 -> a", "decimal point"),
        ("must_link: acting, perfo”rmance, cast", "stray quotation mark"),  # found by fuzzing
        ("seed: x, – -> a", "needs a word straight after it"),  # likewise
    ],
)
def test_slips_that_would_be_misread(text, message):
    with pytest.raises(RuleError, match=message):
        Codebook(f"topics a\n{text}")
