"""The binary bag of words of Labernia et al. (2018): no rare words, and none that are spread evenly over the trees."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse, special

from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.table import LONG, TEXT
from taxolake.lake.warehouse import Warehouse
from taxolake.settings.methods import BagOfWordsSettings
from taxolake.text.tokens import tokenise
from taxolake.text.word_ids import WordIds

EVERY_TEXT = ""
"""Counted as a word of every text, so that one pass also gives the size of each category."""
CATEGORY_COVERAGE = 0.8


def build_vocabulary(lake: Warehouse, rows: DataFrame, hierarchy: Hierarchy, settings: BagOfWordsSettings) -> pa.Table:
    """`word` and `texts`, the most frequent first, from the columns `text` and `labels`."""
    keys, unlabelled = hierarchy.key_array, len(hierarchy)

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            tokens = tokenise(batch["text"], settings.split)
            words = pa.concat_arrays([pa.repeat(EVERY_TEXT, len(batch)), pc.list_flatten(tokens)])
            row = np.r_[np.arange(len(batch)), pc.list_parent_indices(tokens).to_numpy()]
            node = pc.fill_null(pc.index_in(batch["label"], keys), unlabelled).take(row)
            pairs = pa.table({"word": words, "node": node, "row": row}).group_by(["word", "node"], use_threads=False)
            yield from pairs.aggregate([("row", "count_distinct")]).rename_columns(["word", "node", "n"]).to_batches()

    counted = (
        rows.select("text", F.get("labels", 0).alias("label"))
        .mapInArrow(count, "word string, node int, n long")
        .groupBy("word", "node")
        .agg(F.sum("n").alias("n"))
        .groupBy("word")
        .agg(F.sum("n").alias("texts"), F.collect_list(F.struct("node", "n")).alias("spread"))
        .where(F.col("texts") >= settings.min_count)
    )
    words = lake.collect(counted)
    if not len(words):
        return pa.table({"word": pa.array([], TEXT), "texts": pa.array([], LONG)})
    words = words.sort_by([("texts", "descending"), ("word", "ascending")]).combine_chunks()
    node, texts = pc.list_flatten(words["spread"]).flatten()
    places = pc.list_parent_indices(words["spread"]).to_numpy(), node.to_numpy()
    by_node = sparse.csr_array((texts.to_numpy(), places), shape=(len(words), unlabelled + 1))[:, :unlabelled]
    even = evenly_spread(by_node[1:], by_node[:1].toarray()[0], hierarchy, settings)  # EVERY_TEXT sorts first
    return words.select(["word", "texts"])[1:].filter(pa.array(~even))


def evenly_spread(
    by_node: sparse.csr_array, sizes: np.ndarray, hierarchy: Hierarchy, settings: BagOfWordsSettings
) -> np.ndarray:
    """Which words are frequent in every tree alike, from words by nodes and the texts of each node.

    Such a word must also occur in most categories: `shoes` is even over Men and Women, and yet decides below them.
    """
    used = np.flatnonzero(sizes)
    trees, tree_of = np.unique([hierarchy.paths[node][0] for node in used], return_inverse=True)
    even = np.zeros(by_node.shape[0], bool)
    if len(trees) < 2:
        return even
    to_share = 1 / np.bincount(tree_of, sizes[used])[tree_of]
    shares = by_node @ sparse.csr_array((to_share, (used, tree_of)), shape=(len(sizes), len(trees)))
    frequent = np.flatnonzero(shares.sum(axis=1) >= settings.frequent_share * len(trees))
    table = shares[frequent].toarray()
    entropy = special.entr(table / table.sum(axis=1, keepdims=True)).sum(axis=1) / np.log(len(trees))
    coverage = (by_node[frequent] > 0) @ sizes / sizes.sum()
    even[frequent] = (entropy >= settings.even_spread) & (coverage >= CATEGORY_COVERAGE)
    return even


def bag_of_words(tokens: pa.Array, words: pa.Array) -> sparse.csr_array:
    """Texts by words: 1 where the text has the word."""
    matrix = WordIds.look_up(tokens, words).counts(len(words))
    matrix.data[:] = 1
    return matrix
