"""Telling which titles are variants of one product (a family) from their words alone.

A variant word, such as a size or a colour, is one that near-duplicates often disagree on. A title's family key is
its other words in their order, leaving out numbers and words that occur once, such as codes.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numba
import numpy as np

from taxolake.text import hash_table
from taxolake.text.hashed_words import HashedWords
from taxolake.text.ngrams import NgramCounts

NEAR_DUPLICATE = 0.65
"""The share of two texts' IDF that their common words must carry."""
VARIANT_SHARE = 1 / 3
"""Of the texts with a variant word, at least this share have a near-duplicate without it."""
SURE_VARIANT_SHARE = 0.7
"""Splitting must err towards grouping, but taking a row for a known product must not: `organic` may make another."""
CHANCE_MATCHES = 10
"""A key that more rows than this would have by chance names no product."""
BLOCKING_WORDS, NEIGHBOURS = 3, 12
"""A text is compared with so many others for each of its rarest words, which keeps the work linear."""


class Keys(NamedTuple):
    """For each text."""

    family: np.ndarray
    subfamily: np.ndarray
    """The key together with the text's rarest variant word or, if even that names no product, the whole text."""
    product: np.ndarray
    """The key together with the words that are not surely variant words."""
    is_minor: np.ndarray
    """Whether the key carries less than half of the text's IDF."""
    has_new_word: np.ndarray


@dataclass(frozen=True)
class FamilyKeys:
    table: np.ndarray
    """From the hash of each word that occurs more than once to its number, from 1. Any other word is number 0."""
    idf: np.ndarray
    variability: np.ndarray
    """For each word, the share of its texts that have a near-duplicate without it. For number 0, it is 1."""

    @classmethod
    def of(cls, words: NgramCounts, texts: int) -> "FamilyKeys":
        """From how many texts have each word. No word is a variant word yet."""
        repeated = words.counts > 1
        hashes, counts = words.hashes[repeated], np.r_[1, words.counts[repeated]]
        table = np.zeros(hash_table.slots_for(len(hashes)), np.int64)
        hash_table.build(hashes, np.arange(1, len(counts), dtype=np.uint32), table)
        return cls(table, np.log(texts / counts), (counts == 1).astype(float))

    def with_votes(self, texts: np.ndarray, votes: np.ndarray) -> "FamilyKeys":
        """From the totals of `vote`, by word number."""
        return replace(self, variability=np.maximum(self.variability, votes / (texts + 1)))

    def keys(self, texts: HashedWords) -> Keys:
        numbers, rows, count = hash_table.look_up(self.table, texts.words), texts.rows, len(texts.fingerprints)
        variability, idf = self.variability[numbers], self.idf[numbers]
        in_key = variability < VARIANT_SHARE
        key_idf = np.bincount(rows, idf * in_key, count)
        needed_idf = max(0, self.idf[0] - np.log(CHANCE_MATCHES))
        key, rarest = texts.hash_texts(in_key), _rarest_words(texts.offsets, numbers * ~in_key, self.idf, 1)[:, 0]
        # A product's own name passes for a variant word where other products differ from it in nothing else.
        subfamily = np.where(key_idf + self.idf[rarest] * (rarest > 0) > needed_idf, key ^ rarest, texts.fingerprints)
        family = np.where(key_idf > needed_idf, key, subfamily)
        return Keys(
            family=family,
            subfamily=subfamily,
            product=family + texts.hash_texts(variability < SURE_VARIANT_SHARE),
            is_minor=2 * key_idf < np.bincount(rows, idf, count),
            has_new_word=np.bincount(rows, numbers == 0, count) > 0,
        )

    def sample(self, sets: HashedWords, one_in: int) -> np.ndarray:
        """Marks some texts by their rarest word, which keeps near-duplicates together."""
        rarest = _rarest_words(sets.offsets, hash_table.look_up(self.table, sets.words), self.idf, 1)[:, 0]
        return (rarest + 1) % one_in == 0

    def vote(self, sets: HashedWords, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From all texts of some labels, as sets. The numbers of their words, once for each different text, and
        whether that text has a near-duplicate with the same label that lacks the word."""
        numbers, rows = hash_table.look_up(self.table, sets.words), sets.rows
        hashes = sets.hash_texts(np.ones(len(rows), bool))
        is_first = np.zeros(len(labels), bool)
        is_first[np.unique(hashes ^ labels, return_index=True)[1]] = True
        rarest = _rarest_words(sets.offsets, numbers, self.idf, BLOCKING_WORDS)
        members, rank = np.nonzero(rarest * is_first[:, None])
        blocks = labels[members] ^ rarest[members, rank]
        order = np.lexsort((hashes[members], rarest[members, (rank == 0).astype(int)], blocks))
        varies = _varying_words(sets.offsets, sets.words, self.idf[numbers], members[order], blocks[order])
        return numbers[is_first[rows]], varies[is_first[rows]]


@dataclass(frozen=True)
class KnownProducts:
    """The products of which a model has trained on several variants."""

    family_keys: FamilyKeys
    products: np.ndarray
    """Sorted, and not empty."""

    def contain(self, texts: list[str]) -> np.ndarray:
        """A new word may name a new product, so no text that has one counts as a variant."""
        keys = self.family_keys.keys(HashedWords.of(texts))
        places = np.searchsorted(self.products, keys.product) % len(self.products)
        return (self.products[places] == keys.product) & ~keys.has_new_word


@numba.njit(cache=True, nogil=True)
def _rarest_words(offsets: np.ndarray, numbers: np.ndarray, idf: np.ndarray, count: int) -> np.ndarray:
    """The numbers of each text's `count` rarest repeated words, from the rarest; 0 where a text has too few."""
    rarest = np.zeros((len(offsets) - 1, count), np.int64)
    for text, best in enumerate(rarest):
        for entry in range(offsets[text], offsets[text + 1]):
            number = numbers[entry]
            for rank in range(count):
                if number and (not best[rank] or idf[number] > idf[best[rank]]):
                    number, best[rank] = best[rank], number
    return rarest


@numba.njit(cache=True, nogil=True)
def _varying_words(
    offsets: np.ndarray, words: np.ndarray, idf: np.ndarray, members: np.ndarray, blocks: np.ndarray
) -> np.ndarray:
    """For each of `words`: whether a near-duplicate among its text's neighbours in a block lacks it."""
    varies, unshared = np.zeros(len(words), np.bool_), np.empty(len(words), np.int64)
    for place, text in enumerate(members):
        for neighbour in range(place + 1, min(place + 1 + NEIGHBOURS, len(members))):
            if blocks[neighbour] != blocks[place]:
                break
            left, left_end = offsets[text], offsets[text + 1]
            right, right_end = offsets[members[neighbour]], offsets[members[neighbour] + 1]
            common, different, count = 0.0, 0.0, 0
            while left < left_end or right < right_end:  # a merge of two sorted sets
                if left < left_end and right < right_end and words[left] == words[right]:
                    common += 2 * idf[left]
                    left, right = left + 1, right + 1
                    continue
                if right == right_end or (left < left_end and words[left] < words[right]):
                    unshared[count], left = left, left + 1
                else:
                    unshared[count], right = right, right + 1
                different += idf[unshared[count]]
                count += 1
            if common > NEAR_DUPLICATE * (common + different):
                for entry in unshared[:count]:
                    varies[entry] = True
    return varies
