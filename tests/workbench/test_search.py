"""The search for documents matches as a codebook does."""

import pandas as pd
from projects import FRAME, RULES, refit
from searches import FOUND, TEXTS

from regbayes.workbench.cards import cards
from regbayes.workbench.documents import Source
from regbayes.workbench.selection import Filters, select
from regbayes.workbench.settings import FitSettings, Settings


def test_searches(empty):
    frame = pd.DataFrame({"id": list("0123456789"), "text": TEXTS}, dtype=object)
    empty.start(frame, Source("c.csv", ["text"], "id"), Settings(FitSettings("none")))
    assert {x: select(empty, None, Filters(search=x)).tolist() for x in FOUND} == FOUND


def test_marks_stand_in_the_text_as_read(empty):
    header = "On 3 May 2025, Ann wrote:\n> Rude waiter\n"
    texts = [f"{header}We saw &lt;b&gt;. Tasty pizza", *FRAME.text[1:]]
    empty.start(
        FRAME.assign(text=texts), Source("c.csv", ["text"], "id"), Settings(FitSettings("none"))
    )
    empty.versions.save(RULES, 0, "The first codebook", "Ada")
    (card,) = cards(empty, refit(empty), [0], Filters(search="s?w", code="food"))
    assert card.pieces[:3] == [("We ", ""), ("saw", "found"), (" <b>. ", "")]
    assert "".join(piece for piece, kind in card.pieces[3:] if kind) == "Tasty pizza"
