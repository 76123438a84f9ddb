"""The report marks a code's passages where they stand, whatever is masked before them."""

from pathlib import Path

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews


@pytest.mark.parametrize("flag", ["", "--redact"])
def test_each_passage_of_a_code_is_marked(page, cli, flag):
    typed = "😀 <i>We</i> met Wolfeschlegelstein. Tasty pizza. Rude waiter. Tasty pizza. Amen."
    pd.DataFrame({"text": [typed, *reviews(120)[0]]}).to_csv("c.csv", index=False)
    Path("book.rules").write_text(CONCEPTS)
    cli(f"fit c.csv --rules book.rules --encoder none --out out {flag}")
    assert ("Wolfe" in Path("out/report.html").read_text("utf-8")) == (not flag)
    page.goto(Path("out/report.html").resolve().as_uri())
    assert page.locator(".quotes mark").count() > 0
    page.fill("#search", "pizza. rude")
    document = page.locator(".document", has_text="We met" if not flag else "███")
    document.locator("summary").click()
    for code, marked in [("food", ["Tasty pizza."] * 2), ("service", ["Rude waiter."])]:
        document.get_by_role("button", name=code).click()
        assert document.locator("mark").all_inner_texts() == marked
