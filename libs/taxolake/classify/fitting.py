"""Training any method: hold rows out, fit, score the held-out rows, and calibrate on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from taxolake.classify.acceptance import TrackRecord, prefix_confidence
from taxolake.classify.calibration import LabelCalibration, OutcomeCalibration
from taxolake.classify.classifier import Classifier, Decoder, predicted_marks
from taxolake.classify.method import Candidates, Scorer, scorer_class
from taxolake.classify.training_set import TrainingSet, split_rows
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.metrics import Tally
from taxolake.lake.warehouse import Warehouse
from taxolake.text.batches import text_batches


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    data: TrainingSet
    fold_scorers: list[Scorer]
    held_out_scores: dict[str, Any]


def fit_classifier(
    lake: Warehouse, dataset: str, items: DataFrame, declared: Hierarchy, method: str, *, every_fold: bool = False
) -> Fitted:
    """`items` has `id`, `text` and `labels`. `declared` is the taxonomy, if any; labels that it lacks are paths."""
    kind = scorer_class(method)
    with lake.step("Counting labels"):
        data, checked = split_rows(
            lake, dataset, items, declared, cross_validate=kind.cross_validates, every_fold=every_fold
        )
    scorer, *fold_scorers = kind.fit_folds(data) if data.folds else [kind.fit(data)]
    with lake.step("Calibrating"):
        found, labels, folds = _score_held_out(lake, data.hierarchy, checked, fold_scorers or [scorer])
        if found is None:
            found = scorer.score(pa.array([""]))
            found = Candidates(found.offsets[:1], found.nodes[:0], found.evidence[:0], found.known[:0])
        decoder = _calibrate(data, scorer, found, labels, folds)
        record, scores = _track_record(decoder, found, labels)
    return Fitted(Classifier(method, scorer, decoder, record), data, fold_scorers, scores)


def _score_held_out(
    lake: Warehouse, hierarchy: Hierarchy, rows: DataFrame, scorers: list[Scorer]
) -> tuple[Candidates | None, sparse.csr_array, np.ndarray]:
    """The candidates, labels and folds of a bounded sample, in an order that doesn't depend on its partitions.

    The driver scores it: that takes less time than shipping the models would.
    """
    parts = []
    for batch in lake.stream(rows.withColumn("order", F.xxhash64("id", "text"))):
        fold_of = np.maximum(batch["fold"].to_numpy(), 0)
        for fold in np.unique(fold_of):
            for part, _ in text_batches([batch.filter(fold_of == fold)]):
                found, marks = scorers[fold].score(part["text"]), hierarchy.encode(part["labels"])
                parts.append((found, marks, part["order"].to_numpy(), part["fold"].to_numpy()))
    if not parts:
        return None, sparse.csr_array((0, len(hierarchy)), dtype=bool), np.empty(0, int)
    pieces, labels, keys, folds = zip(*parts, strict=True)
    key, sizes = np.concatenate(keys), np.concatenate([np.diff(piece.offsets) for piece in pieces])
    order = np.argsort(key, kind="stable")
    entries = np.argsort(np.repeat(np.argsort(order), sizes), kind="stable")
    nodes, evidence, known = (
        np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("nodes", "evidence", "known")
    )
    found = Candidates(np.r_[0, np.cumsum(sizes[order])], nodes[entries], evidence[entries], known[order])
    return found, sparse.vstack(labels, format="csr")[order], np.concatenate(folds)[order]


def _calibrate(
    data: TrainingSet, scorer: Scorer, found: Candidates, labels: sparse.csr_array, folds: np.ndarray
) -> Decoder:
    hierarchy, settings, kinds = data.hierarchy, data.lake.settings.multi_label, found.evidence.shape[1]
    default = np.eye(kinds)[0] if scorer.default_weights is None else scorer.default_weights
    truth, spill = hierarchy.close(labels), np.zeros(hierarchy.levels.max())
    calibration: OutcomeCalibration | LabelCalibration
    right = _marked(truth if data.multi_label else labels, found.rows, found.nodes)
    if data.folds:
        # A fold's model never saw a category whose rows all lie in that fold. Counting it as the answer would teach
        # that the lowest score wins.
        in_fold = np.array([labels[folds == fold].sum(axis=0) for fold in range(data.folds)])
        trained_on = data.own_rows - in_fold
        right &= (trained_on @ hierarchy.ancestors if data.multi_label else trained_on)[
            folds[found.rows], found.nodes
        ] > 0
    if not data.multi_label:
        calibration = OutcomeCalibration.fit(found, right, default, int(np.count_nonzero(data.own_rows)))
    elif settings.threshold:
        calibration = LabelCalibration.fixed(kinds, len(hierarchy), settings.threshold)
    else:
        calibration = LabelCalibration.fit(found, right, default, truth, data.rows_under)
    decoder = Decoder(hierarchy, calibration, spill, settings.correction, settings.threshold is None)
    if data.multi_label or not len(found.known):
        return decoder
    missed = np.flatnonzero(np.bincount(found.rows, right) == 0)
    steps = hierarchy.path_matrix[decoder(found).best[missed]]
    spill = _marked(truth, missed[:, None], steps).sum(axis=0) / (1 + (steps >= 0).sum(axis=0))
    return replace(decoder, spill=np.minimum.accumulate(spill))


def _track_record(decoder: Decoder, found: Candidates, labels: sparse.csr_array) -> tuple[TrackRecord, dict[str, Any]]:
    hierarchy, levels = decoder.hierarchy, len(decoder.spill)
    if not len(found.known):
        return TrackRecord(np.empty(0), np.empty(0, bool), np.empty((0, levels)), np.empty((0, levels), bool)), {
            "rows": 0
        }
    decoded, truth, rows = decoder(found), hierarchy.close(labels), np.arange(len(found.known))
    right = _marked(truth if decoder.multi_label else labels, rows, decoded.best)
    prefixes = prefix_confidence(decoded, hierarchy.levels[decoded.best])
    level_right = _marked(truth, rows[:, None], hierarchy.path_matrix[decoded.best])
    acceptable = decoded.known > 0
    record = TrackRecord(*(array[acceptable] for array in (decoded.confidence, right, prefixes, level_right)))
    guessed = predicted_marks(decoded, decoder.multi_label, len(hierarchy))
    tally = Tally.of(hierarchy, labels, guessed, decoded.confidence, right)
    return record, tally.overall(decoder.multi_label)


def _marked(marks: sparse.csr_array, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Whether each cell is set. A node of -1 never is."""
    set_rows, set_nodes = marks.nonzero()
    width = np.int64(marks.shape[1])
    return np.isin(rows * width + nodes, set_rows * width + set_nodes) & (nodes >= 0)
