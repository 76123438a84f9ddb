"""A word list is passed over only where matching it would have found nothing."""

import re

import numpy as np
import pytest

from regbayes import Coder, LogicLDA
from regbayes.constraints.matching import Matcher
from regbayes.constraints.triggers import Triggers
from regbayes.logic.formulas import Term

TEXTS = [
    "The US is far",
    "Parking_lot was full",
    "the parking lot",
    "I won't e-mail them",
    "an email came",
    "Überfüllt und TEUER",
    "overcharged by 20pc :-(",
    "服务很好",
    "internationalisation",
    "",
]
TERMS = """us, U.S., US, parking lot, parking_lot, park*, park* lot, *charged, will, won't, n't,
e-mail, email, überfüllt, Teuer, 20pc, :-(,
服务, internationalisation, international?sation, f?ll"""


@pytest.mark.parametrize("text", TEXTS)
def test_every_list_that_matches_is_possible(text):
    tokens = LogicLDA().prepare([text]).tokens
    lists = [[Term(x.strip())] for x in TERMS.split(",")] + [[Term("absent")], None]
    matching = {k for k, x in enumerate(lists) if x is None or len(Matcher(tokens).positions(x))}
    possible = Triggers(lists).possible(tokens)
    assert matching <= possible
    assert len(lists) - 2 not in possible


def test_a_model_answers_as_if_every_rule_were_tried(monkeypatch):
    rules = """
    concept delivery: parcel, late, "next day", -latest
    concept billing: bill*, charged, late
    concept staff: rude, helpful
    rule polite: forall i: word(i, "thanks") -> topic(i, staff)
    """
    words = [*re.findall(r"\w+", rules), "billing", "box", "door"]
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(words, n)) for n in random.integers(1, 5, 150)]
    model = Coder(rules, None).fit(texts)

    def answers():
        return [(model.transform([x]), model.predict_proba([x])) for x in ["", *texts[:25]]]

    quick = answers()
    monkeypatch.setattr(Triggers, "possible", lambda self, _: set(range(self._n_lists)))
    for found, expected in zip(quick, answers(), strict=True):
        for x, y in zip(found, expected, strict=True):
            np.testing.assert_array_equal(x, y)
