import pickle
import warnings
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import loguniform
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tests.common import blobs
from weaksk import WeakKernelLogisticRegression, WeakLinearClassifier, mixing
from weaksk import WeakLogisticRegression as Model
from weaksk.model_selection import (
    WeakGridSearchCV,
    WeakRandomizedSearchCV,
    WeakStratifiedGroupKFold,
    WeakStratifiedKFold,
    cross_val_predict,
    get_scorer,
)

X, Z, y = blobs(90, spread=2)
GRID = {"C": [1e-4, 1.0]}
FOLDS = list(KFold(2).split(X))
LOG_LOSS = get_scorer("neg_weak_log_loss")


def pipeline():
    return Pipeline([("scale", StandardScaler()), ("model", Model(tol=1e-8))])


def spy(cls, method):
    return mock.patch.object(
        cls, method, autospec=True, side_effect=getattr(cls, method)
    )


def assert_same_search(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param_"):
            assert repr(ours.cv_results_[key].tolist()) == repr(expected.tolist())
        elif "test" in key or "train" in key:
            assert_allclose(ours.cv_results_[key], expected, atol=2e-3, err_msg=key)
    fitted = [{k for k in vars(each) if k[-1] == "_"} for each in (ours, theirs)]
    assert fitted[0] == fitted[1]
    assert getattr(ours, "best_index_", None) == getattr(theirs, "best_index_", None)


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": LOG_LOSS, "return_train_score": True},
        {"scoring": {"a": LOG_LOSS, "b": get_scorer("roc_auc")}, "refit": "a"},
        {"scoring": lambda m, X, y: {"a": LOG_LOSS(m, X, y)}, "refit": False},
        {"scoring": LOG_LOSS, "refit": lambda results: 1},
    ],
)
def test_results_are_those_of_scikit_learn(options):
    grid = [
        {"model__C": [1.0, 0.01], "scale": [MinMaxScaler(), "passthrough"]},
        {"model": [Model(C=0.1), Model(C=0.3)], "scale__with_mean": [False]},
    ]
    frame = pd.DataFrame(X, columns=list("pqrs"))
    ours, theirs = (
        search(pipeline(), grid, cv=FOLDS, **options).fit(frame, Z)
        for search in (WeakGridSearchCV, GridSearchCV)
    )
    assert_same_search(ours, theirs)
    if ours.refit:
        saved = pickle.loads(pickle.dumps(ours.best_estimator_))
        assert_array_equal(saved.predict_proba(frame), theirs.predict_proba(frame))
        assert ours.score(frame, Z) == theirs.score(frame, Z)


def test_randomized_search_draws_as_scikit_learn_does():
    options = {"n_iter": 3, "random_state": 0, "cv": FOLDS}
    model, laws = Model(tol=1e-8), {"C": loguniform(1e-3, 1)}
    with joblib.parallel_config("threading"):
        ours = WeakRandomizedSearchCV(model, laws, n_jobs=2, **options).fit(X, Z)
    theirs = RandomizedSearchCV(model, laws, scoring=LOG_LOSS, **options).fit(X, Z)
    assert_same_search(ours, theirs)


def test_a_precomputed_kernel_is_cut_both_ways():
    given, named = (
        WeakGridSearchCV(WeakKernelLogisticRegression(kernel=kernel), GRID, cv=2)
        .fit(data, Z)
        .best_score_
        for kernel, data in (("precomputed", X @ X.T), ("linear", X))
    )
    assert given == pytest.approx(named, abs=0.01)


@pytest.mark.parametrize(
    "labels",
    [sparse.csr_array(Z), [set(np.flatnonzero(row)) for row in Z], pd.DataFrame(Z)],
    ids=["sparse", "sets", "frame"],
)
def test_default_folds_are_shuffled_and_stratified(labels):
    cv = WeakStratifiedKFold(5, shuffle=True, random_state=0)
    expected = GridSearchCV(Model(), {}, scoring=LOG_LOSS, cv=cv).fit(X, Z)
    assert_same_search(WeakGridSearchCV(Model(), {}).fit(X, labels), expected)


def test_every_fold_knows_a_class_with_one_row():
    labels, named = np.r_[7, y[1:]], Model(classes=[0, 1, 2, 7])
    with warnings.catch_warnings(action="ignore"):
        search = WeakGridSearchCV(Model(), {}, cv=FOLDS).fit(X, labels)
        theirs = GridSearchCV(named, {}, cv=FOLDS, scoring=LOG_LOSS).fit(X, labels)
    assert_same_search(search, theirs)
    assert search.best_estimator_.classes is None


