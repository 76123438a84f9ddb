from pathlib import Path

import pytest
from corpora import planted

from regbayes import Codebook, LogicLDA, suggest

TEXTS = planted()[0]
"""Word `t2w7` belongs to topic 2."""


def topics_of(concept):
    return {word.text[:2] for word in concept.words}


def test_a_starter_codebook_has_a_concept_for_each_planted_topic():
    model = LogicLDA(5, random_state=0)
    codebook, _ = suggest(model, TEXTS, n_words=4)
    assert sorted(map(sorted, map(topics_of, codebook.concepts))) == [[f"t{k}"] for k in range(5)]
    assert {len(concept.words) for concept in codebook.concepts} == {4}
    assert not hasattr(model, "components_")


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
def test_concepts_gain_their_kin_and_lose_nothing(cli):
    Path("corpus.txt").write_text("\n".join(TEXTS))
    Path("book.rules").write_text(
        "# Mine.\nconcept a: t0w0, t0w1,  # the best\n    -t0w2 @ 0.9; keep\n"
        "concept b: t1w0, t1w1, t1w2, t1w3, t4w9\nseed c: t0w3 -> not b\n"
    )
    command = "suggest corpus.txt --rules book.rules --topics 5 --words 3 --out new.rules"
    assert "6 new words for 2 concepts" in cli(command).stdout
    text = Path("new.rules").read_text()
    a, b = Codebook(text).concepts
    assert topics_of(a) == {"t0"} and topics_of(b) == {"t1", "t4"}
    assert (len(a.words), len(b.words), list(a.beliefs)) == (6, 8, [0.9])
    assert text.count("t0w2") == text.count("t0w3") == 1  # taken out, or steered already
    for line in ["# Mine.", "# the best", "# t4w9 seems not to belong.", "seed c: t0w3 -> not b"]:
        assert line in text.splitlines()

    Path("new.rules").write_text(text := f"{text}# An edit.\n")
    assert "may hold your edits" in cli(command, status=2).stderr
    assert Path("new.rules").read_text() == text
