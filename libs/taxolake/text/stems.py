"""Texts as stems without Spark: by a table of the words that Spark NLP has prepared, and by NLTK for the rest."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.lake.table import TEXT
from taxolake.text.tokens import tokenise


@dataclass(frozen=True)
class Stems:
    stemmer: str
    words: pa.Array
    stems: pa.Array
    """Of each of the words; empty for a stop word."""

    def __call__(self, texts: pa.Array | pa.ChunkedArray) -> pa.Array:
        """A list of stems for each text."""
        tokens = tokenise(texts)
        distinct = pc.list_flatten(tokens).dictionary_encode()
        stems = self.stems.take(pc.index_in(distinct.dictionary, self.words))
        if stems.null_count:
            new = distinct.dictionary.filter(stems.is_null()).to_pylist()
            stems = pc.replace_with_mask(stems, stems.is_null(), pa.array(map(_stemmer(self.stemmer), new), TEXT))
        stems = stems.take(distinct.indices)
        kept = pc.not_equal(stems, "")
        offsets = np.r_[0, np.cumsum(kept)][tokens.offsets].astype(np.int32)
        return pa.ListArray.from_arrays(offsets, stems.filter(kept))


@functools.cache
def _stemmer(name: str) -> Callable[[str], str]:
    if name == "none":
        return str
    from nltk.stem import LancasterStemmer, PorterStemmer  # slow to import

    stemmer = LancasterStemmer() if name == "lancaster" else PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM)
    return functools.lru_cache(maxsize=500_000)(stemmer.stem)