def test_each_fold_shares_its_transformer_and_its_path():
    grid = {"model__C": [0.1, 1, 10], "model__fit_intercept": [True, False]}
    with spy(StandardScaler, "fit") as scale, spy(Model, "fit_path") as path:
        WeakGridSearchCV(pipeline(), grid, cv=2, refit=False).fit(X, Z)
    assert (scale.call_count, path.call_count) == (2, 4)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_groups_and_answers_reach_a_pipeline_and_the_score(routing):
    rows = np.arange(len(X))
    weight, groups = 1 + rows % 3, rows // 5
    checked = np.where(rows % 4, None, y)
    known = np.where(rows[:, None] % 4, Z, np.eye(3, dtype=int)[y])
    search = WeakGridSearchCV(make_pipeline(Model()), {}, cv=2)
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(X, Z, weight, groups, checked)
    cv = WeakStratifiedGroupKFold(2, shuffle=True, random_state=0)
    for k, (a, b) in enumerate(cv.split(X, Z, groups)):
        model = Model().fit(X[a], Z[a], weight[a], groups[a], checked[a])
        expected = LOG_LOSS(model, X[b], known[b], weight[b])
        assert search.cv_results_[f"split{k}_test_score"] == pytest.approx(expected)
    model = Model().fit(X, Z, weight, groups, checked)
    assert_allclose(search.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("routing", [False, True])
def test_the_search_can_be_nested(routing):
    search = make_pipeline(WeakGridSearchCV(Model(), GRID, cv=2))
    given = {
        "groups": np.arange(90) // 5,
        "checked": np.where(np.arange(90) % 9, None, y),
    }
    with (
        sklearn.config_context(enable_metadata_routing=routing),
        spy(Model, "fit_path") as path,
    ):
        cross_val_predict(search, X, Z, cv=2, **given)
    assert set(path.call_args.kwargs) == set(given)


def test_prefixed_parameters_are_cut_by_fold():
    weight, search = 1 + np.arange(90) % 3, WeakGridSearchCV(pipeline(), {}, cv=FOLDS)
    expected = np.mean(
        [
            LOG_LOSS(pipeline().fit(X[a], Z[a], model__sample_weight=weight[a]), *held)
            for a, b in FOLDS
            for held in [(X[b], Z[b])]
        ]
    )
    assert search.fit(X, Z, model__sample_weight=weight).best_score_ == expected


VOTES = np.column_stack(
    [mixing.NoisyLabels(0.2).sample(y, 3, seed).argmax(axis=1) for seed in range(3)]
)


@pytest.mark.filterwarnings("ignore:The rates of .* cannot be identified")
@pytest.mark.parametrize(
    ("model", "labels", "name"),
    [
        (Model(mixing=mixing.Annotators()), VOTES, "neg_weak_log_loss"),
        (Model(mixing=mixing.NoisyLabels()), VOTES[:, 0], "neg_weak_log_loss"),
        (Model(mixing=mixing.Bags()), Z, "neg_weak_log_loss"),
        (Model(mixing=mixing.SoftLabels()), Z / Z.sum(1)[:, None], "neg_virtual_brier"),
    ],
)
def test_labels_are_read_and_scored_by_the_estimators_mixing(model, labels, name):
    search = WeakGridSearchCV(model, GRID, cv=WeakStratifiedKFold(2)).fit(X, labels)
    assert search.best_params_ == {"C": 1.0}
    assert search.score(X, labels) == get_scorer(name, model.mixing)(search, X, labels)


def test_a_loss_without_probabilities_is_tuned_too():
    model = WeakLinearClassifier("ova_hinge")
    search = WeakGridSearchCV(model, {"C": [0.1, 1]}, cv=2).fit(X, Z)
    assert search.score(X, y) == pytest.approx(np.mean(search.predict(X) == y))


def test_a_noise_rate_is_chosen_by_its_own_likelihood():
    X, _, y = blobs(1500, spread=4)
    noisy = mixing.NoisyLabels(0.3).sample(y, 3, 0).argmax(axis=1)
    model, grid = Model(mixing=mixing.NoisyLabels(0.05)), {"mixing__rate": [0.05, 0.3]}
    search = WeakGridSearchCV(model, grid, cv=2).fit(X, noisy)
    assert search.best_params_ == {"mixing__rate": 0.3}


def test_scikit_learns_scorers_and_estimators_serve_for_ordinary_labels():
    ours, theirs = (
        search(
            GaussianNB(), {"var_smoothing": [1, 0]}, scoring="neg_log_loss", cv=FOLDS
        ).fit(X, y)
        for search in (WeakGridSearchCV, GridSearchCV)
    )
    assert_same_search(ours, theirs)


def test_a_failed_candidate_is_reported_and_spares_its_path():
    search = WeakGridSearchCV(Model(), {"C": [-1, 1e-4, 1]}, cv=2)
    with (
        pytest.warns(UserWarning, match="non-finite"),
        pytest.warns(FitFailedWarning, match="(?s)2 fits failed out of .* 6.*C must"),
    ):
        search.fit(X, Z)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]
    with pytest.raises(ValueError, match="^C must be"):
        search.set_params(error_score="raise").fit(X, Z)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": {"C": [-1]}}, "All the 2 fits failed"),
        ({"param_grid": {"c": [1]}}, "Invalid parameter 'c'"),
        ({"param_grid": []}, "no candidate"),
        ({"scoring": "f1"}, "^.f1. needs two classes"),
        ({"scoring": "neg_log_loss"}, "need one class a row"),
        ({"scoring": ["f1_macro", "roc_auc"]}, "refit must name one of"),
        ({"cv": 1}, "cv must be"),
        ({"cv": []}, "no fold"),
        ({"error_score": "skip"}, "error_score must be"),
    ],
)
@pytest.mark.filterwarnings("ignore:Scoring failed")
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        WeakGridSearchCV(Model(), GRID, cv=2).set_params(**options).fit(X, Z)


def test_progress_is_shown_on_request(capsys):
    search = WeakGridSearchCV(Model(), GRID, cv=2).fit(X, Z)
    assert not capsys.readouterr().err
    search.set_params(verbose=1).fit(X, Z)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    search = WeakGridSearchCV(Model(), {"C": [1]}, cv=2)
    results = check_estimator(search, on_fail=None)
    failed = [r for r in results if r["status"] == "failed"]
    assert not {r["check_name"]: r["exception"] for r in failed}
