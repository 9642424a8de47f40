"""How a node's SVM is trained inside a task. It does without scikit-learn, which costs each worker a second to load."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from taxolake.classify.linear.bank import Weights
from taxolake.classify.linear.solver import solve
from taxolake.classify.node_tasks import Part
from taxolake.lake.shipping import Shipped
from taxolake.settings.classify import LinearSettings
from taxolake.text.encoder import NgramsAndEmbedding
from taxolake.text.intrinsics import LANES
from taxolake.text.ngrams import Ngrams

MIN_STEP = 0.01
UNIT_OVERHEAD = 100_000
"""Setting up a model costs about as much as a sweep over this many values."""


@dataclass(frozen=True)
class NgramLearner:
    ngrams: Shipped[Ngrams | NgramsAndEmbedding]
    width: int
    values_per_byte: float
    settings: LinearSettings

    def features(self, texts: list[str]) -> sparse.csr_array:
        return self.ngrams.load().matrix(texts)

    def cost(self, rows: float, text_bytes: float, choices: int) -> float:
        return UNIT_OVERHEAD + text_bytes * self.values_per_byte * (2 + np.ceil(choices / LANES))


class SvmLearner(NgramLearner):
    block = LANES

    def memory(self, rows: float, text_bytes: float, choices: int) -> float:
        """The rows with their local features, a block's duals and weights, and the weights that are kept."""
        values = text_bytes * self.values_per_byte
        features = min(self.width, values / 2)
        return 12 * values + 200 * rows + 4 * LANES * features / 2 + 2 * min(values, features * choices)

    def fit(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> Weights:
        settings = self.settings
        solved = solve(
            x,
            marks,
            cost=settings.cost / settings.positive_weight**0.5,
            positive_weight=settings.positive_weight,
            passes=settings.passes,
            min_step=MIN_STEP,
            min_weight=settings.min_weight,
            seed=seed,
        )
        return Weights.of(*solved)

    def merge(self, parts: list[Part], fit: int, choices: int) -> Weights:
        """Blocks of choices join exactly. Shards of rows are averaged."""
        blocks: dict[int, list[Weights]] = {}
        for part in parts:
            if part.fits[fit] is not None:
                blocks.setdefault(part.unit.first, []).append(part.fits[fit])
        if not blocks:
            return Weights(np.empty(0, np.int64), np.zeros(choices, np.float32))
        return Weights.side_by_side([Weights.mean(shards, self.settings.min_weight) for shards in blocks.values()])
