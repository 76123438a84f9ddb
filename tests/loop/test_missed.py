"""The themes among the rows that have no code."""

import numpy as np
import pandas as pd
from corpora import fit, two_themes

from regbayes import Codebook
from regbayes.analysis.missed import missed_themes

PLANTED = [["parking", "car", "space", "ticket"], ["soup", "lunch", "cold", "menu"]]


def test_planted_themes_are_found_though_the_fit_never_saw_their_words():
    random, model = np.random.default_rng(0), fit(two_themes(), n_components=2)
    new = [" ".join(random.choice(PLANTED[n % 3 == 0], 3, replace=False)) for n in range(36)]
    texts = [*two_themes(), *new, ""]
    codes = pd.DataFrame(0.0, range(len(texts)), model.fit_.code_names)
    codes.iloc[:40, 0], codes.iloc[-1] = 1, np.nan

    themes = missed_themes(model, model.prepare(texts), codes)
    assert [(set(x.words), x.size) for x in themes] == [
        (set(PLANTED[0]), 24),
        (set(PLANTED[1]), 12),
    ]
    for theme in themes:
        assert theme.rows and all(set(texts[row].split()) <= set(theme.words) for row in theme.rows)
    extended = Codebook("\n".join([str(model.codebook_), *(x.line for x in themes)]))
    assert [x.text for x in extended.concepts[-1].words] == themes[-1].words
    assert missed_themes(model, model.prepare(texts), codes + 1) == []


def test_a_theme_is_new_only_if_the_earlier_waves_lacked_it():
    random, model = np.random.default_rng(0), fit(two_themes(), n_components=2)
    old, new = ([" ".join(random.choice(x, 3, replace=False)) for _ in range(40)] for x in PLANTED)
    texts = [*two_themes(), *old[:20], *two_themes(), *old[20:], *new]
    codes = pd.DataFrame(0.0, range(len(texts)), model.fit_.code_names)
    codes.iloc[np.flatnonzero(np.isin(texts, two_themes())), 0] = 1
    is_latest, corpus = np.arange(len(texts)) >= 60, model.prepare(texts)

    (theme,) = missed_themes(model, corpus, codes, is_latest=is_latest)
    assert (set(theme.words), theme.size) == (set(PLANTED[1]), 40)
    assert len(missed_themes(model, corpus, codes)) == 2


def test_a_wave_like_the_earlier_ones_has_no_new_theme():
    random, model = np.random.default_rng(0), fit(two_themes(), n_components=2)
    words = [f"{a}{b}{c}" for a in "bcd" for b in "aeiou" for c in "klmnp"]
    texts = [" ".join(random.choice(words[n % 15 :: 15], 3)) for n in random.permutation(400)]
    codes = pd.DataFrame(0.0, range(len(texts)), model.fit_.code_names)
    corpus = model.prepare([*texts, *two_themes()])
    codes = codes.reindex(range(len(corpus)), fill_value=1.0)
    assert missed_themes(model, corpus, codes)
    for _ in range(20):
        assert not missed_themes(model, corpus, codes, is_latest=random.random(len(corpus)) < 0.3)


def test_hidden_words_are_in_no_theme():
    random, model = np.random.default_rng(0), fit(two_themes(), n_components=2)
    new = [f"smith {' '.join(random.choice(PLANTED[0], 3))}" for _ in range(30)]
    codes = pd.DataFrame(0.0, range(70), model.fit_.code_names)
    codes.iloc[:40, 0] = 1
    themes = missed_themes(model, model.prepare([*two_themes(), *new]), codes, {"smith"})
    assert themes and "smith" not in str(themes).lower()
