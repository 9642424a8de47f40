"""`featurize`: the papers' features as tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from taxolake.errors import TaxolakeError
from taxolake.lake import jars
from taxolake.lake.run_log import job
from taxolake.lake.shipping import ship
from taxolake.lake.table import Table
from taxolake.lake.tables import features as tables
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.text.bag_of_words import bag_of_words, build_vocabulary
from taxolake.text.documents import prepare_documents
from taxolake.text.feature_tables import made_from, vector_lists
from taxolake.text.tokens import tokenise
from taxolake.text.word2vec import WordVectors, train_word_vectors

DEFAULT_KINDS = "bag-of-words", "word2vec"


@job("featurize")
def featurize(lake: Warehouse, data: Data, *, kinds: Sequence[str] = DEFAULT_KINDS, **options: Any) -> dict[str, Any]:
    """Write the tables of each kind, side by side, and return their numbers of rows.

    The kinds are `bag-of-words`, `word2vec` and `documents`. `options` are those of `CatalogOptions`.
    """
    kinds = list(dict.fromkeys([kinds] if isinstance(kinds, str) else kinds or DEFAULT_KINDS))
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise TaxolakeError(f"There is no kind {unknown[0]!r}. The kinds: {', '.join(KINDS)}.")
    with open_data(lake, data, **options) as dataset, lake.step(f"Making features: {', '.join(kinds)}"):
        lake.spark  # noqa: B018 - started once, before the threads
        if "documents" in kinds or lake.settings.word2vec.engine == "spark-nlp":
            lake.require(jars.SPARK_NLP)
        with ThreadPoolExecutor(len(kinds)) as pool:
            results = list(pool.map(lambda kind: KINDS[kind](dataset), kinds))
        return dataset.counts | {table.name: rows for result in results for table, rows in result.items()}


def _bag_of_words(dataset: Dataset) -> dict[Table, int]:
    settings = dataset.lake.settings.bag_of_words
    vocabulary = build_vocabulary(dataset.lake, dataset.rows, dataset.hierarchy, settings)
    words = ship(dataset.lake.spark, vocabulary["word"].combine_chunks())

    def word_ids(texts: pa.Array) -> pa.Array:
        bags = bag_of_words(tokenise(texts, settings.split), words.load())
        return pa.ListArray.from_arrays(bags.indptr, bags.indices)

    numbered = vocabulary.append_column("word_id", pa.array(np.arange(len(vocabulary))))
    rows = _for_each_row(dataset, tables.BOW_FEATURES, word_ids)
    return _publish(dataset, tables.VOCABULARY, numbered, tables.BOW_FEATURES, rows)


def _word2vec(dataset: Dataset) -> dict[Table, int]:
    lake, settings = dataset.lake, dataset.lake.settings.word2vec
    split = partial(tokenise, split=settings.split)
    vectors = train_word_vectors(lake, dataset.rows.select("text"), settings, split)
    shipped = ship(lake.spark, vectors)
    rows = _for_each_row(dataset, tables.WORD2VEC_FEATURES, lambda text: vector_lists(shipped.load().sums(split(text))))
    return _publish(dataset, tables.WORD_VECTORS, _vector_rows(vectors), tables.WORD2VEC_FEATURES, rows)


def _documents(dataset: Dataset) -> dict[Table, int]:
    lake = dataset.lake
    prepared = prepare_documents(lake, dataset.rows.select("id", "text"), lake.settings.documents)
    stems = F.array_remove(F.split(F.coalesce("text", F.lit("")), " "), "")
    documents = lake.slice(tables.DOCUMENTS, dataset=dataset.name)
    count = documents.replace(prepared.select("id", stems.alias("stems")))
    vectors = train_word_vectors(lake, documents.read().select("stems"), lake.settings.stem_vectors)
    return {
        tables.STEM_VECTORS: _replace_words(dataset, tables.STEM_VECTORS, _vector_rows(vectors)),
        tables.DOCUMENTS: count,
    }


KINDS = {"bag-of-words": _bag_of_words, "word2vec": _word2vec, "documents": _documents}


def _for_each_row(dataset: Dataset, table: Table, feature: Callable[[pa.Array], pa.Array]) -> DataFrame:
    schema = table.file_schema

    def compute(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch([batch["id"], feature(batch["text"])], schema.names).cast(schema)

    return dataset.rows.select("id", "text").mapInArrow(compute, from_arrow_schema(schema))


def _publish(dataset: Dataset, words_table: Table, words: pa.Table, table: Table, rows: DataFrame) -> dict[Table, int]:
    """The slow write comes first, so that the two tables change at nearly the same moment."""
    target = dataset.lake.slice(table, dataset=dataset.name)
    staged = target.write(rows)
    return {words_table: _replace_words(dataset, words_table, words), table: target.publish(staged)}


def _replace_words(dataset: Dataset, table: Table, words: pa.Table) -> int:
    stamp = pa.repeat(made_from(dataset.lake, table, dataset.files), len(words))
    return dataset.lake.slice(table, dataset=dataset.name).replace(words.append_column("made_from", stamp))


def _vector_rows(vectors: WordVectors) -> pa.Table:
    return pa.table({"word": vectors.words, "vector": vector_lists(vectors.vectors)})
