"""Texts as lists of word numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from taxolake.lake.table import TEXT


@dataclass(frozen=True)
class WordIds:
    """Text r has the words from `offsets[r]` to `offsets[r + 1]`, in their order. Unknown words are left out."""

    ids: np.ndarray
    offsets: np.ndarray
    known: np.ndarray
    """For each text, the share of its words that the vocabulary has."""

    @classmethod
    def look_up(cls, tokens: pa.Array | pa.ChunkedArray, words: pa.Array) -> "WordIds":
        lengths = pc.fill_null(pc.list_value_length(tokens), 0).to_numpy()
        found = pc.fill_null(pc.index_in(pc.list_flatten(tokens), words), -1).to_numpy()
        offsets = np.r_[0, np.cumsum(found >= 0)][np.r_[0, np.cumsum(lengths)]]
        return cls(found[found >= 0], offsets, (np.diff(offsets) / np.maximum(lengths, 1)).astype(np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: np.ndarray) -> "WordIds":
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.r_[0, np.cumsum(lengths)]
        places = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return WordIds(self.ids[places], offsets, self.known[rows])

    def counts(self, width: int) -> sparse.csr_array:
        """Texts by words, with sorted indices."""
        entries = np.ones(len(self.ids), np.float32), self.ids, self.offsets.astype(np.int32)
        matrix = sparse.csr_array(entries, shape=(len(self), width), copy=True)
        matrix.sum_duplicates()
        return matrix

    def padded(self, length: int, padding: int) -> np.ndarray:
        """Texts by places: each is cut or filled up to `length`."""
        places = self.offsets[:-1, None] + np.arange(length)
        inside = places < self.offsets[1:, None]
        result = np.full(places.shape, padding, np.int64)
        result[inside] = self.ids[places[inside]]
        return result


def pack_words(words: pa.Array) -> np.ndarray:
    """As bytes, for the model store. No word holds a line break."""
    return np.frombuffer("".join(f"{word}\n" for word in words.to_pylist()).encode(), np.uint8)


def unpack_words(packed: np.ndarray) -> pa.Array:
    return pa.array(packed.tobytes().decode().split("\n")[:-1], TEXT)
