"""The demo: a made-up survey of bus passengers, in three waves.

A language model wrote the phrases in `answers.csv`. They are dealt out here to simulated
respondents, whose scores follow what they say. Fares rise in the second wave, and safety comes up
in the third.
"""

from __future__ import annotations

from importlib import resources

import numpy as np
import pandas as pd

from regbayes.formats.records import OTHER_NAMES

TITLE = "Made-up demo: bus passengers"
CREDIT = "Made up: a language model wrote the phrases, and the respondents are simulated."
QUESTIONS = {"liked": "What do you like about our buses?", "improve": "What should we improve?"}
SCORE = "recommend"
WAVES = ["Spring", "Summer", "Autumn"]
_RESPONDENTS = 200
_SUBJECTS = pd.DataFrame.from_dict(
    {
        "timing": [3, 5, 5, 4, 2.2],
        "routes": [3, 2, 2, 2, 0.8],
        "driver": [5, 2, 2, 2, 1.5],
        "cleanliness": [2, 3, 2, 1, 0.5],
        "comfort": [2, 2, 2, 2, 0.6],
        "fares": [2, 1, 5, 5, 1.0],
        "app": [2, 2, 2, 1, 0.2],
        "safety": [0, 0, 0, 4, 1.5],
        "none": [2, 3, 3, 3, 0.0],
    },
    orient="index",
    columns=["praise", *WAVES, "effect"],
)
"""How often each is praised, how often complained of in each wave, and its effect on the score."""


def codebook() -> str:
    return resources.files(__name__).joinpath("buses.rules").read_text("utf-8")


def waves() -> list[pd.DataFrame]:
    """A table of strings for each wave, with a row for each respondent."""
    with resources.files(__name__).joinpath("answers.csv").open(encoding="utf-8") as file:
        phrases = pd.read_csv(file, keep_default_na=False).groupby(["code", "tone"]).text.agg(list)
    random, tables = np.random.default_rng(0), []

    def answer(tone: str, odds: pd.Series) -> tuple[str, float]:
        """Make up an answer, and return it with its effect on the score."""
        said = random.choice(odds.index, random.choice([1, 1, 2]), False, odds / odds.sum())
        said = ["none"] if said[0] == "none" else [x for x in said if x != "none"]
        text = ". ".join(random.choice(phrases[x, tone]) for x in said)
        return text, _SUBJECTS.effect[said].sum()

    for wave in WAVES:
        rows = []
        for number in range(1, _RESPONDENTS + 1):
            area = random.choice(["Town centre", "Suburbs", "Villages"])
            odds = _SUBJECTS[wave].mask(
                (_SUBJECTS.index == "routes") & (area == "Villages"), _SUBJECTS[wave] * 3
            )
            liked, gain = answer("praise", _SUBJECTS.praise)
            improve, loss = answer("complaint", odds)
            score = round(np.clip(random.normal(8 + gain / 2 - loss, 1.2), 0, 10))
            age = random.choice(["Under 30", "30 to 59", "60 or over"])
            rows.append([f"{wave}-{number}", liked, improve, area, age, score])
        table = pd.DataFrame(rows, columns=["id", *QUESTIONS, "area", "age", SCORE])
        tables.append(table.map(str).astype(object))
        tables[-1].attrs = {OTHER_NAMES: QUESTIONS}
    return tables
