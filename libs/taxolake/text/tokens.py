"""Texts split into words, the same way in training and in scoring."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.lake.table import TEXT
from taxolake.settings.methods import Split
from taxolake.text.normalise import IDEOGRAPH, LETTER, character_kinds, code_points, normalise

TEXTS_AT_ONCE = 5_000


def tokenise(texts: pa.Array | pa.ChunkedArray, split: Split = "words") -> pa.Array:
    """A list of normalised words for each text; a null text has none."""
    parts = [pa.array([], pa.list_(TEXT))]
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        part = pc.fill_null(texts[start : start + TEXTS_AT_ONCE], "").to_pylist()
        parts.append(_words(part) if split == "words" else _between_spaces(part))
    return pa.concat_arrays(parts)


def _between_spaces(texts: list[str]) -> pa.Array:
    return pa.array([normalise(text).split() for text in texts], pa.list_(TEXT))


def _words(texts: list[str]) -> pa.Array:
    """Runs of letters and digits. An ideograph is a word by itself."""
    points, offsets = code_points(texts)
    kinds = character_kinds()[points]
    inside = (kinds >= LETTER) & (kinds <= IDEOGRAPH)
    joins = inside & (kinds != IDEOGRAPH)
    continues = np.r_[False, joins[1:] & joins[:-1], False]
    continues[offsets] = False
    starts = inside & ~continues[: len(points)]

    encoded = points[inside].tobytes().decode("utf-32-le").encode()
    character_starts = np.flatnonzero(np.frombuffer(encoded, np.uint8) & 0xC0 != 0x80)
    word_starts = np.r_[character_starts[starts[inside]], len(encoded)].astype(np.int32)
    words = pa.StringArray.from_buffers(len(word_starts) - 1, pa.py_buffer(word_starts), pa.py_buffer(encoded))
    return pa.ListArray.from_arrays(np.searchsorted(np.flatnonzero(starts), offsets).astype(np.int32), words)
