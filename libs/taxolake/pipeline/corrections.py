"""The rules for people's decisions, which every job takes from here.

A decision belongs to a model and a normalised text, in any data set, and the latest wins. One that names a retired
category, which the training data once had and has no more, is kept but not used.
"""

import hashlib
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, LongType, StringType, StructType

from taxolake.classify.classifier import Classifier
from taxolake.classify.scoring import PREDICTED, Amend
from taxolake.hierarchy.hierarchy import SEPARATOR, Hierarchy
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import ModelStore, Version, summary_of
from taxolake.lake.slice import despite_other_writers
from taxolake.lake.tables.catalog import CORRECTIONS, PREDICTIONS
from taxolake.lake.warehouse import Warehouse
from taxolake.text.normalise import normalise

if TYPE_CHECKING:  # tasks load this module, and have no use for the file readers
    from taxolake.pipeline.data import Dataset

MAX_LISTED, LISTED_CHARACTERS = 1000, 200


def text_key(text: str | None) -> int:
    """The same for texts that differ only in letter case, spacing or Unicode form."""
    digest = hashlib.blake2b(" ".join(normalise(text or "").split()).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@dataclass(frozen=True)
class Decisions:
    """The decisions in force, without their texts: small enough for a task's closure."""

    model: str
    keys: np.ndarray
    """Each text's `text_key`, in order."""
    choices: np.ndarray
    """For each key, its place in `label_sets`."""
    label_sets: list[list[str]]
    files: frozenset[DataFile]
    """The files of `corrections` that were read."""
    retired_listing: dict[str, Any]
    """For a job's result: the decisions that name a retired category. Empty if there are none."""

    @classmethod
    def for_version(cls, lake: Warehouse, version: Version) -> "Decisions":
        return cls.read(lake, version["model"], retired_in(version))

    @classmethod
    def read(cls, lake: Warehouse, model: str, retired: Set[str]) -> "Decisions":
        stored = lake.slice(CORRECTIONS, model=model)
        files = stored.files()
        batches = stored.scan(files).to_batches(columns=["corrected_at", "id", "dataset", "labels", "text"])
        return cls.of(model, (row for batch in batches for row in batch.to_pylist()), retired, files)

    @classmethod
    def of(
        cls, model: str, rows: Iterable[dict[str, Any]], retired: Set[str] = frozenset(), files: Iterable[DataFile] = ()
    ) -> "Decisions":
        """From rows of `corrections`."""
        latest: dict[int, tuple[Any, ...]] = {}
        for row in rows:
            shown = row["text"][:LISTED_CHARACTERS] if any(is_retired(one, retired) for one in row["labels"]) else None
            key, entry = text_key(row["text"]), (row["corrected_at"], row["id"], row["dataset"], row["labels"], shown)
            if key not in latest or entry[:3] > latest[key][:3]:
                latest[key] = entry
        places: dict[tuple[str, ...], int] = {}
        keys, choices, set_aside = [], [], []
        for key, (_, row_id, dataset, labels, shown) in sorted(latest.items()):
            if shown is None:
                keys.append(key)
                choices.append(places.setdefault(tuple(labels), len(places)))
            else:
                set_aside.append({"dataset": dataset, "id": row_id, "text": shown, "labels": labels})
        set_aside.sort(key=lambda row: (row["labels"], row["text"]))
        listing = {"decisions_retired": len(set_aside), "retired_decisions": set_aside[:MAX_LISTED]}
        arrays = np.array(keys, np.int64), np.array(choices, np.int64)
        return cls(model, *arrays, list(map(list, places)), frozenset(files), listing if set_aside else {})

    def __len__(self) -> int:
        return len(self.keys)

    def are_current(self, lake: Warehouse) -> bool:
        return self.files == set(lake.slice(CORRECTIONS, model=self.model).files())

    def decided(self, rows: DataFrame) -> DataFrame:
        """The rows whose `text` has a decision, with its `text_key` and with the chosen labels as `decided`."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            label_sets = pa.array(self.label_sets, pa.list_(pa.string()))
            for batch in batches:
                found, places = self._find(batch["text"])
                added = pa.array(self.keys[places]), label_sets.take(self.choices[places])
                yield pa.record_batch([*batch.filter(found).columns, *added], [*batch.schema.names, *added_names])

        added_schema = StructType().add("text_key", LongType()).add("decided", ArrayType(StringType()))
        added_names = added_schema.names
        return rows.mapInArrow(run, StructType([*rows.schema, *added_schema]))

    def undecided(self, rows: DataFrame) -> DataFrame:
        """The rows whose `text` has no decision."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (batch.filter(~self._find(batch["text"])[0]) for batch in batches)

        return rows.mapInArrow(run, rows.schema) if len(self) else rows

    def overriding(self, classifier: Classifier) -> Amend | None:
        """What puts the decisions in the place of the model's answers. None where there are no decisions."""
        if not len(self):
            return None
        answers = [
            {
                "path": labels[0],
                "confidence": 1.0,
                "candidates": [{"path": label, "confidence": 1.0} for label in labels],
                "labels": closed,
                "accepted_path": labels[0],
                "accepted_confidence": 1.0,
                "decided_by": "person",
            }
            for labels, closed in zip(self.label_sets, _with_ancestors(classifier, self.label_sets), strict=True)
        ]
        replaced = pa.Table.from_pylist(answers, PREDICTIONS.file_schema).select([*PREDICTED, "decided_by"])
        return partial(self._override, replaced)

    def _override(self, answers: pa.Table, predictions: pa.Table) -> pa.Table:
        found, places = self._find(predictions["text"])
        if not found.any():
            return predictions
        decided, chosen = predictions.filter(found), answers.take(self.choices[places])
        columns = [(chosen if name in chosen.column_names else decided)[name] for name in decided.column_names]
        return pa.concat_tables([predictions.filter(~found), pa.table(columns, schema=predictions.schema)])

    def _find(self, texts: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each text has a decision and, for those that do, its place in `keys`."""
        keys = np.fromiter(map(text_key, texts.to_pylist()), np.int64, len(texts))
        places = np.minimum(np.searchsorted(self.keys, keys), len(self) - 1)
        found = self.keys[places] == keys
        return found, places[found]


def store_decisions(lake: Warehouse, model: str, rows: list[dict[str, Any]], classifier: Classifier) -> Decisions:
    """Store rows with `dataset`, `id`, `text` and `labels`, in the place of earlier decisions on their texts."""
    now, closed = datetime.now(UTC), _with_ancestors(classifier, [row["labels"] for row in rows])
    rows = [row | {"closed_labels": labels, "corrected_at": now} for row, labels in zip(rows, closed, strict=True)]
    stored, decisions = lake.slice(CORRECTIONS, model=model), Decisions.of(model, rows)
    with lake.scratch() as scratch:
        fresh = lake.frame(pa.Table.from_pylist(rows, CORRECTIONS.file_schema), scratch)

        def attempt() -> None:
            files = stored.files()
            stored.replace(decisions.undecided(stored.read(files)).unionByName(fresh), unchanged=files)

        despite_other_writers(attempt)
    return decisions


def training_rows(dataset: "Dataset", decisions: Decisions, scratch: Folder) -> DataFrame:
    """The data set's `id`, `text`, `labels` and `family`, where one `corrected` row stands for each decided text.

    Decided texts of other data sets are added. Predictions never are. Valid while the scratch folder lasts.
    """
    lake, rows = dataset.lake, dataset.rows.select("id", "text", "labels", "family")
    if not len(decisions):
        return rows.withColumn("corrected", F.lit(False))
    # Stored, since training reads its rows many times and matching texts takes Python.
    replaced = lake.stored(decisions.decided(rows.select("id", "text", "family")), scratch)
    families = replaced.groupBy("text_key").agg(F.min("family").alias("family"))
    stored = lake.slice(CORRECTIONS, model=decisions.model).read(list(decisions.files))
    one_each = (
        decisions.decided(stored.select("corrected_at", "id", "text"))
        .groupBy("text_key")
        .agg(F.max(F.struct("corrected_at", "id", "text", "decided")).alias("last"))
    )
    decided = one_each.join(families, "text_key", "left").selectExpr(
        "last.id", "last.text", "last.decided as labels", "family", "true as corrected"
    )
    others = rows.join(replaced.select("id"), "id", "left_anti").withColumn("corrected", F.lit(False))
    return others.unionByName(lake.stored(decided, scratch))


def retired_in(version: Version) -> set[str]:
    return set(summary_of(version).get("retired", []))


def is_retired(category: str, retired: Set[str]) -> bool:
    """A path under a retired category is retired too, since it would bring that category back."""
    while category and category not in retired:
        category = category.rpartition(SEPARATOR)[0]
    return bool(category)


def retired_by(lake: Warehouse, versions: list[Version], hierarchy: Hierarchy) -> set[str]:
    """The categories that the training data of the model's versions had, and that `hierarchy` lacks."""
    if not versions:
        return set()

    def categories(version: Version) -> set[str]:
        return set(ModelStore(lake).load(version).description["hierarchy"]["keys"])

    latest = versions[-1]
    if "added" in (summary := summary_of(latest)):
        once_there = retired_in(latest) | (categories(latest) - set(summary["added"]))
    else:  # release 0.2.0 did not record what decisions added, but a first version comes before any decision
        earlier = pc.field("corrected_at") < latest["created_at"]
        labels = lake.slice(CORRECTIONS, model=latest["model"]).scan().to_table(["labels"], earlier)["labels"]
        decided = Hierarchy.from_paths(pc.unique(pc.list_flatten(labels)).to_pylist())
        once_there = categories(versions[0]) | (categories(latest) - decided.index.keys())
    return once_there - hierarchy.index.keys()


def category_history(trained: Hierarchy, own: Hierarchy, retired: Set[str]) -> dict[str, list[str]]:
    """For a new version's summary. `added` are the categories that only decisions brought to the data set's `own`."""
    return {"added": sorted(trained.index.keys() - own.index.keys()), "retired": sorted(retired)}


def _with_ancestors(classifier: Classifier, label_sets: list[list[str]]) -> list[list[str] | None]:
    """A multi-label model's `labels` for each set. Other models have none."""
    if not classifier.multi_label:
        return [None] * len(label_sets)
    hierarchy = classifier.hierarchy.including(label for labels in label_sets for label in labels)
    closed = hierarchy.close(hierarchy.encode(pa.array(label_sets)))
    return pa.ListArray.from_arrays(closed.indptr, hierarchy.key_array.take(closed.indices)).to_pylist()
