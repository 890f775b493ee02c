import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import brute_force as bf
from weaksk.inspection import ExpectedLossDisplay

Figure = pytest.importorskip("matplotlib.figure").Figure


def show(*args, **kwargs):
    ax = Figure().subplots()
    return ExpectedLossDisplay.from_matrices(bf.Y20, bf.M20, *args, ax=ax, **kwargs)


@pytest.mark.parametrize(("loss", "least"), [("square", 0.64005), ("log", 1.06038)])
def test_the_marks_and_the_surface_of_figure_1(loss, least):
    display = show(bf.ETA20, loss)
    assert display.values.min() == pytest.approx(least, abs=1e-3)
    assert_allclose(
        display.proba[display.values.argmin()], display.minimiser, atol=0.01
    )
    marks = {line.get_label(): line.get_xydata()[0] for line in display.ax_.lines}
    assert_allclose(marks["True posterior"], [0.35, 0.2 * np.sqrt(3)])
    assert_allclose(marks["Minimiser"], [0.41, 0.125 * np.sqrt(3)])


def test_names_stay_text_and_the_style_can_be_changed():
    names = [r"$\notmaths$", "<b>", "owl"]
    display = show(bf.ETA20, display_labels=names, colorbar=False, levels=3, colors="r")
    display.figure_.draw_without_rendering()
    assert [text.get_text() for text in display.ax_.texts] == names
    assert len(display.figure_.axes) == 1


def test_bad_input():
    with pytest.raises(ValueError, match="three classes only"):
        show([0.25] * 4)
    with pytest.raises(ValueError, match="unbounded below"):
        show([0.8, 0.1, 0.1], "log")
    with pytest.raises(ValueError, match="3 names"):
        show(bf.ETA20, display_labels=["wren"])
