"""The `linear` method: a model at each parent, a beam down the hierarchy, and a rescoring of what survives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from taxolake.classify.beam import Beam, Found
from taxolake.classify.branches import Branches
from taxolake.classify.linear import evidence, exemplars
from taxolake.classify.linear.bank import Bank, ShardedBank
from taxolake.classify.linear.estimator_bank import EstimatorBank, NodeEstimator
from taxolake.classify.linear.exemplars import Exemplars
from taxolake.classify.linear.rescorer import Rescorer
from taxolake.classify.method import Candidates, Scorer
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.estimator_bytes import from_bytes, to_bytes
from taxolake.lake.model_contents import ModelContents, named_arrays
from taxolake.text.encoder import Encoder, NgramsAndEmbedding
from taxolake.text.ngram_hashes import Recipe
from taxolake.text.ngrams import Ngrams, Vectors

if TYPE_CHECKING:
    from taxolake.classify.training_set import TrainingSet

SLACK = 3.0
"""Paths that fall this far behind the best leave the beam."""
EXPLAINED_WORDS, EXPLAINING_WORDS = 60, 3


@dataclass(frozen=True)
class Linear(Scorer):
    hierarchy: Hierarchy
    ngrams: Ngrams
    branches: Branches
    parents: Bank | ShardedBank | EstimatorBank
    rescorer: Rescorer | None
    beam_width: int
    training_rows: np.ndarray
    """For each node: the rows labelled with it, or on multi-label data with anything at or under it."""
    encoder: Encoder | None = None
    exemplars: Exemplars | None = None
    at_least: int = 1

    cross_validates = True

    @classmethod
    def fit(cls, data: "TrainingSet") -> Self:
        return cls.fit_folds(data)[0]

    @classmethod
    def fit_folds(cls, data: "TrainingSet") -> list[Any]:
        from taxolake.classify.linear.training import train_linear  # it imports this module

        return train_linear(data)

    @property
    def features(self) -> Ngrams | NgramsAndEmbedding:
        """With an encoder, it takes annotated texts."""
        return NgramsAndEmbedding(self.ngrams, self.encoder) if self.encoder else self.ngrams

    def annotated(self, texts: list[str]) -> list[str]:
        return self.encoder.annotate(texts) if self.encoder else texts

    def search(self, x: Vectors, beam: Beam | None = None) -> Found:
        return (beam or self._beam).search(len(x.known), lambda *pairs: self.parents.score(x, *pairs))

    def beam(self, width: int, slack: float, at_least: int = 1) -> Beam:
        margins = not isinstance(self.parents, EstimatorBank)
        return Beam(
            self.branches, width=width, slack=slack if margins else 3 * slack, margins=margins, at_least=at_least
        )

    def score(self, texts: pa.Array) -> Candidates:
        x = self.features.vectorise(annotated := self.annotated(texts.to_pylist()))
        found = self.search(x)
        offsets = np.searchsorted(found.rows, np.arange(len(texts) + 1))
        weigh = evidence.of_labels if self.branches.multi_label else evidence.of_outcomes
        kinds = weigh(self.hierarchy, found, offsets, self._against_all(x, found), self._rarity)
        if self.encoder and self.exemplars:
            kinds = np.c_[kinds, self.exemplars.evidence(self.encoder.embeddings(annotated), found.rows, found.nodes)]
        return Candidates(offsets, found.nodes, kinds, x.known)

    @property
    def default_weights(self) -> np.ndarray:
        weights = evidence.LABEL_WEIGHTS if self.branches.multi_label else evidence.OUTCOME_WEIGHTS
        return np.r_[weights, np.zeros(exemplars.KINDS)] if self.exemplars else weights

    def explain(self, text: str, node: int) -> list[str]:
        """The words without which the category's score falls most."""
        words = text.split()[:EXPLAINED_WORDS]
        if not self.rescorer or not words:
            return []
        texts = [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words) + 1)]
        x = self.features.vectorise(self.annotated(texts))
        *without, whole = self.rescorer.score(x, np.arange(len(words) + 1), np.full(len(words) + 1, node))
        return [words[at] for at in np.argsort(without, kind="stable")[:EXPLAINING_WORDS] if without[at] < whole]

    def widened(self, candidates: int) -> Self:
        return replace(self, at_least=candidates)

    def in_shards(self, max_bytes: int, ship: Callable[[Any], Any]) -> Self:
        def cut(bank: Any) -> Any:
            return bank.in_shards(max_bytes // 2, ship)

        parents, rescorer = cut(self.parents), self.rescorer
        if rescorer:
            rescorer = replace(rescorer, bank=parents if self._root_rescores else cut(rescorer.bank))
        return replace(self, parents=parents, rescorer=rescorer)

    def contents(self) -> ModelContents:
        description = {
            "characters": self.ngrams.recipe,
            "multi_label": self.branches.multi_label,
            "beam_width": self.beam_width,
            "group": self.rescorer and self.rescorer.group,
            "encoder": self.encoder and [self.encoder.key, self.encoder.dimension, self.encoder.weight],
        }
        arrays = named_arrays("ngrams", self.ngrams) | named_arrays("branches", self.branches)
        arrays["training_rows"] = self.training_rows
        if isinstance(self.parents, EstimatorBank):
            arrays["estimators"] = to_bytes([[tuple(shard) for shard in model] for model in self.parents.models])
        else:
            arrays |= named_arrays("parents", self.parents)
        if self.rescorer:
            arrays["columns"] = self.rescorer.columns
            arrays |= {} if self._root_rescores else named_arrays("rescorer", self.rescorer.bank)
        if self.encoder:
            arrays |= {f"encoder/{name}": content for name, content in self.encoder.files.items()}
            arrays |= named_arrays("embedding", self.encoder)
        if self.exemplars:
            arrays |= named_arrays("exemplars", self.exemplars)
        return ModelContents(description, arrays)

    @classmethod
    def restore(cls, contents: ModelContents, hierarchy: Hierarchy) -> Self:
        described, arrays = contents.description, contents.arrays
        ngrams = Ngrams(Recipe(*described["characters"]), **contents.under("ngrams"))
        branches = Branches(**contents.under("branches"), multi_label=described["multi_label"])
        encoder = None
        if described["encoder"]:
            key, dimension, *weight = described["encoder"]
            encoder = Encoder(key, dimension, contents.under("encoder"), arrays.get("embedding/centre"), *weight)
        parents: Any
        if "estimators" in arrays:
            models = [[NodeEstimator(*shard) for shard in model] for model in from_bytes(arrays["estimators"])]
            parents = EstimatorBank(ngrams.width + (encoder.dimension if encoder else 0), models, branches.widths)
        else:
            parents = Bank(**contents.under("parents"))
        bank = Bank(**own) if (own := contents.under("rescorer")) else parents
        rescorer = Rescorer(arrays["columns"], described["group"], bank) if described["group"] else None
        nearest = Exemplars(**stored) if (stored := contents.under("exemplars")) else None
        width, rows = described["beam_width"], arrays["training_rows"]
        return cls(hierarchy, ngrams, branches, parents, rescorer, width, rows, encoder, nearest)

    def _against_all(self, x: Vectors, found: Found) -> np.ndarray:
        if not self.rescorer:
            return np.zeros_like(found.path_scores)
        return found.last_scores if self._root_rescores else self.rescorer.score(x, found.rows, found.nodes)

    @property
    def _root_rescores(self) -> bool:
        """With a single level, the root's models are the rescorer's too."""
        return self.rescorer is not None and self.rescorer.bank is self.parents

    @cached_property
    def _beam(self) -> Beam:
        fits_whole = not self.branches.multi_label and np.count_nonzero(self.training_rows) <= self.beam_width
        return self.beam(max(self.beam_width, self.at_least), np.inf if fits_whole else SLACK, self.at_least)

    @cached_property
    def _rarity(self) -> np.ndarray:
        return np.log((1 + self.training_rows) / (1 + self.training_rows.max())).astype(np.float32)
