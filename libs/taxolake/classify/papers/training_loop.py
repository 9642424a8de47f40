"""Training one network with PyTorch, and holding its weights as plain arrays. No Spark."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse
from torch import nn

from taxolake.classify.papers.batches import batch_count, draw_batches
from taxolake.errors import TaxolakeError
from taxolake.settings.methods import Batching, NetworkSettings
from taxolake.text.word_ids import WordIds

ROWS_TO_SEE, MIN_EPOCHS, MAX_EPOCHS, MIN_STEPS = 1_500_000, 2, 12, 60
WARM_UP = 0.1
VECTOR_RATE_FACTOR = 10  # a word's vector is stepped only in the few batches that have the word


class Learnt(NamedTuple):
    weights: np.ndarray
    """The network's whole state, end to end. Every shipped array holds a file open, and ResNet-50 would have 320."""
    vectors: np.ndarray
    """The tuned word vectors; empty if they were not tuned."""


class Examples(NamedTuple):
    words: WordIds
    targets: sparse.csr_array
    strata: np.ndarray


@dataclass(frozen=True)
class Lesson(ABC):
    """What one network is to learn."""

    settings: NetworkSettings
    rows: int
    """About how many rows it learns from, to balance tasks by."""
    vectors: np.ndarray
    """The word vectors that it starts with."""

    @property
    def batching(self) -> Batching:
        return "mini-batch"

    @property
    def tunes_vectors(self) -> bool:
        return self.settings.tune_vectors

    @abstractmethod
    def network(self) -> nn.Module:
        """Untrained."""

    def start(self, network: nn.Module, shares: np.ndarray) -> nn.Module:
        """Adjust the untrained network, given the share of the rows that has each target."""
        return network

    @abstractmethod
    def examples(self, rows: pa.Table) -> Examples:
        """From those of the rows (`text`, `labels`) that concern it."""

    @abstractmethod
    def loss(self, network: nn.Module, vectors: torch.Tensor, words: WordIds, targets: torch.Tensor) -> torch.Tensor:
        """The mean over a batch."""


def learn(lesson: Lesson, pieces: Callable[[], Iterable[Examples]], seed: int) -> Learnt:
    """Each call of `pieces` gives all the examples once."""
    settings, device = lesson.settings, choose_device(lesson.settings)
    torch.manual_seed(seed)
    counts = [(len(examples.words), examples.targets.sum(axis=0)) for examples in pieces()]
    rows, positives = sum(size for size, _ in counts), np.sum([marked for _, marked in counts], axis=0)
    random = np.random.default_rng(seed)
    network = lesson.start(lesson.network(), (positives + 0.5) / (rows + 1)).to(device).train()
    vectors = torch.as_tensor(lesson.vectors, device=device)
    optimizers: list[torch.optim.Optimizer] = [_optimizer(network, settings)]
    if tuned := lesson.tunes_vectors and len(vectors) > 0:
        vectors = vectors.clone().requires_grad_()
        optimizers.append(torch.optim.SparseAdam([vectors], VECTOR_RATE_FACTOR * settings.learning_rate))
    full_rates = [optimizer.param_groups[0]["lr"] for optimizer in optimizers]
    epochs, seen = count_epochs(lesson, rows), 0
    for _ in range(epochs):
        for examples in pieces():
            for batch in draw_batches(lesson.batching, examples.strata, settings.batch_size, random):
                done, seen = (seen + len(batch) / 2) / (epochs * rows), seen + len(batch)
                targets = torch.as_tensor(examples.targets[batch].toarray(), device=device)
                lesson.loss(network, vectors, examples.words.take(batch), targets).backward()
                for optimizer, rate in zip(optimizers, full_rates, strict=True):
                    optimizer.param_groups[0]["lr"] = rate * (_annealed(done) if settings.anneal else 1)
                    optimizer.step()
                    optimizer.zero_grad()
    state = torch.cat([value.flatten().float() for value in network.state_dict().values()])
    learnt = Learnt(state.cpu().numpy(), vectors[: len(vectors) * tuned].detach().cpu().numpy())
    if not all(np.isfinite(values).all() for values in learnt):
        raise TaxolakeError("The network's weights grew without bound. Lower its learning_rate setting.")
    return learnt


def count_epochs(lesson: Lesson, rows: int) -> int:
    steps = batch_count(lesson.batching, rows, lesson.settings.batch_size)
    usual = min(max(round(ROWS_TO_SEE / rows), MIN_EPOCHS), MAX_EPOCHS)
    return lesson.settings.epochs or max(usual, math.ceil(MIN_STEPS / steps))


def choose_device(settings: NetworkSettings) -> torch.device:
    return torch.device("cuda" if settings.device == "auto" and torch.cuda.is_available() else "cpu")


def load_network(network: nn.Module, weights: np.ndarray, settings: NetworkSettings) -> nn.Module:
    """Ready to score. On a CPU it reads the arrays where they lie."""
    state = network.state_dict()
    parts = torch.as_tensor(weights).split([value.numel() for value in state.values()])
    loaded = {name: part.view_as(old).to(old.dtype) for (name, old), part in zip(state.items(), parts, strict=True)}
    state.update(loaded)
    network.load_state_dict(state, assign=True)
    return network.requires_grad_(False).to(choose_device(settings)).eval()


def without_caches(model: Any) -> dict[str, Any]:
    """A dataclass's `__getstate__` that leaves out cached properties, such as modules that live on a GPU."""
    return {field.name: getattr(model, field.name) for field in fields(model)}


def standardised(vectors: np.ndarray) -> np.ndarray:
    """Skip-gram vectors share a large common direction, and their scale depends on the corpus."""
    centred = vectors - vectors.mean(axis=0) if len(vectors) > 1 else vectors
    return centred / (centred.std() or 1) if len(vectors) else vectors


def _optimizer(network: nn.Module, settings: NetworkSettings) -> torch.optim.Optimizer:
    if settings.optimizer == "rmsprop":
        # PyTorch's default decay of 0.99 makes the first steps ten times too long; 0.9 is Hinton's.
        options = {"alpha": 0.9, "momentum": 0.9, "weight_decay": settings.l2}
        return torch.optim.RMSprop(network.parameters(), settings.learning_rate, **options)  # type: ignore[arg-type]
    return torch.optim.Adam(network.parameters(), settings.learning_rate, weight_decay=settings.l2, fused=True)


def _annealed(done: float) -> float:
    return max(min(done / WARM_UP, (1 - done) / (1 - WARM_UP)), 0)
