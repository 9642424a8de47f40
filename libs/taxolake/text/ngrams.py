"""TF-IDF vectors of words, word pairs and character n-grams."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

from taxolake.text import hash_table
from taxolake.text.batches import batches_of
from taxolake.text.hash_table import VALUE_MASK, find, home
from taxolake.text.intrinsics import prefetch
from taxolake.text.ngram_hashes import CONTEXT_TOKENS, WORD, Recipe, hash_field, room_for
from taxolake.text.normalise import character_kinds, code_points


class Vectors(NamedTuple):
    """A CSR matrix's three arrays, and the share of each text that the vocabulary has: 0 without any of its words."""

    values: np.ndarray
    features: np.ndarray
    offsets: np.ndarray
    known: np.ndarray


@dataclass(frozen=True)
class NgramCounts:
    """In how many texts each n-gram occurs. Counts of parts add up exactly, whatever the parts."""

    hashes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], recipe: Recipe) -> "NgramCounts":
        return cls.of_hashes(_hash_texts(texts, recipe)[1])

    @classmethod
    def of_hashes(cls, hashes: np.ndarray) -> "NgramCounts":
        hashes, counts = np.unique(hashes, return_counts=True)
        return cls(hashes, counts.astype(np.int32))

    @classmethod
    def sum(cls, parts: Iterable["NgramCounts"]) -> "NgramCounts":
        total = NgramTotal()
        for part in parts:
            total.add(part)
        return total.counts()


class NgramTotal:
    """Merges whenever the parts that wait outgrow the total, so time stays near linear and memory near its size."""

    def __init__(self) -> None:
        self.parts = [NgramCounts(np.empty(0, np.uint32), np.empty(0, np.int32))]

    def add(self, part: NgramCounts) -> None:
        self.parts.append(part)
        if sum(len(other.hashes) for other in self.parts[1:]) > 2 * len(self.parts[0].hashes):
            self.parts = [self.counts()]

    def counts(self) -> NgramCounts:
        parts = [part for part in self.parts if len(part.hashes)] or self.parts[:1]
        if len(parts) == 1:
            return parts[0]
        packed = np.concatenate([part.hashes.astype(np.uint64) << 32 | part.counts.astype(np.uint64) for part in parts])
        packed.sort()
        hashes = (packed >> 32).astype(np.uint32)
        starts = np.flatnonzero(np.diff(hashes, prepend=np.uint32(0)))
        return NgramCounts(hashes[starts], np.add.reduceat(packed.astype(np.int32), starts, dtype=np.int32))


@dataclass(frozen=True)
class Ngrams:
    """The vocabulary. Features are numbered from the most frequent, so that those most used lie together in memory."""

    recipe: Recipe
    table: np.ndarray
    """From hash to feature."""
    weights: np.ndarray
    """For each feature, its IDF times the weight of its kind; then, for an unseen n-gram of each kind, the same."""

    @classmethod
    def fit(cls, seen: NgramCounts, texts: int, recipe: Recipe, limit: int) -> "Ngrams":
        order = np.argsort(-seen.counts, kind="stable")[:limit]
        hashes = seen.hashes[order]
        table = np.zeros(hash_table.slots_for(len(hashes)), np.int64)
        hash_table.build(hashes, np.arange(len(hashes), dtype=np.uint32), table)
        kinds = np.r_[hashes & 3, np.arange(4)]
        idf = 1 + np.log((1 + texts) / (1 + np.r_[seen.counts[order], np.ones(4)]))
        return cls(recipe, table, (idf * recipe.kind_weights[kinds]).astype(np.float32))

    def without(self, hashes: np.ndarray) -> "Ngrams":
        """The same features, but for those of some n-grams, which then count as unseen."""
        entries = self.table[self.table != 0]
        entries = entries[~np.isin((entries >> 32).astype(np.uint32), hashes, assume_unique=True)]
        table = np.zeros_like(self.table)
        hash_table.build((entries >> 32).astype(np.uint32), entries.astype(np.uint32), table)
        return replace(self, table=table)

    @property
    def width(self) -> int:
        return len(self.weights) - 4

    def vectorise(self, texts: Sequence[str]) -> Vectors:
        offsets, hashes, strengths = _hash_texts(texts, self.recipe)
        features, known = hashes.view(np.int32), np.empty(len(texts), np.float32)
        _weigh(offsets, hashes, features, strengths, self.table, self.weights, known)
        return Vectors(strengths[: offsets[-1]], features[: offsets[-1]], offsets, known)

    def matrix(self, texts: list[str]) -> sparse.csr_array:
        """Of any number of texts, with little memory beside the result."""
        values, features, offsets = np.empty(0, np.float32), np.empty(0, np.int32), [np.zeros(1, np.int64)]
        for batch in batches_of(texts):
            part, used = self.vectorise(batch), len(values)
            offsets.append(used + part.offsets[1:])
            for whole, piece in (values, part.values), (features, part.features):
                whole.resize(used + len(piece), refcheck=False)  # realloc moves pages without copying them
                whole[used:] = piece
        return sparse.csr_array(
            (values, features, np.concatenate(offsets).astype(np.int32)), shape=(len(texts), self.width)
        )


