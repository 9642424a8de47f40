"""The one spelling of a term, whichever file or option it comes from."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit, uint64

from taxolake.sources.isa_block import string_array

SPACE = ord(" ")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def normalise_term(text: str) -> str:
    """Lower case, `_` as a space, single spaces between words, composed accents, and no NUL."""
    return " ".join(unicodedata.normalize("NFC", text.lower().replace("\0", "")).replace("_", " ").split())


def unquoted(line: str, separator: str = "\t") -> str:
    """Undo a spreadsheet's quoting where it is plainly that: a field with doubled quotes inside, or every field."""
    fields = line.split(separator)
    quoted = [_QUOTED.fullmatch(field) for field in fields]
    everywhere = len(fields) > 1 and all(quoted)
    return separator.join(
        match[1].replace('""', '"') if match and (everywhere or '"' in match[1]) else field
        for field, match in zip(fields, quoted, strict=True)
    )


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
