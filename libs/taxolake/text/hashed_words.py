"""Texts as hashed words, for finding near-duplicates. Stored models depend on these hashes."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from taxolake.text.hash_table import VALUE_MASK, wrapping_product
from taxolake.text.normalise import DIGIT, IDEOGRAPH, LETTER, character_kinds, code_points

_SEED, _MULTIPLIER = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


class HashedWords(NamedTuple):
    """Text r has the words from `offsets[r]` to `offsets[r + 1]`. Words with a digit are left out."""

    offsets: np.ndarray
    words: np.ndarray
    fingerprints: np.ndarray
    """For each text, a 64-bit hash of all its words. Letter case, spacing and punctuation don't change it."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "HashedWords":
        return cls(*_hash_words(*code_points(texts), character_kinds()))

    @classmethod
    def concatenate(cls, parts: Sequence["HashedWords"]) -> "HashedWords":
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        words, fingerprints = [part.words for part in parts], [part.fingerprints for part in parts]
        return cls(np.r_[0, np.cumsum(sizes)], np.concatenate(words), np.concatenate(fingerprints))

    @property
    def rows(self) -> np.ndarray:
        """For each of `words`, its text."""
        return np.repeat(np.arange(len(self.fingerprints)), np.diff(self.offsets))

    def filter(self, kept: np.ndarray) -> "HashedWords":
        """The texts that `kept` marks."""
        offsets = np.r_[0, np.cumsum(np.diff(self.offsets)[kept])]
        return HashedWords(offsets, self.words[kept[self.rows]], self.fingerprints[kept])

    def as_sets(self) -> "HashedWords":
        """With each text's words distinct and sorted."""
        pairs = np.sort(self.rows << 32 | self.words)
        pairs = pairs[np.diff(pairs, prepend=0) != 0]
        offsets = np.searchsorted(pairs >> 32, np.arange(len(self.offsets)))
        return HashedWords(offsets, pairs.astype(np.uint32), self.fingerprints)

    def hash_texts(self, kept: np.ndarray) -> np.ndarray:
        """For each text, a 64-bit hash of the words that `kept` marks, in their order."""
        return _hash_kept(self.offsets, self.words, kept)


@numba.njit(cache=True, nogil=True)
def _hash_words(points: np.ndarray, starts: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A word is a run of letters and digits, or one ideograph."""
    offsets, fingerprints = np.zeros(len(starts), np.int64), np.zeros(len(starts) - 1, np.int64)
    words, used = np.empty(len(points), np.uint32), 0
    for text in range(len(fingerprints)):
        position, end = starts[text], starts[text + 1]
        while position < end:
            start, kind = position, kinds[points[position]]
            position += 1
            if kind not in (LETTER, DIGIT, IDEOGRAPH):
                continue
            while kind != IDEOGRAPH and position < end and LETTER <= kinds[points[position]] <= DIGIT:
                position += 1
            word, has_digit = _SEED, False
            for at in range(start, position):
                word, has_digit = _mix(word, np.int64(points[at])), has_digit or kinds[points[at]] == DIGIT
            fingerprints[text] = _mix(fingerprints[text], word)
            if not has_digit:
                words[used] = (word & VALUE_MASK) or 1
                used += 1
        offsets[text + 1] = used
    return offsets, words[:used].copy(), fingerprints


@numba.njit(cache=True, nogil=True)
def _hash_kept(offsets: np.ndarray, words: np.ndarray, kept: np.ndarray) -> np.ndarray:
    hashes = np.full(len(offsets) - 1, _SEED, np.int64)
    for text in range(len(hashes)):
        for at in range(offsets[text], offsets[text + 1]):
            if kept[at]:
                hashes[text] = _mix(hashes[text], np.int64(words[at]))
    return hashes


@numba.njit
def _mix(state: int, value: int) -> int:
    product = wrapping_product(state ^ value, _MULTIPLIER)
    return product ^ (product >> 32 & VALUE_MASK)
