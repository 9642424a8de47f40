"""What an encoder adds to training: the rows with their embeddings, their centre, and exemplars of each category."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import Window
from pyspark.sql import functions as F

from taxolake.classify.linear.exemplars import Exemplars, rows_for_each
from taxolake.classify.training_set import TrainingSet, seen_by_fit
from taxolake.lake.folder import Folder
from taxolake.lake.shipping import ship
from taxolake.text.batches import text_batches
from taxolake.text.encoder import WEIGHT, Encoder


def annotated(data: TrainingSet, encoder: Encoder, scratch: Folder) -> TrainingSet:
    """Valid while the scratch folder lasts."""
    lake, shipped = data.lake, ship(data.lake.spark, encoder)

    def annotate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part, texts in text_batches(batches):
            yield part.set_column(part.schema.get_field_index("text"), "text", pa.array(shipped.load().annotate(texts)))

    rows = lake.stored(data.rows.repartition(2 * lake.cores, "key").mapInArrow(annotate, data.rows.schema), scratch)
    return replace(data, rows=rows, bytes_under=data.bytes_under + 2 * encoder.dimension * data.rows_under)


def centred(data: TrainingSet, encoder: Encoder) -> list[tuple[Encoder, Exemplars | None]]:
    """From annotated rows: the encoder with their centre, and exemplars; for all rows, then without each fold."""
    size = 2 * encoder.dimension
    digest = f"sha2(left(text, length(text) - {size}), 256) as digest"
    rows = data.rows.selectExpr(
        "key", "fold", "variant_fold", "labels[0] as label", digest, f"right(text, {size}) as text"
    )
    rank = F.row_number().over(Window.partitionBy("label").orderBy("key"))
    chosen = rows.withColumn("rank", rank).where(F.col("rank") <= rows_for_each(data.own_rows))
    sample = data.lake.collect(chosen).sort_by("key").to_pydict()
    encoder = replace(encoder, centre=encoder.embeddings(sample["text"]).mean(axis=0), weight=WEIGHT)
    for_folds = replace(encoder, known=dict(zip(sample["digest"], sample["text"], strict=True)))
    encoders = [encoder, *[for_folds] * data.folds]
    if data.multi_label:
        return [(each, None) for each in encoders]
    vectors = encoder.embeddings(sample["text"])
    nodes = np.array([data.hierarchy.index[label] for label in sample["label"]])
    seen = [np.ones(len(nodes), bool), *(seen_by_fit(sample, fold) for fold in range(data.folds))]
    exemplars = (Exemplars.of(vectors[kept], nodes[kept], len(data.hierarchy)) for kept in seen)
    return list(zip(encoders, exemplars, strict=True))
