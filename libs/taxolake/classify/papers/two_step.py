"""`two-step-forest`, `two-step-neural` and `two-step-hybrid`: a network picks the tree, then a second step the path.

They differ in the level down to which networks decide. Forests decide below it.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy import special

from taxolake.classify.beam import ScoreNodes
from taxolake.classify.branches import Branches
from taxolake.classify.method import Candidates
from taxolake.classify.papers.forests import Forests
from taxolake.classify.papers.network_tasks import train_networks
from taxolake.classify.papers.parent_forests import fit_forests
from taxolake.classify.papers.path_networks import PathLesson, PathNetwork, Reader, plan_networks
from taxolake.classify.papers.top_down import TopDown
from taxolake.classify.papers.training_loop import standardised, without_caches
from taxolake.classify.training_set import TrainingSet
from taxolake.hierarchy.hierarchy import MAX_DEPTH, Hierarchy
from taxolake.lake.model_contents import ModelContents, named_arrays
from taxolake.lake.table import TEXT
from taxolake.lake.tables.features import WORD_VECTORS
from taxolake.settings.methods import Split, TwoStepSettings
from taxolake.text.bag_of_words import build_vocabulary
from taxolake.text.feature_tables import current_vectors, current_vocabulary
from taxolake.text.tokens import tokenise
from taxolake.text.word2vec import WordVectors, train_word_vectors
from taxolake.text.word_ids import WordIds, pack_words, unpack_words

UNSEEN_VOTES = 0.005
"""The share of votes that is spread over all choices, so that none has a probability of 0."""


@dataclass(frozen=True)
class TwoStep(TopDown):
    uses_resnet: ClassVar[bool] = False

    hierarchy: Hierarchy
    settings: TwoStepSettings
    vector_split: Split
    bag_split: Split
    vectors: WordVectors
    weights: np.ndarray
    """Of all the networks, one after another."""
    weight_ends: np.ndarray
    vocabulary: pa.Array
    forests: Forests
    """One for each deciding parent that has no network."""

    @staticmethod
    @abstractmethod
    def network_levels(settings: TwoStepSettings) -> int: ...

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        lake, settings = data.lake, data.lake.settings
        branches = Branches.of(data.hierarchy, data.own_rows, data.multi_label)
        networks = cls._plan(data.hierarchy, branches, settings.two_step, settings.word2vec.dimension)
        vectors = WordVectors(pa.array([], TEXT), np.zeros((0, settings.word2vec.dimension), np.float32))
        vocabulary, forests = pa.array([], TEXT), Forests.join([])
        vectors, weights = _fit_networks(data, branches, networks) if networks else (vectors, [])
        joined = np.concatenate([np.empty(0, np.float32), *weights]), np.cumsum([0, *map(len, weights)])
        if len(parents := _forest_parents(branches, networks)):
            with lake.step("Growing forests"):
                stored = current_vocabulary(lake, data.dataset)
                words = stored or build_vocabulary(lake, data.rows, data.hierarchy, settings.bag_of_words)
                vocabulary = words["word"].combine_chunks()
                forests = fit_forests(data, branches, parents, vocabulary)
        splits = settings.word2vec.split, settings.bag_of_words.split
        return cls(branches, data.hierarchy, settings.two_step, *splits, vectors, *joined, vocabulary, forests)

    def score(self, texts: pa.Array) -> Candidates:
        tokens = {split: tokenise(texts, split) for split in {self.vector_split, self.bag_split}}
        titles = WordIds.look_up(tokens[self.vector_split], self.vectors.words)
        bags = WordIds.look_up(tokens[self.bag_split], self.vocabulary)
        offsets, found = self.search(len(texts), self._node_scorer(titles, bags), margins=False)
        evidence = found.path_scores
        if self.branches.multi_label:
            evidence = special.logit(np.exp(np.minimum(evidence, -1e-6, dtype=np.float64))).astype(np.float32)
        return Candidates(offsets, found.nodes, evidence[:, None], np.maximum(titles.known, bags.known))

    def contents(self) -> ModelContents:
        description = {
            "settings": self.settings.model_dump(),
            "splits": [self.vector_split, self.bag_split],
            "multi_label": self.branches.multi_label,
        }
        arrays = {
            "words": pack_words(self.vectors.words),
            "vectors": self.vectors.vectors,
            "weights": self.weights,
            "weight_ends": self.weight_ends,
            "vocabulary": pack_words(self.vocabulary),
            **named_arrays("branches", self.branches),
            **named_arrays("forests", self.forests),
        }
        return ModelContents(description, arrays)

    @classmethod
    def restore(cls, contents: ModelContents, hierarchy: Hierarchy) -> Self:
        about, arrays = contents.description, contents.arrays
        settings, (vector_split, bag_split) = TwoStepSettings(**about["settings"]), about["splits"]
        branches = Branches(**contents.under("branches"), multi_label=about["multi_label"])
        vectors = WordVectors(unpack_words(arrays["words"]), arrays["vectors"])
        networks = vectors, arrays["weights"], arrays["weight_ends"]
        forests = unpack_words(arrays["vocabulary"]), Forests(**contents.under("forests"))
        return cls(branches, hierarchy, settings, vector_split, bag_split, *networks, *forests)

    @cached_property
    def networks(self) -> list[PathNetwork]:
        planned = self._plan(self.hierarchy, self.branches, self.settings, self.vectors.vectors.shape[1])
        weights = np.split(self.weights, self.weight_ends)[1:-1]
        return [replace(network, weights=own) for network, own in zip(planned, weights, strict=True)]

    def __getstate__(self) -> dict[str, Any]:
        return without_caches(self)

    @classmethod
    def _plan(cls, hierarchy: Hierarchy, branches: Branches, settings: TwoStepSettings, size: int) -> list[PathNetwork]:
        return plan_networks(hierarchy, branches, settings, size, cls.network_levels(settings), cls.uses_resnet)

    def _node_scorer(self, title_words: WordIds, bag_words: WordIds) -> ScoreNodes:
        titles = title_words.counts(len(self.vectors.words)) @ self.vectors.vectors
        bags = bag_words.counts(len(self.vocabulary))
        deciding, multi_label = self.branches.deciding, self.branches.multi_label
        forest_parents = _forest_parents(self.branches, self.networks)
        readers: dict[int, Reader] = {}
        for network in self.networks:
            readers |= dict.fromkeys(network.parents, Reader(network, titles))

        def log_probabilities(parent: int, rows: np.ndarray) -> np.ndarray:
            if parent in readers:
                logits = readers[parent].logits(parent, rows)
                return special.log_expit(logits) if multi_label else special.log_softmax(logits, axis=1)
            choices = len(self.branches.at(parent))
            votes = self.forests.votes(bags, rows, int(np.searchsorted(forest_parents, parent)), choices)
            return np.log((1 - UNSEEN_VOTES) * votes + UNSEEN_VOTES / max(choices, 2))

        def score(rows: np.ndarray, models: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
            order = np.argsort(models, kind="stable")
            for pairs in np.split(order, np.flatnonzero(np.diff(models[order])) + 1):
                scores = log_probabilities(deciding[models[pairs[0]]], rows[pairs])
                out[places[pairs, None] + np.arange(scores.shape[1])] = scores

        return score


class TwoStepForest(TwoStep):
    @staticmethod
    def network_levels(settings: TwoStepSettings) -> int:
        return 1 if settings.first_step == "network" else 0


class TwoStepHybrid(TwoStep):
    @staticmethod
    def network_levels(settings: TwoStepSettings) -> int:
        return settings.network_levels


class TwoStepNeural(TwoStep):
    uses_resnet = True

    @staticmethod
    def network_levels(settings: TwoStepSettings) -> int:
        return MAX_DEPTH


def _forest_parents(branches: Branches, networks: list[PathNetwork]) -> np.ndarray:
    return np.setdiff1d(branches.deciding, [parent for network in networks for parent in network.parents])


def _fit_networks(
    data: TrainingSet, branches: Branches, networks: list[PathNetwork]
) -> tuple[WordVectors, list[np.ndarray]]:
    """The first network goes alone, since the others read the word vectors as it has tuned them."""
    lake, settings = data.lake, data.lake.settings
    if not (vectors := current_vectors(lake, WORD_VECTORS, data.dataset)):
        with lake.step("Training word vectors"):
            split = partial(tokenise, split=settings.word2vec.split)
            vectors = train_word_vectors(lake, data.rows.select("text"), settings.word2vec, split)
    values, trained = standardised(vectors.vectors), []
    context = data.hierarchy, branches, vectors.words, settings.word2vec.split
    for step in ("first", "second"):
        if chosen := [network for network in networks if (network.kind == "first step") == (step == "first")]:
            lessons = [
                PathLesson(settings.two_step, int(data.rows_under[network.top]), values, network, *context)
                for network in chosen
            ]
            with lake.step(f"Training the {step} step"):
                for learnt in train_networks(data, lessons):
                    values = learnt.vectors if len(learnt.vectors) else values
                    trained.append(learnt.weights)
    return WordVectors(vectors.words, values), trained
