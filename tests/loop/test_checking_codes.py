"""`check` and the rating page, on statements about codes."""

from pathlib import Path

import pandas as pd
from corpora import two_themes

from regbayes import LogicLDA, rating_page

RULES = """
concept pets: cat
concept money: bank
concept rent
define rent: "Paying for a <home>."
concept bare
otherwise other
exactly_one
always homes: landlord*, tennant -> rent
never vets: kennel unless sold -> rent
rule web: forall d: code(d, money) and meta(d, channel) == "web" -> not code(d, other) @ 0.8
"""
TEXTS = [*two_themes(), "The landlords sold it", "My landlord has a kennel", "A tenant"]
TABLE = pd.DataFrame({"text": TEXTS, "channel": ["web"] * 21 + ["post"] * 22})


def test_check_shows_rows_words_and_conflicts(cli):
    TABLE.to_csv("c.csv", index=False)
    Path("r.rules").write_text(RULES)
    said = " ".join(cli("check c.csv --rules r.rules").output.split())
    for expected in [
        "concept rent It has no seeds, and is learned from its definition.",
        "concept bare ! It has no seeds, definition or example",
        "always homes: 2 rows landlord*: 2 times in 2 rows",
        "near spellings: tenant",
        "41: The landlords sold it",
        "never vets: 1 row kennel: 1 time in 1 row unless sold: 1 time in 1 row",
        "rule web: 21 rows Which of them it applies to depends on their codes",
        "No set of codes can meet 'homes', 'vets' together in 1 of the rows: 42.",
    ]:
        assert expected in said


def test_the_rating_page_asks_about_rules_over_codes(tmp_path):
    asked = rating_page(LogicLDA(rules=RULES), TABLE, tmp_path / "a.html").set_index("rule")
    assert asked.n_examples.to_dict() == {"pets": 5, "money": 5, "homes": 2, "vets": 1, "web": 1}
    assert asked.wording["vets"] == (
        "A document that says “kennel”, and does not say “sold”, is not about “rent”."
    )
    page = (tmp_path / "a.html").read_text()
    assert "My landlord has a <mark>kennel</mark>" in page and "channel: web" in page
    assert "“rent”: Paying for a &lt;home&gt;." in page
