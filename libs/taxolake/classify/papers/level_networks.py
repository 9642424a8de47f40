"""The networks of Klungpornkun and Vateekul (2019): a text CNN (Kim, 2014), then a head with a part for each level.

A head turns the CNN's features into the logits of every category, level after level.
"""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import nn

from taxolake.settings.methods import LevelSettings

SHARED_WITH_LEVELS = 2
INITIAL_WEIGHT = 0.001
HIERARCHY_FEATURES_AT_ONCE = 2**19

T = TypeVar("T")


class TextCnn(nn.Module):
    def __init__(self, dimension: int, settings: LevelSettings) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.filters = nn.ModuleList(nn.Linear(dimension * window, settings.filters) for window in settings.windows)
        self.windows = settings.windows

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        """From texts by places by dimensions. As matrix products, these convolutions are faster on a CPU."""
        words, pooled = self.dropout(words), []
        for window, filters in zip(self.windows, self.filters, strict=True):
            places = words.shape[1] - window + 1
            spans = torch.cat([words[:, start : start + places] for start in range(window)], dim=2)
            pooled.append(filters(spans).max(dim=1).values)
        return torch.cat(pooled, dim=1).relu()


class FullyConnected(nn.Module):
    """The levels share nothing but the features, so one layer serves them all."""

    def __init__(self, features: int, sizes: Sequence[int], settings: LevelSettings) -> None:
        super().__init__()
        self.output = nn.ModuleList([nn.Linear(features, sum(sizes))])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.output[0](features)


class Perceptrons(nn.Module):
    """A hidden layer for each level. Subclasses let a level see more than the features."""

    def __init__(self, features: int, sizes: Sequence[int], settings: LevelSettings) -> None:
        super().__init__()
        widths = [min(max(2 * size, settings.min_hidden), settings.max_hidden) for size in sizes]
        inputs = (features + sum(self.shared(widths[:level], sizes[:level])) for level in range(len(sizes)))
        self.hidden = nn.ModuleList(map(nn.Linear, inputs, widths))
        self.output = nn.ModuleList(map(nn.Linear, widths, sizes))

    def shared(self, hidden: Sequence[T], outputs: Sequence[T]) -> Sequence[T]:
        """Which of the layers of the levels above a level sees."""
        return []

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden: list[torch.Tensor] = []
        logits: list[torch.Tensor] = []
        for to_hidden, to_output in zip(self.hidden, self.output, strict=True):
            shared = self.shared(hidden, [above.sigmoid() for above in logits[-1:]])
            hidden.append(to_hidden(torch.cat([features, *shared], dim=1)).relu())
            logits.append(to_output(hidden[-1]))
        return torch.cat(logits, dim=1)


class SharedOutput(Perceptrons):
    """HMC-LMLP (Cerri et al., 2016): a level also sees the output of the level above."""

    def shared(self, hidden: Sequence[T], outputs: Sequence[T]) -> Sequence[T]:
        return outputs[-1:]


class SharedHidden(Perceptrons):
    """SHL-NN: a level also sees the hidden layers of the two levels above."""

    def shared(self, hidden: Sequence[T], outputs: Sequence[T]) -> Sequence[T]:
        return hidden[-SHARED_WITH_LEVELS:]


class SharedPooling(nn.Module):
    """SPL-NN: a single layer for each level, which also sees what was pooled from the two levels above."""

    def __init__(self, features: int, sizes: Sequence[int], settings: LevelSettings) -> None:
        super().__init__()
        widths = [min(2 * size, settings.max_pooled) for size in sizes[:-1]]
        inputs = [features + sum(widths[:level][-SHARED_WITH_LEVELS:]) for level in range(len(sizes))]
        outputs = list(map(nn.Linear, inputs, sizes))
        for layer in outputs:
            nn.init.uniform_(layer.weight, -INITIAL_WEIGHT, INITIAL_WEIGHT)
        self.output, self.filters = nn.ModuleList(outputs), nn.ModuleList(map(nn.Linear, inputs, widths))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        pooled: list[torch.Tensor] = []
        logits = []
        for level, layer in enumerate(self.output):
            x = torch.cat([features, *pooled[-SHARED_WITH_LEVELS:]], dim=1)
            logits.append(layer(x))
            if level < len(self.filters):
                pooled.append(pool_hierarchy_features(x, layer, self.filters[level]))
        return torch.cat(logits, dim=1)


def pool_hierarchy_features(x: torch.Tensor, layer: nn.Module, filters: nn.Module) -> torch.Tensor:
    """Equations 2 and 3: each filter's greatest response to a row of H = sigmoid(w_ij x_j + bias_i).

    H has categories by features for every text. So the winning rows are found a few texts at a time and without
    gradients, and only they are computed again.
    """
    (weight, bias), (filter_weight, filter_bias) = layer.parameters(), filters.parameters()
    with torch.no_grad():
        parts = x.split(max(1, HIERARCHY_FEATURES_AT_ONCE // weight.numel()))
        responses = (filters(torch.addcmul(bias[:, None], part[:, None], weight).sigmoid_()) for part in parts)
        winners = torch.cat([response.argmax(dim=1) for response in responses])
    won = nn.functional.embedding(winners, weight), nn.functional.embedding(winners, bias[:, None])
    rows = torch.addcmul(won[1], x[:, None], won[0]).sigmoid()
    return ((rows * filter_weight).sum(dim=2) + filter_bias).relu()
