"""Drafts of a frame, on simulated answers whose subjects are known."""

import json
from pathlib import Path

import numpy as np
import pytest
from stand_in import stand_in

from regbayes import Codebook, Coder, RegBayesError, suggest
from regbayes.analysis.drafting.draft import Drafter
from regbayes.analysis.drafting.reading import read_material

FAMILIES = [
    [["soup", "lunch", "menu"], ["coffee", "tea", "juice"], ["cake", "pudding", "tart"]],
    [["parking", "garage", "ticket"], ["bus", "tram", "train"], ["cycle", "rack", "lane"]],
]
SUBJECTS = [words for family in FAMILIES for words in family]
RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(6, size=300)
TEXTS = ["I think the {} and {}".format(*RANDOM.permutation(SUBJECTS[k])) for k in LABELS]


def encoder(texts):
    """A dimension for each subject and each family, and one for the rest."""
    has = np.array([[any(x in text.split() for x in own) for own in SUBJECTS] for text in texts])
    families = has.reshape(len(texts), 2, 3).any(axis=2)
    return np.column_stack([has, families, np.full(len(texts), 0.1)])


def drafter(texts=TEXTS):
    model = Coder(encoder=encoder)
    return Drafter(read_material(model, model.prepare(texts)))


def seeds(theme):
    return sorted(x.text for x in theme.seeds)


@pytest.mark.parametrize("reader", [encoder, None])
def test_a_draft_codes_the_planted_subjects_as_it_stands(reader):
    codebook, words = suggest(Coder(encoder=reader, n_components=6), TEXTS)
    codes = Coder(codebook, reader).fit_predict(TEXTS)
    found = {tuple(codes[x.name].astype(bool)) for x in codebook.concepts}
    assert found == {tuple(k == LABELS) for k in range(6)}
    assert all(any({*x} <= {*y} for y in SUBJECTS) for _, x in words.groupby("concept").word)
    assert list(words.n_documents) == [sum(x in y.split() for y in TEXTS) for x in words.word]


def test_themes_have_their_sizes_quotes_and_family():
    families = {}
    for theme in drafter().frame(6):
        k = list(map(sorted, SUBJECTS)).index(seeds(theme))
        assert theme.size == (k == LABELS).sum()
        assert theme.quotes and all(LABELS[row] == k for row in theme.rows)
        assert all(x in TEXTS[row] for x, row in zip(theme.quotes, theme.rows, strict=True))
        families.setdefault(theme.parent, set()).add(k)
    assert sorted(map(sorted, families.values())) == [[0, 1, 2], [3, 4, 5]]


def test_a_misspelling_is_a_seed_beside_its_word():
    texts = [*TEXTS, *["the parking"] * 60, *["parkign"] * 3]
    (own,) = [seeds(x) for x in drafter(texts).frame(6) if "parkign" in seeds(x)]
    assert "parking" in own


def test_a_split_undoes_a_join():
    first, second, *_ = (own := drafter()).frame(6)
    both = own.join([first, second])
    assert both.size == first.size + second.size
    assert sorted(map(seeds, own.split(both))) == sorted(map(seeds, [first, second]))
    with pytest.raises(RegBayesError, match="cannot be split"):
        own.split(first._replace(seeds=first.seeds[:1]))


def test_those_who_do_not_know_get_a_code():
    texts = [*TEXTS, *["Don't know", "no idea."] * 10]
    codebook, _ = suggest(Coder(encoder=None, n_components=7), texts)
    codes = Coder(codebook, None).fit_predict(texts)["Don't know"]
    assert list(codes) == [0] * len(TEXTS) + [1] * 20


def test_ignored_words_and_quoted_lines_stay_out_of_the_rules():
    texts = [x.replace("I think", "so, if we were to\nconcept\u2028") for x in TEXTS]
    codebook, words = suggest(Coder("ignore soup, concept", None, n_components=6), texts)
    assert len(codebook.concepts) == 6 and len(codebook.ignored) == 1
    assert "lunch" in set(words.word) and "soup" not in set(words.word)


@pytest.mark.parametrize("texts", [["soup"], ["the", "and", ""], ["one cat", "a dog"]])
def test_too_little_text_is_refused(texts):
    with pytest.raises(RegBayesError):
        suggest(Coder(encoder=None), texts)


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
def test_a_server_words_the_themes_that_it_can(cli):
    def answer(text):
        return json.dumps({"name": "midday meal", "definition": "Lunch."}) * ("soup" in text)

    Path("c.txt").write_text("\n".join(TEXTS))
    with stand_in(answer) as server:
        cli(
            f"suggest c.txt --topics 6 --encoder none --server {server.url} --model m --out d.rules"
        )
    codebook = Codebook(Path("d.rules"))
    assert dict(codebook.definitions) == {"Midday meal": "Lunch."} and len(codebook.concepts) == 6
