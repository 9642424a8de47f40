"""Random forests over a binary bag of words, as plain arrays: one forest, or one for each parent node."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numba
import numpy as np
from scipy import sparse

from taxolake.classify.papers.forest_growing import END, RANK, VOTE, WORD, grow_tree
from taxolake.hierarchy.hierarchy import indicator


@dataclass(frozen=True)
class Forests:
    """Each `..._ends` array says where the parts of its kind end in the next finer kind, after a leading 0."""

    forest_ends: np.ndarray
    tree_ends: np.ndarray
    segments: np.ndarray
    """All trees side by side. A vote is for an answer: a set of outputs, which on single-label data has one member."""
    answer_ends: np.ndarray
    outputs: np.ndarray

    @classmethod
    def grow(
        cls, x: sparse.csr_array, targets: sparse.csr_array, *, trees: int, max_rows: int, seed: Sequence[int]
    ) -> "Forests":
        """One forest, from rows by words and rows by outputs."""
        answers: dict[tuple[int, ...], int] = {}
        marked = targets.sorted_indices().indices.tolist()
        wanted = (tuple(marked[start:end]) for start, end in pairwise(targets.indptr.tolist()))
        classes = np.array([answers.setdefault(answer, len(answers)) for answer in wanted], np.int32)
        rows, random = len(classes), np.random.default_rng(seed)
        offsets, words, grown = x.indptr.astype(np.int64), x.indices.astype(np.int32), []
        for _ in range(trees):
            weights = np.bincount(random.integers(rows, size=min(rows, max_rows)), minlength=rows)
            grown.append(grow_tree(offsets, words, classes, weights, x.shape[1], int(random.integers(2**31))))
        sets, tree_ends = indicator(list(answers), targets.shape[1]), np.cumsum([0, *(tree.shape[1] for tree in grown)])
        return cls(np.array([0, trees]), tree_ends, np.hstack(grown), sets.indptr.astype(np.int64), sets.indices)

    @classmethod
    def join(cls, groups: Sequence[Sequence["Forests"]]) -> "Forests":
        """One forest for each group, with all the trees of the group's members."""
        parts = [part for group in groups for part in group]
        segments = np.hstack([np.empty((4, 0), np.int32), *(part.segments for part in parts)])
        start = answers = 0
        for part in parts:
            segments[VOTE, start : start + part.tree_ends[-1]] += answers
            start, answers = start + part.tree_ends[-1], answers + len(part.answer_ends) - 1
        return cls(
            np.cumsum([0, *(sum(part.forest_ends[-1] for part in group) for group in groups)]),
            np.cumsum(np.concatenate([[0], *(np.diff(part.tree_ends) for part in parts)])),
            segments,
            np.cumsum(np.concatenate([[0], *(np.diff(part.answer_ends) for part in parts)])),
            np.concatenate([np.empty(0, np.int32), *(part.outputs for part in parts)]),
        )

    def first_trees(self, trees: int) -> "Forests":
        """Of a single forest."""
        ends = self.tree_ends[: trees + 1]
        return Forests(np.array([0, len(ends) - 1]), ends, self.segments[:, : ends[-1]], self.answer_ends, self.outputs)

    def votes(self, x: sparse.csr_array, rows: np.ndarray, forest: int, outputs: int) -> np.ndarray:
        """The given rows by outputs: the share of the forest's trees that vote for each."""
        trees = self.tree_ends[self.forest_ends[forest] : self.forest_ends[forest + 1] + 1]
        votes = np.zeros((len(rows), outputs), np.float32)
        texts = x.indptr.astype(np.int64, copy=False), x.indices.astype(np.int32, copy=False), x.shape[1], rows
        _count_votes(*texts, trees, self.segments, self.answer_ends, self.outputs, votes)
        return votes / max(len(trees) - 1, 1)


@numba.njit(cache=True, nogil=True)
def _count_votes(
    offsets: np.ndarray,
    words: np.ndarray,
    width: int,
    rows: np.ndarray,
    trees: np.ndarray,
    segments: np.ndarray,
    answer_ends: np.ndarray,
    outputs: np.ndarray,
    votes: np.ndarray,
) -> None:
    """A tree at a time, while it is in the cache. Its first chain, which every row meets, is spread out by word."""
    first_step = np.zeros(width, np.int32)
    for tree in range(len(trees) - 1):
        base = trees[tree]
        for child in range(1, segments[END, base]):
            first_step[segments[WORD, base + child]] = child
        for number, row in enumerate(rows):
            segment = 0
            while True:
                start, end = segments[END, base + segment - 1] if segment else 1, segments[END, base + segment]
                best = 0
                for place in range(offsets[row], offsets[row + 1] if start < end else 0):
                    child = _find(segments, base, start, end, words[place]) if segment else first_step[words[place]]
                    if child and (not best or segments[RANK, base + child] < segments[RANK, base + best]):
                        best = child
                if not best:
                    break
                segment = best
            answer = segments[VOTE, base + segment]
            for place in range(answer_ends[answer], answer_ends[answer + 1]):
                votes[number, outputs[place]] += 1
        for child in range(1, segments[END, base]):
            first_step[segments[WORD, base + child]] = 0


@numba.njit(inline="always")
def _find(segments: np.ndarray, base: int, start: int, end: int, word: int) -> int:
    """The segment from `start` to `end` that the word leads to, or 0."""
    size = end - start
    while size > 1:
        half = size >> 1
        start += half * (segments[WORD, base + start + half] <= word)
        size -= half
    return start if segments[WORD, base + start] == word else 0
