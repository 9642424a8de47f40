"""Beam search down a hierarchy, a level at a time for a whole batch, whatever the node models are."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from taxolake.classify.branches import Branches

ScoreNodes = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]
"""`(rows, models, places, out)`: for each pair of a row and a model (a position in `Branches.deciding`), write the
scores of that parent's choices to `out`, from the pair's place on."""


class Found(NamedTuple):
    """Sorted by row, and within a row from the best."""

    rows: np.ndarray
    nodes: np.ndarray
    path_scores: np.ndarray
    """The sum of the steps' gains: at most 0."""
    last_scores: np.ndarray
    """The raw score of the last step that a model decided."""


class Beam:
    def __init__(self, branches: Branches, *, width: int, slack: float, margins: bool, at_least: int = 1) -> None:
        """Keeps `width` paths a row and a level. Past the first `at_least`, none is over `slack` behind the best.

        With `margins`, scores are SVM margins and a step gains -max(0, 1 - score)². Else they are log-probabilities.
        """
        self.branches, self.width, self.slack, self.margins = branches, width, float(slack), margins
        self.at_least = at_least
        self.model_of = np.full(branches.nodes + 1, -1)
        self.model_of[branches.deciding] = np.arange(len(branches.deciding))
        self.sizes = np.where(self.model_of < 0, 0, np.diff(branches.offsets))

    def search(self, rows: int, score: ScoreNodes) -> Found:
        """Single-label data: the best outcomes of each row. Multi-label data: every node that was ever in its beam."""
        branches, zeros = self.branches, np.zeros(rows, np.float32)
        beam = Found(np.arange(rows), np.full(rows, branches.nodes), zeros, zeros)
        is_open, visited = np.ones(rows, bool), []
        while is_open.any():
            sizes = self.sizes[beam.nodes] * is_open
            places, asked = np.cumsum(sizes) - sizes, sizes > 0
            scores = np.empty(places[-1] + sizes[-1], np.float32)
            if len(scores):
                score(beam.rows[asked], self.model_of[beam.nodes[asked]], places[asked], scores)
            options = self.width, self.at_least, self.slack, self.margins, branches.multi_label
            *parts, is_open = _advance(
                *beam, is_open, asked, places, scores, branches.offsets, branches.choices, rows, *options
            )
            beam = Found(*parts)
            visited.append(beam)
        if not branches.multi_label:
            return beam
        # In a DAG, paths of different lengths reach the same node: keep its best.
        found = Found(*map(np.concatenate, zip(*visited, strict=True)))
        order = np.lexsort((-found.path_scores, found.rows))
        _, first = np.unique((found.rows * branches.nodes + found.nodes)[order], return_index=True)
        return Found(*(part[order[np.sort(first)]] for part in found))


@numba.njit(cache=True, nogil=True)
def _advance(
    rows: np.ndarray,
    nodes: np.ndarray,
    path_scores: np.ndarray,
    last_scores: np.ndarray,
    is_open: np.ndarray,
    asked: np.ndarray,
    places: np.ndarray,
    scores: np.ndarray,
    offsets: np.ndarray,
    choices: np.ndarray,
    batch: int,
    width: int,
    at_least: int,
    slack: float,
    margins: bool,
    multi_label: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The next beam. Insertion keeps a row's paths sorted; on single-label data finished ones stay in the race."""
    size, stop = batch * width + 1, len(offsets) - 2
    new_rows, new_choices = np.empty(size, np.int64), np.empty(size, np.int64)
    new_paths, new_last = np.empty(size, np.float32), np.empty(size, np.float32)
    start, end, floor = 0, 0, -np.inf
    for path in range(len(rows)):
        node = nodes[path]
        ways = offsets[node + 1] - offsets[node] if is_open[path] else 1 - multi_label
        scored, before, place = asked[path], path_scores[path], places[path]
        for way in range(ways):
            total, last = before, scores[np.uint64(place + way)] if scored else last_scores[path]
            if scored:
                shortfall = max(np.float32(0), np.float32(1) - last)
                total += -shortfall * shortfall if margins else last
            if total < floor or (end - start == width and total <= new_paths[end - 1]):
                continue
            at = end
            while at > start and total > new_paths[at - 1]:
                new_choices[at], new_paths[at], new_last[at] = new_choices[at - 1], new_paths[at - 1], new_last[at - 1]
                at -= 1
            new_choices[at] = choices[offsets[node] + way] if is_open[path] else stop + node
            new_paths[at], new_last[at], new_rows[end] = total, last, rows[path]
            end = min(end + 1, start + width)
            if end - start >= at_least:
                floor = min(new_paths[start] - slack, new_paths[start + at_least - 1])
        if path + 1 == len(rows) or rows[path + 1] != rows[path]:
            while end > start + at_least and new_paths[end - 1] < new_paths[start] - slack:
                end -= 1
            start, floor = end, -np.inf
    still_open = np.empty(end, np.bool_)
    for path in range(end):
        choice = new_choices[path]
        still_open[path] = choice < stop and offsets[choice + 1] > offsets[choice]
        new_choices[path] = choice % stop
    return new_rows[:end], new_choices[:end], new_paths[:end], new_last[:end], still_open
