"""Keep private data out of the folder of a run with `--redact`, so that it can be sent on.

It gets no model, which holds the vocabulary, and no table with a line for each row, whose order
would give the ids away. Those are never written, so a run that is killed leaves none either.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from regbayes.coding.model_codes.verdicts import KIND
from regbayes.errors import RegBayesError
from regbayes.report.contents import Contents
from regbayes.report.page import quoting_of
from regbayes.report.redaction import MASK
from regbayes.store.run_folder import MODEL, PRIVATE_IN_A_STUDY, ROW_TABLES, runs_in, table_file


def check_nothing_private(folder: Path) -> None:
    """Refuse a folder in which an earlier run or a workbench left what must not be sent on."""
    private = [folder / "workbench"]
    for run in runs_in(folder):
        private += [run / MODEL, *(table_file(run, name) for name in ROW_TABLES)]
        private += [run / name for name in PRIVATE_IN_A_STUDY]
        if (page := run / "report.html").is_file() and quoting_of(page) == "full":
            private.append(page)
    if found := next((path for path in private if path.exists()), None):
        raise RegBayesError(
            f"{found} is not redacted, and would be sent on with the folder. "
            "Give --redact a folder of its own with --out."
        )


def with_names_masked(
    tables: Mapping[str, pd.DataFrame | None], contents: Contents
) -> dict[str, pd.DataFrame | None]:
    """Mask the corpus's words in a run's tables, as they are masked in its report."""
    model = contents.model
    pairs = zip(model.vocabulary_, contents.vocabulary, strict=True)
    shown = {word.replace(" ", "_") for word, listed in pairs if word == listed}
    words = [
        " ".join(word if word in shown else 3 * MASK for word in own.split())
        for own in model.topics_.words
    ]
    reasons = {x.verdict["rule"]: x.verdict["reason"] for x in contents.checks.rules}
    of_sources = model.rules_.reason.where(model.rules_.kind == KIND)  # these quote nothing
    return {
        **tables,
        "topics": model.topics_.assign(words=words),
        "rules": model.rules_.assign(reason=model.rules_.rule.map(reasons).fillna(of_sources)),
    }
