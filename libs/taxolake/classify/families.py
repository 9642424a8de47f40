"""Grouping a catalog's rows into families, the variants of one product, so that a split keeps each on one side."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from taxolake.classify.family_keys import FamilyKeys, Keys, KnownProducts
from taxolake.lake.folder import Folder
from taxolake.lake.shipping import ship
from taxolake.lake.task_results import gather
from taxolake.lake.warehouse import Warehouse
from taxolake.text.batches import text_batches
from taxolake.text.hashed_words import HashedWords
from taxolake.text.ngrams import NgramCounts, NgramTotal

VOTING_CHARACTERS, VOTING_ROWS = 500, 1_000_000
"""How much of a text, and about how many texts, vote on the variant words. One task holds all those of a label."""
MAX_LOOSE_ROWS = 8
"""More rows that share only a minor part of their words are one kind of product (`office chair`), not one product."""
MAX_NUMBERED_SHARE = 0.05
"""So is a larger share of a catalog that differs in nothing but numbers (`hex bolt M8`)."""


@dataclass(frozen=True)
class Families:
    rows: DataFrame
    """With `family`, a 64-bit hash; `fingerprint`, which equal texts share; and `is_variant`, set where the words
    alone tell that the row is a further variant of the first text with its `product`."""
    keys: FamilyKeys

    def known(self, lake: Warehouse) -> KnownProducts:
        """The products with variants, as a model stores them. There must be one."""
        found = lake.collect(self.rows.where("is_variant").select("product").distinct())
        return KnownProducts(self.keys, np.sort(found["product"].to_numpy()))


def labelled(items: DataFrame) -> DataFrame:
    return items.where(has_text() & (F.size("labels") > 0))


def has_text() -> Column:
    return F.col("text").rlike(r"(?U)[^\s\x1c-\x1f]")  # as Python's str.strip sees it


def find_families(lake: Warehouse, items: DataFrame, scratch: Folder) -> Families:
    """The labelled rows, valid while the scratch folder lasts. Where `items` names a row's `family`, that stands."""
    named = F.col("family") if "family" in items.columns else F.lit(None).cast("string")
    rows = labelled(items).withColumn("named_family", named).drop("family")
    with lake.step("Finding variants"):
        keys, total = _learn_keys(lake, rows)
        return Families(lake.stored(_grouped(_with_keys(lake, rows, keys), total), scratch), keys)


def _learn_keys(lake: Warehouse, rows: DataFrame) -> tuple[FamilyKeys, int]:
    """Also returns the number of rows."""

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, tuple[int, NgramCounts]]]:
        texts, words = 0, NgramTotal()
        for _, part in text_batches(batches):
            texts += len(part)
            words.add(NgramCounts.of_hashes(HashedWords.of(part).as_sets().words))
        yield 0, (texts, words.counts())

    counted = list(gather(lake, rows.select("text"), count))
    total = max(1, sum(texts for texts, _ in counted))
    keys = FamilyKeys.of(NgramCounts.sum(words for _, words in counted), total)
    shipped = ship(lake.spark, keys)

    def vote(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, tuple[np.ndarray, ...]]]:
        sets, labels = [], []
        for part, texts in text_batches(batches):
            words = HashedWords.of(texts).as_sets()
            chosen = shipped.load().sample(words, one_in=math.ceil(total / VOTING_ROWS))
            sets.append(words.filter(chosen))
            labels.append(part["label"].to_numpy()[chosen])
        if sets:
            numbers, varies = shipped.load().vote(HashedWords.concatenate(sets), np.concatenate(labels))
            uses, votes = np.bincount(numbers), np.bincount(numbers, varies).astype(np.int64)
            met = np.flatnonzero(uses)
            yield 0, (met, uses[met], votes[met])

    voters = rows.selectExpr("xxhash64(array_min(labels)) as label", f"left(text, {VOTING_CHARACTERS}) as text")
    totals = np.zeros((2, len(keys.idf)), np.int64)
    for numbers, *counts in gather(lake, voters.repartition(lake.cores, "label"), vote):
        totals[:, numbers] += counts
    return keys.with_votes(*totals), total


def _with_keys(lake: Warehouse, rows: DataFrame, keys: FamilyKeys) -> DataFrame:
    shipped = ship(lake.spark, keys)
    schema = StructType(list(rows.schema)).add("fingerprint", "long")
    for name, kind in zip(Keys._fields, ("long", "long", "long", "boolean", "boolean"), strict=True):
        schema.add(name, kind)

    def add_keys(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part, texts in text_batches(batches):
            words = HashedWords.of(texts)
            yield pa.record_batch([*part.columns, words.fingerprints, *shipped.load().keys(words)], schema.names)

    return rows.mapInArrow(add_keys, schema)


def _grouped(rows: DataFrame, total: int) -> DataFrame:
    own = rows.drop("named_family", *Keys._fields).columns
    # The finer window comes first, so that one shuffle and one sort serve both.
    first = F.min("fingerprint").over(Window.partitionBy("family", "product"))
    rows = rows.repartition("family").withColumn("is_first", F.col("fingerprint") == first)
    same_key = Window.partitionBy("family")
    size, minor = F.count("*").over(same_key), F.count_if("is_minor").over(same_key)
    is_plain = F.col("subfamily") == F.col("family")  # it has no variant word
    is_numbered = is_plain & (F.count_if(is_plain).over(same_key) > MAX_NUMBERED_SHARE * total)
    rows = rows.withColumns({"is_loose": (size > MAX_LOOSE_ROWS) & (2 * minor > size), "is_numbered": is_numbered})
    return rows.selectExpr(
        *own,
        "case when named_family is not null then xxhash64(named_family) when is_numbered then fingerprint"
        " when is_loose then subfamily else family end as family",
        "product",
        "named_family is null and not (is_loose or is_numbered or is_first or has_new_word) as is_variant",
    )
