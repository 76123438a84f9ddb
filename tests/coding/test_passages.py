"""A text has a code when one of its passages does."""

import numpy as np
import pandas as pd
import pytest
from reviews import CLAUSES, CONCEPTS, coder, codes_of, reviews
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from regbayes import RegBayesError, load
from regbayes.coding.hand import passage_head
from regbayes.coding.passages import LONGEST, Passages
from regbayes.corpus.english import STOP_WORDS
from regbayes.corpus.inputs import read_documents

TEXTS, TRUTH = reviews()
FILLER = "We drove down on a wet Tuesday, parked by the harbour and walked through the old town. "
each_encoder = pytest.mark.parametrize("encoder", [None, "auto"])


def cut(*texts):
    corpus = read_documents(list(texts))
    is_content = np.array([x not in STOP_WORDS for x in corpus.tokens.lexicon], bool)
    return Passages.of(corpus, is_content[corpus.tokens.word])


@pytest.mark.parametrize(
    "parts",
    [
        ["Economy", " | ", "Security"],
        ["Good food", ", ", "awful parking.", " ", "Never again!"],
        ["The food was cheap but awful"],
        ["The lobby is nice", " but ", "the rooms smell"],
        ["Open 24/7 for 1,000 guests"],
        ["jobs", "/", "housing", " - ", "crime"],
        ["However, parking costs extra"],
        ["Don ' t expect a well-kept garden"],
        ["Lovely park", " & ", "awful R&D"],
        ["money", "\n", "health"],
        ["A line that a mail program has wrapped\nhere"],
        ["房间很干净", "，", "早餐不好吃。"],
    ],
    ids=lambda x: x[0],
)
def test_where_a_text_is_cut(parts):
    assert cut("", "".join(parts), "...").texts() == parts[::2]


def test_a_text_without_punctuation_is_cut_into_equal_parts():
    assert cut("word " * (2 * LONGEST + 1)).sizes.tolist() == [27, 27, 27]


@each_encoder
def test_a_long_text_has_all_that_it_mentions_even_at_its_end(encoder):
    random = np.random.default_rng(0)
    texts = [FILLER * random.integers(4, 8) + x for x in TEXTS[:80]]
    model = coder(texts, encoder=encoder)
    assert (model.fit_.encoder is None) == (encoder is None)
    text = FILLER * 300 + "The pizza was cold. Our waiter left. It was expensive."
    assert codes_of(model, text) >= {"food", "service", "price"}
    found = model.passages([text]).sort_values("probability").groupby("code").last()
    assert text[found.start["food"] : found.end["food"]] == "The pizza was cold."


@each_encoder
def test_a_list_gets_each_of_its_codes(encoder):
    model = coder(reviews(most=1)[0], encoder=encoder)
    assert codes_of(model, "Music | Staff | Music | Staff") == {"ambience", "service"}


@each_encoder
def test_a_new_code_leaves_a_plain_mention_alone(encoder):
    text = "The waitress was very patient with us and the food is phenomenal!"
    brunches = ["a lovely brunch", "pancakes and eggs for brunch", "delicious brunch food"] * 8
    model = coder(TEXTS + brunches, CONCEPTS + "concept brunch: brunch, pancakes", encoder=encoder)
    assert "food" in codes_of(model, text)


@each_encoder
def test_a_rows_probability_is_that_some_passage_or_its_subject_has_the_code(encoder):
    texts, model = ["Tasty pizza. Rude waiter. Cold pasta.", "Cheap"], coder(TEXTS, encoder=encoder)
    passages, chances = model.passages(texts), model.predict_proba(texts)
    food = passages[passages.code == "food"]
    assert [texts[0][a:b] for a, b in zip(food.start, food.end, strict=True)] == [
        "Tasty pizza.",
        "Cold pasta.",
    ]
    assert food.probability.max() < chances.food[0] < food.probability.sum()
    assert passages.probability[1] == pytest.approx(chances.price[1])


def test_under_single_the_main_subject_decides():
    text = "Tasty pizza, delicious pasta and great food, and there was music"
    assert codes_of(coder(TEXTS, encoder="auto"), text) == {"food", "ambience"}
    model = coder(TEXTS, CONCEPTS + "at_most_one", encoder="auto")
    assert codes_of(model, text) == {"food"}
    assert model.code([text]).documents.top_concept[0] == "food"


