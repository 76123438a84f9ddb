"""Regularized Bayesian inference: put what you know on the posterior, as constraints.

The names in `__all__` are the public surface. Every submodule is private, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from regbayes.analysis.compare import Comparison, compare
    from regbayes.analysis.evaluate import evaluate
    from regbayes.analysis.ldavis import to_pyldavis
    from regbayes.analysis.refits import choose_k, stability
    from regbayes.analysis.shares import estimate_shares
    from regbayes.analysis.suggest import Suggestion, suggest
    from regbayes.errors import ModelFileError, RegBayesError, RegBayesWarning, RuleError
    from regbayes.estimators.coder import Coder
    from regbayes.estimators.ctrf import CTRFRegressor
    from regbayes.estimators.fold_all import FoldAll
    from regbayes.estimators.logic_lda import LogicLDA
    from regbayes.estimators.medlda_classifier import MedLDAClassifier
    from regbayes.estimators.medlda_regressor import MedLDARegressor
    from regbayes.latent.harmonium import MaxMarginHarmonium
    from regbayes.latent.infinite_svm import InfiniteSVM
    from regbayes.latent.latent_svm import InfiniteLatentSVM
    from regbayes.latent.multi_task import MultiTaskInfiniteLatentSVM
    from regbayes.latent.upstream import UpstreamSceneClassifier
    from regbayes.logic.codebook import Codebook
    from regbayes.logic.statements import (
        Always,
        AtMostOne,
        CannotLink,
        Concept,
        Define,
        DocSeed,
        ExactlyOne,
        Example,
        Exclusion,
        Group,
        Ignore,
        Inclusion,
        MustLink,
        Never,
        Otherwise,
        Parent,
        Rule,
        Seed,
        Topics,
        WordList,
    )
    from regbayes.margin.graphs import Graph
    from regbayes.margin.maxendnet import MaxEnDNet
    from regbayes.margin.med import MEDClassifier
    from regbayes.margin.pomen import PoMEN
    from regbayes.project.fold_all_files import read_fold_all
    from regbayes.project.study import Study
    from regbayes.regularization.em import regularized_em
    from regbayes.regularization.expectation import Expectation
    from regbayes.regularization.posterior import RegularizedPosterior, regularize
    from regbayes.report.figures import plot_prevalence
    from regbayes.report.page import write_report
    from regbayes.report.rating import rating_page
    from regbayes.shares.prevalence import prevalence
    from regbayes.store.saveable import load
    from regbayes.topics.streaming.batches import Batches

__all__ = [
    "Always",
    "AtMostOne",
    "Batches",
    "CTRFRegressor",
    "CannotLink",
    "Codebook",
    "Coder",
    "Comparison",
    "Concept",
    "Define",
    "DocSeed",
    "ExactlyOne",
    "Example",
    "Exclusion",
    "Expectation",
    "FoldAll",
    "Graph",
    "Group",
    "Ignore",
    "Inclusion",
    "InfiniteLatentSVM",
    "InfiniteSVM",
    "LogicLDA",
    "MEDClassifier",
    "MaxEnDNet",
    "MaxMarginHarmonium",
    "MedLDAClassifier",
    "MedLDARegressor",
    "ModelFileError",
    "MultiTaskInfiniteLatentSVM",
    "MustLink",
    "Never",
    "Otherwise",
    "Parent",
    "PoMEN",
    "RegBayesError",
    "RegBayesWarning",
    "RegularizedPosterior",
    "Rule",
    "RuleError",
    "Seed",
    "Study",
    "Suggestion",
    "Topics",
    "UpstreamSceneClassifier",
    "WordList",
    "choose_k",
    "compare",
    "estimate_shares",
    "evaluate",
    "load",
    "plot_prevalence",
    "prevalence",
    "rating_page",
    "read_fold_all",
    "regularize",
    "regularized_em",
    "stability",
    "suggest",
    "to_pyldavis",
    "write_report",
]

# Imported on first use, so that `regbayes --help` loads neither Numba nor scikit-learn.
_HOMES = {
    **dict.fromkeys(__all__, "logic.statements"),
    **dict.fromkeys(["ModelFileError", "RegBayesError", "RegBayesWarning", "RuleError"], "errors"),
    "Codebook": "logic.codebook",
    "Batches": "topics.streaming.batches",
    "Coder": "estimators.coder",
    "LogicLDA": "estimators.logic_lda",
    "MEDClassifier": "margin.med",
    "MedLDAClassifier": "estimators.medlda_classifier",
    "MedLDARegressor": "estimators.medlda_regressor",
    "CTRFRegressor": "estimators.ctrf",
    "FoldAll": "estimators.fold_all",
    "read_fold_all": "project.fold_all_files",
    "Expectation": "regularization.expectation",
    "RegularizedPosterior": "regularization.posterior",
    "regularize": "regularization.posterior",
    "regularized_em": "regularization.em",
    "MaxEnDNet": "margin.maxendnet",
    "Graph": "margin.graphs",
    "PoMEN": "margin.pomen",
    "MaxMarginHarmonium": "latent.harmonium",
    "InfiniteSVM": "latent.infinite_svm",
    "InfiniteLatentSVM": "latent.latent_svm",
    "MultiTaskInfiniteLatentSVM": "latent.multi_task",
    "UpstreamSceneClassifier": "latent.upstream",
    "Study": "project.study",
    "load": "store.saveable",
    "Comparison": "analysis.compare",
    "compare": "analysis.compare",
    "choose_k": "analysis.refits",
    "stability": "analysis.refits",
    "evaluate": "analysis.evaluate",
    "estimate_shares": "analysis.shares",
    "prevalence": "shares.prevalence",
    "plot_prevalence": "report.figures",
    "rating_page": "report.rating",
    "write_report": "report.page",
    "Suggestion": "analysis.suggest",
    "suggest": "analysis.suggest",
    "to_pyldavis": "analysis.ldavis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'regbayes' has no attribute '{name}'")
    return getattr(import_module(f"regbayes.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
