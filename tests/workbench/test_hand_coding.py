"""A repeated text in the sample's queue, and the learning curve on the quality screen."""

import numpy as np
import pandas as pd
from surveys import begin, lines, text_of

from regbayes.workbench.hand_code_files import hand_codes_of

RULES = "concept pets: cat, dog\nconcept money: bank, loan"
WORDS = ["cat", "dog", "bank", "loan", "rabbit", "debt"]
TEXTS = ["my cat"] * 100 + [f"the {WORDS[k % 6]} at number {k}" for k in range(100)]


def test_a_text_is_asked_once_and_the_quality_screen_has_a_curve(client, empty):
    begin(client, empty, pd.DataFrame({"text": TEXTS}), {"text": "text"}, RULES)
    client.post("/coding/draw", data={"n": 120})
    rows, version = empty.queues.sample(), empty.versions.current
    assert [TEXTS[k] for k in rows].count("my cat") == 1
    for row in rows:
        is_pet = any(x in TEXTS[row] for x in ("cat", "dog", "rabbit"))
        empty.hand.give(row, ["pets" if is_pet else "money"], "Ann", "sample", version.number, 0)
    assert not empty.queues.sample()
    np.testing.assert_allclose(hand_codes_of(empty, version).draw_probability, [0.6] * 120)

    empty.refit()
    assert empty.jobs.wait(120)
    assert "being measured" in text_of(client.get("/results/quality").text)
    assert empty.jobs.wait(120)
    assert list(lines(client, "/results/quality", 'id="curve"'))[1::3] == ["0", str(len(rows))]
    assert "my cat" not in [TEXTS[k] for k in empty.queues.unsure()]
