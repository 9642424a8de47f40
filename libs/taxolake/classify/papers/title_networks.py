"""The networks of Labernia et al. (2018), which read a title vector."""

import torch
from torch import nn

RESNET_50_BLOCKS = 3, 4, 6, 3
EXPANSION = 4


def fully_connected(inputs: int, hidden: int, outputs: int, *, layers: int, dropout: float) -> nn.Module:
    network = nn.Sequential(*_entrance(inputs, dropout))
    for layer in range(layers - 1):
        network.extend(nn.Sequential(nn.Linear(hidden if layer else inputs, hidden), nn.ReLU()))
    return network.append(nn.Linear(hidden, outputs))


def resnet_50(inputs: int, width: int, outputs: int, *, dropout: float) -> nn.Module:
    """He et al. (2015), over the vector as a one-dimensional signal."""
    stem = nn.Unflatten(1, (1, inputs)), _convolution(1, width, 7, 2), nn.ReLU(), nn.MaxPool1d(3, 2, padding=1)
    network, channels = nn.Sequential(*_entrance(inputs, dropout), *stem), width
    for stage, blocks in enumerate(RESNET_50_BLOCKS):
        for block in range(blocks):
            network.append(_Bottleneck(channels, width << stage, stride=2 if stage and not block else 1))
            channels = EXPANSION * (width << stage)
    return network.extend(nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(channels, outputs)))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = EXPANSION * width
        narrow = _convolution(inputs, width, 1), nn.ReLU(), _convolution(width, width, 3, stride), nn.ReLU()
        self.branch = nn.Sequential(*narrow, _convolution(width, outputs, 1, gain=0))  # starts as its shortcut alone
        self.shortcut = nn.Identity() if inputs == outputs else _convolution(inputs, outputs, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.branch(x) + self.shortcut(x))


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1, gain: float = 1) -> nn.Module:
    norm = nn.BatchNorm1d(outputs)
    nn.init.constant_(norm.weight, gain)
    return nn.Sequential(nn.Conv1d(inputs, outputs, size, stride, padding=size // 2, bias=False), norm)


def _entrance(inputs: int, dropout: float) -> tuple[nn.Module, ...]:
    """A sum of vectors grows with the title's length, which says little."""
    return nn.RMSNorm(inputs, eps=1e-6, elementwise_affine=False), nn.Dropout(dropout)
