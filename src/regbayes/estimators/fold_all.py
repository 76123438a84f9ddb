"""Fold.all, the baseline with hand-set weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from regbayes.constraints.raters import Panel
from regbayes.constraints.weights import HandSetWeight, Weight
from regbayes.errors import RegBayesError, did_you_mean
from regbayes.estimators.estimator import TopicEstimator
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Claim
from regbayes.runtime import parameters
from regbayes.topics.compiled_codebook import RuleOptions
from regbayes.topics.settings import Inference

DEFAULT_WEIGHT = 10.0


class FoldAll(TopicEstimator):
    """The most probable topics of LDA under weighted rules (Andrzejewski et al. 2011).

    Each true grounding adds its rule's weight to the log-probability. Nothing is learned about the
    rules: beliefs only decide a rule's status, none is set aside, and a concept has no focus.

    Args:
        rule_weight: one weight for all rules, or a mapping from their names; 10 for one left out.
        max_iter: rounds of re-estimating the topics.
        n_gibbs_iter: sweeps of plain Gibbs LDA, for the start.
        n_inner_iter: steps of mirror descent a round, for rules that join several tokens.

    The other arguments and the attributes are those of `LogicLDA`.
    """

    rule_weight: float | Mapping[str, float]
    max_iter: int
    n_gibbs_iter: int
    n_inner_iter: int

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rules: Any = None,
        rule_weight: float | Mapping[str, float] = DEFAULT_WEIGHT,
        doc_topic_prior: Any = None,
        topic_word_prior: float | None = None,
        max_iter: int = 25,
        n_gibbs_iter: int = 200,
        n_inner_iter: int = 20,
        text_column: Any = "text",
        language: str = "auto",
        stop_words: Any = None,
        non_answers: Any = None,
        min_count: int | None = None,
        stem: bool = False,
        paragraphs: bool = False,
        tokenizer: Any = None,
        tagger: Any = "auto",
        predicates: Any = None,
        encoder: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        parameters.store(self, locals())

    def _check_parameters(self) -> None:
        for name in ("max_iter", "n_gibbs_iter", "n_inner_iter"):
            parameters.whole_number(name, getattr(self, name), 1)

    def _rule_options(self, codebook: Codebook) -> RuleOptions:
        names, given = [str(claim.name) for claim in codebook.token_claims], self.rule_weight
        weights = dict(given) if isinstance(given, Mapping) else dict.fromkeys(names, given)
        for name in weights:
            if name not in names:
                remedy = did_you_mean(name, names)
                raise RegBayesError(f"rule_weight names '{name}', which is not a rule.{remedy}")

        def make_weight(claim: Claim, panel: Panel) -> Weight:
            size = parameters.number(
                "rule_weight", weights.get(claim.name, DEFAULT_WEIGHT), -1e12, 1e12
            )
            return HandSetWeight(panel.belief(robust=False), claim.bound, value=size)

        return RuleOptions(make_weight, is_hand_set=True)

    def _inference(self) -> Inference:
        return Inference(
            "mirror_descent",
            self.max_iter,
            random_state=self.random_state,
            n_gibbs_iter=self.n_gibbs_iter,
            n_inner_iter=self.n_inner_iter,
        )
