"""`level-fc`, `level-mlp`, `hmc-lmlp`, `shl` and `spl`: one network with an output for every category."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from scipy import sparse, special
from torch import nn

from taxolake.classify.method import Candidates, Scorer
from taxolake.classify.papers import level_networks
from taxolake.classify.papers.batches import strata
from taxolake.classify.papers.network_tasks import train_networks
from taxolake.classify.papers.training_loop import (
    Examples,
    Lesson,
    choose_device,
    load_network,
    standardised,
    without_caches,
)
from taxolake.classify.training_set import TrainingSet
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_contents import ModelContents
from taxolake.lake.tables.features import STEM_VECTORS
from taxolake.settings.methods import Batching, LevelSettings
from taxolake.text.documents import learn_stems
from taxolake.text.feature_tables import current_vectors
from taxolake.text.stems import Stems
from taxolake.text.word2vec import train_word_vectors
from taxolake.text.word_ids import WordIds, pack_words, unpack_words

MAX_LENGTH, LENGTH_SAMPLE = 500, 5_000
OUTCOMES_LISTED, NODES_LISTED = 20, 100
VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class LevelBased(Scorer):
    head: ClassVar[type[nn.Module]]

    hierarchy: Hierarchy
    multi_label: bool
    own_rows: np.ndarray
    settings: LevelSettings
    length: int
    stems: Stems
    words: pa.Array
    """The stems that have a vector."""
    vectors: np.ndarray
    weights: np.ndarray
    at_least: int = 0

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        lake, settings = data.lake, data.lake.settings
        with lake.step("Preparing documents"):
            stems = learn_stems(lake, data.rows, settings.documents)
            sample = lake.collect(data.rows.orderBy("key").limit(LENGTH_SAMPLE).select("text"))
            length = _length(pc.list_value_length(stems(sample["text"])).to_numpy(), settings.level)
        if not (vectors := current_vectors(lake, STEM_VECTORS, data.dataset)):
            with lake.step("Training word vectors"):
                vectors = train_word_vectors(lake, data.rows.select("text"), settings.stem_vectors, stems)
        shape = data.hierarchy, data.multi_label, data.own_rows, settings.level, length
        blank = cls(*shape, stems, vectors.words, standardised(vectors.vectors), np.empty(0))
        with lake.step("Training the network"):
            [learnt] = train_networks(data, [_LevelLesson(settings.level, data.rows_under[-1], blank.vectors, blank)])
        return replace(blank, vectors=learnt.vectors if len(learnt.vectors) else blank.vectors, weights=learnt.weights)

    def score(self, texts: pa.Array) -> Candidates:
        words = WordIds.look_up(self.stems(texts), self.words)
        choices = self.nodes if self.multi_label else np.flatnonzero(self.own_rows)
        listed = min(len(choices), NODES_LISTED if self.multi_label else max(OUTCOMES_LISTED, self.at_least))
        nodes, evidence = np.empty((len(words), listed), np.int64), np.empty((len(words), listed), np.float32)
        step = max(1, VALUES_AT_ONCE // max(len(self.nodes), self.length * self.settings.filters))
        for start in range(0, len(words), step):
            rows = np.arange(start, min(start + step, len(words)))
            scores = self._network(self.embed(self._vectors, words.take(rows))).cpu()
            if not self.multi_label:
                # With independent outputs, a path's log-probability is the sum of its logits, up to a constant.
                scores = torch.as_tensor(scores.numpy() @ self._paths).log_softmax(dim=1)
            best = scores.topk(listed)
            nodes[rows], evidence[rows] = choices[best.indices.numpy()], best.values.numpy()
        return Candidates(np.arange(len(words) + 1) * listed, nodes.ravel(), evidence.reshape(-1, 1), words.known)

    def widened(self, candidates: int) -> Self:
        return replace(self, at_least=candidates)

    def contents(self) -> ModelContents:
        description = {"multi_label": self.multi_label, "settings": self.settings.model_dump(), "length": self.length}
        texts = {"words": self.words, "seen": self.stems.words, "stems": self.stems.stems}
        arrays = {name: pack_words(words) for name, words in texts.items()}
        arrays |= {"own_rows": self.own_rows, "vectors": self.vectors, "weights": self.weights}
        return ModelContents(description | {"stemmer": self.stems.stemmer}, arrays)

    @classmethod
    def restore(cls, contents: ModelContents, hierarchy: Hierarchy) -> Self:
        about, arrays = contents.description, contents.arrays
        shape = hierarchy, about["multi_label"], arrays["own_rows"], LevelSettings(**about["settings"]), about["length"]
        stems = Stems(about["stemmer"], unpack_words(arrays["seen"]), unpack_words(arrays["stems"]))
        return cls(*shape, stems, unpack_words(arrays["words"]), arrays["vectors"], arrays["weights"])

    @cached_property
    def nodes(self) -> np.ndarray:
        """The categories of the outputs: those with training rows under them, level after level."""
        return np.flatnonzero(self.own_rows @ self.hierarchy.ancestors)

    def untrained(self) -> nn.Sequential:
        sizes = np.bincount(self.hierarchy.levels[self.nodes])[1:].tolist()
        head = self.head(self.settings.filters * len(self.settings.windows), sizes, self.settings)
        return nn.Sequential(level_networks.TextCnn(self.vectors.shape[1], self.settings), head)

    def embed(self, vectors: torch.Tensor, words: WordIds) -> torch.Tensor:
        """Texts by places by dimensions, with zeros past a text's end."""
        ids = torch.as_tensor(words.padded(self.length, -1), device=vectors.device)
        present = ids >= 0
        found = nn.functional.embedding(ids[present], vectors, sparse=True)
        return vectors.new_zeros(*ids.shape, vectors.shape[1]).index_put((present,), found)

    def __getstate__(self) -> dict[str, Any]:
        return without_caches(self)

    @cached_property
    def _network(self) -> nn.Module:
        return load_network(self.untrained(), self.weights, self.settings)

    @cached_property
    def _vectors(self) -> torch.Tensor:
        return torch.as_tensor(self.vectors, device=choose_device(self.settings))

    @cached_property
    def _paths(self) -> sparse.csc_array:
        return self.hierarchy.ancestors[np.flatnonzero(self.own_rows)][:, self.nodes].T.astype(np.float32)


