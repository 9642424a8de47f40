"""The n-grams of a text, as 32-bit hashes whose lowest two bits say what kind each is.

Stored models depend on these hashes: changing them needs a new model format.
"""

import numba
import numpy as np

from taxolake.text.normalise import DIGIT, FIELD_END, IDEOGRAPH, LETTER, SPACE

WORD, PAIR, CHARACTERS, LEAD = range(4)
_SEED, _PRIME = 0x2545F4914F6CDD1D, 0x100000001B3


@numba.njit
def _extend(state: int, value: int) -> int:
    return (state ^ value) * _PRIME


@numba.njit
def _finish(state: int, kind: int) -> int:
    mixed = (state ^ (state >> 29)) * 0x5851F42D4C957F2D
    return (((mixed >> 32) & 0xFFFFFFFC) or 4) | kind


@numba.njit
def _shape(points: np.ndarray, kinds: np.ndarray) -> int:
    """The same for `ab-12` and `xy-90`: makers' codes and units have a look of their own."""
    state = _SEED + 1
    for point in points:
        kind = kinds[point]
        state = _extend(state, 0 if kind == DIGIT else 1 + (point < 128) if kind == LETTER else np.int64(point))
    return state


@numba.njit(cache=True, nogil=True)
def hash_field(
    points: np.ndarray, start: int, end: int, kinds: np.ndarray, shortest: int, longest: int, out: np.ndarray
) -> tuple[int, int]:
    """Hash `points[start:end]` up to the first field separator. Returns the number of hashes and where it stopped.

    Words are runs of letters and digits. Character n-grams stay inside a run of non-spaces, padded with a space at
    each end, and each such run adds its shape. Leading words are the first, the first two and the last.
    `out` must hold `longest - shortest + 6` hashes for each character, and a few more.
    """
    count, words, previous, position = 0, 0, _SEED, start
    while position < end and kinds[points[position]] != FIELD_END:
        kind = kinds[points[position]]
        state = _extend(_SEED, points[position])
        position += 1
        if kind in (LETTER, DIGIT):
            while position < end and LETTER <= kinds[points[position]] <= DIGIT:
                state = _extend(state, points[position])
                position += 1
        elif kind != IDEOGRAPH:
            continue
        out[count] = _finish(state, WORD)
        count += 1
        if words:
            out[count] = _finish(_extend(previous * 31, state), PAIR)
            count += 1
        if words < 2:
            out[count] = _finish(_extend(previous * 31, state), LEAD)
            count += 1
        previous, words = state, words + 1
    end = position
    if words:
        out[count] = _finish(previous, LEAD)
        count += 1

    while start < end:
        stop = start
        while stop < end and kinds[points[stop]] != SPACE:
            stop += 1
        for first in range(start - 1, stop if stop > start else 0):
            state = _SEED
            for last in range(first, min(first + longest, stop + 1)):
                state = _extend(state, points[last] if start <= last < stop else 32)
                if last - first + 1 >= shortest:
                    out[count] = _finish(state, CHARACTERS)
                    count += 1
        if stop > start:
            out[count] = _finish(_shape(points[start:stop], kinds), PAIR)
            count += 1
        start = stop + 1
    return count, end + 1
