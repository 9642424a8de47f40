import numpy as np
from scipy import special

from taxolake.classify.calibration import OutcomeCalibration
from taxolake.classify.method import Candidates


def test_recovers_the_weights_that_generated_the_outcomes():
    random, weights = np.random.default_rng(0), np.array([2.0, -1.0, -0.5])
    evidence = random.normal(size=(20_000, 3, 2)).astype(np.float32)
    chances = special.softmax(np.c_[evidence @ weights[:2], np.full(20_000, weights[2])], axis=1)
    right = random.multinomial(1, chances)[:, :3].astype(bool).ravel()
    found = Candidates(np.arange(20_001) * 3, np.tile([0, 1, 2], 20_000), evidence.reshape(-1, 2), np.ones(20_000))
    fitted = OutcomeCalibration.fit(found, right, np.array([1.0, 0.0]), outcomes=10)
    np.testing.assert_allclose(fitted.weights, weights, atol=0.07)
    np.testing.assert_allclose(fitted.probabilities(found), chances[:, :3].ravel(), atol=0.03)
