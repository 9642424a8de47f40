"""Text made comparable: one form for each letter, whatever its case, width or composition."""

import functools
import sys
import unicodedata
from collections.abc import Sequence

import numpy as np

FIELD_SEPARATOR = "\x1f"
"""Stands between the columns of a text that was made of several."""

SPACE, LETTER, DIGIT, IDEOGRAPH, SYMBOL, FIELD_END = range(6)
_IDEOGRAPH_RANGES = (0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The normalised texts end to end, and the offset of each."""
    folded = [normalise(text) for text in texts]
    offsets = np.zeros(len(folded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, folded), np.int64, len(folded)), out=offsets[1:])
    return np.frombuffer("".join(folded).encode("utf-32-le", "replace"), np.uint32), offsets


@functools.cache
def character_kinds() -> np.ndarray:
    """By code point. Kana and Han characters are words by themselves, since their scripts have no spaces."""
    kind_of = {"L": LETTER, "M": LETTER, "N": DIGIT, "P": SYMBOL, "S": SYMBOL}
    kinds = np.full(sys.maxunicode + 1, SYMBOL, np.uint8)
    kinds[:0x10000] = [kind_of.get(unicodedata.category(chr(point))[0], SPACE) for point in range(0x10000)]
    for first, last in _IDEOGRAPH_RANGES:
        kinds[first : last + 1] = IDEOGRAPH
    kinds[ord(FIELD_SEPARATOR)] = FIELD_END
    return kinds
