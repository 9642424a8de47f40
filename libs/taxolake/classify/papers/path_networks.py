"""The networks of the two-step methods. Each decides for some parent nodes, through their path code.

The first step is the case of one parent, the root.
"""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse
from torch import nn

from taxolake.classify.branches import Branches, choice_marks
from taxolake.classify.papers.title_networks import fully_connected, resnet_50
from taxolake.classify.papers.training_loop import Examples, Lesson, choose_device, load_network
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.path_code import PathCode
from taxolake.settings.methods import Split, TwoStepSettings
from taxolake.text.tokens import tokenise
from taxolake.text.word_ids import WordIds

FIRST_STEP_LAYERS, SIMPLE_TREE_LAYERS = 5, 3
MASKED = -1e9
ROWS_AT_ONCE = 256

Kind = Literal["first step", "simple", "hard"]


@dataclass(frozen=True)
class PathNetwork:
    top: int
    """The root, or the top node of its tree."""
    parents: np.ndarray
    """In ascending order."""
    code: PathCode
    kind: Kind
    settings: TwoStepSettings
    dimension: int
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    def untrained(self) -> nn.Module:
        settings, outputs = self.settings, len(self.code)
        if self.kind == "hard":
            return resnet_50(self.dimension, settings.resnet_width, outputs, dropout=settings.dropout)
        layers = FIRST_STEP_LAYERS if self.kind == "first step" else SIMPLE_TREE_LAYERS
        return fully_connected(self.dimension, settings.hidden, outputs, layers=layers, dropout=settings.dropout)

    def logits(self, titles: np.ndarray) -> np.ndarray:
        """Title vectors by slots."""
        parts = torch.as_tensor(titles, device=choose_device(self.settings)).split(ROWS_AT_ONCE)
        return torch.cat([self._module(part) for part in parts]).cpu().numpy()

    @cached_property
    def _module(self) -> nn.Module:
        return load_network(self.untrained(), self.weights, self.settings)


def plan_networks(
    hierarchy: Hierarchy, branches: Branches, settings: TwoStepSettings, dimension: int, levels: int, resnet: bool
) -> list[PathNetwork]:
    """Untrained networks for the choices down to a level: the first step, then one for each tree that has any."""
    depths, sizes = np.r_[hierarchy.levels, 0], np.diff(branches.offsets)
    by_top: dict[int, list[int]] = {hierarchy.root: []}
    for parent in branches.deciding[depths[branches.deciding] < levels]:
        by_top.setdefault(hierarchy.paths[parent][0] if depths[parent] else hierarchy.root, []).append(parent)
    networks = []
    for top, parents in by_top.items():
        if parents:
            code = PathCode.of(depths[parents], sizes[parents])
            hard = resnet and len(code) >= settings.hard_tree_slots
            kind: Kind = "first step" if top == hierarchy.root else "hard" if hard else "simple"
            networks.append(PathNetwork(top, np.array(parents), code, kind, settings, dimension))
    return networks


class Reader:
    """A network's output for a batch of titles, computed once for each title whose search reaches its tree."""

    def __init__(self, network: PathNetwork, titles: np.ndarray) -> None:
        self.network, self.titles, self.starts = network, titles, network.code.starts
        self.seen, self.codes = np.empty(0, np.int64), np.empty((0, len(network.code)), np.float32)

    def logits(self, parent: int, rows: np.ndarray) -> np.ndarray:
        """Only the slots of the parent's own choices."""
        if len(new := np.setdiff1d(rows, self.seen)):
            seen, codes = np.r_[self.seen, new], np.r_[self.codes, self.network.logits(self.titles[new])]
            self.seen, self.codes = np.sort(seen), codes[np.argsort(seen)]
        number = np.searchsorted(self.network.parents, parent)
        slots = slice(self.starts[number], self.starts[number] + self.network.code.sizes[number])
        return self.codes[np.searchsorted(self.seen, rows), slots]


@dataclass(frozen=True)
class PathLesson(Lesson):
    """A row's targets are the choices that it takes at the network's parents, then the parents that it is under."""

    model: PathNetwork
    hierarchy: Hierarchy
    branches: Branches
    words: pa.Array
    split: Split

    @property
    def tunes_vectors(self) -> bool:
        return self.settings.tune_vectors and self.model.kind == "first step"  # all the others share its vectors

    def network(self) -> nn.Module:
        return self.model.untrained()

    def examples(self, rows: pa.Table) -> Examples:
        marks = choice_marks(self.hierarchy, self.hierarchy.encode(rows["labels"]))
        if self.model.kind == "first step":
            under = sparse.csr_array(np.ones((len(rows), 1), bool))
        else:
            under = marks[:, self.model.parents]
        own = np.flatnonzero(np.diff(under.indptr))
        choices = np.concatenate([self.branches.at(parent) for parent in self.model.parents])
        targets = sparse.hstack([marks[own][:, choices], under[own]], format="csr")
        words = WordIds.look_up(tokenise(rows["text"].take(own), self.split), self.words)
        return Examples(words, targets, np.zeros(len(own)))

    def loss(self, network: nn.Module, vectors: torch.Tensor, words: WordIds, targets: torch.Tensor) -> torch.Tensor:
        """A softmax for each level over the slots of the row's own parent; on multi-label data, their sigmoids."""
        code, on_device = self.model.code, partial(torch.as_tensor, dtype=torch.int64, device=vectors.device)
        ids, starts = on_device(words.ids), on_device(words.offsets[:-1])
        titles = nn.functional.embedding_bag(ids, vectors, starts, mode="sum", sparse=True)
        # Batch normalisation needs two rows.
        logits = network(titles.expand(max(len(titles), 2), -1))[: len(titles), on_device(code.slots)]
        taken, under = targets.split([logits.shape[1], len(code.sizes)], dim=1)
        asked = under.repeat_interleave(on_device(code.sizes), dim=1)
        if self.branches.multi_label:
            total = nn.functional.binary_cross_entropy_with_logits(
                logits, taken.float(), asked.float(), reduction="sum"
            )
        else:
            by_level = np.bincount(code.groups, code.sizes).astype(int).tolist()
            levels = logits.masked_fill(~asked, MASKED).split(by_level, dim=1)
            total = -(torch.cat([level.log_softmax(dim=1) for level in levels], dim=1) * taken).sum()
        return total / len(words)
