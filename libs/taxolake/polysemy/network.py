"""The paper's neural network. PyTorch trains it; its weights are plain arrays, so scoring needs only NumPy."""

import copy
import itertools
from typing import Self

import numpy as np

NARROW = ((4, 0.2), (2, 0.15))  # (units, dropout) for the topological features alone
WIDE = ((128, 0.3), (64, 0.25), (32, 0.2), (8, 0.15))
VALIDATION_SHARE = 10 / 95  # of the rows given to `fit`, as in a split of 85, 10 and 5
BATCH, MAX_EPOCHS, PATIENCE = 128, 100, 5
MIN_STEPS_IN_EPOCH = 50
LEAK = 0.1  # with plain ReLUs, a layer of two units often dies


class Network:
    weights: dict[str, np.ndarray]

    def __init__(self, layers: tuple[tuple[int, float], ...], seed: int) -> None:
        self.layers, self.seed = layers, seed

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        """The last rows are held out, and training keeps the epoch that does best on them."""
        import torch
        from torch import nn

        self.weights = {"centre": rows.mean(axis=0), "spread": np.maximum(rows.std(axis=0), 1e-6)}
        inputs, targets = torch.from_numpy(self._standardised(rows)), torch.from_numpy(labels.astype(np.int64))
        size = len(rows) - max(1, round(VALIDATION_SHARE * len(rows)))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            widths, network = [rows.shape[1], *(units for units, _ in self.layers)], nn.Sequential()
            for shape, (_, dropout) in zip(itertools.pairwise(widths), self.layers, strict=True):
                network.extend(nn.Sequential(nn.Linear(*shape), nn.LeakyReLU(LEAK), nn.Dropout(dropout)))
            network.append(nn.Linear(widths[-1], 2))  # the loss applies the softmax
            optimiser, loss = torch.optim.Adam(network.parameters(), 2e-3), nn.CrossEntropyLoss()
            best, best_loss, best_epoch = network, np.inf, 0
            for epoch in range(MAX_EPOCHS):
                for batch in torch.randperm(size).split(min(BATCH, max(8, size // MIN_STEPS_IN_EPOCH))):
                    optimiser.zero_grad()
                    loss(network.train()(inputs[batch]), targets[batch]).backward()
                    optimiser.step()
                if (held_out := loss(network.eval()(inputs[size:]), targets[size:]).item()) < best_loss:
                    best, best_loss, best_epoch = copy.deepcopy(network), held_out, epoch
                elif epoch - best_epoch >= PATIENCE:
                    break
        for depth, layer in enumerate(layer for layer in best if isinstance(layer, nn.Linear)):
            self.weights |= {
                f"weight{depth}": layer.weight.detach().numpy(),
                f"bias{depth}": layer.bias.detach().numpy(),
            }
        return self

    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        """The log odds of the softmax's two outputs."""
        values = self._standardised(rows)
        for depth in range(len(self.layers) + 1):
            values = np.maximum(values, LEAK * values) if depth else values
            values = values @ self.weights[f"weight{depth}"].T + self.weights[f"bias{depth}"]
        return values[:, 1] - values[:, 0]

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        return ((rows - self.weights["centre"]) / self.weights["spread"]).astype(np.float32)
