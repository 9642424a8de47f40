"""word2vec on 800k uhtt titles against MLlib's: python -m tests.benchmarks.word2vec [--no-peer]

Both run in one warm session with the same words, dimension and window. Our time includes splitting the titles, while
MLlib gets cached tokens. Each is judged by classifiers on the summed vectors of 60k training and 10k test titles.
"""

import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
from pyspark.ml.feature import Word2Vec
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

import taxolake
from taxolake.lake.tables.catalog import ITEMS
from taxolake.text.tokens import tokenise
from taxolake.text.word2vec import WordVectors, train_word_vectors
from tests.benchmarks.measure import DATA, report


def tokens_of(batches):
    for batch in batches:
        yield pa.record_batch([tokenise(batch["text"])], ["tokens"])


def judge(lake, vectors):
    def sample(name, rows):
        items = lake.slice(ITEMS, dataset=name).scan().head(rows)
        paths = np.array([labels[0] for labels in items["labels"].to_pylist()])
        return normalize(vectors.sums(tokenise(items["text"]))), paths, [path.split(">")[0] for path in paths]

    (x, paths, trees), (new, new_paths, new_trees) = sample("train", 60_000), sample("test", 10_000)
    return {
        "words": len(vectors.words),
        "linear_tree_accuracy": RidgeClassifier().fit(x, trees).score(new, new_trees),
        "nearest_path_accuracy": KNeighborsClassifier(1).fit(x, paths).score(new, new_paths),
    }


def main(lake):
    for name in ("train", "test"):
        taxolake.ingest_catalog(lake, DATA / "uhtt" / f"{name}.tsv.gz", name=name)
    texts, settings = lake.slice(ITEMS, dataset="train").read().select("text"), lake.settings.word2vec
    tokens = texts.mapInArrow(tokens_of, "tokens array<string>").cache()
    tokens.count()

    started = time.perf_counter()
    vectors = train_word_vectors(lake, texts, settings, tokenise)
    report(engine="taxolake", seconds=round(time.perf_counter() - started, 1), **judge(lake, vectors))

    same = {"vectorSize": settings.dimension, "minCount": settings.min_count, "windowSize": settings.window}
    for partitions in () if "--no-peer" in sys.argv else (1, lake.cores):
        started = time.perf_counter()
        model = Word2Vec(inputCol="tokens", numPartitions=partitions, seed=0, **same).fit(tokens)
        seconds = round(time.perf_counter() - started, 1)
        words, rows = zip(*model.getVectors().collect(), strict=True)
        vectors = WordVectors(pa.array(words), np.array([row.toArray() for row in rows], np.float32))
        report(engine="mllib", partitions=partitions, seconds=seconds, **judge(lake, vectors))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as warehouse:
        main(taxolake.Warehouse(warehouse, progress=False))
