"""Making predicted label sets agree with the hierarchy (Klungpornkun and Vateekul, 2019)."""

import numpy as np
from scipy import sparse

from taxolake.hierarchy.hierarchy import Hierarchy


def correct_labels(hierarchy: Hierarchy, predicted: sparse.csr_array, correction: str) -> sparse.csr_array:
    """`child` adds each label's ancestors. `parent` keeps a label only if all its ancestors are predicted too."""
    if correction == "child":
        return hierarchy.close(predicted)
    rows, nodes = predicted.nonzero()
    above = hierarchy.ancestors[nodes]
    whole = above.multiply(predicted[rows]).sum(axis=1) == np.diff(above.indptr)
    return sparse.csr_array((np.ones(whole.sum(), bool), (rows[whole], nodes[whole])), shape=predicted.shape)
