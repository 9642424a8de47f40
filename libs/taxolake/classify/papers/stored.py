"""Putting a model's parts into the model store's one mapping of arrays, and shipping them."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np


def prefixed(part: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{part}/{name}": array for name, array in arrays.items()}


def without_caches(model: Any) -> tuple[Any, ...]:
    """A dataclass's `__reduce__` that leaves out cached properties, such as modules that live on a GPU."""
    return type(model), tuple(getattr(model, field.name) for field in fields(model))
