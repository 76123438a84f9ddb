"""The model behind `LogicLDA`: its parameters, and how they steer a fit."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

from regbayes.constraints.raters import Panel
from regbayes.constraints.weights import Weight
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.formats.beliefs import read_beliefs
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Claim
from regbayes.runtime import parameters
from regbayes.store.run_folder import model_file
from regbayes.store.saveable import load_with
from regbayes.topics.compiled_codebook import RuleOptions
from regbayes.topics.fit import TopicFit
from regbayes.topics.settings import Inference

OF_ONE_RUN = ("warm_start", "checkpoint", "client")


class LogicModel(TopicModel):
    """`LogicLDA` without scikit-learn, as the commands use it. It loads as a `LogicLDA`."""

    _saved_as = "LogicLDA"

    robust: bool
    beliefs: Any
    inference: str
    rule_penalty: float | None
    rule_tolerance: float
    max_iter: int
    tol: float
    warm_start: Any
    checkpoint: Any
    client: Any

    def __init__(
        self,
        n_components: int | str | None = None,
        *,
        rules: Any = None,
        robust: bool = True,
        beliefs: Any = None,
        inference: str = "cvb0",
        doc_topic_prior: Any = None,
        topic_word_prior: float | None = None,
        rule_penalty: float | None = None,
        rule_tolerance: float = 0.001,
        max_iter: int = 1000,
        tol: float = 0.002,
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
        warm_start: Any = False,
        checkpoint: Any = None,
        client: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        parameters.store(self, locals())

    def _check_parameters(self) -> None:
        parameters.whole_number("max_iter", self._schedule()[0], 1)
        parameters.one_of("inference", self.inference, ["cvb0", "gibbs"])
        if self.inference == "gibbs" and self.warm_start:
            raise RegBayesError("The sampler has no warm start. Use cvb0, or leave it out.")
        parameters.number("tol", self.tol, 0)
        parameters.number("rule_tolerance", self.rule_tolerance, 0, 0.5)
        if self.rule_penalty is not None:
            parameters.number("rule_penalty", self.rule_penalty, 0)

    def _schedule(self) -> tuple[int, float | None]:
        """Return the limit on sweeps, and the tolerance at which to stop, which Gibbs lacks."""
        return self.max_iter, None if self.inference == "gibbs" else self.tol

    def _rule_options(self, codebook: Codebook) -> RuleOptions:
        penalty = math.inf if self.rule_penalty is None else self.rule_penalty

        def make_weight(claim: Claim, panel: Panel) -> Weight:
            belief, is_noisy = panel.belief(self.robust), self.inference == "gibbs"
            return Weight(belief, claim.bound, self.rule_tolerance, penalty, is_noisy=is_noisy)

        beliefs = read_beliefs(self.beliefs, [str(claim.name) for claim in codebook.claims])
        return RuleOptions(make_weight, beliefs, self.robust)

    def _inference(self) -> Inference:
        return Inference(
            "gibbs" if self.inference == "gibbs" else "cvb0",
            *self._schedule(),
            random_state=self.random_state,
            earlier=self._earlier(),
            checkpoint=self.checkpoint,
            client=self.client,
        )

    def _earlier(self) -> TopicFit | None:
        """Return the topic fit that `warm_start` names, if any."""
        earlier = self if self.warm_start is True else self.warm_start
        if isinstance(earlier, str | os.PathLike):
            earlier = load_plain(Path(earlier))
        if isinstance(earlier, TopicModel) and hasattr(earlier, "fit_"):
            return earlier.fit_.topics
        if earlier is None or earlier is False or earlier is self:
            return None
        raise RegBayesError(
            f"warm_start must be True, a fitted topic model or its file, not {earlier!r:.60}."
        )

    def _check_streaming(self) -> None:
        if self.inference == "gibbs":
            raise RegBayesError("The sampler needs the whole corpus in memory. Use cvb0 to stream.")

    def _saved_parameters(self) -> dict[str, Any]:
        return {
            **super()._saved_parameters(),
            **dict.fromkeys(OF_ONE_RUN),
            "beliefs": self.fit_.topics.beliefs or None,
            "warm_start": self.warm_start is True,
        }


def load_plain(path: Path) -> Any:
    """Load a model from its file or its run's folder. A `LogicLDA` opens as a `LogicModel`."""
    return load_with(model_file(path), {LogicModel._saved_as: LogicModel})
