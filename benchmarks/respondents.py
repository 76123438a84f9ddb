"""Do the corrected shares of respondents hold the truth, on anes_mip as a wide file?

The data makers' labels play the hand codes. Each sample both teaches the coder and corrects it.
The weights are simulated, and tied to the labels, so that ignoring them would bias a share.
"""

import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from common import CODEBOOKS, arguments, read_set, show

from regbayes import Codebook, LogicLDA
from regbayes.estimators.refitting import Refit
from regbayes.formats.answers import AnswerColumns
from regbayes.hand_codes.draws import as_sheet
from regbayes.hand_codes.record import Drawn, Judgement, Record
from regbayes.shares.sampling import draw_at_random
from regbayes.study.coded import CodedStudy
from regbayes.study.columns import StudyColumns
from regbayes.study.waves import RowTables, Wave, answers_in

QUESTIONS = ("q1", "q2", "q3", "q4")


def wide_file(data):
    """A row for each respondent, the codebook, and each cell's labels."""
    long = read_set(data, "anes_mip")
    codebook = Codebook(json.loads((CODEBOOKS / "anes_mip.json").read_text("utf-8")))
    texts, labels = (
        long.pivot(index="respondent", columns="question")[x] for x in ("text", "labels")
    )
    cells = [x if isinstance(x, list) else [] for x in labels.to_numpy().ravel()]
    truth = pd.DataFrame([{x: x in own for x in codebook.code_names} for own in cells])
    rows = texts.fillna("").set_axis(QUESTIONS, axis=1).reset_index(drop=True)
    return rows.astype(object), codebook, truth


def main(data, n_samples, n_drawn):
    rows, codebook, truth = wide_file(data)
    random, people = np.random.default_rng(0), np.arange(len(truth)) // len(QUESTIONS)
    mentions = truth.groupby(people).max().astype(float)
    weights = np.exp(
        mentions @ random.normal(0, 0.25, truth.shape[1]) + random.normal(0, 0.4, len(rows))
    )
    rows["weight"] = weights.astype(str)
    columns = StudyColumns(AnswerColumns(questions=QUESTIONS))
    answers = answers_in("", rows, columns.answers).frame
    model = LogicLDA(rules=codebook, encoder="auto", random_state=0, n_jobs=1)
    fitted, lines, nothing = Refit.of(model, model.prepare(answers), None), [], answers[[]]
    for _ in range(n_samples):
        draw = draw_at_random((answers.text != "").to_numpy(), n_drawn, random, clusters=people)
        record = Record(
            [Judgement(k, "makers", truth.iloc[k].to_dict()) for k in draw.rows.tolist()],
            as_sheet(
                [Drawn(k, p, "") for k, p in zip(draw.rows.tolist(), draw.probability, strict=True)]
            ),
        )
        hand = truth.iloc[np.sort(draw.rows)].astype(float)
        scores = fitted.with_hand_codes(model, hand).scores
        unseen = scores.out_of_sample()
        tables = RowTables(scores.coding().codes, nothing, *unseen, *[nothing] * 4)
        for name in (None, "weight"):
            named = StudyColumns(columns.answers, weights=name)
            cases = CodedStudy(
                "", named, codebook, [Wave("", rows, codebook, tables, record)]
            ).cases
            w = cases.codes.notna().any(axis=1) * (weights if name else 1)
            true = mentions.T @ w / w.sum()
            found, alone = (
                x.measure({}).whole for x in (cases, replace(cases, predicted=0 * cases.predicted))
            )
            for code, shares in found.corrected.items():
                (low, high), narrow = (shares["all"].interval(x) for x in ("population", "corpus"))
                plain = found.uncorrected[code]["all"].interval()
                holds = [
                    a - 1e-9 <= true[code] <= b + 1e-9 for a, b in [(low, high), narrow, plain]
                ]
                widths = high - low, np.ptp(alone.corrected[code]["all"].interval())
                lines.append((name or "none", code, *holds, *widths))
    names = ["weights", "code", "covered", "as a corpus", "uncorrected", "width", "alone"]
    summary = [
        {"weights": name, **own[names[2:6]].mean()}
        | {"worst code": own.groupby("code").covered.mean().min()}
        | {"of hand codes alone": own.width.mean() / own.alone.mean()}
        for name, own in pd.DataFrame(lines, columns=names).groupby("weights")
    ]
    show(f"{n_samples} samples of {n_drawn} of {len(rows):,} respondents", summary)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--respondents", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    main(options.data, options.samples, options.respondents)
