"""Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): folds that share out every label evenly."""

import numba
import numpy as np
from scipy import sparse


def stratify(label_sets: sparse.csr_array, rows: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Distinct label sets by folds: how many of the `rows` that have each set go to each fold.

    Rows with the same labels are interchangeable, so their number is enough and the rows need not be gathered.
    """
    by_set, by_label = sparse.csr_array(label_sets, dtype=np.int64), sparse.csc_array(label_sets)
    sets = by_set.indptr, by_set.indices, by_label.indptr, by_label.indices
    return _share_out(*sets, rows.astype(np.int64), rows @ by_set, folds, seed)


@numba.njit(cache=True)
def _share_out(
    label_offsets: np.ndarray,
    labels: np.ndarray,
    set_offsets: np.ndarray,
    sets: np.ndarray,
    rows: np.ndarray,
    left: np.ndarray,
    folds: int,
    seed: int,
) -> np.ndarray:
    """The label with the fewest rows left goes first. A row joins the smallest fold with the least of it."""
    np.random.seed(seed)
    shares = np.zeros((len(rows), folds), np.int64)
    has, sizes = np.zeros((len(left), folds), np.int64), np.zeros(folds, np.int64)
    while True:
        rarest = -1
        for label in range(len(left)):
            if left[label] and (rarest < 0 or left[label] < left[rarest]):
                rarest = label
        if rarest < 0:
            return shares
        for member in np.random.permutation(sets[set_offsets[rarest] : set_offsets[rarest + 1]]):
            for _ in range(rows[member] - shares[member].sum()):
                fewest = has[rarest] == has[rarest].min()
                fold = np.argmin(np.where(fewest, sizes + np.random.random(folds), np.inf))
                shares[member, fold] += 1
                sizes[fold] += 1
                for label in labels[label_offsets[member] : label_offsets[member + 1]]:
                    has[label, fold] += 1
                    left[label] -= 1
