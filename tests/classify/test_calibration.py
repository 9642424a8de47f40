import numpy as np
import pytest
from scipy import special

from taxolake.classify.acceptance import TrackRecord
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


def record(random, rows):
    confidence = random.beta(4, 0.6, rows)
    parent, luck = confidence + (1 - confidence) * random.random(rows), random.random(rows)
    return TrackRecord(confidence, luck < confidence, parent[:, None], (luck < parent)[:, None])


@pytest.mark.parametrize("precision", [0.9, 0.95, 0.99])
def test_thresholds_keep_their_promise_on_new_rows(precision):
    random = np.random.default_rng(1)
    new, kept = record(random, 100_000), []
    for _ in range(20):
        thresholds = record(random, 10_000).thresholds(precision)
        whole = new.confidence >= thresholds.whole
        backed_off = ~whole & (new.level_confidence[:, 0] >= thresholds.prefix)
        together = np.r_[new.right[whole], new.level_right[backed_off, 0]].mean()
        assert whole.mean() > 0.1
        assert min(together, new.right[whole].mean()) > precision - 0.01
        kept.append(min(together, new.right[whole].mean()) >= precision)
    assert np.mean(kept) >= 0.75


@pytest.mark.parametrize("rows", [0, 20])
def test_a_few_right_answers_promise_nothing(rows):
    sure, right = np.full((rows, 1), 0.999), np.ones((rows, 1), bool)
    assert TrackRecord(sure[:, 0], right[:, 0], sure, right).thresholds(0.95).accept_nothing
