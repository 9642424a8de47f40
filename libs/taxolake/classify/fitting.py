"""Training any method: hold rows out, fit, score the held-out rows, and calibrate on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from taxolake.classify.acceptance import TrackRecord, prefix_confidence
from taxolake.classify.calibration import Calibration, LabelCalibration, OutcomeCalibration
from taxolake.classify.classifier import Classifier, Variants, predicted_marks
from taxolake.classify.decoding import Decoder
from taxolake.classify.familiarity import Familiarity
from taxolake.classify.families import Families
from taxolake.classify.held_out import HeldOut, score_held_out
from taxolake.classify.method import Scorer, scorer_class
from taxolake.classify.training_set import TrainingSet, split_rows
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.metrics import Tally
from taxolake.lake.warehouse import Warehouse

MIN_VARIANTS = 50
"""With fewer held-out variants than this, a model takes variants for new products."""


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    data: TrainingSet
    fold_scorers: list[Scorer]
    rows_with_several_labels: int
    held_out_scores: dict[str, Any]
    """On new products."""
    variant_scores: dict[str, Any] | None


def fit_classifier(
    lake: Warehouse, dataset: str, families: Families, declared: Hierarchy, method: str, *, every_fold: bool = False
) -> Fitted:
    """`declared` is the taxonomy, if any; labels that it lacks are paths."""
    kind = scorer_class(method)
    with lake.step("Counting labels"):
        split = split_rows(
            lake, dataset, families.rows, declared, cross_validate=kind.cross_validates, every_fold=every_fold
        )
    data = split.training
    scorer, *fold_scorers = kind.fit_folds(data) if data.folds else [kind.fit(data)]
    with lake.step("Calibrating"):
        new_products, held_variants = score_held_out(split, fold_scorers or [scorer])
        decoder = replace(_calibrate(data, scorer, new_products), familiarity=Familiarity.fit(new_products.found))
        record, scores = _track_record(decoder, new_products)
        variants = variant_scores = None
        if held_variants.unit_count >= MIN_VARIANTS:
            variant_decoder = _calibrate(data, scorer, held_variants)
            variant_record, variant_scores = _track_record(variant_decoder, held_variants)
            variants = Variants(families.known(lake), variant_decoder.calibration, variant_record)
    classifier = Classifier(method, scorer, decoder, record, variants)
    scores["products"] = int(new_products.unit_count)
    return Fitted(classifier, data, fold_scorers, split.rows_with_several_labels, scores, variant_scores)


def _calibrate(data: TrainingSet, scorer: Scorer, held_out: HeldOut) -> Decoder:
    hierarchy, settings, found = data.hierarchy, data.lake.settings.multi_label, held_out.found
    kinds, truth = found.evidence.shape[1], hierarchy.close(held_out.labels)
    default = np.eye(kinds)[0] if scorer.default_weights is None else scorer.default_weights
    right = _marked(truth if data.multi_label else held_out.labels, found.rows, found.nodes)
    if data.folds:
        right &= _was_trained_on(data, held_out)
    rows_per_unit = max(1, len(held_out)) / max(1, held_out.unit_count)
    calibration: Calibration
    if not data.multi_label:
        calibration = OutcomeCalibration.fit(found, right, default, int(np.count_nonzero(data.own_rows)), rows_per_unit)
    elif settings.threshold:
        calibration = LabelCalibration.fixed(kinds, len(hierarchy), settings.threshold)
    else:
        calibration = LabelCalibration.fit(found, right, default, truth, data.rows_under, rows_per_unit)
    no_spill = np.zeros(hierarchy.levels.max())
    decoder = Decoder(hierarchy, calibration, no_spill, settings.correction, settings.threshold is None)
    if data.multi_label or not len(held_out):
        return decoder
    missed = np.flatnonzero(np.bincount(found.rows, right) == 0)
    steps = hierarchy.path_matrix[decoder(found).best[missed]]
    spill = _marked(truth, missed[:, None], steps).sum(axis=0) / (1 + (steps >= 0).sum(axis=0))
    return replace(decoder, spill=np.minimum.accumulate(spill))


def _was_trained_on(data: TrainingSet, held_out: HeldOut) -> np.ndarray:
    """For each candidate. A fold's model never saw a category whose rows all lie in that fold. Counting it as the
    answer would teach that the lowest score wins."""
    in_fold = np.array([held_out.labels[held_out.folds == fold].sum(axis=0) for fold in range(data.folds)])
    trained_on = data.own_rows - in_fold
    trained_on = trained_on @ data.hierarchy.ancestors if data.multi_label else trained_on
    return trained_on[held_out.folds[held_out.found.rows], held_out.found.nodes] > 0


def _track_record(decoder: Decoder, held_out: HeldOut) -> tuple[TrackRecord, dict[str, Any]]:
    """The record, and the scores."""
    hierarchy, labels, levels = decoder.hierarchy, held_out.labels, len(decoder.spill)
    if not len(held_out):
        no_rows = np.empty(0), np.empty(0, bool), np.empty((0, levels)), np.empty((0, levels), bool)
        return TrackRecord(*no_rows), {"rows": 0}
    decoded, truth, rows = decoder(held_out.found), hierarchy.close(labels), np.arange(len(held_out))
    right = _marked(truth if decoder.multi_label else labels, rows, decoded.best)
    prefixes = prefix_confidence(decoded, hierarchy.levels[decoded.best])
    level_right = _marked(truth, rows[:, None], hierarchy.path_matrix[decoded.best])
    columns = decoded.confidence, right, prefixes, level_right, held_out.units, decoded.familiarity
    record = TrackRecord(*(column[decoded.known > 0] for column in columns))
    guessed = predicted_marks(decoded, decoder.multi_label, len(hierarchy))
    return record, Tally.of(hierarchy, labels, guessed, decoded.confidence, right).overall(decoder.multi_label)


def _marked(marks: sparse.csr_array, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Whether each cell is set. A node of -1 never is."""
    set_rows, set_nodes = marks.nonzero()
    width = np.int64(marks.shape[1])
    return np.isin(rows * width + nodes, set_rows * width + set_nodes) & (nodes >= 0)