def test_a_frame_over_some_codes_leaves_them_to_the_passages():
    model = coder(TEXTS, CONCEPTS + "at_most_one price, ambience")
    text = "Tasty pizza, delicious pasta and great food, and it was cheap"
    assert codes_of(model, text) == {"food", "price"}


@each_encoder
def test_hand_codes_on_texts_teach_the_passages(encoder):
    """No seed says that a wait is service, and nobody says which passage they coded."""
    random, waits = np.random.default_rng(0), "we queued for ages"
    has_wait = random.random(len(TEXTS)) < 0.3
    texts = [f"{x}. {waits}" if y else x for x, y in zip(TEXTS, has_wait, strict=True)]
    truth = TRUTH.assign(service=TRUTH.service | has_wait)
    text = f"{CLAUSES['food'][2]}. {waits}. {CLAUSES['price'][0]}"
    found = coder(texts, y=truth[:150].reindex(truth.index), encoder=encoder).passages([text])
    (service,) = found[found.code == "service"].itertuples()
    assert text[service.start : service.end] == f"{waits}."
    assert service.probability > 0.7


def test_with_one_passage_a_text_the_head_is_a_logistic_regression(monkeypatch):
    monkeypatch.setattr(passage_head, "_STEPS", 200)
    random = np.random.default_rng(0)
    vectors = random.normal(size=(200, 3)).astype(np.float32)
    y = (random.random(200) < expit(vectors @ [2, -1, 0])).astype(float)
    nothing = np.zeros((3, 200, 1), np.float32)
    lesson = passage_head._TrainingPassages(vectors, nothing, nothing[0], np.arange(200))
    expected = LogisticRegression(fit_intercept=False).fit(vectors, y).coef_[0]
    np.testing.assert_allclose(lesson.weights(y[:, None])[:3, 0], expected, atol=0.03)


@each_encoder
def test_passages_and_tones_are_the_same_alone_and_after_saving(encoder, tmp_path):
    model = coder(TEXTS, CONCEPTS + "tone", TRUTH[:60].reindex(TRUTH.index), encoder)
    model.save(tmp_path / "m")
    text = "The pizza was excellent. Rude staff. The pasta was awful and bland."
    alone = load(tmp_path / "m").passages([text])
    pd.testing.assert_frame_equal(alone, model.passages([text, *TEXTS]).loc[[0]], check_exact=True)
    assert alone.tone[alone.code == "food"].tolist() == ["praise", "complaint"]


@each_encoder
def test_a_passage_whose_seed_a_rule_takes_away_does_not_have_the_code(encoder):
    rule = "rule r: forall i: word(i, staff) and (exists j: word(j, wooden) and within(i, j, 1)) "
    model = coder(TEXTS, f"{CONCEPTS}{rule}-> not topic(i, service)", encoder=encoder)
    text = "A wooden staff. Our waiter smiled."
    found = model.passages([text]).query("code == 'service'")
    assert found.start.tolist() == [text.index("Our")]


@each_encoder
def test_an_excluded_word_does_not_give_the_code(encoder):
    rules = CONCEPTS.replace("price*,", 'price*, -priceless, -"money plant",')
    model = coder(TEXTS + ["a priceless view", "a money plant"] * 3, rules, encoder=encoder)
    assert model.predict(["priceless", "a money plant", "prices"]).price.tolist() == [0, 0, 1]


def test_the_passages_are_those_of_the_given_codes():
    model = coder(TEXTS, CONCEPTS + "parent meal = food, price\notherwise other")
    texts = [*TEXTS[:20], "xylophone"]
    found, codes = model.passages(texts), model.predict(texts).stack()
    assert set(zip(found.index, found.code, strict=True)) == set(codes[codes == 1].index)
    assert found.loc[20, ["start", "end", "code"]].tolist() == [0, 9, "other"]


def test_a_count_matrix_has_codes_but_no_passages():
    counts = pd.DataFrame({"pizza": [2, 0, 1] * 9, "waiter": [0, 2, 1] * 9})
    model = coder(counts, {"food": "pizza", "service": "waiter"})
    assert model.predict(counts[:3]).to_numpy().tolist() == [[1, 0], [0, 1], [1, 1]]
    with pytest.raises(RegBayesError, match="a count matrix has none"):
        model.passages(counts)
