"""A trained model of any method: its scorer, calibration and track record. It predicts without Spark."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import numpy as np
import pyarrow as pa
from scipy import sparse

from taxolake.classify.acceptance import Thresholds, TrackRecord
from taxolake.classify.calibration import Calibration, LabelCalibration, OutcomeCalibration
from taxolake.classify.decoding import Decoded, Decoder
from taxolake.classify.familiarity import Familiarity
from taxolake.classify.family_keys import FamilyKeys, KnownProducts
from taxolake.classify.method import Scorer, scorer_class
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_contents import ModelContents, named_arrays
from taxolake.lake.tables.catalog import CANDIDATE
from taxolake.text.batches import batches_of

NO_TEXT, NO_KNOWN_WORD = "no text", "no known word"
_REASONS = pa.array([None, NO_TEXT, NO_KNOWN_WORD])


@dataclass(frozen=True)
class Variants:
    """A further size or colour of a product that was trained on is far easier than a new product. So such rows have a
    calibration and a record of their own."""

    known: KnownProducts
    calibration: Calibration
    record: TrackRecord

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {"keys": self.known.family_keys, "known": self.known, "calibration": self.calibration}
        return {
            name: array
            for part, holder in (parts | {"record": self.record}).items()
            for name, array in named_arrays(f"variant_{part}", holder).items()
        }

    @classmethod
    def restore(cls, contents: ModelContents, kind: type[Calibration]) -> "Variants | None":
        if not (keys := contents.under("variant_keys")):
            return None
        known = KnownProducts(FamilyKeys(**keys), **contents.under("variant_known"))
        return cls(
            known, kind(**contents.under("variant_calibration")), TrackRecord(**contents.under("variant_record"))
        )


@dataclass(frozen=True)
class Classifier:
    method: str
    scorer: Scorer
    decoder: Decoder
    record: TrackRecord
    """On new products."""
    variants: Variants | None = None

    @property
    def hierarchy(self) -> Hierarchy:
        return self.decoder.hierarchy

    @property
    def multi_label(self) -> bool:
        return self.decoder.multi_label

    def predict(
        self, texts: Sequence[str | None], *, top_k: int = 1, precision: float | None = None, threads: int | None = None
    ) -> pa.Table:
        """A row for each text, with the columns of `predictions` that a model decides. Uses every core by default."""
        if isinstance(texts, str):
            raise TaxolakeError("predict takes a list of texts, not one string.")
        model = self.with_room_for(top_k)
        thresholds = None if precision is None else self.thresholds(precision)
        texts = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else list(texts)
        batches = batches_of([text if isinstance(text, str) else None for text in texts])
        if len(batches) == 1:
            return pa.table(model.predict_batch(batches[0], top_k, thresholds))
        with ThreadPoolExecutor(threads or joblib.cpu_count()) as pool:
            return pa.concat_tables(
                pool.map(lambda batch: pa.table(model.predict_batch(batch, top_k, thresholds)), batches)
            )

    def with_room_for(self, top_k: int) -> "Classifier":
        """One that finds `top_k` candidates even where all but the first are hopeless."""
        return self if top_k == 1 or self.multi_label else replace(self, scorer=self.scorer.widened(top_k))

    def thresholds(self, precision: float) -> Thresholds:
        if not 0 < precision < 1:
            raise TaxolakeError(f"The precision must lie between 0 and 1, such as 0.95, not {precision}.")
        if precision not in self._thresholds:
            self._thresholds[precision] = replace(
                self.record.thresholds(precision),
                for_variants=self.variants.record.thresholds(precision) if self.variants else None,
            )
        return self._thresholds[precision]

    def decode(self, texts: list[str]) -> Decoded:
        found = self.scorer.score(pa.array(texts, pa.string()))
        if not self.variants:
            return self.decoder(found)
        return self.decoder(found, (self.variants.known.contain(texts), self.variants.calibration))

    def predict_batch(self, texts: list[str | None], top_k: int, thresholds: Thresholds | None) -> dict[str, pa.Array]:
        blank = np.array([not text or text.isspace() for text in texts], bool)
        decoded = self.decode([text or "" for text in texts] or [""])
        count, keys = len(texts), self.hierarchy.key_array
        best, depth = decoded.best[:count], self.hierarchy.levels[decoded.best]
        accepted = depth if thresholds is None else thresholds.accepted_depth(decoded, depth)
        accepted, depth = accepted[:count] * ~blank, depth[:count] * ~blank
        sizes = np.diff(decoded.offsets)[:count] * ~blank
        sizes = sizes if self.multi_label else np.minimum(sizes, top_k)
        offsets = _offsets(sizes)
        listed = np.repeat(decoded.offsets[:count] - offsets[:-1], sizes) + np.arange(offsets[-1])
        paths = keys.take(decoded.nodes[listed])
        candidates = pa.StructArray.from_arrays(
            [paths, pa.array(decoded.probabilities[listed])], fields=list(CANDIDATE)
        )
        step_confidence = decoded.level_confidence[np.arange(count), accepted - 1]
        accepted_confidence = np.where(accepted == depth, decoded.confidence[:count], step_confidence)
        steps = decoded.level_confidence[:count][np.arange(decoded.level_confidence.shape[1]) < depth[:, None]]
        return {
            "path": keys.take(pa.array(best, mask=blank)),
            "confidence": pa.array(decoded.confidence[:count], mask=blank),
            "level_confidence": pa.ListArray.from_arrays(_offsets(depth), steps),
            "candidates": pa.ListArray.from_arrays(offsets, candidates),
            "labels": pa.ListArray.from_arrays(offsets, paths)
            if self.multi_label
            else pa.nulls(count, pa.list_(pa.string())),
            "accepted_path": keys.take(pa.array(self.hierarchy.path_matrix[best, accepted - 1], mask=accepted == 0)),
            "reason": _REASONS.take(np.where(blank, 1, 2 * (decoded.known[:count] == 0))),
            "accepted_confidence": pa.array(accepted_confidence, mask=accepted == 0),
            "familiarity": pa.array(decoded.familiarity[:count], mask=blank | (self.decoder.familiarity is None)),
        }

    def contents(self) -> ModelContents:
        scorer, decoder = self.scorer.contents(), self.decoder
        description = {
            "method": self.method,
            "scorer": scorer.description,
            "hierarchy": self.hierarchy.to_json(),
            "multi_label": self.multi_label,
            "correction": decoder.correction,
            "at_least_one": decoder.at_least_one,
        }
        arrays = {f"scorer/{name}": array for name, array in scorer.arrays.items()}
        arrays |= named_arrays("calibration", decoder.calibration) | named_arrays("record", self.record)
        arrays |= named_arrays("familiarity", decoder.familiarity) if decoder.familiarity else {}
        arrays |= self.variants.arrays() if self.variants else {}
        return ModelContents(description, arrays | {"spill": decoder.spill})

    @classmethod
    def restore(cls, contents: ModelContents) -> "Classifier":
        described, hierarchy = contents.description, Hierarchy(**contents.description["hierarchy"])
        stored = ModelContents(described["scorer"], contents.under("scorer"))
        scorer = scorer_class(described["method"]).restore(stored, hierarchy)
        kind = LabelCalibration if described["multi_label"] else OutcomeCalibration
        calibration = kind(**contents.under("calibration"))
        familiarity = Familiarity(**arrays) if (arrays := contents.under("familiarity")) else None
        spill, correction = contents.arrays["spill"], described["correction"]
        decoder = Decoder(hierarchy, calibration, spill, correction, described["at_least_one"], familiarity)
        record = TrackRecord(**contents.under("record"))
        return cls(described["method"], scorer, decoder, record, Variants.restore(contents, kind))

    @cached_property
    def _thresholds(self) -> dict[float, Thresholds]:
        return {}


def predicted_marks(decoded: Decoded, multi_label: bool, nodes: int) -> sparse.csr_array:
    """Rows by nodes: the labels of a multi-label model, or else the best outcome."""
    rows = len(decoded.best)
    columns, offsets = (decoded.nodes, decoded.offsets) if multi_label else (decoded.best, np.arange(rows + 1))
    return sparse.csr_array((np.ones(len(columns), bool), columns.copy(), offsets), shape=(rows, nodes))


def _offsets(sizes: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return offsets
