"""A random forest at each of some parent nodes, on the bag of words."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from taxolake.classify.branches import Branches
from taxolake.classify.node_tasks import fit_parents
from taxolake.classify.papers.forests import Forests
from taxolake.classify.training_set import TrainingSet
from taxolake.lake.shipping import Shipped, ship
from taxolake.settings.methods import ForestSettings, Split
from taxolake.text.bag_of_words import bag_of_words
from taxolake.text.tokens import tokenise

MEMORY_PER_TEXT_BYTE, MEMORY_PER_ROW, MEMORY_PER_LEAF = 10, 200, 32


def fit_forests(data: TrainingSet, branches: Branches, parents: np.ndarray, words: pa.Array) -> Forests:
    """One forest for each of `parents`, which are some of `branches.deciding`."""
    settings, sizes = data.lake.settings, np.diff(branches.offsets)
    chosen = np.isin(np.arange(len(sizes)), parents)
    only = Branches(np.cumsum([0, *sizes * chosen]), branches.choices[np.repeat(chosen, sizes)], branches.multi_label)
    learner = _ForestLearner(ship(data.lake.spark, words), settings.bag_of_words.split, settings.forest)
    # Where a parent's rows had to be split over tasks, each shard gives its share of the trees.
    groups = [
        [part.fits[0].first_trees(-(-settings.forest.trees // len(parts))) for part in parts]
        for parts in fit_parents(replace(data, folds=0), only, learner)
    ]
    return Forests.join(groups)


@dataclass(frozen=True)
class _ForestLearner:
    words: Shipped[pa.Array]
    split: Split
    settings: ForestSettings
    block: None = None

    def cost(self, rows: float, text_bytes: float, choices: int) -> float:
        return text_bytes * (1 + self.settings.trees * self._drawn(rows) / max(rows, 1) / 5)

    def memory(self, rows: float, text_bytes: float, choices: int) -> float:
        forest = MEMORY_PER_LEAF * self.settings.trees * self._drawn(rows)
        return MEMORY_PER_TEXT_BYTE * text_bytes + MEMORY_PER_ROW * rows + forest

    def features(self, texts: list[str]) -> sparse.csr_array:
        return bag_of_words(tokenise(pa.array(texts), self.split), self.words.load())

    def fit(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> Forests:
        return Forests.grow(x, marks, trees=self.settings.trees, max_rows=self.settings.max_rows_per_tree, seed=[seed])

    def _drawn(self, rows: float) -> float:
        return min(rows, self.settings.max_rows_per_tree)
