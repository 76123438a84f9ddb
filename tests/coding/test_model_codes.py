"""Labels from a doubtful source are weighed, and never taken for the truth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviews import CONCEPTS, reviews
from scipy import optimize
from scipy.special import expit, log_expit
from studies import QUESTIONS, survey

from regbayes import Coder, RegBayesWarning, Study, load
from regbayes.coding.model_codes.weights import Weights, from_hand_codes, from_the_corpus

TEXTS, TRUTH = reviews(400)
# By this convention, which no seed knows of, loud music is a matter of service.
TRUTH["service"] |= pd.Series(TEXTS).str.lower().str.contains("loud|noisy").astype(int)
IS_LOUD = pd.Series(TEXTS).str.lower() == "the music was loud"


def noisy(truth, miss=0.1, false_alarm=0.02, seed=0):
    draw = np.random.default_rng(seed).random(truth.shape)
    return ((draw > miss) & (truth == 1) | (draw < false_alarm) & (truth == 0)).astype(float)


def write(labels, name, **more):
    codes = ["; ".join(labels.columns[row == 1]) or "none" for row in labels.to_numpy()]
    pd.DataFrame({"id": labels.index + 1, "codes": codes, **more}).to_csv(name, index=False)


@pytest.fixture
def files(cli):
    pd.DataFrame({"id": range(1, 401), "text": TEXTS}).to_csv("d.csv", index=False)
    Path("c.rules").write_text(CONCEPTS)
    write(noisy(TRUTH), "llm.csv")
    return "fit d.csv --rules c.rules --encoder none --out run"


def test_planted_rates_are_found_with_no_hand_code():
    random = np.random.default_rng(0)
    z = random.normal(-2, 2.5, (20_000, 3))
    truth = random.random(z.shape) < expit(z)
    rates = np.where(truth, [0.9, 0.6, 0.2], [0.01, 0.05, 0.2])
    weights = from_the_corpus(z, 1.0 * (random.random(z.shape) < rates))
    gap = weights.yes - weights.no
    assert gap[0] > gap[1] > 2
    assert abs(gap[2]) < 0.3


def test_hand_codes_give_the_weights_of_a_plain_logistic_regression():
    random = np.random.default_rng(0)
    z, labels = random.normal(-1, 2, (30_000, 1)), 1.0 * (random.random((30_000, 1)) < 0.3)
    hand = 1.0 * (random.random(z.shape) < expit(0.6 * z + 2.5 * labels - 1))
    X = np.hstack([z, labels, 1 - labels])
    plain = optimize.minimize(
        lambda w: -log_expit((2 * hand[:, 0] - 1) * (X @ w)).sum(), np.zeros(3)
    )
    found = from_hand_codes(z, labels, hand, Weights(0, np.zeros(1), np.zeros(1), np.zeros(4)))
    assert [1 - found.damping, found.yes[0] + found.crowd[0], found.no[0]] == pytest.approx(
        plain.x, abs=0.01
    )


def test_they_inform_their_own_rows_and_teach_the_others():
    labels = noisy(TRUTH)
    labels[200:] = np.nan
    before = Coder(CONCEPTS, None).fit(TEXTS).predict_proba(TEXTS).service
    model = Coder(CONCEPTS, None)
    codes = model.fit_predict(TEXTS, model_codes=labels)
    assert codes.service[:200][IS_LOUD[:200]].mean() > 0.7
    assert (model.predict_proba(TEXTS).service > 3 * before)[IS_LOUD].all()
    assert model.rules_.iloc[-1][["kind", "status"]].tolist() == ["model codes", "held"]


@pytest.mark.parametrize("n_hand", [0, 100])
def test_a_useless_source_is_set_aside_and_changes_nothing(n_hand):
    shuffled = TRUTH.sample(frac=1, random_state=0).reset_index(drop=True)
    y = TRUTH[:n_hand].reindex(TRUTH.index) if n_hand else None
    with pytest.warns(RegBayesWarning, match="hardly better than chance"):
        codes = (model := Coder(CONCEPTS, None)).fit_predict(TEXTS, y, model_codes=shuffled)
    assert set(model.reliability_.judged_by) == {"hand codes" if n_hand else "corpus"}
    assert codes.equals(Coder(CONCEPTS, None).fit_predict(TEXTS, y))


def test_one_useless_code_is_set_aside_alone():
    labels = noisy(TRUTH).assign(price=np.random.default_rng(1).permutation(TRUTH.price))
    model = Coder(CONCEPTS, None).fit(TEXTS, TRUTH[:300].reindex(TRUTH.index), model_codes=labels)
    assert model.reliability_.query("status == 'set_aside'").code.tolist() == ["price"]


def test_they_overrule_neither_a_rule_nor_a_person(cli, files):
    Path("c.rules").write_text(f"{CONCEPTS}never calm: noisy -> service\n")
    write(1 - TRUTH[:1], "hand.csv")
    write(TRUTH, "llm.csv")
    cli(f"{files} --hand-codes hand.csv --model-codes llm.csv")
    codes, evidence = (pd.read_csv(f"run/{x}.csv") for x in ("codes", "evidence"))
    assert codes.iloc[0, 1:].tolist() == (1 - TRUTH.iloc[0]).tolist()
    assert not codes.service[1:][pd.Series(TEXTS).str.lower().str.contains("noisy")[1:]].any()
    assert set(evidence.id[evidence.source == "hand"]) == {1}
    assert evidence.why.str.contains("model codes of llm").any()
    assert set(pd.read_csv("run/quality.csv").n_hand) == {1}


def test_they_never_correct_a_share(cli, files):
    write(noisy(TRUTH, false_alarm=0.3), "llm.csv", draw_probability=1)
    cli(f"{files} --model-codes llm.csv --cluster id")
    assert "corrected" not in set(pd.read_csv("run/prevalence.csv").measure)
    assert not Path("run/quality.csv").exists()

    write(TRUTH[:120], "hand.csv")
    cli(f"{files} --model-codes llm.csv --hand-codes hand.csv --random-sample")
    shares = pd.read_csv("run/prevalence.csv").query("measure == 'corrected'").set_index("name")
    assert set(shares.n_hand) == {120}
    assert TRUTH.mean().between(shares.low, shares.high).all()


@pytest.mark.parametrize("how", ["--no-stream", "--stream"])
def test_apply_repeats_the_fit(cli, files, how):
    cli(f"{files} --model-codes llm.csv {how}")
    Path("llm.csv").rename("next.csv")
    cli("apply run d.csv --model-codes next.csv --out d2.csv --probabilities p.csv")
    assert Path("p.csv").read_text() == Path("run/probabilities.csv").read_text()
    assert load("run/model.regbayes").rules_.rule.iloc[-1] == "llm"


def test_a_models_file_is_refused_as_hand_codes_and_where_it_was_never_weighed(cli, files):
    write(TRUTH, "asked.csv", coded_by_model="tiny")
    assert "--model-codes" in cli(f"{files} --hand-codes asked.csv", 2).output
    cli(files)
    assert (
        "without model codes" in cli("apply run d.csv --model-codes llm.csv --out o.csv", 2).output
    )
    cli(f"{files} --model-codes asked.csv --model-codes llm.csv")
    assert set(pd.read_csv("run/reliability.csv").source) == {"tiny", "llm"}
    assert "Model codes of tiny" in Path("run/report.html").read_text("utf-8")
    cli(f"{files}-sent --model-codes llm.csv --redact")
    assert "kappa" in pd.read_csv("run-sent/rules.csv").reason.iloc[-1]
    cli("compare run")


def test_a_study_keeps_them_for_recoding(tmp_path):
    table, truth = survey()
    labels = noisy(truth.dropna()).rename_axis("id").reset_index()
    study = Study.fit(table, CONCEPTS, questions=QUESTIONS, model_codes=labels, encoder=None)
    study.save(tmp_path)
    again = Study.open(tmp_path).recode()
    assert again.moved.empty
    assert again.model.rules_.kind.iloc[-1] == "model codes"
