"""Held-out rows, each scored by a fit that has not seen it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F
from scipy import sparse

from taxolake.classify.method import Candidates, Scorer
from taxolake.classify.training_set import Split
from taxolake.text.batches import text_batches


@dataclass(frozen=True)
class HeldOut:
    found: Candidates
    labels: sparse.csr_array
    folds: np.ndarray
    units: np.ndarray
    """From 0. Rows with the same number count as one."""

    def __len__(self) -> int:
        return len(self.units)

    @property
    def unit_count(self) -> int:
        return self.units.max(initial=-1) + 1


def score_held_out(split: Split, scorers: list[Scorer]) -> tuple[HeldOut, HeldOut]:
    """The new products and the variants, in an order that doesn't depend on their partitions.

    The driver scores these bounded samples: that takes less time than shipping the models would.
    """
    lake, hierarchy = split.training.lake, split.training.hierarchy
    rows = split.held_out.withColumn("order", F.xxhash64("id", "text"))
    pieces, labels, facts = [], [], []
    for batch in lake.stream(rows):
        fit_of = np.maximum(batch["fold"].to_numpy(), 0)
        for fit in np.unique(fit_of):
            for part, _ in text_batches([batch.filter(fit_of == fit)]):
                pieces.append(scorers[fit].score(part["text"]))
                labels.append(hierarchy.encode(part["labels"]))
                facts.append(np.c_[*(np.asarray(part[name]) for name in ("order", "fold", "unit", "is_variant"))])
    if not pieces:
        pieces.append(scorers[0].score(pa.array([""])).take(np.empty(0, int)))
        labels.append(sparse.csr_array((0, len(hierarchy)), dtype=bool))
        facts.append(np.empty((0, 4), np.int64))
    found, marks = Candidates.concatenate(pieces), sparse.vstack(labels, format="csr")
    keys, folds, units, is_variant = np.concatenate(facts).T
    order = np.argsort(keys, kind="stable")

    def subset(chosen: np.ndarray) -> HeldOut:
        numbered = np.unique(units[chosen], return_inverse=True)[1]
        return HeldOut(found.take(chosen), marks[chosen], folds[chosen], numbered)

    return subset(order[is_variant[order] == 0]), subset(order[is_variant[order] == 1])
