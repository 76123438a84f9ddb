"""How well is praise told from complaint, beside two lexicons?

A model is fitted to the first part of a set, and judges the rest. The "hand tones" are the data
makers' labels of 300 random rows of the first part. Ratings become three tones: the best two of
five are praise, the middle one is neutral, and the worst two are complaints.

- nhs_fft: the test split's rows with one code. The tone is that of the model's own best code,
  since a true code such as "positive_general" would give the tone away.
- nhs_fft_answers: the same without non-answers such as "Nothing", which regbayes does not read.
- hotel: each aspect of the last 2,000 reviews that has one of the aspect's seeds.

Each lexicon reads the whole text, and also the sentences with the code's seeds. Its two thresholds
are chosen on the first part's labels, which the model does not see without hand tones.
"""

import json
import warnings
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from common import CODEBOOKS, arguments, read_set, show
from sklearn.metrics import f1_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from regbayes import Codebook, Coder
from regbayes.constraints.matching import Matcher
from regbayes.corpus.encoders import DEFAULT
from regbayes.corpus.tokens import tokenize
from regbayes.estimators.base import scores_of

TONES = np.array(["complaint", "neutral", "praise"], object)
_N_HAND, _N_HOTELS, _NEGATIONS = 300, 1200, {"not", "no", "never", "n't", "cannot", "nothing"}
_ASPECTS = """
concept value: value, price*, worth, money, cost*, rate, rates, paid; keep
concept rooms: room, rooms, bed, beds, bathroom, suite; keep
concept location: location, located, neighborhood, neighbourhood, walk, distance; keep
concept cleanliness: clean*, dirty, filthy, spotless, stain*, dust*, housekeeping; keep
concept service: service, staff, reception*, concierge, manager, "front desk"; keep
"""


class Part(NamedTuple):
    texts: list[str]
    truth: pd.DataFrame
    """Rows by codes: -1, 0 or 1, or NaN where the code is not judged."""


def nhs(data, is_development, has_non_answers=True):
    rows, codebook = read_set(data, "nhs_fft"), json.loads((CODEBOOKS / "nhs_fft.json").read_text())
    tone = np.sign(3 - rows.sentiment).where(rows.labels.map(len) == 1)
    truth = pd.DataFrame({x: tone.where([x in own for own in rows.labels]) for x in codebook})
    first, rest = (rows.index[rows.split == name] for name in ("train", "test"))
    if is_development:
        first, rest = first[:2500], first[2500:]
    rest = rest[tone[rest].notna()]
    if not has_non_answers:
        rest = rest.delete(list(Coder(codebook).prepare(rows.text[rest]).non_answers))
    return Codebook(codebook), *(_part(rows, truth, x) for x in (first, rest))


def hotel(data, is_development):
    rows, codebook = read_set(data, "hotel"), Codebook(_ASPECTS)
    is_mentioned = seed_sentences(rows.text.tolist(), codebook) != ""
    truth = np.sign(rows[list(codebook.topics)] - 3).where(is_mentioned)
    rest = rows.index[_N_HOTELS:2000] if is_development else rows.index[-2000:]
    return codebook, *(_part(rows, truth, x) for x in (rows.index[:_N_HOTELS], rest))


def _part(rows, truth, kept):
    return Part(rows.text[kept].tolist(), truth.loc[kept].reset_index(drop=True))


def seed_sentences(texts, codebook):
    """Rows by codes: the sentences that hold one of the code's seeds."""
    tokens, table = tokenize(texts), {}
    matcher, bounds = Matcher(tokens), tokens.sentence_start
    for concept in codebook.concepts:
        found = table[str(concept.name)] = [""] * len(texts)
        for k in np.unique(tokens.sentence[matcher.positions(codebook.terms(concept.words))]):
            first, last = bounds[k], bounds[k + 1] - 1
            row = tokens.document[first]
            found[row] += texts[row][tokens.start[first] : tokens.end[last] + 1] + " "
    return pd.DataFrame(table)


