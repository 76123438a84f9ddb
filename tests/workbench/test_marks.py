"""What the cards mark, in today's results and in those that an earlier release stored."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from projects import FRAME, RULES, refit

from regbayes.workbench import exports
from regbayes.workbench.cards import cards
from regbayes.workbench.documents import Source
from regbayes.workbench.project import Project
from regbayes.workbench.selection import Filters
from regbayes.workbench.settings import FitSettings, Settings

SAVED = Path(__file__).parents[1] / "fixtures" / "workbench"
TYPED = "<p>😀 Caf&eacute; music. Tasty pizza. Rude waiter. Tasty pizza.</p>"


def marks(project, row, code):
    (card,) = cards(project, project.results.current, [row], Filters(code=code))
    return "".join(piece if kind else "_" for piece, kind in card.pieces)


def test_all_of_a_codes_passages_are_marked_and_exported(empty):
    frame = FRAME.assign(text=[TYPED, *FRAME.text[1:]])
    empty.start(frame, Source("c.csv", ["text"], "id"), Settings(FitSettings("none")))
    empty.versions.save(RULES, 0, "The first codebook", "Ada")
    refit(empty)
    assert marks(empty, 0, "food") == "_Tasty pizza._Tasty pizza."
    assert not empty.has_earlier_result
    exports.write_export(empty, exports.Choices())
    table = pd.read_csv(empty.folder / exports.exports_of(empty)[0].folder / "run/passages.csv")
    assert list(table.query("id == 'r0' and code == 'food'").start) == [14, 40]


@pytest.mark.parametrize("saved", ["format-1", "format-2"])
def test_an_earlier_result_keeps_its_quotes_and_codes_until_a_refit_is_asked_for(saved, tmp_path):
    shutil.copytree(SAVED / saved, tmp_path / "workbench")
    with closing(sqlite3.connect(tmp_path / "workbench/project.sqlite")) as file, file:
        file.execute("UPDATE documents SET text = '<b>😀</b> ' || text WHERE row = 0")
        stored = file.execute("SELECT row, code, quote FROM evidence WHERE result = 2").fetchall()
    with closing(Project(tmp_path)) as project:
        result, texts = project.results.current, list(project.documents.frame.text)
        texts[0] = texts[0].replace("<b>😀</b>", "😀")
        evidence = project.results.evidence(result, list(range(120)))
        assert len(stored) > 100
        for row, code, quote in stored:
            assert [texts[row][a:b] for a, b in evidence[row][code].passages] == [quote]

        project.refit()
        assert project.jobs.wait(120) and project.results.current is result
        project.refit(is_asked_for=True)
        assert project.jobs.wait(120) and not project.has_earlier_result
        assert project.results.kept[0] is result
