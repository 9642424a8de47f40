"""`hr-svm`: top-down SVMs on TF-IDF words, each with a threshold of its own."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.metrics import precision_recall_curve

from taxolake.classify.beam import Found
from taxolake.classify.branches import Branches
from taxolake.classify.linear.bank import Bank, Weights, check_outputs
from taxolake.classify.linear.estimator import NodeSVC
from taxolake.classify.linear.learners import SvmLearner
from taxolake.classify.method import Candidates
from taxolake.classify.node_tasks import fit_parents
from taxolake.classify.papers.top_down import TopDown
from taxolake.classify.training_set import TrainingSet
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_contents import ModelContents, named_arrays
from taxolake.lake.shipping import ship
from taxolake.settings.classify import LinearSettings
from taxolake.settings.methods import Split
from taxolake.text.bag_of_words import build_vocabulary
from taxolake.text.feature_tables import current_vocabulary
from taxolake.text.ngrams import Vectors
from taxolake.text.tokens import tokenise
from taxolake.text.word_ids import WordIds, pack_words, unpack_words

PASSES, MIN_WEIGHT, WORDS_PER_BYTE = 20, 0.01, 0.25
MIN_ROWS_TO_TUNE = 5
MAX_THRESHOLD = 0.9


@dataclass(frozen=True)
class TfIdf:
    words: pa.Array
    idf: np.ndarray
    split: Split

    def vectorise(self, texts: pa.Array) -> Vectors:
        ids = WordIds.look_up(tokenise(texts, self.split), self.words)
        counts = ids.counts(len(self.words))
        values = (1 + np.log(counts.data)) * self.idf[counts.indices]
        rows = np.repeat(np.arange(len(ids)), np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return Vectors(values, counts.indices, counts.indptr, ids.known)

    def matrix(self, texts: list[str]) -> sparse.csr_array:
        return sparse.csr_array(self.vectorise(pa.array(texts))[:3], shape=(len(texts), max(len(self.words), 1)))


@dataclass(frozen=True)
class HrSvm(TopDown):
    hierarchy: Hierarchy
    features: TfIdf
    parents: Bank
    """Each threshold is part of its SVM's intercept."""

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        lake, settings = data.lake, data.lake.settings
        branches = Branches.of(data.hierarchy, data.own_rows, data.multi_label)
        check_outputs(branches.widths)
        with lake.step("Training the SVMs"):
            stored = current_vocabulary(lake, data.dataset)
            words = stored or build_vocabulary(lake, data.rows, data.hierarchy, settings.bag_of_words)
            texts = words["texts"].to_numpy()
            idf = 1 + np.log((1 + texts.max(initial=data.rows_under[-1])) / (1 + texts))
            features = TfIdf(words["word"].combine_chunks(), idf.astype(np.float32), settings.bag_of_words.split)
            shipped: Any = ship(lake.spark, features)
            solver = LinearSettings(cost=settings.hr_svm.cost, passes=PASSES, min_weight=MIN_WEIGHT)
            learner = _ThresholdLearner(shipped, len(idf), WORDS_PER_BYTE, solver, settings.hr_svm.folds)
            fitted = zip(fit_parents(data, branches, learner), branches.widths, strict=True)
            return cls(branches, data.hierarchy, features, Bank.of([learner.merge(one, 0, n) for one, n in fitted]))

    def score(self, texts: pa.Array) -> Candidates:
        x = self.features.vectorise(texts)
        offsets, found = self.search(len(texts), lambda *pairs: self.parents.score(x, *pairs), margins=True)
        evidence = _weakest_margins(self.hierarchy, found) if self.branches.multi_label else found.path_scores
        return Candidates(offsets, found.nodes, evidence[:, None], x.known)

    def contents(self) -> ModelContents:
        arrays = named_arrays("branches", self.branches) | named_arrays("parents", self.parents)
        arrays |= {"words": pack_words(self.features.words), "idf": self.features.idf}
        return ModelContents({"split": self.features.split, "multi_label": self.branches.multi_label}, arrays)

    @classmethod
    def restore(cls, contents: ModelContents, hierarchy: Hierarchy) -> Self:
        features = TfIdf(unpack_words(contents.arrays["words"]), contents.arrays["idf"], contents.description["split"])
        branches = Branches(**contents.under("branches"), multi_label=contents.description["multi_label"])
        return cls(branches, hierarchy, features, Bank(**contents.under("parents")))


@dataclass(frozen=True)
class _ThresholdLearner(SvmLearner):
    folds: int

    def fit(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> Weights:
        model, by_choice = super().fit(x, marks, seed), marks.tocsc()
        tunable = np.flatnonzero(np.diff(by_choice.indptr) >= MIN_ROWS_TO_TUNE)
        for start in range(0, len(tunable), self.block):
            choices = tunable[start : start + self.block]
            margins = self._held_out_margins(x, by_choice[:, choices].tocsr(), seed)
            for truth, margin, choice in zip(by_choice[:, choices].toarray().T, margins.T, choices, strict=True):
                model.intercepts[choice] -= best_threshold(truth, margin)
        return model

    def _held_out_margins(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> np.ndarray:
        margins, fold_of = (
            np.empty(marks.shape, np.float32),
            np.arange(x.shape[0]) % self.folds,
        )  # rows are in hash order
        for fold in range(min(self.folds, x.shape[0])):
            inside = fold_of == fold
            svm = NodeSVC(C=self.settings.cost, passes=PASSES, random_state=seed).fit(x[~inside], marks[~inside])
            margins[inside] = svm.decision_function(x[inside])
        return margins


def best_threshold(truth: np.ndarray, margins: np.ndarray) -> float:
    """The cut of greatest F1, halfway between two margins."""
    precision, recall, cuts = precision_recall_curve(truth, margins)
    best = int(np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1]))
    cut = (cuts[best] + cuts[best - 1]) / 2 if best else min(cuts[0] - 1e-3, 0)
    return float(np.clip(cut, -MAX_THRESHOLD, MAX_THRESHOLD))


def _weakest_margins(hierarchy: Hierarchy, found: Found) -> np.ndarray:
    """Top-down, a node passes only if those above it do: so it has the least of their margins and its own."""
    cells, above = found.rows * len(hierarchy) + found.nodes, hierarchy.ancestors[found.nodes]
    wanted, order = np.repeat(found.rows, np.diff(above.indptr)) * len(hierarchy) + above.indices, np.argsort(cells)
    places = order[np.minimum(np.searchsorted(cells, wanted, sorter=order), len(cells) - 1)]
    margins = np.where(cells[places] == wanted, found.last_scores[places], np.float32(np.inf))
    return np.minimum.reduceat(margins, above.indptr[:-1])
