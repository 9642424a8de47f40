"""Nodes and edges of up to 512 terms' subgraphs in one pass, with one bit a term on every node.

A term's *anchors* are its neighbours in the `first` direction. Its subgraph's *members* are the anchors and their
neighbours in the `second` direction, without the term. Terms that share a hub share the walk over that hub.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from taxolake.graph.adjacency import Lists, listed

STRIPE = 64  # words that one vectorised step of the tally covers
STRIPES = 60  # under 256, so a byte holds a column's count; small enough to stay in the first-level cache
LOW_BITS = np.uint64(0x0101010101010101)


class Membership(NamedTuple):
    """Bit q of `masks[node]` says that node is in term q's subgraph; `touched` flags the nodes with any bit set.

    `words` has one element for each word of a mask. A tuple's length is known to the compiler, which unrolls on it.
    """

    masks: np.ndarray
    touched: np.ndarray
    words: tuple[int, ...]


def empty_membership(core: int, words: int) -> Membership:
    spare = np.zeros((core + 8) * words, np.uint64)
    start = -spare.ctypes.data % 64 // 8  # a mask that straddles two cache lines costs two misses
    masks = spare[start : start + core * words].reshape(core, words)
    return Membership(masks, np.zeros(core // 64 + 1, np.uint64), tuple(range(words)))


@njit(cache=True, inline="always")
def bit(position: int) -> int:
    return uint64(1) << (uint64(position) & uint64(63))


@njit(cache=True, inline="always")
def word_of(position: int) -> int:
    return uint64(position) >> uint64(6)


@njit(cache=True)
def mark_members(
    terms: np.ndarray, first: Lists, second: Lists, membership: Membership
) -> tuple[np.ndarray, np.ndarray]:
    """Set each term's bit on its members in the core.

    The other members need no bit, and are counted: pendants on its anchors, and anchors that are pendants themselves.
    """
    masks, touched, words = membership
    core, pendants, mask = len(masks), np.zeros(len(terms), np.int64), np.zeros(len(words), np.uint64)
    pairs, lone_anchors = _anchors_with_terms(terms, first, core)
    start = 0
    while start < len(pairs):
        anchor, end = pairs[start] >> 16, start
        mask[:] = 0
        while end < len(pairs) and pairs[end] >> 16 == anchor:
            mask[word_of(pairs[end] & 0xFFFF)] |= bit(pairs[end])
            end += 1
        node, position, stop = uint64(anchor), uint64(second.offsets[anchor]), uint64(second.offsets[anchor + 1])
        while True:
            touched[word_of(node)] |= bit(node)
            for word in range(len(words)):
                masks[node, word] |= mask[word]
            if position == stop or second.values[position] >= core:
                break
            node, position = uint64(second.values[position]), position + uint64(1)
        for pair in range(start, end):
            pendants[pairs[pair] & 0xFFFF] += np.int64(stop - position)
        start = end
    for index, term in enumerate(terms):
        if term < core:
            masks[term, word_of(index)] &= ~bit(index)
        elif pendants[index]:
            pendants[index] -= 1
    return pendants, lone_anchors


@njit(cache=True)
def _anchors_with_terms(terms: np.ndarray, first: Lists, core: int) -> tuple[np.ndarray, np.ndarray]:
    """`anchor << 16 | index of the term` for every anchor in the core, sorted; and each term's number of others."""
    count, others = 0, np.zeros(len(terms), np.int64)
    for term in terms:
        count += len(listed(first, term))
    pairs, count = np.empty(count, np.int64), 0
    for index, term in enumerate(terms):
        for anchor in listed(first, term):
            pairs[count] = np.int64(anchor) << 16 | index
            count += anchor < core
            others[index] += anchor >= core
    return np.sort(pairs[:count]), others


@njit(cache=True)
def count_members(heavier: Lists, membership: Membership) -> tuple[np.ndarray, np.ndarray]:
    """For each bit, the marked nodes that have it, and the edges that have it at both ends."""
    masks, touched, words = membership
    width, room = uint64(len(words)), uint64(STRIPE * STRIPES)
    nodes, edges = np.zeros(64 * len(words), np.int64), np.zeros(64 * len(words), np.int64)
    node_masks, edge_masks = np.empty(STRIPE * STRIPES, np.uint64), np.empty(STRIPE * STRIPES, np.uint64)
    node_fill = edge_fill = uint64(0)
    for block in range(len(touched)):
        flags = touched[block]
        while flags:
            node = uint64(block * 64) + uint64(trailing_zeros(flags))
            flags &= flags - uint64(1)
            for word in range(len(words)):
                node_masks[node_fill + uint64(word)] = masks[node, word]
            node_fill += width
            if node_fill == room:
                node_fill = _tally(node_masks, node_fill, nodes)
            for position in range(heavier.offsets[node], heavier.offsets[node + uint64(1)]):
                other = heavier.values[uint64(position)]
                if touched[word_of(other)] & bit(other):
                    shared = uint64(0)
                    for word in range(len(words)):
                        both = masks[node, word] & masks[other, word]
                        edge_masks[edge_fill + uint64(word)] = both
                        shared |= both
                    edge_fill += width * uint64(shared != 0)
                    if edge_fill == room:
                        edge_fill = _tally(edge_masks, edge_fill, edges)
    _tally(node_masks, node_fill, nodes)
    _tally(edge_masks, edge_fill, edges)
    return nodes, edges


@njit(cache=True)
def _tally(masks: np.ndarray, fill: int, totals: np.ndarray) -> int:
    """Add each bit of the masks in `masks[:fill]` to its total, eight bits a word at once. Returns the new fill."""
    masks[fill:] = 0
    sums, width = np.zeros((8, STRIPE), np.uint64), len(totals) // 64
    for shift in range(8):
        for stripe in range(STRIPES):
            for column in range(STRIPE):
                sums[shift, column] += masks[uint64(stripe * STRIPE + column)] >> uint64(shift) & LOW_BITS
    for shift in range(8):
        for word in range(width):
            even = odd = uint64(0)  # two-byte lanes, since the columns of one word together can pass 255
            for column in range(word, STRIPE, width):
                even += sums[shift, column] & uint64(0x00FF00FF00FF00FF)
                odd += sums[shift, column] >> uint64(8) & uint64(0x00FF00FF00FF00FF)
            for lane in range(4):
                totals[word * 64 + lane * 16 + shift] += np.int64(even >> uint64(lane * 16) & uint64(0xFFFF))
                totals[word * 64 + lane * 16 + 8 + shift] += np.int64(odd >> uint64(lane * 16) & uint64(0xFFFF))
    return uint64(0)


@njit(cache=True)
def clear_members(membership: Membership) -> None:
    masks, touched, words = membership
    for block in range(len(touched)):
        while touched[block]:
            node = uint64(block * 64) + uint64(trailing_zeros(touched[block]))
            touched[block] &= touched[block] - uint64(1)
            for word in range(len(words)):
                masks[node, word] = 0
