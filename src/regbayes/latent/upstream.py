"""The upstream scene model."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.latent import base, scenes
from regbayes.latent.columns import centre_and_spread, column_blocks
from regbayes.latent.images import Images, from_counts, from_regions, holds_regions
from regbayes.latent.predictor import LAST_PASSES, warn_if_unsolved
from regbayes.latent.scene_training import SceneState, SceneTrainer
from regbayes.latent.targets import read_targets
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.store.saved import POSITIVE, PROBABILITY, Archive, Stored


class UpstreamSceneClassifier(base.LatentModel):
    """A topic model in which the class generates the topics, trained for margin (Zhu et al. 2010).

    X is counts of visual words, dense or sparse, with any global features in its last columns.
    Or it is a list of images, each a matrix of regions by words or, with global features, a pair
    of that and them. All the words of a region come from one object.

    >>> X = [[9, 8, 0, 1], [7, 9, 1, 0], [0, 1, 9, 8], [1, 0, 8, 9]]
    >>> model = UpstreamSceneClassifier(2, random_state=0).fit(X, ["sea", "sea", "city", "city"])
    >>> model.predict([[0, 0, 5, 6]]).tolist()
    ['city']

    Args:
        n_components: the objects, which are the topics.
        n_global_features: how many real features each image has besides its words.
        channels: the number of words of each kind, such as colour and texture, in order. An
            object has one distribution per channel. By default there is one channel.
        C: the price of slack, against the likelihood of the words. At 0 the words and the global
            features are fitted apart, by likelihood, for as many rounds: the two-stage baseline.
        margin: the log odds by which the true scene should win. A larger one regularises more.
        topic_word_prior: the count that is added to each word of each object.
        n_em_iter, max_iter: the rounds without the margin, and the most that follow with it.
        tol: the relative change in the objective at which a stage ends early.
        verbose: show progress on standard error.
        random_state: an integer makes the fit repeatable.

    Attributes:
        components_: objects by words. Each sums to 1 in each channel.
        scene_priors_: scenes by objects, the Dirichlet parameters of an image's shares. The
            margin keeps them near 1 and sets them to part the scenes, so they understate a
            scene's typical mix. For that, average `object_shares` over its images.
        coef_, intercept_: each scene's score on the standardised global features.
        classes_: the scenes.
        history_, n_iter_: the objective before and after each round of the last stage, and
            the number of those rounds.
    """

    def __init__(
        self,
        n_components: int = 50,
        *,
        n_global_features: int = 0,
        channels: Sequence[int] | None = None,
        C: float = 100.0,
        margin: float = 5.0,
        topic_word_prior: float = 0.01,
        n_em_iter: int = 50,
        max_iter: int = 30,
        tol: float = 0.0,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_global_features = n_global_features
        self.channels = channels
        self.C = C
        self.margin = margin
        self.topic_word_prior = topic_word_prior
        self.n_em_iter = n_em_iter
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the objects and the scenes. y holds every image's scene; none may be missing."""
        rng = self._begin_fit()
        images = self._read(X, reset=True)
        self._targets, labels = read_targets(y, len(images.features))
        if labels.min() < 0:
            raise RegBayesError(f"Image {labels.argmin()} has no label, and every image needs one.")
        self._centre, self._spread = centre_and_spread(images.features, "each")
        images = images._replace(features=(images.features - self._centre) / self._spread)
        channels = column_blocks("channels", self.channels, images.words.shape[1])
        trainer = SceneTrainer(images, labels, channels, self.topic_word_prior, self.margin, rng)

        with Progress(self.verbose) as progress:
            progress.stage("Finding objects")
            rounds = trainer.by_likelihood(self.n_components)
            state, _ = self._run(next(rounds), rounds, self.n_em_iter, progress)
            progress.stage("Parting the scenes")
            if self.C > 0:
                rounds = trainer.with_margin(state, self.C, self.max_iter)
                state = next(rounds)
            state, history = self._run(state, rounds, self.max_iter, progress)
            if self.C > 0:  # on bounds that are inferred afresh, as a new image's will be
                bound = scenes.infer(images, state.phi, state.alpha).bound
                solution = trainer.solve(bound, state.solution, LAST_PASSES)
                weights = warn_if_unsolved(solution).weights
            else:
                weights = _likeliest_weights(images.features, labels)
        self.components_, self.scene_priors_ = state.phi, state.alpha
        self.coef_, self.intercept_ = weights[:, :-1].copy(), weights[:, -1]
        self.history_ = np.array(history)
        return self

    def object_shares(self, X: Any) -> Floats:
        """Each image's expected shares of the objects, under the scene that is predicted."""
        scores, gamma = self._infer(X)
        gamma = gamma[np.arange(len(gamma)), scores.argmax(axis=1)]
        return gamma / gamma.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self.n_global_features == 0
        tags.classifier_tags.poor_score = True  # on points that are not counts
        return tags

    def _check_parameters(self) -> None:
        for name in ("n_components", "n_em_iter", "max_iter"):
            parameters.whole_number(name, getattr(self, name), 1)
        parameters.whole_number("n_global_features", self.n_global_features, 0)
        for name in ("C", "tol"):
            parameters.number(name, getattr(self, name), 0, sys.float_info.max)
        for name in ("margin", "topic_word_prior"):
            parameters.positive(name, getattr(self, name))

    def _run(
        self, state: SceneState, rounds: Iterator[SceneState], n_rounds: int, progress: Progress
    ) -> tuple[SceneState, list[float]]:
        """Run a stage. Returns its last state, and the objective before and after each round."""
        history, report = [state.objective], progress.sweeps(n_rounds, self.tol)
        for state in islice(rounds, n_rounds):
            change = abs(state.objective - history[-1]) / max(abs(history[-1]), 1e-300)
            report(len(history), change)
            history.append(state.objective)
            if change < self.tol:
                break
        return state, history

    def _read(self, X: Any, reset: bool = False) -> Images:
        if not holds_regions(X):
            X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=reset)
            return from_counts(X, self.n_global_features)
        images = from_regions(X, self.n_global_features)
        n_columns = images.words.shape[1] + self.n_global_features
        validate_data(self, np.empty((1, n_columns)), skip_check_array=True, reset=reset)
        return images

    def _infer(self, X: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        images = self._read(X)
        gamma, _, bound, _ = scenes.infer(images, self.components_, self.scene_priors_)
        prior = (images.features - self._centre) / self._spread @ self.coef_.T + self.intercept_
        return prior + bound - bound.mean(axis=1, keepdims=True), gamma

    def _scores(self, X: Any) -> Floats:
        return self._infer(X)[0]

    def _layout(self) -> dict[str, Stored]:
        n_global = self.n_global_features
        return {
            "components_": Stored("K V", PROBABILITY),
            "scene_priors_": Stored("Y K", POSITIVE),
            "_centre": Stored(f"{n_global}"),
            "_spread": Stored(f"{n_global}", POSITIVE),
            "coef_": Stored(f"Y {n_global}"),
            "intercept_": Stored("Y"),
        }

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        if state.sizes["V"] + self.n_global_features != self.n_features_in_:
            raise ValueError("its tables do not match its features")


def _likeliest_weights(features: Floats, labels: Ints) -> Floats:
    """Fit p(scene | global features) by logistic regression. The intercept comes last."""
    if not features.shape[1]:
        return np.log(np.bincount(labels) / len(labels))[:, None]
    fitted = LogisticRegression(max_iter=1000).fit(features, labels)
    weights = np.column_stack([fitted.coef_, fitted.intercept_])
    return weights if len(weights) > 1 else np.vstack([-weights, weights]) / 2
