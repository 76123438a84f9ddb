"""The search for documents matches as a codebook does."""

import pandas as pd
from searches import FOUND, TEXTS

from regbayes.workbench.documents import Source
from regbayes.workbench.selection import Filters, select
from regbayes.workbench.settings import FitSettings, Settings


def test_searches(empty):
    frame = pd.DataFrame({"id": list("0123456789"), "text": TEXTS}, dtype=object)
    empty.start(frame, Source("c.csv", ["text"], "id"), Settings(FitSettings("none")))
    assert {x: select(empty, None, Filters(search=x)).tolist() for x in FOUND} == FOUND
