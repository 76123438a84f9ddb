import numpy as np
import pytest
from corpora import RULES, fit, planted, two_themes, verdict
from scipy import integrate, stats

from regbayes.constraints.raters import weigh_panel
from regbayes.screening import support

SCATTERED = "0, 0.1, 0.3, 0.4, 0.5, 0.7, 0.8, 1"
TEXTS = planted(1500, 8, 60, 25)[0]
GOOD, JUNK = "t0w3, t0w8, t0w9, t0w12", "t1w3, t2w8, t3w9, t4w12, t5w4"


@pytest.mark.parametrize("beliefs", [[1, 1, 1, 1, 0], [0.1, 0.5, 0.9]])
def test_reliability_equals_numerical_integration(beliefs):
    def likelihood(spread, centre):
        bell = stats.norm(centre, spread)
        return np.prod(0.9 * bell.pdf(beliefs) / (bell.cdf(1) - bell.cdf(0)) + 0.1)

    centres, spreads = np.linspace(0, 1, 61), np.linspace(0.03, 0.2, 9)
    grid = [[likelihood(spread, centre) for spread in spreads] for centre in centres]
    evidence = integrate.simpson(integrate.simpson(grid, x=spreads), x=centres) / 0.17
    assert weigh_panel(beliefs).reliability == pytest.approx(evidence / (1 + evidence), abs=0.005)


def test_simulated_panels():
    random = np.random.default_rng(0)
    agreeing = np.clip(random.normal(0.72, 0.15, (50, 20)), 0, 1)
    assert not any(weigh_panel(panel).is_scattered for panel in agreeing)
    assert sum(weigh_panel(panel).is_scattered for panel in random.random((50, 20))) >= 48


def test_a_dissenter_neither_vetoes_nor_drags_the_target():
    panel = weigh_panel([1, 1, 1, 1, 0])
    assert not panel.is_scattered
    assert panel.belief(robust=True) > 0.99
    assert panel.belief(robust=False) == 0.8


def test_scattered_raters_set_a_rule_aside_as_if_it_were_not_there():
    rules = f"{RULES}seed r: dog -> money @ {SCATTERED}"
    model = fit(two_themes(), rules)
    assert (verdict(model, "r").status, verdict(model, "r").weight) == ("set_aside", 0)
    assert "raters do not agree" in verdict(model, "r").reason
    np.testing.assert_array_equal(model.components_, fit(two_themes()).components_)
    for forced in (fit(two_themes(), rules, robust=False), fit(two_themes(), rules + "; keep")):
        assert verdict(forced, "r").satisfaction > 0.47


def test_two_raters_only_warn():
    result = verdict(fit(two_themes(), f"{RULES}seed r: dog -> pets @ 0.1, 1"), "r")
    assert result.status == "held"
    assert "disagree" in result.reason


def test_the_corpus_sets_junk_aside_but_not_an_intention():
    rules = f"concept junk: {JUNK}\nconcept good: {GOOD}\ntopics a\nseed meant: {JUNK} -> a"
    model = fit(TEXTS, rules)
    assert model.rules_.status.tolist() == ["set_aside", "held", "held"]
    assert "corpus does not support" in verdict(model, "junk").reason
    assert verdict(model, "good").support > 0 > verdict(model, "meant").support
    assert model.topic_names_[:3] == ["topic_0", "good", "a"]
    assert verdict(fit(TEXTS, f"concept junk: {JUNK}; keep"), "junk").status == "held"


def test_a_pilot_that_learns_from_a_sample_still_tells_junk_from_sense(monkeypatch):
    monkeypatch.setattr(support, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(support, "_FEWEST_SAMPLED", len(TEXTS) // 2)
    model = fit(TEXTS, f"concept junk: {JUNK}\nconcept good: {GOOD}")
    assert model.rules_.status.tolist() == ["set_aside", "held"]


def test_a_concept_whose_seed_has_no_kin_is_reported():
    texts = [f"{text} hello" if row % 2 else text for row, text in enumerate(TEXTS)]
    model = fit(texts, f"concept vague: hello\nconcept good: {GOOD}", 8)
    assert "did not form" in verdict(model, "vague").reason
    assert "did not form" not in verdict(model, "good").reason
