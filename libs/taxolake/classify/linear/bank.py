"""Many sparse linear models, packed for fast scoring."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numba
import numpy as np
from numba import uint64
from scipy import sparse

from taxolake.errors import TaxolakeError
from taxolake.text import hash_table
from taxolake.text.hash_table import VALUE_MASK, find, home
from taxolake.text.intrinsics import LANES, add_scaled, load_lanes, load_short_lanes, prefetch, store_lanes
from taxolake.text.ngrams import Vectors

if TYPE_CHECKING:
    from taxolake.lake.shipping import Shipped

WEIGHT_UNIT = 1 / 1024
MAX_OUTPUTS = 2**15
"""Of one model: an entry holds its output in 16 bits, beside a weight of 16 bits."""
DENSE_SHARE = 4
"""A feature with weights for one output in so many is stored with all of them: that scores a whole block at once."""
DENSE = -1


def check_outputs(widths: Sequence[int]) -> None:
    if max(widths, default=0) > MAX_OUTPUTS:
        raise TaxolakeError(f"A category has {max(widths):,} children, over the limit of {MAX_OUTPUTS:,}.")


class Weights(NamedTuple):
    """A model, or some outputs of one, on its way from a task to the bank."""

    cells: np.ndarray
    """Sorted. Each holds a feature in its upper 32 bits, then an output in 16, then a weight in 16."""
    intercepts: np.ndarray

    @classmethod
    def of(cls, weights: sparse.coo_array, intercepts: np.ndarray) -> "Weights":
        """From weights of features by outputs, without duplicates."""
        units = np.clip(np.rint(weights.data / WEIGHT_UNIT), -(2**15), 2**15 - 1).astype(np.int64)
        cells = weights.row.astype(np.int64) << 32 | weights.col.astype(np.int64) << 16 | units & 0xFFFF
        return cls(np.sort(cells), intercepts.astype(np.float32))

    @classmethod
    def side_by_side(cls, parts: Sequence["Weights"]) -> "Weights":
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.intercepts) for part in parts)])
        cells = np.concatenate([part.cells + (first << 16) for part, first in zip(parts, firsts, strict=False)])
        return cls(np.sort(cells), np.concatenate([part.intercepts for part in parts]))

    @classmethod
    def mean(cls, shards: Sequence["Weights"], min_weight: float) -> "Weights":
        if len(shards) == 1:
            return shards[0]
        cells = np.sort(np.concatenate([shard.cells for shard in shards]))
        starts = np.flatnonzero(np.diff(cells >> 16, prepend=-1))
        units = np.rint(np.add.reduceat(cells.astype(np.int16), starts, dtype=np.int64) / len(shards)).astype(np.int64)
        kept = np.abs(units) * WEIGHT_UNIT > min_weight / np.sqrt(len(shards))
        return cls(
            (cells[starts] >> 16 << 16 | units & 0xFFFF)[kept], np.mean([shard.intercepts for shard in shards], axis=0)
        )


@dataclass(frozen=True)
class Bank:
    """Models end to end. Row m of `starts` says where model m begins in each of the other arrays."""

    starts: np.ndarray
    tables: np.ndarray
    """A hash table for each model, from 1 + a feature to its place among the model's entries."""
    entries: np.ndarray
    """For each feature of a model: the number of its weights, then each as an output and a weight of 16 bits. Or
    DENSE, then a weight of 16 bits for every output, in whole blocks of LANES."""
    intercepts: np.ndarray

    @classmethod
    def of(cls, models: Sequence[Weights]) -> "Bank":
        sizes = []
        for model in models:
            features, entries = _measure(model.cells, len(model.intercepts))
            sizes.append((hash_table.slots_for(features), entries, len(model.intercepts)))
        starts = np.cumsum([(0, 0, 0), *sizes], axis=0)
        bank = cls(starts, *(np.zeros(size, kind) for size, kind in zip(starts[-1], ("i8", "i4", "f4"), strict=True)))
        for number, model in enumerate(models):
            place = bank.part(number, number + 1)
            _pack(model.cells, len(model.intercepts), place.tables, place.entries)
            place.intercepts[:] = model.intercepts
        return bank

    def part(self, first: int, last: int) -> "Bank":
        arrays = zip((self.tables, self.entries, self.intercepts), self.starts[first], self.starts[last], strict=True)
        return Bank(
            self.starts[first : last + 1] - self.starts[first], *(array[start:end] for array, start, end in arrays)
        )

    def in_shards(self, max_bytes: int, ship: Callable[["Bank"], "Shipped[Bank]"]) -> "Bank | ShardedBank":
        """A model is never cut, so one that is larger than `max_bytes` makes a larger shard."""
        ends, firsts = self.starts @ [8, 4, 4], [0]
        if ends[-1] <= max_bytes:
            return self
        while firsts[-1] < len(ends) - 1:
            firsts.append(max(firsts[-1] + 1, int(np.searchsorted(ends, ends[firsts[-1]] + max_bytes, "right")) - 1))
        return ShardedBank(firsts, [ship(self.part(first, last)) for first, last in itertools.pairwise(firsts)])

    def score(self, x: Vectors, rows: np.ndarray, models: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
        """For each pair of a row of `x` and a model, write the model's scores to `out` from the pair's place on."""
        order = np.argsort(models, kind="stable")  # one model after another, while it is in the cache
        _score(*x[:3], self.starts, self.tables, self.entries, self.intercepts, rows, models, places, order, out)


@dataclass(frozen=True)
class ShardedBank:
    firsts: list[int]
    shards: list["Shipped[Bank]"]

    def score(self, x: Vectors, rows: np.ndarray, models: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
        for shard, (first, last) in zip(self.shards, itertools.pairwise(self.firsts), strict=True):
            if (inside := (first <= models) & (models < last)).any():
                shard.load().score(x, rows[inside], models[inside] - first, places[inside], out)


@numba.njit
def _feature_at(cells: np.ndarray, start: int, outputs: int) -> tuple[int, bool, int]:
    """Where the cells of the feature at `start` end, whether it is stored dense, and the entries that it takes."""
    end, padded = start + 1, -(-outputs // LANES) * LANES
    while end < len(cells) and cells[end] >> 32 == cells[start] >> 32:
        end += 1
    dense = DENSE_SHARE * (end - start) >= padded
    return end, dense, 1 + (padded // 2 if dense else end - start)


@numba.njit(cache=True)
def _measure(cells: np.ndarray, outputs: int) -> tuple[int, int]:
    start = features = entries = 0
    while start < len(cells):
        start, _, size = _feature_at(cells, start, outputs)
        features, entries = features + 1, entries + size
    return features, entries


@numba.njit(cache=True)
def _pack(cells: np.ndarray, outputs: int, table: np.ndarray, entries: np.ndarray) -> None:
    start = used = 0
    shorts = entries.view(np.int16)
    while start < len(cells):
        key, (end, dense, size) = (cells[start] >> 32) + 1, _feature_at(cells, start, outputs)
        table[find(table, 0, len(table), key)] = key << 32 | used
        entries[used] = DENSE if dense else end - start
        for i in range(start, end):
            if dense:
                shorts[2 * (used + 1) + (cells[i] >> 16 & 0xFFFF)] = cells[i] & 0xFFFF
            else:
                entries[used + 1 + i - start] = cells[i] & 0x7FFFFFFF
        start, used = end, used + size


@numba.njit(cache=True, nogil=True)
def _score(
    values: np.ndarray,
    features: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    tables: np.ndarray,
    entries: np.ndarray,
    intercepts: np.ndarray,
    rows: np.ndarray,
    models: np.ndarray,
    places: np.ndarray,
    order: np.ndarray,
    out: np.ndarray,
) -> None:
    """Several sweeps over a row's features, so that the cache misses of each sweep overlap."""
    longest = 1
    for row in rows:
        longest = max(longest, offsets[row + 1] - offsets[row] + 1)
    found, dense = np.empty(longest, np.int64), np.empty(longest, np.int64)
    factors, dense_factors = np.empty(longest, np.float32), np.empty(longest, np.float32)
    scores, zeros = np.empty(MAX_OUTPUTS, np.float32), np.zeros(LANES, np.float32)
    for pair in order:
        model, first, last = models[pair], offsets[rows[pair]], offsets[rows[pair] + 1]
        table, size = starts[model, 0], starts[model + 1, 0] - starts[model, 0]
        outputs, hits, sparse_hits, dense_hits = starts[model + 1, 2] - starts[model, 2], 0, 0, 0
        store_lanes(scores, (outputs - 1) // LANES * LANES, load_lanes(zeros, 0))
        for output in range(outputs):
            scores[uint64(output)] = intercepts[uint64(starts[model, 2] + output)]
        for i in range(first, last):
            prefetch(tables, table + home(np.int64(features[uint64(i)]) + 1, size))
        for i in range(first, last):
            slot = tables[uint64(find(tables, table, size, np.int64(features[uint64(i)]) + 1))]
            at = starts[model, 1] + (slot & VALUE_MASK)
            prefetch(entries, at)
            prefetch(entries, at + LANES // 2)
            found[uint64(hits)], factors[uint64(hits)] = at, values[uint64(i)] * np.float32(WEIGHT_UNIT)
            hits += slot != 0
        for i in range(hits):  # sorts them into two lists without a branch, which would often be mispredicted
            at, factor = found[uint64(i)], factors[uint64(i)]
            found[uint64(sparse_hits)], factors[uint64(sparse_hits)] = at, factor
            dense[uint64(dense_hits)], dense_factors[uint64(dense_hits)] = at + 1, factor
            dense_hits += entries[uint64(at)] == DENSE
            sparse_hits = i + 1 - dense_hits
        for block in range(0, outputs, LANES):
            total = load_lanes(scores, block)
            for i in range(dense_hits):
                weights = load_short_lanes(entries, dense[uint64(i)] + block // 2)
                total = add_scaled(total, dense_factors[uint64(i)], weights)
            store_lanes(scores, block, total)
        for i in range(sparse_hits):
            at, factor = found[uint64(i)], factors[uint64(i)]
            for j in range(uint64(at + 1), uint64(at + 1 + entries[uint64(at)])):
                scores[np.uint32(entries[j] >> 16)] += factor * np.float32(np.int16(entries[j]))
        for output in range(outputs):
            out[uint64(places[pair] + output)] = scores[uint64(output)]
