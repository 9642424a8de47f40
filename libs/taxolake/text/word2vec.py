"""Word vectors trained on executors. The driver holds the vocabulary and the weights, never the corpus."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from taxolake.lake.folder import Folder
from taxolake.lake.table import TEXT
from taxolake.lake.warehouse import Warehouse
from taxolake.settings.methods import SkipGramSettings
from taxolake.text import skip_gram
from taxolake.text.word_ids import WordIds

WORDS_TO_SEE, MIN_PASSES, MAX_PASSES = 10_000_000, 2, 30
ONE_TASK_WORDS = 1_000_000
MAX_WORKERS = 8  # more would add to the driver's merging, and little to what a round learns
COPIES_IN_TASK = 4  # word and context vectors, before and after a round

_COUNTS = pa.schema([("word", TEXT), ("count", pa.int64()), ("file", TEXT)])
"""A task reports each of its words with a count, and its file in a row of its own."""

Tokenise = Callable[[pa.Array], pa.Array]


@dataclass(frozen=True)
class WordVectors:
    words: pa.Array
    """The most frequent first."""
    vectors: np.ndarray
    """Words by dimensions, float32."""

    def sums(self, tokens: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """For each list of tokens, the sum of the vectors of those that have one."""
        return WordIds.look_up(tokens, self.words).counts(len(self.words)) @ self.vectors


def train_word_vectors(
    lake: Warehouse, sentences: DataFrame, settings: SkipGramSettings, tokenise: Tokenise | None = None
) -> WordVectors:
    """From a DataFrame of one column: arrays of tokens, or texts that `tokenise` turns into such arrays.

    Where the vocabulary's weights would pass a task's memory budget, only the most frequent words get a vector.
    """
    sentences = sentences.toDF("sentence").dropna()
    workers = min(lake.cores, MAX_WORKERS)
    pieces = workers * max(2, -(-sentences.rdd.getNumPartitions() // workers))
    with lake.scratch() as scratch:
        vocabulary, names = _stage(lake, sentences, pieces, tokenise, settings, scratch / "corpus")
        if not len(vocabulary):
            return WordVectors(pa.array([], TEXT), np.zeros((0, settings.dimension), np.float32))
        words, counts = vocabulary["word"].combine_chunks(), vocabulary["count"].to_numpy()
        passes = settings.passes or int(np.clip(WORDS_TO_SEE // counts.sum(), MIN_PASSES, MAX_PASSES))
        if settings.engine == "spark-nlp":
            return _train_with_spark_nlp(lake, [scratch / "corpus" / name for name in names], words, settings, passes)
        scratch.write_parquet("vocabulary.parquet", vocabulary)
        if counts.sum() <= ONE_TASK_WORDS:
            rounds, passes_in_round = [[names]], passes
        else:
            groups = [[[name] for name in names[start : start + workers]] for start in range(0, len(names), workers)]
            rounds, passes_in_round = groups * passes, 1
        weights = skip_gram.initial_weights(len(words), settings.dimension, lake.settings.seed)
        for number, shares in enumerate(rounds):
            span = number / len(rounds), (number + 1) / len(rounds)
            this = _Round(scratch, settings, lake.settings.seed, number, passes_in_round, span)
            weights += this.run(lake, weights, shares)
    return WordVectors(words, weights[0].copy())


def _stage(
    lake: Warehouse,
    sentences: DataFrame,
    pieces: int,
    tokenise: Tokenise | None,
    settings: SkipGramSettings,
    corpus: Folder,
) -> tuple[pa.Table, list[str]]:
    """Shuffle the corpus into files of tokens. Returns the words that were counted on the way, and the files' names.

    A killed attempt of a task may leave a short file, so each has its own, and those that succeed report theirs.
    """

    def store(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        parts = [
            pa.table({"key": batch["key"], "tokens": tokenise(batch["sentence"]) if tokenise else batch["sentence"]})
            for batch in batches
        ]
        if parts and (task := TaskContext.get()):
            piece, name = pa.concat_tables(parts), f"{task.partitionId():06}-{uuid.uuid4().hex}.parquet"
            corpus.write_parquet(name, piece)
            counted = pc.value_counts(pc.list_flatten(piece["tokens"]).drop_null())
            yield pa.record_batch([*counted.flatten(), pa.nulls(len(counted), TEXT)], schema=_COUNTS)
            yield pa.RecordBatch.from_pylist([{"file": name}], _COUNTS)

    keyed = sentences.withColumn("key", F.xxhash64("sentence")).repartition(pieces, "key")
    reports = keyed.mapInArrow(store, from_arrow_schema(_COUNTS))
    counts = reports.groupBy("word", "file").agg(F.sum("count").alias("count"))
    room = lake.settings.spark.task_memory_mb * 2**20 // (COPIES_IN_TASK * 4 * settings.dimension)
    found = lake.collect(counts.where((F.col("count") >= settings.min_count) | F.col("file").isNotNull()))
    if not len(found):
        return found, []
    vocabulary = found.drop_columns("file").drop_null().sort_by([("count", "descending"), ("word", "ascending")])
    return vocabulary[:room], sorted(found["file"].drop_null().to_pylist())


@dataclass(frozen=True)
class _Round:
    """Every worker starts from the same weights and trains on its own files; the driver merges their changes."""

    scratch: Folder
    settings: SkipGramSettings
    seed: int
    number: int
    passes: int
    span: tuple[float, float]

    def run(self, lake: Warehouse, weights: np.ndarray, shares: list[list[str]]) -> np.ndarray:
        self._save("weights", weights)
        lake.spark.sparkContext.parallelize(list(enumerate(shares)), len(shares)).foreach(self._train)
        merged = skip_gram.merge_changes(self._load(f"change-{worker}") for worker in range(len(shares)))
        (self.scratch / "round").delete()  # ext4 would write a file to disk before it replaces another
        return merged

    def _train(self, share: tuple[int, list[str]]) -> None:
        worker, names = share
        vocabulary = pq.read_table(self.scratch.open("vocabulary.parquet"))
        corpus = pa.concat_tables(pq.read_table((self.scratch / "corpus").open(name)) for name in names)
        sentences = WordIds.look_up(corpus["tokens"], vocabulary["word"].combine_chunks())
        sentences = sentences.take(np.argsort(corpus["key"].to_numpy()))  # whatever order the shuffle gave
        before, counts = self._load("weights"), vocabulary["count"].to_numpy()
        after, seed = before.copy(), (self.seed, self.number, worker)
        skip_gram.train_span(after, sentences, counts, self.settings, passes=self.passes, span=self.span, seed=seed)
        after -= before
        self._save(f"change-{worker}", after)

    def _save(self, name: str, weights: np.ndarray) -> None:
        with (self.scratch / "round").create(name) as file:
            file.write(weights.reshape(-1).view(np.uint8))

    def _load(self, name: str) -> np.ndarray:
        with (self.scratch / "round").open(name) as file:
            weights = np.empty(file.size(), np.uint8)
            file.readinto(weights)
        return weights.view(np.float32).reshape(2, -1, self.settings.dimension)


def _train_with_spark_nlp(
    lake: Warehouse, corpus: list[Folder], words: pa.Array, settings: SkipGramSettings, passes: int
) -> WordVectors:
    from taxolake.text.documents import spark_nlp_vectors

    schema = pa.schema([("tokens", pa.list_(TEXT))])
    tokens = lake.read_parquet([file.uri for file in corpus], schema)
    found = lake.collect(spark_nlp_vectors(lake, tokens, settings, passes))
    places = pc.index_in(words, found["word"].combine_chunks())
    vectors = pc.list_flatten(found["vector"].take(places.drop_null())).to_numpy().astype(np.float32)
    return WordVectors(words.filter(pc.is_valid(places)), vectors.reshape(-1, settings.dimension))
