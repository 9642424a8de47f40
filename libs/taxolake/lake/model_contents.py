"""What the model store keeps of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ModelContents:
    description: dict[str, Any]
    """Anything that JSON can hold."""
    arrays: Mapping[str, np.ndarray]
    """Numbers only."""

    def under(self, prefix: str) -> dict[str, Any]:
        """The arrays that were stored as `prefix/name`, by name."""
        return {name.split("/", 1)[1]: array for name, array in self.arrays.items() if name.startswith(f"{prefix}/")}


def named_arrays(prefix: str, holder: Any) -> dict[str, np.ndarray]:
    """The array fields of a dataclass, as `prefix/name`."""
    values = {field.name: getattr(holder, field.name) for field in fields(holder)}
    return {f"{prefix}/{name}": value for name, value in values.items() if isinstance(value, np.ndarray)}
