"""What a page's buttons save."""

import csv
import io
from pathlib import Path


def saved_bytes(page, button):
    with page.expect_download() as download:
        button.dispatch_event("click")
    assert download.value.suggested_filename.endswith(".csv")
    return Path(download.value.path()).read_bytes()


def saved_rows(page, button):
    """The table's rows, without the notes that follow a blank line, or the tab that guards text."""
    rows = list(csv.reader(io.StringIO(saved_bytes(page, button).decode("utf-8-sig"), "")))
    return [[x.removeprefix("\t") for x in row] for row in rows[: [*rows, []].index([])]]
