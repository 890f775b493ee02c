import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk.mixing import Hedged
from weaksk.mixing._base import fitted_to


def test_blend_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = list(rng.normal(size=(3, 5000, 4)))
    truth = rng.multinomial(1, softmax(2 * scores[0] + 0.5 * scores[1], axis=1))
    Z = np.maximum(truth, rng.random(truth.shape) < 0.3)
    mixing, labels = fitted_to(Hedged(0), Z)
    weights = EStep(Sample(None, labels, np.ones(5000)), mixing).blend(scores)
    assert_allclose(weights, [2, 0.5, 0], atol=0.12)
