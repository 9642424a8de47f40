"""What the methods with a model at each parent share: the search for the best full paths."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from taxolake.classify.beam import Beam, Found, ScoreNodes
from taxolake.classify.branches import Branches
from taxolake.classify.method import Scorer

BEAM_WIDTH, MULTI_LABEL_BEAM_WIDTH, BEAM_SLACK = 10, 30, 7.0


@dataclass(frozen=True)
class TopDown(Scorer):
    branches: Branches
    at_least: int = field(default=0, kw_only=True)

    def widened(self, candidates: int) -> Self:
        return replace(self, at_least=candidates)

    def search(self, rows: int, score: ScoreNodes, *, margins: bool) -> tuple[np.ndarray, Found]:
        """Where each row's paths start, and the paths."""
        width = max(self.at_least, MULTI_LABEL_BEAM_WIDTH if self.branches.multi_label else BEAM_WIDTH)
        beam = Beam(self.branches, width=width, slack=np.inf if self.at_least else BEAM_SLACK, margins=margins)
        found = beam.search(rows, score)
        return np.searchsorted(found.rows, np.arange(rows + 1)), found
