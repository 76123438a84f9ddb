"""What an analyst writes in the codebook shows in the codes, with and without the encoder."""

import numpy as np
import pandas as pd
import pytest
from corpora import verdict
from reviews import CONCEPTS, coder, codes_of, reviews
from sklearn.metrics import f1_score

from regbayes import RuleError

TEXTS, TRUTH = reviews()
each_encoder = pytest.mark.parametrize("encoder", [None, "auto"])


def test_the_codes_beat_a_search_for_the_seeds():
    texts = pd.Series(TEXTS).str.lower()
    seeds = [line.split(": ")[1].replace(", ", "|") for line in CONCEPTS.splitlines()]
    searched = f1_score(
        TRUTH, np.column_stack([texts.str.contains(x) for x in seeds]), average="micro"
    )
    codes = coder(TEXTS, encoder="auto").predict(TEXTS).astype(int)
    assert f1_score(TRUTH, codes, average="micro") > searched


@each_encoder
@pytest.mark.parametrize("most", [1, 2])
def test_a_sentence_that_names_four_concepts_gets_all_four(encoder, most):
    model = coder(reviews(most=most)[0], encoder=encoder)
    text = "Great food, friendly service, cheap prices and a cozy atmosphere"
    assert codes_of(model, text) == set(TRUTH)


@each_encoder
@pytest.mark.parametrize(
    "rule",
    [
        "never quiet: food -> service",
        "rule quiet: forall d: has(d, food) -> not code(d, service)",
        "rule quiet: forall i, j: word(j, food) and same_document(i, j) -> not topic(i, service)",
    ],
)
def test_never_service_if_the_row_says_food(encoder, rule):
    says_food = pd.Series(TEXTS).str.contains("food").to_numpy()
    assert TRUTH.service[says_food].sum() >= 3
    model = coder(TEXTS, CONCEPTS + rule, encoder=encoder)
    assert model.predict(TEXTS).service[says_food].sum() == 0
    assert "service" not in codes_of(model, "Friendly staff and service with the food")


@each_encoder
def test_a_negated_seed_counts_for_the_topic_that_the_rule_sends_it_to(encoder):
    random = np.random.default_rng(0)
    praise = ["the staff were friendly", "a helpful waiter", "friendly and polite", "so helpful"]
    blame = ["the staff were rude", "a slow waiter", "rude and slow", "not helpful", "not polite"]
    rules = """\
concept service_pos: friendly, helpful, polite @ 0.8
concept service_neg: rude, slow
concept food: food, pasta, pizza
rule negation: forall i: word(i, friendly, helpful, polite)
    and (exists j: word(j, not) and before(j, i) and within(i, j, 2)) -> topic(i, service_neg)
"""
    texts = random.choice([*praise, *blame, "great food", "the pasta and pizza"], 200).tolist()
    model = coder(texts, rules, encoder=encoder)
    assert codes_of(model, "The staff were not friendly") == {"service_neg"}
    assert codes_of(model, "The staff were friendly") == {"service_pos"}
    assert "'negation'" in model.explain(["The staff were not friendly"]).why.item()


@each_encoder
def test_a_seed_that_the_fit_never_saw_works_in_the_next_batch(encoder):
    model = coder(TEXTS, CONCEPTS.replace("money", "money, voucher, surcharg*"), encoder=encoder)
    assert codes_of(model, "Voucher") == codes_of(model, "Surcharged!") == {"price"}


def test_a_definition_is_enough_for_a_concept():
    rules = CONCEPTS.replace("price: price*, cheap, expensive, money", "price")
    texts, truth = reviews(most=1)
    model = coder(texts, rules + 'define price: "What the meal costs."', encoder="auto")
    assert f1_score(truth.price, model.predict(texts).price.astype(int)) > 0.8
    with pytest.raises(RuleError, match="'tariff' has nothing to be learned from"):
        coder(TEXTS, rules.replace("concept price", "concept tariff"))


def test_parents_otherwise_and_frames_hold_in_new_rows():
    rules = "parent meal = food, price\notherwise other\nat_most_one food, service\n"
    new = [*reviews(100, most=4, seed=1)[0], "Zebras", " "]
    codes = coder(TEXTS, CONCEPTS + rules).predict(new)
    assert codes.iloc[-1].isna().all()
    codes = codes[:-1]
    assert (codes.meal == codes[["food", "price"]].max(axis=1)).all()
    assert (codes.other == 1 - codes[list(TRUTH)].max(axis=1)).all()
    assert (codes.food + codes.service).max() == 1
    assert codes.other.iloc[-1] == 1


def test_a_rule_below_belief_one_learns_its_weight():
    model = coder(TEXTS, CONCEPTS + "always tip: waiter, staff -> price @ 0.7")
    applies = pd.Series(TEXTS).str.lower().str.contains("waiter|staff").to_numpy()
    assert TRUTH.price[applies].mean() < 0.4
    assert model.predict_proba(TEXTS).price[applies].mean() == pytest.approx(0.7, abs=0.01)
    assert verdict(model, "tip").status == "held" and verdict(model, "tip").weight > 0


def test_every_code_has_its_probability_passage_and_reason():
    model = coder(TEXTS, CONCEPTS + "always tips: tip -> service")
    texts = ["We came on Monday. The pizza was superb.", "Left no tip"]
    evidence, chances = model.explain(texts), model.predict_proba(texts)
    assert list(evidence.columns) == ["id", "code", "probability", "source", "quote", "why"]
    assert len(evidence) == model.predict(texts).to_numpy().sum()
    food, service = (evidence[evidence.code == x].iloc[-1] for x in ("food", "service"))
    assert (food.id, food.source, food.quote) == (1, "model", "The pizza was superb.")
    assert "pizza" in food.why and food.probability == pytest.approx(chances.food[0])
    assert (service.id, service.source, service.probability) == (2, "rule", 1)
    assert "'tips'" in service.why


def test_a_reason_quotes_the_whole_phrase():
    model = coder(
        [*TEXTS, *["The car park is small", "A dark garage", "No way into the car park gate"] * 9],
        CONCEPTS + 'concept parking: "car park", "the car park gate", garage\n'
        'always tips: "no tip", gratuity -> service',
    )
    for text, code, quoted in [
        ("Our Car Park was full", "parking", "Car Park"),
        ("Stuck at the car park gate", "parking", "the car park gate"),
        ("Garage car park", "parking", "Garage"),
        ("Left no tip at all", "service", "no tip"),
    ]:
        assert f"“{quoted}”" in model.explain([text]).set_index("code").why[code]


def test_a_codebook_for_a_small_part_of_long_texts_leaves_the_rest_uncoded():
    random = np.random.default_rng(0)
    subject = random.integers(12, size=600)
    own = [[f"{letter}{a}{b}x" for a in "abcde" for b in "abcdef"] for letter in "bcdfghjklmnp"]
    common = [f"z{a}{b}x" for a in "abcdefghij" for b in "abcdefghij"]
    texts = [" ".join([*random.choice(own[k], 25), *random.choice(common, 55)]) for k in subject]
    model = coder(texts, {"first": own[0][:3], "second": own[1][:3]})
    codes = model.predict(texts).astype(int)
    assert codes[subject > 1].any(axis=1).mean() < 0.05
    assert codes["first"][subject == 0].mean() > 0.85
