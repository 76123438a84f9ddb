"""The client's copy of a study's report."""

from __future__ import annotations

from regbayes.report.contents import Contents
from regbayes.report.page import render_report


def render_client(contents: Contents) -> str:
    """The page. Everything that comes from the user is escaped."""
    assert contents.study is not None
    return render_report(contents, contents.study.title)
