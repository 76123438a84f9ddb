"""What `--redact` and `--no-passages` keep out of the report and the workbook."""

from pathlib import Path

import pandas as pd
import pytest
from corpora import RULES, two_themes

PRIVATE = "said Jane Quill, of 12 Elm Row, at jane@example.org or 555-0142"
FIT = "fit corpus.csv --rules book.rules --topics 3 --encoder none --out out"


def sent_on():
    """All that the page and the workbook hold, seen or not, but for the page's own code."""
    page = Path("out/report.html").read_text("utf-8").partition("<body>")[2]
    sheets = pd.read_excel("out/results.xlsx", sheet_name=None).values()
    return page.rpartition("<script>")[0], "\n".join(x.to_csv() for x in sheets)


@pytest.fixture(autouse=True)
def _codebook(cli):
    Path("book.rules").write_text(RULES)


@pytest.mark.parametrize("flag", ["", "--redact", "--no-passages"])
def test_texts_can_be_masked_or_left_out(cli, flag):
    texts = [f"{text}, {PRIVATE}." for text in two_themes()]
    frame = pd.DataFrame({"id": [f"patient-{n}" for n in range(40)], "text": texts})
    frame.assign(ward="ward-b").to_csv("corpus.csv")
    cli(f"{FIT} --keep ward {flag}")
    for file in sent_on():
        for secret in ["jane", "quill", "elm", "555-0142", "patient-", "ward-b"]:
            assert (secret in file.lower()) == (flag == ""), secret
        assert all(x in file for x in two_themes()) == (flag != "--no-passages")
        assert ("said ███ ███, of ███" in file) == (flag == "--redact")


@pytest.mark.parametrize("flag", ["--redact", "--no-passages"])
def test_the_pieces_of_an_address_are_neither_quoted_nor_listed(cli, flag):
    signed = "Marlow wrote. Ask marlow, or marlow.finch@zephyrmail.com"
    texts = [f"{text}. {signed}" for text in two_themes()]
    uncoded = [f"parking ticket machine. {signed} or osric@zephyrmail.com"] * 12
    pd.DataFrame({"text": texts + uncoded}).to_csv("corpus.csv")
    cli(f"{FIT} {flag}")
    assert ("marlow" in Path("out/topics.csv").read_text("utf-8")) == (flag != "--redact")
    page, workbook = sent_on()
    assert "parking" in page
    for piece in ["marlow", "finch", "zephyrmail", "osric"]:
        assert piece not in (page + workbook).lower()
