"""Are codes found where a text mentions them, with the right tone, and do they stay put?

The two OATS sets have people's labels and tones for each sentence. The hotel reviews have none, so
they show whether a plain mention gets its code, and whether a new code takes others away.
"""

import json
import warnings

import numpy as np
import pandas as pd
from coding_sets import SURVEYS, load_survey
from common import CODEBOOKS, arguments, read_set, show
from sklearn.metrics import f1_score, precision_recall_fscore_support

from regbayes import Codebook, Coder

_TONES = {"positive": "praise", "neutral": "neutral", "negative": "complaint"}
_SAID = {"staff": "staff", "breakfast": "breakfast", "noisy": "noise", "clean|dirty": "cleanliness"}
_UNRELATED = {"words": ["weather", "rain", "snow", "sunny"], "definition": "The weather."}


def sentence_codes(passages, reviews, codes):
    """Sentences by codes: does the middle of one of the code's passages lie in the sentence?"""
    tables = []
    for row, sentences in enumerate(reviews.sentences):
        own, ends = (
            passages[passages.index == row],
            np.cumsum([len(x["text"]) + 1 for x in sentences]),
        )
        found = np.zeros((len(sentences), len(codes)), bool)
        sentence = np.searchsorted(ends[:-1], (own.start + own.end) / 2)
        found[sentence, codes.get_indexer(own.code)] = True
        tables.append(found)
    return np.vstack(tables)


def by_sentence(truth, found):
    scores = precision_recall_fscore_support(truth, found, average="macro", zero_division=0)
    return dict(zip(["precision", "recall", "macro F1"], scores, strict=False))


def tone_scores(tones, reviews):
    """On the codes that both we and the labellers gave."""
    pairs = [
        (_TONES[tone], tones.at[row, code])
        for row, own in reviews.tones.items()
        for code, tone in own.items()
        if tone in _TONES and pd.notna(tones.at[row, code])
    ]
    truth, found = np.array(pairs).T
    right, f1 = (truth == found).mean(), f1_score(truth, found, average="macro")
    return {"tones scored": len(pairs), "tone right": right, "tone F1": f1}


def located(data, name):
    task, reviews = load_survey(data, name), read_set(data, name)
    codes, codebook = task.truth.columns, f"{Codebook(task.codebook)}\ntone"
    sentences = [x for own in reviews.sentences for x in own]
    truth = np.array([[code in x["labels"] for code in codes] for x in sentences])
    hits = task._replace(texts=[x["text"] for x in sentences]).keyword_hits()
    yield {"set": name, "coded by": "keywords", **by_sentence(truth, hits > 0)}
    for n_hand in (0, 300):
        y, rows = task.hand_codes(n_hand)
        model, is_scored = Coder(codebook).fit(task.texts, y), ~reviews.index.isin(rows)
        found = sentence_codes(model.passages(task.texts), reviews, codes)
        kept = np.repeat(is_scored, reviews.sentences.str.len())
        yield (
            {"set": name, "coded by": f"{n_hand} hand codes"}
            | by_sentence(truth[kept], found[kept])
            | tone_scores(model.tones(task.texts), reviews[is_scored])
        )


def taken_away(codebook, texts, encoder):
    """The codes, and the share of them that a further, unrelated code takes away."""
    before, after = (
        Coder(x, encoder).fit_predict(texts).reindex(columns=list(codebook)).fillna(0).astype(bool)
        for x in (codebook, codebook | {"weather": _UNRELATED})
    )
    return before, (before & ~after).sum().sum() / before.sum().sum()


def steadiness(data):
    reviews = read_set(data, "hotel").text[:1000]
    aspects = json.loads((CODEBOOKS / "hotel_aspects.json").read_text("utf-8"))
    for encoder in ("auto", "none"):
        codes, lost = taken_away(aspects, reviews, encoder)
        says = {x: reviews.str.contains(rf"\b(?:{x})\b", case=False) for x in _SAID}
        found = {x: codes[code][says[x]].mean() for x, code in _SAID.items()}
        yield {"set": "hotel", "encoder": encoder, "taken away": lost, **found}
        for task in (load_survey(data, name) for name in SURVEYS):
            _, lost = taken_away(task.codebook, task.texts, encoder)
            yield {"set": task.name, "encoder": encoder, "taken away": lost}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = arguments(__doc__).parse_args().data
    names = [name for name in SURVEYS if name.startswith("oats")]
    show("Sentences and tones", [row for name in names for row in located(data, name)])
    show(
        "Codes that a new one takes away, and rows with a word that have its code", steadiness(data)
    )
