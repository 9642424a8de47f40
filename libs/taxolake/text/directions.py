"""Dense vectors as directions."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
