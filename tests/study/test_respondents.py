"""Wide and long files, shares of respondents, and samples of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviews import CONCEPTS
from studies import FLAGS, QUESTIONS, filled_in, survey, write_waves

from regbayes import RegBayesError, RegBayesWarning, Study
from regbayes.shares.sampling import draw_at_random


def read(path):
    return pd.read_csv(path, dtype={"id": str})


def shares(table, by="all", measure="code"):
    return table[(table.by == by) & (table.measure == measure)].set_index(["group", "name"])


def as_long(wide):
    long = wide.melt(["id", "region", "weight"], QUESTIONS, "question", "text")
    return long.sort_values("id", kind="stable").rename(columns={"id": "who"})


def test_a_wide_file_gives_shares_of_answers_and_of_respondents(cli):
    write_waves(1)
    cli(f"fit wave1.csv {FLAGS} --weights weight --by region --out run")
    wide, codes = read("wave1.csv"), read("run/codes.csv").set_index("id")
    assert list(codes.index[:3]) == ["0001:liked", "0001:disliked", "0002:liked"]

    rows = read("run/respondents.csv")
    pd.testing.assert_frame_equal(rows[wide.columns], wide)
    assert rows["disliked:food"].equals(codes.food[1::2].reset_index(drop=True))
    any_answer = codes.food.groupby(np.arange(len(codes)) // 2).max()
    assert rows.food.equals(any_answer)

    is_in = any_answer.notna()
    found = shares(read("run/respondent_prevalence.csv")).loc["all", "food"]
    assert found.n == is_in.sum() < len(wide)
    assert found.estimate == pytest.approx(
        np.average(any_answer[is_in], weights=wide.weight[is_in])
    )
    answered = rows.dropna(subset="liked:food")
    assert shares(read("run/prevalence.csv"), "question").estimate[
        "liked", "food"
    ] == pytest.approx(np.average(answered["liked:food"], weights=answered.weight))


def test_a_long_file_gives_the_figures_of_the_wide_one():
    wide, _ = survey()
    long = as_long(wide)
    long.loc[long.question == "disliked", ["region", "weight"]] = np.nan  # they stand on one row
    options = {"by": "region", "weights": "weight", "encoder": None}
    first = Study.fit(wide, CONCEPTS, questions=QUESTIONS, **options)
    second = Study.fit(long, CONCEPTS, respondent="who", **options)
    pd.testing.assert_frame_equal(first.respondent_prevalence, second.respondent_prevalence)
    pd.testing.assert_frame_equal(first.prevalence, second.prevalence)


def test_a_rule_reads_the_question():
    rules = f'{CONCEPTS}rule asked: forall d: meta(d, question) == "disliked" -> code(d, price)\n'
    rows = Study.fit(survey()[0], rules, questions=QUESTIONS, encoder=None).respondents
    assert rows["disliked:price"].min() == 1 > rows["liked:price"].mean()


def test_ids_that_are_the_respondents_are_told_apart(cli):
    write_waves(1)
    as_long(survey()[0]).rename(columns={"who": "id"}).to_csv("long.csv", index=False)
    result = cli("fit long.csv --respondent id --rules codes.rules --encoder none --out run")
    assert "more than once" not in result.output
    cli("sample run long.csv --n 5 --out sheet.csv")
    assert list(read("run/codes.csv").id[:3]) == ["0001:1", "0001:2", "0002:1"]


def test_a_column_that_varies_within_respondents_divides_only_answers():
    long = as_long(survey()[0]).assign(visit=["a", "b"] * 200)
    study = Study.fit(long, CONCEPTS, respondent="who", by=["visit", "region"], encoder=None)
    assert set(study.prevalence.by) == {"all", "question", "visit", "region"}
    assert set(study.respondent_prevalence.by) == {"all", "region"}


def test_a_sample_of_respondents_corrects_both_tables(cli):
    (truth,) = write_waves(1)
    truth["price"] = truth[["price", "service"]].max(axis=1)  # the codebook is far from this
    cli(f"fit wave1.csv {FLAGS} --out run")
    assert "of 50 respondents" in cli("sample run wave1.csv --n 50 --seed 1 --out s.csv").output
    drawn = filled_in("s.csv", truth).id
    people = set(drawn.str[:4])
    assert len(people) == 50
    assert set(drawn) == {x for x in truth.dropna().index if x[:4] in people}

    cli(f"fit wave1.csv {FLAGS} --hand-codes s.csv --out run")
    of_people = shares(read("run/respondent_prevalence.csv"), measure="corrected").loc["all"]
    of_answers = shares(read("run/prevalence.csv"), measure="corrected").loc["all"]
    assert set(of_people.n_hand) == {50}
    assert (
        truth.groupby(truth.index.str[:4])
        .max()
        .mean()
        .between(of_people.low.reindex(truth.columns), of_people.high.reindex(truth.columns))
        .all()
    )
    assert of_answers.low.price < truth.price.mean() < of_answers.high.price

    cli("sample run wave1.csv --n 30 --hand-codes s.csv --out more.csv")
    assert people.isdisjoint(filled_in("more.csv", truth).id.str[:4])
    cli(f"fit wave1.csv {FLAGS} --hand-codes s.csv --hand-codes more.csv --out run")
    assert set(shares(read("run/respondent_prevalence.csv"), measure="corrected").n_hand) == {80}


def test_a_sample_of_single_answers_does_not_correct_the_shares_of_respondents():
    wide, truth = survey()
    sheet = truth.dropna().sample(150, random_state=0).astype(int).rename_axis("id").reset_index()
    hand = {"hand_codes": sheet, "random_sample": True}
    study = Study.fit(wide, CONCEPTS, questions=QUESTIONS, encoder=None, **hand)
    assert "corrected" in set(study.prevalence.measure)
    assert "corrected" not in set(study.respondent_prevalence.measure)
    assert study.respondent_prevalence.warning.str.contains("whole respondents").all()


def test_each_respondent_is_as_likely_to_be_drawn_however_much_they_wrote():
    people, random = np.repeat(np.arange(20), np.arange(20) % 4 + 1), np.random.default_rng(0)
    draws = [draw_at_random(np.ones(50, bool), 5, random, clusters=people) for _ in range(2000)]
    assert np.bincount(np.concatenate([x.rows for x in draws])) / 2000 == pytest.approx(
        0.25, abs=0.04
    )
    assert [(1 / x.probability).sum() for x in draws[:20]] == pytest.approx([50] * 20)


def test_one_column_is_crossed_with_another():
    wide = survey()[0].assign(age=["young", "old"] * 100)
    study = Study.fit(wide, CONCEPTS, questions=QUESTIONS, by="region*age", encoder=None)
    plain = study.respondents.groupby(["region", "age"]).food.mean()
    found = shares(study.respondent_prevalence, "region*age").estimate
    assert [found[f"{a} / {b}", "food"] for a, b in plain.index] == pytest.approx(list(plain))


def test_the_other_commands_read_a_wide_file(cli):
    write_waves(1)
    cli(f"fit wave1.csv {FLAGS} --out run")
    cli("apply run wave1.csv --out d.csv --codes c.csv --prevalence p.csv")
    assert Path("c.csv").read_text() == Path("run/codes.csv").read_text()
    assert Path("d.csv").read_text() == Path("run/documents.csv").read_text()
    pd.testing.assert_frame_equal(
        *(shares(read(x), "question").sort_index() for x in ("p.csv", "run/prevalence.csv"))
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--question likd", "Did you mean 'liked'"),
        ("--question liked --question Liked", "twice"),
        ("--question liked --text disliked", "do not go together"),
        ("--text liked --respondent liked", "both the text and the respondent"),
        ("--question liked --score region", "region"),
        ("--question liked --wave 1 --target score", "without --target"),
    ],
)
def test_a_mistake_is_named_before_the_fit(cli, flags, cause):
    write_waves(1)
    assert cause in cli(f"fit wave1.csv --rules codes.rules {flags} --out run", 2).output
    assert not Path("run").exists()


def test_a_study_needs_concepts():
    with pytest.raises(RegBayesError, match="concepts"):
        Study.fit(survey()[0], None, questions=QUESTIONS)


@pytest.mark.parametrize("flag", ["--no-passages", "--redact"])
def test_a_folder_without_quotes_keeps_no_rows(cli, flag):
    write_waves(1)
    wide = read("wave1.csv").assign(email="someone@example.org")
    wide.loc[0, "liked"] = "The food was ruined by Zebediah Quux"
    wide.loc[:2, "region"] = "Tinyville"
    wide.to_csv("wave1.csv", index=False)
    cli(f"fit wave1.csv {FLAGS} --by region {flag} --out run")
    assert not Path("run/study.regbayes").exists()
    written = "".join(x.read_text() for x in Path("run").glob("*") if x.suffix in (".csv", ".html"))
    assert "Zebediah" not in written
    assert "someone@" not in written
    assert ("Tinyville" in written) == (flag == "--no-passages")
    assert "does not keep its rows" in cli("add run wave1.csv --wave 2", 2).output


def test_a_score_with_labels_is_read_by_the_numbers_behind_them():
    wide = survey()[0]
    values = (wide.score // 3 + 1).mask(wide.index < 10, 9)
    labels = values.map({1: "Awful", 2: "Poor", 3: "Fair", 4: "Good", 9: "Don't know"})
    options = {"questions": QUESTIONS, "score": "score", "encoder": None}
    plain = Study.fit(wide.assign(score=values.mask(values == 9)), CONCEPTS, **options)
    with pytest.warns(RegBayesWarning, match="Don't know"):
        labelled = Study.fit(
            wide.assign(score=labels, **{"score.value": values}), CONCEPTS, **options
        )
        pd.testing.assert_frame_equal(labelled.drivers, plain.drivers)


@pytest.mark.parametrize("name", ["id", "respondent", "text"])
def test_a_wide_files_own_column_is_the_one_that_is_meant(name):
    table = survey(80)[0].drop(columns="id").assign(who=[f"P{k // 4}" for k in range(80)])

    def fitted(column):
        own = table.rename(columns={"who": column}).assign(row=range(80))
        named = {"id_column": "row", "cluster": column, "keep": column}
        return Study.fit(own, CONCEPTS, questions=QUESTIONS, encoder=None, **named)

    found, plain = fitted(name), fitted("who")
    pd.testing.assert_frame_equal(found.respondent_prevalence, plain.respondent_prevalence)
    assert found.codes[f"original {name}"].tolist() == plain.codes.who.tolist()


def test_apply_clusters_by_a_wide_files_own_id(cli):
    write_waves(1)
    cli(f"fit wave1.csv {FLAGS} --out run")
    for name in ("id", "respondent", "text"):
        cli(f"apply run wave1.csv --out d.csv --prevalence {name}.csv --by region --cluster {name}")
    by_id, by_respondent, by_text = (read(f"{x}.csv") for x in ("id", "respondent", "text"))
    pd.testing.assert_frame_equal(by_id, by_respondent)
    assert not by_id.equals(by_text)


def test_ids_may_be_a_tables_index():
    study = Study.fit(survey(40)[0].set_index("id"), CONCEPTS, questions=QUESTIONS, encoder=None)
    assert study.codes.id[:2].tolist() == ["0001:liked", "0001:disliked"]


def test_rows_without_a_respondent_are_pointed_out():
    long = as_long(survey(40)[0])
    long["who"] = long.who.mask(long.who.duplicated(), "")
    with pytest.warns(RegBayesWarning, match="no 'who' in 40 rows"):
        Study.fit(long, CONCEPTS, respondent="who", encoder=None)
