"""A person's answer serves every copy of the text."""

from reviews import CONCEPTS, reviews

from regbayes import Coder, load

GIVEN = ["price", "food"] + [None] * 300


def test_a_copy_gets_the_persons_codes_but_not_in_the_scores(tmp_path):
    texts = ["Great food", "Tasty pizza again", *reviews()[0]]
    model = Coder(CONCEPTS, None).fit(texts, GIVEN)
    model.save(tmp_path / "m")
    for fitted in (model, load(tmp_path / "m")):
        codes = fitted.predict(["Great food", "Great food!!"])
        assert codes[["food", "price"]].to_numpy().tolist() == [[0, 1], [1, 0]]
    assert model.quality_.set_index("code").recall["price"] == 0


def test_a_rule_still_acts_on_a_copy():
    texts, rules = (
        ["Great food", "Tasty pizza again", *reviews()[0]],
        f"{CONCEPTS}never dear: great -> price\n",
    )
    model = Coder(rules, None).fit(texts, GIVEN)
    assert model.predict(["Great food"]).price.item() == 0
