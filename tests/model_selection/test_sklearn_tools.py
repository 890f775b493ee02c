"""One test for each of the tools in doc/model_selection.rst."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble, feature_selection, inspection, model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import classification_report, confusion_matrix
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.semi_supervised import SelfTrainingClassifier

from tests.common import blobs
from weaksk import WeakLogisticRegression
from weaksk.model_selection import WeakStratifiedKFold, get_scorer

NAMES = ["oak", "ash", "elm"]
SIGNAL = [True, True, True, False, False]
GRID = {"C": [1e-4, 1.0]}
X, Z, y = blobs(120, 3, 5)
Z = pd.DataFrame(Z, columns=NAMES)
truth = np.array(NAMES)[y]
model = WeakLogisticRegression()
named = WeakLogisticRegression(classes=NAMES)
cv = WeakStratifiedKFold(3)
scorer = get_scorer("neg_weak_log_loss")


@pytest.fixture(autouse=True, params=[False, True], ids=["plain", "routing"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield


@pytest.fixture
def fitted():
    return WeakLogisticRegression().fit(X, Z)


def is_accurate(estimator):
    return np.mean(estimator.predict(X) == truth) > 0.9


# Tools that work as they are.


def test_pipeline_and_frozen_estimator():
    pipeline = make_pipeline(StandardScaler(), WeakLogisticRegression()).fit(X, Z)
    assert is_accurate(pipeline)
    assert scorer(FrozenEstimator(pipeline), X, Z) == scorer(pipeline, X, Z)


def test_splitters_that_ignore_the_labels():
    for splitter, params in [
        (model_selection.KFold(3, shuffle=True, random_state=0), {}),
        (model_selection.ShuffleSplit(2, random_state=0), {}),
        (model_selection.GroupKFold(3), {"groups": np.arange(120) % 7}),
    ]:
        splits = splitter.split(X, Z, **params)
        assert (
            model_selection.cross_val_score(model, X, Z, cv=splits, params={}).mean()
            > 0.9
        )


@pytest.mark.parametrize("scoring", [None, scorer])
def test_permutation_importance(fitted, scoring):
    result = inspection.permutation_importance(
        fitted, X, Z, scoring=scoring, random_state=0
    )
    assert list(result.importances_mean > 0.05) == SIGNAL


def test_partial_dependence(fitted):
    oak = inspection.partial_dependence(fitted, X, [0], grid_resolution=5).average[2]
    assert (np.diff(oak) > 0).all()


def test_select_from_model():
    selector = feature_selection.SelectFromModel(model).fit(X, Z)
    assert list(selector.get_support()) == SIGNAL


# Tools that need our splitter, scorer or an argument.


@pytest.mark.parametrize(
    "search",
    [
        model_selection.GridSearchCV(model, GRID, cv=cv, scoring=scorer),
        model_selection.RandomizedSearchCV(
            model, GRID, n_iter=2, cv=cv, scoring=scorer
        ),
    ],
)
def test_searches(search):
    assert search.fit(X, Z).best_params_ == {"C": 1.0}
    assert is_accurate(search)


def test_cross_validate_needs_the_splitter_on_sorted_rows():
    rows = np.argsort(y)
    one_hot = np.eye(3)[y[rows]]
    with pytest.warns(UserWarning, match="WeakStratifiedKFold"):
        assert (
            model_selection.cross_val_score(
                model, X[rows], one_hot, cv=3, params={}
            ).max()
            == 0
        )
    scoring = {"rate": get_scorer("covering_rate"), "loss": scorer}
    results = model_selection.cross_validate(
        model, X[rows], one_hot, cv=cv, scoring=scoring, params={}
    )
    assert results["test_rate"].min() > 0.9
    assert results["test_loss"].min() > -0.3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_classes", "false"), [(3, 0.2), (10, 0.4)])
def test_score_names_new_classes_that_were_false_candidates(n_classes, false):
    X, Z, y = blobs(80 * n_classes, n_classes, 10, false)
    is_new = y < n_classes // 3
    with pytest.warns(UserWarning, match="sorted by class"):
        WeakLogisticRegression().fit(X[~is_new], Z[~is_new]).score(X[is_new], Z[is_new])
    fitted = WeakLogisticRegression().fit(X, Z)
    fitted.score(X[is_new], Z[is_new])
    fitted.score(X[::-1], Z)
    fitted.score(-X[:1], Z[:1])


def test_curves():
    options = {"cv": cv, "scoring": scorer, "error_score": "raise"}
    *_, by_size = model_selection.learning_curve(
        model, X, Z, train_sizes=[0.2, 1], **options
    )
    _, by_C = model_selection.validation_curve(
        model, X, Z, param_name="C", param_range=GRID["C"], **options
    )
    assert by_size[0].mean() < by_size[1].mean()
    assert by_C[0].mean() < by_C[1].mean()


def test_permutation_test_score():
    *_, pvalue = model_selection.permutation_test_score(
        model, X, Z, cv=cv, n_permutations=4
    )
    assert pvalue == 0.2


def test_halving_needs_an_integer_min_resources():
    search = model_selection.HalvingGridSearchCV(
        model, GRID, cv=cv, scoring=scorer, random_state=0
    )
    with pytest.raises(ValueError, match="1d array"):
        search.fit(X, Z)
    assert search.set_params(min_resources=60).fit(X, Z).best_params_ == {"C": 1.0}


@pytest.mark.filterwarnings("error")
def test_rfe_needs_classes():
    with pytest.warns(UserWarning, match=r"classes=list\(y.columns\)"):
        feature_selection.RFE(model).fit(X, Z)
    feature_selection.RFE(model).fit(X, Z.to_numpy())
    assert is_accurate(feature_selection.RFE(named, n_features_to_select=3).fit(X, Z))


def test_rfecv_needs_classes_and_our_scorer():
    with pytest.raises(ValueError, match="mix of"):
        feature_selection.RFECV(named, cv=cv).fit(X, Z)
    selector = feature_selection.RFECV(named, cv=cv, scoring=scorer).fit(X, Z)
    assert list(selector.support_) == SIGNAL
    assert is_accurate(selector)
    assert scorer(selector, X, Z) > -0.2


def test_sequential_feature_selector():
    selector = feature_selection.SequentialFeatureSelector(
        model, n_features_to_select=3, cv=cv, scoring=scorer
    )
    assert list(selector.fit(X, Z).get_support()) == SIGNAL


# Tools to replace with ours.


def test_stratified_splits_refuse_candidates():
    with pytest.raises(ValueError, match="multilabel-indicator"):
        next(model_selection.StratifiedKFold().split(X, Z))
    with pytest.raises(ValueError, match="least populated"):
        model_selection.train_test_split(
            X, Z, stratify=Z.assign(fir=np.arange(120) == 0).astype(int)
        )


def test_cross_val_predict_erases_a_column_of_ones():
    labels = Z.assign(yew=1)
    theirs = model_selection.cross_val_predict(
        model, X, labels, method="predict_proba", params={}
    )
    assert theirs[:, 3].max() < 0.01
    assert WeakLogisticRegression().fit(X, labels).predict_proba(X)[:, 3].min() > 0.1


def test_named_scorers_and_metrics_refuse_or_misread_candidates(fitted):
    with pytest.raises(ValueError, match="mix of"):
        sklearn.metrics.get_scorer("accuracy")(fitted, X, Z)
    for metric in (confusion_matrix, classification_report):
        with pytest.raises(ValueError, match="mix of"):
            metric(Z, fitted.predict(X))
    # A perfect prediction costs nothing here, and much when all candidates count.
    assert sklearn.metrics.log_loss(Z.to_numpy(), np.eye(3)[y]) > 10


# Tools that cannot work.


@pytest.mark.parametrize(
    "tool",
    [
        ensemble.BaggingClassifier(model),
        ensemble.AdaBoostClassifier(model),
        ensemble.VotingClassifier([("weak", model)]),
        ensemble.StackingClassifier([("weak", model)]),
        CalibratedClassifierCV(model),
        model_selection.TunedThresholdClassifierCV(model),
        SelfTrainingClassifier(model),
        feature_selection.SelectKBest(k=2),
        TargetEncoder(),
    ],
    ids=lambda tool: type(tool).__name__,
)
def test_tools_that_need_one_class_a_row(tool):
    with pytest.raises(
        (ValueError, NotImplementedError), match="1d array|(?i:multilabel)"
    ):
        tool.fit(X, Z)


@pytest.mark.parametrize(
    "wrap",
    [
        ensemble.BaggingClassifier,
        lambda model: ensemble.VotingClassifier([("weak", model)]),
        lambda model: ensemble.StackingClassifier([("weak", model)]),
    ],
    ids=["bagging", "voting", "stacking"],
)
def test_ensembles_take_one_label_a_row_and_no_classes(wrap):
    assert is_accurate(wrap(model).fit(X, truth))
    with pytest.raises(ValueError, match="leave classes= out"):
        wrap(named).fit(X, truth)


def test_select_k_best_works_with_chi2():
    selector = feature_selection.SelectKBest(feature_selection.chi2, k=3)
    assert list(selector.fit(X.clip(0), Z).get_support()) == SIGNAL


def test_one_vs_rest_takes_every_candidate_as_true():
    assert OneVsRestClassifier(model).fit(X, Z).predict(X).sum(axis=1).max() > 1
