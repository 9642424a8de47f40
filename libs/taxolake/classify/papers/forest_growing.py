"""Growing a random forest's trees (Breiman, 2001) on a binary bag of words.

Such a tree is mostly chains: each split peels off the few rows that have a word, and the rest go on to the next split.
So a whole chain is one node here, a `segment`. It is grown from one inverted index of its rows, and stored as its words
in sorted order, each with its rank in the chain. A text follows the word of lowest rank that it has, if any.
"""

import numba
import numpy as np

WORD, RANK, VOTE, END = range(4)
"""The rows of a tree, which has a column for each segment, breadth first: the word that leads to the segment and its
rank, the class of texts that have none of the segment's own words, and the column where its children end."""


@numba.njit(cache=True, nogil=True)
def grow_tree(
    offsets: np.ndarray, words: np.ndarray, classes: np.ndarray, weights: np.ndarray, width: int, seed: int
) -> np.ndarray:
    """A tree on the CSR rows of positive weight, split by Gini impurity until no leaf can be made purer."""
    np.random.seed(seed)
    order = np.flatnonzero(weights).astype(np.int32)
    tree, spans = np.zeros((4, len(order)), np.int32), np.zeros((len(order), 2), np.int64)
    spans[0, 1] = len(order)
    totals, inside = np.zeros(classes.max() + 1, np.int64), np.zeros(classes.max() + 1, np.int64)
    live, local_number = np.zeros(len(weights), np.int32), np.full(width, -1, np.int32)
    segment, used = 0, 1
    while segment < used:
        filled, first = spans[segment, 0], used
        rows = order[filled : spans[segment, 1]].copy()
        size = squares = 0
        for row in rows:
            squares += weights[row] * (2 * totals[classes[row]] + weights[row])
            totals[classes[row]] += weights[row]
            size += weights[row]
            live[row] = weights[row]
        if squares < size * size:
            lists, postings = _inverted_index(offsets, words, rows, local_number)
            candidates = len(lists)
            while squares < size * size:
                best, candidates = _best_word(lists, candidates, postings, classes, live, totals, inside, size, squares)
                if best < 0:
                    break
                tree[WORD, used], tree[RANK, used], spans[used, 0] = lists[best, 0], used - first, filled
                for row in postings[lists[best, 1] : lists[best, 2]]:
                    totals[classes[row]] -= live[row]
                    squares -= live[row] * (2 * totals[classes[row]] + live[row])
                    size -= live[row]
                    order[filled], live[row] = row, 0
                    filled += 1
                spans[used, 1] = filled
                used += 1
            by_word = first + np.argsort(tree[WORD, first:used])
            tree[:, first:used], spans[first:used] = tree[:, by_word], spans[by_word]
        tree[VOTE, segment], tree[END, segment] = _take_majority(rows, classes, totals), used
        segment += 1
    return tree[:, :used].copy()


@numba.njit(cache=True, nogil=True)
def _inverted_index(
    offsets: np.ndarray, words: np.ndarray, rows: np.ndarray, local_number: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each word of the rows: the word, and where its rows start and end in the postings.

    `local_number` is -1 throughout, before and after.
    """
    entries = 0
    for row in rows:
        entries += offsets[row + 1] - offsets[row]
    lists, found = np.zeros((min(entries, len(local_number)), 3), np.int32), 0
    for row in rows:
        for word in words[offsets[row] : offsets[row + 1]]:
            if local_number[word] < 0:
                local_number[word], lists[found, 0] = found, word
                found += 1
            lists[local_number[word], 2] += 1
    start = 0
    for number in range(found):
        length = lists[number, 2]
        lists[number, 1] = lists[number, 2] = start
        start += length
    postings = np.empty(entries, np.int32)
    for row in rows:
        for word in words[offsets[row] : offsets[row + 1]]:
            postings[lists[local_number[word], 2]] = row
            lists[local_number[word], 2] += 1
    for number in range(found):
        local_number[lists[number, 0]] = -1
    return lists[:found], postings


@numba.njit(cache=True, nogil=True)
def _best_word(
    lists: np.ndarray,
    candidates: int,
    postings: np.ndarray,
    classes: np.ndarray,
    live: np.ndarray,
    totals: np.ndarray,
    inside: np.ndarray,
    size: int,
    squares: int,
) -> tuple[int, int]:
    """The best of some random words, or -1 if none splits the live rows, and the new number of candidates.

    It tries a quarter of the usual square root, since only words that do split count: in scikit-learn the others
    use up most of the draws, and trees less random than that score lower.
    On the way, rows that have left drop out of the lists, and words that no longer split move past the candidates.
    """
    best, best_purity, tried, wanted = -1, 0.0, 0, 1 + int(np.sqrt(candidates) / 4)
    while tried < min(wanted, candidates):
        _swap(lists, tried, tried + int(np.random.random() * (candidates - tried)))
        start = end = lists[tried, 1]
        weight = own_squares = overlap = 0
        for place in range(start, lists[tried, 2]):
            row = postings[place]
            if live[row]:
                own_squares += live[row] * (2 * inside[classes[row]] + live[row])
                overlap += live[row] * totals[classes[row]]
                inside[classes[row]] += live[row]
                weight += live[row]
                postings[end] = row
                end += 1
        lists[tried, 2] = end
        for place in range(start, end):
            inside[classes[postings[place]]] = 0
        if weight == 0 or weight == size:
            candidates -= 1
            _swap(lists, tried, candidates)
            continue
        purity = own_squares / weight + (squares - 2 * overlap + own_squares) / (size - weight)
        if purity > best_purity:
            best, best_purity = tried, purity
        tried += 1
    return best, candidates


@numba.njit(inline="always")
def _swap(lists: np.ndarray, first: int, second: int) -> None:
    for column in range(3):
        lists[first, column], lists[second, column] = lists[second, column], lists[first, column]


@numba.njit(cache=True, nogil=True)
def _take_majority(rows: np.ndarray, classes: np.ndarray, totals: np.ndarray) -> int:
    """The class of greatest total. Leaves the totals at zero for the next segment."""
    best, most = 0, 0
    for row in rows:
        if totals[classes[row]] > most:
            best, most = classes[row], totals[classes[row]]
        totals[classes[row]] = 0
    return best
