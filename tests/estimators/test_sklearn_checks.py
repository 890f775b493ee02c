import pytest
from sklearn.utils.estimator_checks import check_estimator

from tests.common import INEXACT_WEIGHTS, all_estimators, name_of
from weaksk import WeakKernelSVC, WeakLinearClassifier
from weaksk.losses._names import LOSSES

VARIANTS = [
    *(WeakLinearClassifier(loss) for loss in LOSSES),
    WeakLinearClassifier(solver="subgradient"),
    WeakKernelSVC("ova_hinge"),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", all_estimators() + VARIANTS, ids=repr)
def test_check_estimator(estimator):
    expected = {}
    if reason := INEXACT_WEIGHTS.get(name_of(estimator)):
        expected = {
            f"check_sample_weight_equivalence_on_{kind}_data": reason
            for kind in ("dense", "sparse")
        }
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    assert len(results) > 40
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] == "failed"
    }
    assert not failed
