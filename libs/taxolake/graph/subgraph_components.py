"""The number of components of each term's subgraph, mostly without walking its hubs.

Every member hangs on an anchor, so components are a union-find over the anchors alone. Pendants link nothing.
"""

import numpy as np
from numba import njit

from taxolake.graph.adjacency import Lists, listed
from taxolake.graph.subgraph_sizes import Membership, bit, word_of

NOTHING = -1


@njit(cache=True)
def count_components(
    terms: np.ndarray,
    first: Lists,
    second: Lists,
    heavier: Lists,
    marks: Membership,
    budgets: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """Components of each term's subgraph, given its marked members.

    `owners` maps a node to the index of an anchor that it hangs on. It is all NOTHING before and after.
    """
    counts = np.zeros(len(terms), np.int64)
    for index, term in enumerate(terms):
        anchors = listed(first, term)
        counts[index] = len(anchors)
        anchors = anchors[: np.searchsorted(anchors, len(marks.masks))]
        if len(anchors) < 2:
            continue
        parents = np.arange(len(anchors))
        for place, anchor in enumerate(anchors):
            owners[anchor] = place
        closed, finished = _search_from_light_anchors(
            term, index, anchors, first, second, marks, owners, parents, budgets[index]
        )
        found = (
            closed + 1 if finished else _join_all_members(term, anchors, second, heavier, owners, parents, closed + 1)
        )
        counts[index] -= len(anchors) - found
        for anchor in anchors:
            owners[anchor] = NOTHING
    return counts


@njit(cache=True, inline="always")
def _root(parents: np.ndarray, place: int) -> int:
    while parents[place] != place:
        parents[place] = parents[parents[place]]
        place = parents[place]
    return place


@njit(cache=True)
def _search_from_light_anchors(
    term: int,
    index: int,
    anchors: np.ndarray,
    first: Lists,
    second: Lists,
    marks: Membership,
    owners: np.ndarray,
    parents: np.ndarray,
    budget: int,
) -> tuple[int, bool]:
    """Search each group of anchors, lightest first, until it meets a heavier group or proves to be a whole component.

    The heaviest group is never searched. A group's root is its heaviest anchor, and `following` chains its anchors.
    Returns the number of whole components found, and whether the search ended within `budget` steps.
    """
    masks, touched, core, closed = marks.masks, marks.touched, len(marks.masks), 0
    following, last, searched = (
        np.full(len(anchors), NOTHING),
        np.arange(len(anchors)),
        np.zeros(len(anchors), np.int64),
    )
    for group in range(len(anchors) - 1, 0, -1):
        place, met = group, group
        while place != NOTHING and met == group:
            # An anchor's members are searched in order, and then the anchor itself.
            start, stop = np.int64(second.offsets[anchors[place]]), np.int64(second.offsets[anchors[place] + 1])
            position = start + searched[place]
            budget -= 1
            if position > stop:
                place = following[place]
                continue
            member = second.values[position] if position < stop else anchors[place]
            if member >= core:
                searched[place] = stop - start
                continue
            for lists in (first, second):
                if member == term or met != group:
                    break
                for step in range(lists.offsets[member], lists.offsets[member + 1]):
                    other = lists.values[step]
                    if other >= core:
                        break
                    budget -= 1
                    if budget < 0:
                        return closed, False
                    if touched[word_of(other)] & bit(other) and masks[other, word_of(index)] & bit(index):
                        met = _root(parents, _owner(other, anchors, first, owners))
                        if met != group:
                            break
            searched[place] += met == group
        if met == group:
            closed += 1
        else:
            parents[group], following[last[met]], last[met] = met, group, last[group]
    return closed, True


@njit(cache=True, inline="always")
def _owner(member: int, anchors: np.ndarray, first: Lists, owners: np.ndarray) -> int:
    """The index of the member itself among the anchors, or else of the heaviest anchor that it hangs on."""
    if owners[member] != NOTHING:
        return owners[member]
    start, stop = first.offsets[member], first.offsets[member + 1]
    if stop - start > 16 * len(anchors):
        for place in range(len(anchors)):
            position = start + np.searchsorted(first.values[start:stop], anchors[place])
            if position < stop and first.values[position] == anchors[place]:
                return place
    position = np.int64(start)
    while owners[first.values[position]] == NOTHING:
        position += 1
    return owners[first.values[position]]


@njit(cache=True)
def _join_all_members(
    term: int, anchors: np.ndarray, second: Lists, heavier: Lists, owners: np.ndarray, parents: np.ndarray, fewest: int
) -> int:
    """Finish the count from every member's edges to heavier nodes; it stops at `fewest`, a known lower bound.

    This costs less than the search when a small subgraph holds a hub whose other neighbours are outside it.
    """
    count, room = 0, len(anchors)
    for place, anchor in enumerate(anchors):
        count += parents[place] == place
        room += len(listed(second, anchor))
    members, size = np.empty(room, np.uint32), len(anchors)
    members[:size] = anchors
    for place, anchor in enumerate(anchors):
        for member in listed(second, anchor):
            if member >= len(owners):
                break
            if owners[member] != NOTHING:
                count -= _join(parents, place, owners[member])
            elif member != term:
                owners[member], members[size] = place, member
                size += 1
    for member in members[:size]:
        if count == fewest:
            break
        for position in range(heavier.offsets[member], heavier.offsets[member + 1]):
            if owners[heavier.values[position]] != NOTHING:
                count -= _join(parents, owners[member], owners[heavier.values[position]])
    for member in members[:size]:
        owners[member] = NOTHING
    return count


@njit(cache=True, inline="always")
def _join(parents: np.ndarray, one: int, other: int) -> bool:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)
    return one != other
