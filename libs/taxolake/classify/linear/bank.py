"""Many sparse linear models, packed for fast scoring."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numba
import numpy as np
from scipy import sparse

from taxolake.text import hash_table
from taxolake.text.hash_table import VALUE_MASK, find, home
from taxolake.text.intrinsics import prefetch
from taxolake.text.ngrams import Vectors

if TYPE_CHECKING:
    from taxolake.lake.shipping import Shipped

WEIGHT_UNIT = 1 / 1024
MAX_OUTPUTS = 2**15
"""Of one model: an entry holds its output in 16 bits, beside a weight of 16 bits."""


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
    """For each feature of a model: the number of its weights, then each as an output and a weight of 16 bits."""
    intercepts: np.ndarray

    @classmethod
    def of(cls, models: Sequence[Weights]) -> "Bank":
        features = [int(np.count_nonzero(np.diff(model.cells >> 32, prepend=-1))) for model in models]
        sizes = [
            (hash_table.slots_for(count), count + len(model.cells), len(model.intercepts))
            for model, count in zip(models, features, strict=True)
        ]
        starts = np.cumsum([(0, 0, 0), *sizes], axis=0)
        bank = cls(starts, *(np.zeros(size, kind) for size, kind in zip(starts[-1], ("i8", "i4", "f4"), strict=True)))
        for number, model in enumerate(models):
            place = bank.part(number, number + 1)
            _pack(model.cells, place.tables, place.entries)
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


@numba.njit(cache=True)
def _pack(cells: np.ndarray, table: np.ndarray, entries: np.ndarray) -> None:
    used = head = 0
    for i in range(len(cells)):
        key = (cells[i] >> 32) + 1
        if i == 0 or cells[i] >> 32 != cells[i - 1] >> 32:
            table[find(table, 0, len(table), key)] = key << 32 | used
            head, used = used, used + 1
        entries[head] += 1
        entries[used] = cells[i] & 0x7FFFFFFF
        used += 1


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
    """Three sweeps over a row's features, so that the cache misses of each sweep overlap."""
    found = np.empty(np.diff(offsets).max(), np.int64)
    for pair in order:
        model, first, last = models[pair], offsets[rows[pair]], offsets[rows[pair] + 1]
        table, size = starts[model, 0], starts[model + 1, 0] - starts[model, 0]
        scores = out[places[pair] : places[pair] + starts[model + 1, 2] - starts[model, 2]]
        for output in range(len(scores)):
            scores[output] = intercepts[starts[model, 2] + output]
        for i in range(first, last):
            prefetch(tables, table + home(np.int64(features[i]) + 1, size))
        for i in range(first, last):
            slot = tables[find(tables, table, size, np.int64(features[i]) + 1)]
            found[i - first] = starts[model, 1] + (slot & VALUE_MASK) if slot else -1
            prefetch(entries, found[i - first])
        for i in range(first, last):
            at, value = found[i - first], values[i] * np.float32(WEIGHT_UNIT)
            if at >= 0:
                for j in range(np.uint64(at + 1), np.uint64(at + 1 + entries[at])):
                    scores[np.uint32(entries[j] >> 16)] += value * np.float32(np.int16(entries[j]))
