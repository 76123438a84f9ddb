from pathlib import Path

import pandas as pd
import pytest
from corpora import RULES, two_themes

from regbayes import RegBayesError, load
from regbayes.formats.beliefs import read_beliefs

NAMES = ["pets", "money"]
EXPECTED = {"pets": {"A": 0.9, "B": 1.0}, "money": {"B": 0.5}}


@pytest.mark.parametrize(
    "content",
    [
        "rule,rater,belief\npets,A,0.9\npets,B,1\nmoney,A,\nmoney,B,0.5\n",
        "Ratings\n\nRule;Rater;Belief;note\npets;A;0,9;x\nPets ;B;100%;\nmoney;B;0,5;\n",
        "rule,A,B\npets,0.9,1\nmoney,NA,.5\n",
        ",A,B\npets,0.9,1\nmoney,,.5\n",
        "rater,pets,money\nA,0.9,\nB,1,0.5\n",
        "name\tpets\tmoney\nA\t0.9\t\nB\t1\t0.5\n",
    ],
)
def test_every_layout_gives_the_same_beliefs(content, tmp_path):
    (tmp_path / "b.csv").write_text(content)
    assert read_beliefs(tmp_path / "b.csv", NAMES) == EXPECTED


def test_frames_and_mappings():
    for given in (EXPECTED, pd.DataFrame(EXPECTED), pd.DataFrame(EXPECTED).T):
        assert read_beliefs(given, NAMES) == EXPECTED
    assert read_beliefs({"pets": [0.9, None, 1]}, NAMES) == {"pets": {"rater 1": 0.9, "rater 2": 1}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rule,rater,belief\npest,A,1\n", "Did you mean 'pets'"),
        ("rule,rater,belief\npets,A,1\npets,A,0\n", "'A' rates 'pets' twice"),
        ("rule,A\npets,90\n", "'A' in 'pets' is '90'"),
        ("rule,rater,belief\n", "holds no beliefs"),
        ("a,b\n1,2\n", "needs the columns"),
    ],
)
def test_bad_tables(content, message, tmp_path):
    (tmp_path / "b.csv").write_text(content)
    with pytest.raises(RegBayesError, match=message):
        read_beliefs(tmp_path / "b.csv", NAMES)


def test_a_table_replaces_the_written_beliefs_and_names_dissenters(cli):
    Path("c.txt").write_text("\n".join(two_themes()))
    Path("r.rules").write_text(RULES + "seed s: dog -> pets @ 0.1\nseed u: fur -> money")
    Path("b.csv").write_text("rule,A,B,C,D,E,F\ns,1,0.9,1,0,1,\nu,0,0.2,0.4,0.6,0.8,1\n")
    cli("fit c.txt --rules r.rules --beliefs b.csv --out out")
    rules = pd.read_csv("out/rules.csv", index_col=0)
    assert rules.belief["s"] > 0.95
    assert "5 raters agree, apart from D (0)" in rules.reason["s"]
    assert (rules.status["u"], "raters do not agree" in rules.reason["u"]) == ("set_aside", True)
    assert load("out/model.regbayes").beliefs["s"]["D"] == 0
