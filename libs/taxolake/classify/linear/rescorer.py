"""The second opinion: a scorer of each category against all others, for the candidates that the beam leaves."""

from dataclasses import dataclass

import numpy as np

from taxolake.classify.linear.bank import Bank, ShardedBank
from taxolake.text.ngrams import Vectors


@dataclass(frozen=True)
class Rescorer:
    """Neighbouring categories share a model of `group` outputs, and with it their hard negatives."""

    columns: np.ndarray
    """For each node, its model times `group`, plus its output."""
    group: int
    bank: Bank | ShardedBank

    def score(self, x: Vectors, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        models, outputs = np.divmod(self.columns[nodes], self.group)
        pairs, pair_of = np.unique(rows << 32 | models, return_inverse=True)
        scores = np.empty(len(pairs) * self.group, np.float32)
        self.bank.score(x, pairs >> 32, pairs & 0xFFFFFFFF, np.arange(len(pairs)) * self.group, scores)
        return scores[pair_of * self.group + outputs]