def lexicons(data):
    words = read_set(data, "opinion_lexicon")
    sign = dict(zip(words.text, np.where(words.label == "positive", 1, -1), strict=True))

    def hu_and_liu(text):
        """The mean sign of the opinion words, each turned by a negation up to 4 words before."""
        signs = []
        for clause in regex.split(r"[.,;!?]", text.lower().replace("’", "'")):
            own = regex.findall(r"n't|\w+?(?=n't)|[\w-]+", clause)
            for k in (k for k, word in enumerate(own) if word in sign):
                signs.append(sign[own[k]] * (-1 if _NEGATIONS & {*own[max(k - 4, 0) : k]} else 1))
        return sum(signs) / (len(signs) + 1)

    vader = SentimentIntensityAnalyzer()
    scorers = {"Hu and Liu": hu_and_liu, "VADER": lambda x: vader.polarity_scores(x)["compound"]}
    return {name: cache(scorer) for name, scorer in scorers.items()}


def scores(truth, found):
    """Macro F1 over the three tones, and over two on the rows that are not truly neutral."""
    is_polar = truth != 0
    return {
        "macro F1": f1_score(truth, found, average="macro"),
        "F1 of praise and complaint": f1_score(
            truth[is_polar], found[is_polar], labels=[-1, 1], average="macro"
        ),
        "complaints found": (found[truth == -1] == -1).mean(),
    }


def by_lexicon(scorer, is_whole, codebook, first, rest):
    def scored(part):
        rows, codes = np.nonzero(part.truth.notna().to_numpy())
        own = seed_sentences(part.texts, codebook).to_numpy()[rows, codes]
        texts = [
            x if x and not is_whole else part.texts[row] for row, x in zip(rows, own, strict=True)
        ]
        return part.truth.to_numpy()[rows, codes], np.array(list(map(scorer, texts)))

    def toned(values, cuts):
        return (values > cuts[1]).astype(int) - (values <= cuts[0])

    truth, values = scored(first)
    edges = np.unique([-1e-9, *np.quantile(values, np.linspace(0.05, 0.95, 19))])
    pairs = [(low, high) for low in edges for high in edges if low <= high]
    cuts = max(pairs, key=lambda x: f1_score(truth, toned(values, x), average="macro"))
    truth, values = scored(rest)
    return scores(truth, toned(values, cuts))


def by_model(codebook, first, rest, encoder, n_hand, is_code_known):
    y = None
    if n_hand:
        judged = np.flatnonzero(first.truth.notna().any(axis=1))
        hand = first.truth.iloc[np.random.default_rng(0).choice(judged, n_hand, replace=False)]
        y = hand.map(lambda x: 0 if np.isnan(x) else TONES[int(x) + 1]).reindex(first.truth.index)
    model = Coder(f"{codebook}\ntone", encoder, n_jobs=1).fit(first.texts, y)
    truth, given = rest.truth.to_numpy(), rest.truth.notna()
    if not is_code_known:
        own = model.predict_proba(rest.texts).fillna(0)[given.columns].to_numpy()
        given[:] = np.eye(own.shape[1], dtype=bool)[own.argmax(axis=1)]
    tones = scores_of(model, rest.texts, given.astype(float)).tones()[given.columns]
    found = pd.Index(TONES).get_indexer(tones.to_numpy()[given.to_numpy()]) - 1
    return scores(truth[~np.isnan(truth)], found)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--development", action="store_true", help="leave the scored rows unseen")
    sets = {"nhs_fft": nhs, "nhs_fft_answers": partial(nhs, has_non_answers=False), "hotel": hotel}
    parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.sets:
        parts, results = sets[name](options.data, options.development), {}
        for lexicon, scorer in lexicons(options.data).items():
            for is_whole, scope in {True: "whole text", False: "the code's sentences"}.items():
                results[f"{lexicon}, {scope}"] = by_lexicon(scorer, is_whole, *parts)
        for encoder, reads in {None: "words", DEFAULT: "encoder"}.items():
            for n_hand in (0, _N_HAND):
                label = f"regbayes, {reads}, {n_hand} rows by hand"
                results[label] = by_model(*parts, encoder, n_hand, name == "hotel")
        title = f"{name}: {parts[2].truth.count().sum():,} tones"
        show(title, [{"": label, **x} for label, x in results.items()])
