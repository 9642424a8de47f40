"""The vocabulary and word vectors in their tables. A method reads them only if they fit its rows and its settings."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.lake.delta_log import DataFile
from taxolake.lake.table import Table
from taxolake.lake.tables.catalog import ITEMS
from taxolake.lake.tables.features import STEM_VECTORS, VOCABULARY, WORD_VECTORS
from taxolake.lake.warehouse import Warehouse
from taxolake.text.word2vec import WordVectors

_DECIDING_SETTINGS = {
    VOCABULARY: {"bag_of_words"},
    WORD_VECTORS: {"word2vec", "seed"},
    STEM_VECTORS: {"documents", "stem_vectors", "seed"},
}


def made_from(lake: Warehouse, table: Table, items: Iterable[DataFile]) -> str:
    settings = lake.settings.model_dump_json(include=_DECIDING_SETTINGS[table])
    return hashlib.sha256(repr([sorted(file.path for file in items), settings]).encode()).hexdigest()[:16]


def current_vocabulary(lake: Warehouse, dataset: str) -> pa.Table | None:
    rows = _current(lake, VOCABULARY, dataset)
    return rows.sort_by("word_id") if rows else None


def current_vectors(lake: Warehouse, table: Table, dataset: str) -> WordVectors | None:
    if not (rows := _current(lake, table, dataset)):
        return None
    vectors = np.array(pc.list_flatten(rows["vector"])).reshape(len(rows), -1)
    return WordVectors(rows["word"].combine_chunks(), vectors)


def vector_lists(vectors: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1], vectors.ravel())


def _current(lake: Warehouse, table: Table, dataset: str) -> pa.Table | None:
    wanted = made_from(lake, table, lake.slice(ITEMS, dataset=dataset).files())
    return lake.slice(table, dataset=dataset).scan().to_table(filter=pc.field("made_from") == wanted) or None