@dataclass(frozen=True)
class _LevelLesson(Lesson):
    model: LevelBased

    @property
    def batching(self) -> Batching:
        return self.model.settings.batching

    def network(self) -> nn.Module:
        return self.model.untrained()

    def start(self, network: Any, shares: np.ndarray) -> nn.Module:
        """Outputs start at their categories' shares, or the first epochs would go into learning that most are off."""
        biases = [layer.bias for layer in network[1].output]
        starts = torch.as_tensor(special.logit(shares)).split([len(bias) for bias in biases])
        for bias, start in zip(biases, starts, strict=True):
            bias.data.copy_(start)
        return network

    def examples(self, rows: pa.Table) -> Examples:
        hierarchy = self.model.hierarchy
        closed = hierarchy.close(hierarchy.encode(rows["labels"]))
        words = WordIds.look_up(self.model.stems(rows["text"]), self.model.words)
        return Examples(words, closed[:, self.model.nodes], strata(hierarchy, closed))

    def loss(self, network: nn.Module, vectors: torch.Tensor, words: WordIds, targets: torch.Tensor) -> torch.Tensor:
        logits = network(self.model.embed(vectors, words))
        return nn.functional.binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum") / len(words)


class LevelFc(LevelBased):
    head = level_networks.FullyConnected


class LevelMlp(LevelBased):
    head = level_networks.Perceptrons


class HmcLmlp(LevelBased):
    head = level_networks.SharedOutput


class Shl(LevelBased):
    head = level_networks.SharedHidden


class Spl(LevelBased):
    head = level_networks.SharedPooling


def _length(lengths: np.ndarray, settings: LevelSettings) -> int:
    length = lengths.mean() if settings.length_quantile == "mean" else np.quantile(lengths, settings.length_quantile)
    return max(min(math.ceil(length), MAX_LENGTH), *settings.windows)
