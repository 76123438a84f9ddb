"""report.html: the rules, the topics and example passages, in one file that opens offline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

if TYPE_CHECKING:
    from regbayes.models.topics.base import TopicModel
    from regbayes.models.topics.fitted import Coding

_PASSAGES, _PASSAGE_CHARACTERS = 3, 420


def render_report(
    model: TopicModel,
    coding: Coding,
    ids: Sequence[str],
    texts: Sequence[str],
    title: str,
    credit: str = "",
    notes: Sequence[str] = (),
) -> str:
    """The page. Everything that comes from the user is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regbayes.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, form: (
        "" if pd.isna(value) else format(value, form)
    )
    documents, codes = coding
    topics = [
        {
            **topic,
            "coded": int(codes[topic["topic"]].sum()) if topic["topic"] in codes else None,
            "passages": _passages(documents, topic["topic"], ids, texts),
        }
        for topic in model.topics_.to_dict("records")
    ]
    return environment.get_template("report.html.jinja").render(
        title=title,
        credit=credit,
        notes=notes,
        model=model,
        n_documents=len(documents),
        n_tokens=int(documents.n_tokens.sum()),
        n_empty=int((documents.n_tokens == 0).sum()),
        rules=model.rules_.to_dict("records"),
        statuses=model.rules_.status.value_counts().to_dict(),
        topics=topics,
        largest=model.topics_.share.max(),
    )


def _passages(
    documents: pd.DataFrame, topic: str, ids: Sequence[str], texts: Sequence[str]
) -> list[dict[str, Any]]:
    """The documents with the largest share, but no text twice."""
    passages: dict[str, dict[str, Any]] = {}
    for row, share in documents[topic].dropna().nlargest(10 * _PASSAGES).items():
        text = " ".join(texts[row][: 2 * _PASSAGE_CHARACTERS].split())
        if len(text) > _PASSAGE_CHARACTERS:
            text = text[:_PASSAGE_CHARACTERS].rsplit(" ", 1)[0] + " …"
        passages.setdefault(text, {"id": ids[row], "share": share, "text": text})
    return list(passages.values())[:_PASSAGES]
