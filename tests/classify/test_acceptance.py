from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats

from taxolake.classify.acceptance import TrackRecord, _lower_bound

CHANCES = {
    "mostly sure": lambda random, rows: random.beta(4, 0.6, rows),
    "hard": lambda random, rows: random.beta(1, 0.7, rows),
    "never sure": lambda random, rows: 0.96 * random.beta(1, 0.4, rows),
}


def record(random, chances, products, variants=1):
    """A product's variants are all right or all wrong."""
    confidence = CHANCES[chances](random, products)
    parent, luck = confidence + (1 - confidence) * random.random(products), random.random(products)
    columns = confidence, luck < confidence, parent[:, None], (luck < parent)[:, None], np.arange(products)
    return TrackRecord(*(np.repeat(column, variants, axis=0) for column in columns))


@pytest.mark.parametrize(
    ("chances", "precision", "products", "variants"),
    [
        ("mostly sure", 0.9, 500, 1),
        ("mostly sure", 0.95, 1000, 1),
        ("mostly sure", 0.95, 300, 8),
        ("mostly sure", 0.99, 3000, 1),
        ("hard", 0.95, 2000, 1),
        ("never sure", 0.95, 1000, 1),
    ],
)
def test_nine_in_ten_track_records_keep_their_promise_on_new_products(chances, precision, products, variants):
    random, kept, coverage = np.random.default_rng(1), [], []
    new = record(random, chances, 50_000)
    whole_chance, parent_chance = new.confidence, new.level_confidence[:, 0]
    for _ in range(200):
        thresholds = record(random, chances, products, variants).thresholds(precision)
        whole = whole_chance >= thresholds.whole
        accepted = np.r_[whole_chance[whole], parent_chance[~whole & (parent_chance >= thresholds.prefix)]]
        kept.append(all(part.sum() >= precision * len(part) for part in (whole_chance[whole], accepted)))
        coverage.append(len(accepted) / len(whole))
    assert np.mean(kept) >= 0.9
    assert np.mean(coverage) > 0.3


def test_a_run_of_luck_sets_no_threshold_where_no_row_is_sure_enough():
    confidence = np.linspace(0.94, 0.93, 2000)
    right = np.arange(2000) % 500 < 450
    assert (
        TrackRecord(confidence, right, np.zeros((2000, 1)), np.zeros((2000, 1), bool)).thresholds(0.95).accept_nothing
    )


@pytest.mark.parametrize(("products", "variants"), [(0, 1), (20, 1), (30, 100)])
def test_a_few_right_products_promise_nothing(products, variants):
    sure, right = np.full((products * variants, 1), 0.999), np.ones((products * variants, 1), bool)
    units = np.repeat(np.arange(products), variants)
    assert TrackRecord(sure[:, 0], right[:, 0], sure, right, units).thresholds(0.95).accept_nothing


def test_repeating_every_product_changes_no_threshold():
    once, repeated = (record(np.random.default_rng(2), "mostly sure", 1000, variants) for variants in (1, 5))
    assert astuple(once.thresholds(0.95)) == astuple(repeated.thresholds(0.95))
    assert replace(repeated, units=None).thresholds(0.95).whole < once.thresholds(0.95).whole


@pytest.mark.parametrize(("hits", "rows"), [(60, 60), (95, 100), (1900, 2000)])
def test_the_bound_agrees_with_scipy(hits, rows):
    interval = stats.binomtest(hits, rows, alternative="greater").proportion_ci(0.95, "wilsoncc")
    assert _lower_bound(hits, rows, rows, stats.norm.ppf(0.95)) == pytest.approx(interval.low)
