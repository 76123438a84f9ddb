"""The report's search matches as a codebook does."""

from pathlib import Path

import pandas as pd
from searches import FOUND, TEXTS


def test_searches(page, cli):
    pd.DataFrame({"id": range(10), "text": TEXTS}).to_csv("c.csv", index=False)
    Path("book.rules").write_text("concept pests: rat\nconcept parking: car\n")
    cli("fit c.csv --rules book.rules --encoder none --out out")
    page.goto(Path("out/report.html").resolve().as_uri())

    def found(query):
        page.fill("#search", query)
        return sorted(map(int, page.locator(".document .id").all_inner_texts()))

    assert {query: found(query) for query in FOUND} == FOUND
