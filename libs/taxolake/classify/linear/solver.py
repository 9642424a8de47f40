"""One-against-rest linear SVMs with the squared hinge loss, by dual coordinate descent (Hsieh et al., 2008).

A block of LANES outputs is solved in one sweep over the rows, with each feature's weights in one cache line.
Blocks are independent, so a node's blocks may be solved in different tasks with the same result.
"""

import functools

import numba
import numpy as np
from scipy import sparse

from taxolake.text.intrinsics import LANES, add_scaled, load_lanes, prefetch, store_lanes

FULL_PASS_EVERY = 4
"""In between, a row sits out if it is no support vector and clears every margin."""


def solve(
    x: sparse.csr_array,
    positive: sparse.sparray,
    *,
    cost: float,
    passes: int,
    min_step: float,
    min_weight: float,
    seed: int,
    bias: float = 1.0,
    positive_weight: float = 1.0,
) -> tuple[sparse.coo_array, np.ndarray]:
    """The weights (features by outputs) and the intercepts, for the marks in `positive` (rows by outputs).

    The loss counts `cost` times for a negative row, and `positive_weight` times that for a positive one.
    """
    (rows, outputs), marks, blocks = positive.shape, positive.tocsc(), []
    local, shared, private, norms = _split_features(x.indptr, x.indices, x.data, _zeros(x.shape[1]))
    storage = np.empty((len(shared) + 2) * LANES, np.float32)
    weights = storage[-storage.ctypes.data % 64 // 4 :][: (len(shared) + 1) * LANES]  # aligned to cache lines
    for first in range(0, outputs, LANES):
        width = min(LANES, outputs - first)
        signs = np.zeros((rows, LANES), np.int8)
        signs[:, :width] = -1
        ends = marks.indptr[first : first + width + 1]
        signs[marks.indices[ends[0] : ends[-1]], np.repeat(np.arange(width), np.diff(ends))] = 1
        duals, intercepts = np.zeros(rows * LANES, np.float32), np.zeros(LANES, np.float32)
        weights[:] = 0
        _descend(
            (x.indptr, local, x.data),
            private,
            norms,
            signs,
            weights,
            intercepts,
            duals,
            (cost, cost * positive_weight),
            passes,
            min_step,
            bias,
            seed,
        )
        values, features, columns = _gather((x.indptr, x.indices, x.data), local, shared, weights, duals, min_weight)
        blocks.append((values, features, first + columns, intercepts[:width] * bias))
    values, features, columns, intercepts = map(np.concatenate, zip(*blocks, strict=True))
    return sparse.coo_array((values, (features, columns)), shape=(x.shape[1], outputs)), intercepts


@functools.lru_cache(maxsize=1)
def _zeros(features: int) -> np.ndarray:
    """Kept between nodes: a small node must not pay for the size of the whole vocabulary."""
    return np.zeros(features, np.int32)


@numba.njit(cache=True)
def _split_features(
    offsets: np.ndarray, features: np.ndarray, values: np.ndarray, number: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Number from 1 the features that occur in several rows, and give 0 to the rest.

    Most features occur in one row only. Their weights are that row's dual times its values, so they need no storage:
    their squared length (`private`) is enough. Also returns the shared features, and each row's squared length.
    `number` has a 0 for each feature, before and after.
    """
    local, count = np.empty(len(features), np.int32), 0
    for feature in features:
        number[np.uint32(feature)] += 1
        local[count] = feature
        count += number[np.uint32(feature)] == 2
    shared = local[:count].copy()
    if count > len(number) // 100:  # in the vocabulary's order, the most used lie together
        count = 0
        for feature in range(len(number)):
            if number[feature] > 1:
                shared[count], count = feature, count + 1
    for i in range(count):
        number[shared[i]] = -1 - i
    private, norms = np.zeros(len(offsets) - 1, np.float32), np.zeros(len(offsets) - 1, np.float32)
    for row in range(len(norms)):
        for i in range(offsets[row], offsets[row + 1]):
            local[i] = max(0, -number[np.uint32(features[i])])
            norms[row] += values[i] * values[i]
            private[row] += values[i] * values[i] * (local[i] == 0)
    for feature in features:
        number[np.uint32(feature)] = 0
    return local, shared, private, norms


@numba.njit(cache=True, error_model="numpy")
def _descend(
    x: tuple[np.ndarray, np.ndarray, np.ndarray],
    private: np.ndarray,
    norms: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    intercepts: np.ndarray,
    duals: np.ndarray,
    costs: tuple[float, float],
    passes: int,
    min_step: float,
    bias: float,
    seed: int,
) -> None:
    """Invariant: the weights are the sum of the rows times their signed duals, and those of local feature 0 are 0."""
    offsets, local, values = x
    negative_ridge, positive_ridge = np.float32(0.5 / costs[0]), np.float32(0.5 / costs[1])
    lift, least = np.float32(bias), np.float32(min_step)
    scores, steps, zeros = np.empty(LANES, np.float32), np.empty(LANES, np.float32), np.zeros(LANES, np.float32)
    order, active, state = np.empty(len(norms), np.int32), 0, np.int64(seed + 1)
    for sweep in range(passes):
        if sweep < 2 or sweep % FULL_PASS_EVERY == 0:
            active = len(order)
            for i in range(active):
                order[i] = i
        for i in range(active - 1, 0, -1):
            state = np.int64(np.uint64(state) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))
            j = (((state >> 33) & 0x7FFFFFFF) * (i + 1)) >> 31
            order[i], order[j] = order[j], order[i]
        kept = 0
        for turn in range(active):
            row, following, later = order[turn], order[min(turn + 1, active - 1)], order[min(turn + 3, active - 1)]
            prefetch(offsets, order[min(turn + 6, active - 1)])
            prefetch(duals, later * LANES)
            prefetch(signs, later * LANES)
            prefetch(private, later)
            prefetch(norms, later)
            for i in range(offsets[later], offsets[later + 1], LANES):
                prefetch(local, i)
                prefetch(values, i)
            for i in range(offsets[following], offsets[following + 1]):
                prefetch(weights, local[np.uint64(i)] * LANES)

            total = add_scaled(load_lanes(zeros, 0), lift, load_lanes(intercepts, 0))
            total = add_scaled(total, private[row], load_lanes(duals, row * LANES))
            for i in range(offsets[row], offsets[row + 1]):
                total = add_scaled(total, values[np.uint64(i)], load_lanes(weights, local[np.uint64(i)] * LANES))
            store_lanes(scores, 0, total)

            moved, unsettled, curvature = False, False, norms[row] + lift * lift
            for lane in range(LANES):
                sign = np.float32(signs[row, lane])
                ridge = positive_ridge if sign > 0 else negative_ridge
                dual, steps[lane] = sign * duals[row * LANES + lane], 0
                gradient = sign * scores[lane] - np.float32(1) + dual * ridge
                if sign != 0 and (dual > 0 or gradient < 0):
                    unsettled = True
                    step = max(-dual, -gradient / (curvature + ridge))
                    if abs(step) > least:
                        steps[lane], moved = sign * step, True
            if unsettled:
                order[kept] = row
                kept += 1
            if moved:
                change = load_lanes(steps, 0)
                store_lanes(duals, row * LANES, add_scaled(load_lanes(duals, row * LANES), np.float32(1), change))
                store_lanes(intercepts, 0, add_scaled(load_lanes(intercepts, 0), lift, change))
                for i in range(offsets[row], offsets[row + 1]):
                    at = local[np.uint64(i)] * LANES
                    store_lanes(weights, at, add_scaled(load_lanes(weights, at), values[np.uint64(i)], change))
                store_lanes(weights, 0, load_lanes(zeros, 0))
        active = kept


@numba.njit(cache=True)
def _gather(
    x: tuple[np.ndarray, np.ndarray, np.ndarray],
    local: np.ndarray,
    shared: np.ndarray,
    weights: np.ndarray,
    duals: np.ndarray,
    min_weight: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights larger than `min_weight`, with their features and lanes. The first round only counts them."""
    offsets, features, values = x
    kept, kept_features, lanes = np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int32)
    for store in (False, True):
        count = 0
        for at in range(LANES, len(weights)):
            if abs(weights[at]) > min_weight:
                if store:
                    kept[count], kept_features[count], lanes[count] = weights[at], shared[at // LANES - 1], at % LANES
                count += 1
        for at in range(len(duals)):
            if duals[at] != 0:
                for i in range(offsets[at // LANES], offsets[at // LANES + 1]):
                    if local[i] == 0 and abs(duals[at] * values[i]) > min_weight:
                        if store:
                            kept[count], kept_features[count], lanes[count] = (
                                duals[at] * values[i],
                                features[i],
                                at % LANES,
                            )
                        count += 1
        if not store:
            kept, kept_features, lanes = (
                np.empty(count, np.float32),
                np.empty(count, np.int32),
                np.empty(count, np.int32),
            )
    return kept, kept_features, lanes
