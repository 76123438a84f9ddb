import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from regbayes import CTRFRegressor, FoldAll, LogicLDA, MedLDAClassifier, MedLDARegressor

TEXT_FIRST = "X is usually text, so there is no fixed number of features"
LOSS_ONLY = "a weight scales a row's loss, but its words still count once"
EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": LOSS_ONLY,
    "check_sample_weight_equivalence_on_sparse_data": LOSS_ONLY,
    "check_n_features_in": TEXT_FIRST,
    "check_n_features_in_after_fitting": TEXT_FIRST,
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast:RuntimeWarning:sklearn")
@parametrize_with_checks(
    [
        LogicLDA(3, max_iter=30),
        FoldAll(3, max_iter=3, n_gibbs_iter=5),
        MedLDAClassifier(3, max_iter=30),
        MedLDARegressor(3, max_iter=30),
        MedLDAClassifier(3, max_iter=30, residual=True),
        MedLDARegressor(3, max_iter=30, residual=True),
        CTRFRegressor(3, max_iter=3),
    ],
    expected_failed_checks=lambda _: EXEMPT,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
