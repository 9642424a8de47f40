"""The one spelling of a term, whichever file or option it comes from."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit, uint64

from taxolake.sources.isa_block import string_array

SPACE = ord(" ")


def normalise_term(text: str) -> str:
    """Lower case, `_` as a space, single spaces between words, and no NUL."""
    return " ".join(text.lower().replace("_", " ").replace("\0", "").split())


# What `normalise_term` makes of each ASCII byte inside a word; 0 for the bytes that only it can handle.
_BYTES = np.array([ord(normalise_term(f"a{chr(byte)}a")[1]) if 0 < byte < 128 else 0 for byte in range(256)], np.uint8)


def normalise_terms(terms: pa.StringArray) -> pa.StringArray:
    """`normalise_term` over a column without nulls. Only terms beyond ASCII pass through Python."""
    if not len(terms):
        return terms
    _, offsets, text = terms.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(terms) + 1, 4 * terms.offset).copy()
    spelled_text, left = _normalise_ascii(bounds, np.frombuffer(text or b"", np.uint8).copy())
    spelled = string_array(bounds, spelled_text)
    if not left.any():
        return spelled
    others = [normalise_term(term) for term in terms.filter(left).to_pylist()]
    return pc.replace_with_mask(spelled, pa.array(left), pa.array(others, pa.string()))


@njit(cache=True)
def _normalise_ascii(bounds: np.ndarray, text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rewrite both arrays in place, which works because no term grows. Also flags the terms that it left undone."""
    left, start, end = np.zeros(len(bounds) - 1, np.bool_), bounds[0], 0
    bounds[0] = 0
    for term in range(len(left)):
        after_space, foreign = True, False
        for position in range(start, bounds[term + 1]):
            byte = _BYTES[text[uint64(position)]]
            text[uint64(end)] = byte
            end += not (after_space & (byte == SPACE))
            after_space, foreign = byte == SPACE, foreign | (byte == 0)
        end -= after_space and end > bounds[term]
        start, bounds[term + 1], left[term] = bounds[term + 1], end, foreign
    return text, left
