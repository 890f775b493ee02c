import io

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from tests.common import blobs
from weaksk import WeakLogisticRegression
from weaksk.inspection import ReliabilityDisplay
from weaksk.mixing import Annotators

Figure = pytest.importorskip("matplotlib.figure").Figure

TABLE = pd.DataFrame(
    {
        "kind": ["worker", "rule", "trusted", "worker"],
        "votes": [30.0, 20, 5, 0],
        "accuracy": [0.4, 0.7, 1, 0.6],
    },
    index=["$x^$", "long" * 20, 7, "idle"],
)


def names(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_labellers_are_ranked_and_their_names_stay_text():
    display = ReliabilityDisplay(TABLE).plot(Figure().subplots())
    display.figure_.savefig(io.BytesIO())
    assert names(display) == ["7", "long" * 5 + "lon…", "$x^$"]
    bars = sorted(display.ax_.patches, key=lambda bar: bar.get_y())
    assert [bar.get_width() for bar in bars] == [1, 0.7, 0.4]


def test_a_large_crowd_is_cut_to_the_busiest():
    display = ReliabilityDisplay(TABLE).plot(Figure().subplots(), max_labellers=1)
    assert names(display) == ["$x^$"]
    assert "1 busiest of 3" in display.ax_.get_ylabel()
    with pytest.raises(ValueError, match="max_labellers"):
        display.plot(max_labellers=0)


def test_from_a_pipeline():
    X, _, y = blobs()
    votes = pd.DataFrame({"careless": y[::-1], "a": y, "b": y})
    model = make_pipeline(WeakLogisticRegression(mixing=Annotators()))
    with pytest.raises(ValueError, match="Annotators"):
        ReliabilityDisplay.from_estimator(model)
    display = ReliabilityDisplay.from_estimator(
        model.fit(X, votes), ax=Figure().subplots()
    )
    assert names(display)[-1] == "careless"