def _hash_texts(texts: Sequence[str], recipe: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points, starts = code_points(texts)
    return _distinct_ngrams(points, starts, character_kinds(), recipe)


@numba.njit(cache=True, nogil=True)
def _distinct_ngrams(
    points: np.ndarray, starts: np.ndarray, kinds: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's distinct hashes in CSR form, with a strength that grows slowly with their occurrences.

    An occurrence counts for less in a longer field, so that a description does not drown a name.
    """
    texts, widest = len(starts) - 1, 0
    for text in range(texts):
        widest = max(widest, starts[text + 1] - starts[text])
    field, tokens = np.empty(room_for(recipe, widest), np.uint32), np.empty((CONTEXT_TOKENS, 2), np.int64)
    seen, offsets = np.zeros(2 * len(field), np.int32), np.zeros(texts + 1, np.int64)
    room = room_for(recipe, len(points) + texts)
    hashes, strengths = np.empty(room, np.uint32), np.empty(room, np.float32)
    used = 0
    for text in range(texts):
        position, end = starts[text], starts[text + 1]
        size = 2 * room_for(recipe, end - position)
        while position < end:
            count, position = hash_field(points, position, end, kinds, recipe, tokens, field)
            share = np.float32(1 / max(count, 1))
            for key in field[:count]:
                # `seen` holds 1 + a place in `hashes`; places of earlier texts count as empty.
                slot = home(np.int64(key), size)
                while seen[slot] > offsets[text] and hashes[seen[slot] - 1] != key:
                    slot = slot + 1 if slot + 1 < size else 0
                if seen[slot] > offsets[text]:
                    strengths[seen[slot] - 1] += share
                else:
                    hashes[used], strengths[used], seen[slot] = key, share, used + 1
                    used += 1
        offsets[text + 1] = used
    return offsets, hashes[:used], np.sqrt(strengths[:used])


@numba.njit(cache=True, nogil=True)
def _weigh(
    offsets: np.ndarray,
    hashes: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    known: np.ndarray,
) -> None:
    """Turn hashes into features and strengths into values of unit length, in place.

    Unseen n-grams are dropped but count towards the length, so an unfamiliar text gets weak scores.
    """
    used, start = 0, 0
    for text in range(len(offsets) - 1):
        first, squares, known_squares, known_words = used, 0.0, 0.0, 0
        for i in range(start, offsets[text + 1]):
            if i + 16 < len(hashes):
                prefetch(table, home(np.int64(hashes[i + 16]), len(table)))
            key = np.int64(hashes[i])
            entry = table[find(table, 0, len(table), key)]
            value = values[i] * weights[entry & VALUE_MASK if entry else len(weights) - 4 + (key & 3)]
            squares += value * value
            if entry:
                known_squares += value * value
                known_words += key & 3 == WORD
                features[used], values[used] = entry & VALUE_MASK, value
                used += 1
        for i in range(first, used):
            values[i] *= np.float32(1 / np.sqrt(squares))
        known[text] = known_squares / squares if known_words else 0
        start, offsets[text + 1] = offsets[text + 1], used
